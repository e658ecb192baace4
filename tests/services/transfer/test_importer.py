import asyncio
import threading
from datetime import timedelta
from pathlib import Path

import openpyxl
import pytest

from models.base import now
from models.fields import FieldSource
from services.contacts.field_values import set_value
from services.core.erasures import latest_erasure
from services.core.preferences import Profile
from services.insights import blocks
from services.labelling.corrections import correct
from services.language.errors import Refusal
from services.privacy import retention
from services.privacy.contact_data import look_up
from services.privacy.erasure import erase
from services.questions.editing import add_question
from services.transfer import importer, undo
from services.transfer.records import ImportOptions, begin, blank_record
from tests import exports
from tests.analysts import NOON, fill, rows, said
from tests.commands import oletalk

sqlite_only = pytest.mark.sqlite_only
A, B = "+254700000001", "+254700000002"
LOG = """SELECT a.address, CASE WHEN m.dated THEN CAST(m.created_at AS text) END, o.text FROM messages m
         JOIN originals o ON o.message_id = m.id JOIN conversations c ON c.id = m.conversation_id
         JOIN addresses a ON a.id = c.address_id ORDER BY m.id"""
TABLES = (
    "messages originals conversations contacts addresses tags tasks field_values imported_messages".split()
)


@pytest.fixture(autouse=True)
def in_nairobi(database):
    database.transact(Profile(time_zone="Africa/Nairobi", country="KE").save)


def imported(content, *options, name="history.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return oletalk("import", name, "--no-analyse", *options).stdout


def log(database):
    """Each message's sender, time in UTC without its year, and words."""
    return [
        (None if who.startswith("row:") else who, at and at[5:16], text)
        for who, at, text in rows(database, LOG)
    ]


def sizes(database):
    return {table: rows(database, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES}


def erased(database, who):
    return asyncio.run(erase(database, database.transact(lambda session: look_up(session, who, None)), None))


def months(first, last):
    return "from,date,text\n" + "".join(f"{A},2024-{m:02}-15 10:00,yes\n" for m in range(first, last + 1))


UNREAD = f"Simu,Siku,text,tags\n{A},2024-01-15 10:00,yes,water\n{B},2024-01-15 10:00,yes,\n"
NAMED = ("--column", "from=Simu", "--column", "date=Siku")
MENDED = [(A, "01-15 07:00", "yes"), (B, "01-15 07:00", "yes")]


def test_a_preview_shows_the_rows_and_what_would_change_and_stores_nothing(database):
    imported(months(1, 2))
    before = sizes(database)

    shown = imported(months(2, 4) + f"{A},soon,no\n", "--check", name="more.csv")

    assert "Good rows: 3. Bad rows: 1. New: 2. Already known: 1." in shown
    assert "15 Apr 2024, 10:00" in shown
    assert (sizes(database), len(rows(database, "SELECT 1 FROM imports"))) == (before, 1)


@sqlite_only
def test_at_a_terminal_the_command_shows_the_preview_and_asks(database, monkeypatch):
    monkeypatch.setattr("bot.cli.history._at_a_terminal", lambda: True)
    Path("a.csv").write_text(months(1, 2))

    assert "New: 2." in oletalk("import a.csv", typed="n\n").stdout
    assert not log(database)
    assert "Added: 2. Already known: 0." in oletalk("import a.csv --no-analyse", typed="y\n").stdout


@pytest.mark.parametrize("how", ["options", "a new header and name"])
def test_a_corrected_import_mends_its_rows_and_undoing_it_puts_them_back(database, how):
    imported(UNREAD)
    blocks.refresh(database)
    first = log(database)

    if how == "options":
        outcome = imported(UNREAD, *NAMED)
    else:
        outcome = imported(UNREAD.replace("Simu,Siku", "from,date"), name="mended.csv")

    assert "Added: 0. Already known: 2." in outcome
    assert log(database) == MENDED
    assert (sizes(database)["contacts"], sizes(database)["tags"]) == (2, 1)
    assert rows(database, "SELECT 1 FROM stale_marks")
    oletalk("imports undo 2")
    assert log(database) == first == [(None, None, "yes")] * 2
    oletalk("imports undo 1")
    assert not any(sizes(database).values())


@sqlite_only
def test_the_very_same_file_read_another_way_replaces_wrong_people_and_times(database):
    imported(UNREAD, "--column", "from=Siku", "--column", "date=Siku", "--time-zone", "UTC")

    assert "Corrected: 2." in imported(UNREAD, *NAMED)
    assert (log(database), sizes(database)["contacts"]) == (MENDED, 2)


@pytest.mark.parametrize("order", ["1 2", "2 1"])
def test_naming_the_staff_later_turns_the_chat_round_and_undoing_both_leaves_nothing(database, order):
    def chat():
        ways = rows(database, "SELECT direction FROM messages ORDER BY id")
        return [(who, way, text) for (who, _, text), (way,) in zip(log(database), ways, strict=True)]

    export = "25/03/2024, 19:01 - Desk: Karibu\n25/03/2024, 19:02 - Neema: asante\n"
    imported(export, name="chat.txt")
    wrong = chat()

    assert "Added: 0. Already known: 2." in imported(export, "--staff", "Desk", name="chat.txt")
    assert chat() == (right := [("Neema", "out", "Karibu"), ("Neema", "in", "asante")])
    first, second = order.split()
    oletalk("imports", "undo", first)
    assert [row[1:] for row in chat()] == [row[1:] for row in (right if first == "1" else wrong)]
    assert "removed: 2 of 2." in oletalk("imports", "undo", second).stdout
    assert not any(sizes(database).values())


@sqlite_only
def test_an_analyst_corrects_their_own_import_and_never_an_admins(database):
    def as_analyst(name, **options):
        record = database.transact(lambda session: begin(session, blank_record(name), None))
        with importer.Importer(database, record, ImportOptions(keep_apart=True, **options)) as each:
            each.read(name)
            each.store()
        return record.added, record.corrected

    imported(f"from,date,text\n{A},2024-01-15 10:00,sawa\n", name="admin.csv")
    Path("own.csv").write_text(f"from,date,text\n{B},2024-01-15 10:00,poa\n")

    assert as_analyst("own.csv") == (1, 0)
    assert as_analyst("own.csv", time_zone="UTC") == (0, 1)
    assert as_analyst("admin.csv", time_zone="UTC") == (0, 0)


@sqlite_only
def test_a_file_whose_times_were_edited_is_not_added_again_without_a_word(database):
    imported(f"from,date,text\n{A},2024-01-15,sawa\n")

    assert "If they are corrections, undo" in imported(f"from,date,text\n{A},2024-02-15,sawa\n", "--check")


@sqlite_only
def test_local_numbers_are_named_as_a_problem_and_mended_once_the_line_has_its_country(database):
    database.transact(Profile().save)
    assert "has no country code" in imported("from,text\n0700000001,sawa\n")
    database.transact(Profile(country="KE").save)

    assert "has no country code" not in imported("from,text\n0700000001,sawa\n")
    assert log(database) == [(A, None, "sawa")]


def test_overlapping_files_store_shared_rows_once_and_each_can_be_undone(database):
    imported(months(1, 6), name="first.csv")
    assert "Added: 4. Already known: 3." in imported(months(4, 10), name="second.csv")

    assert "removed: 3 of 6" in oletalk("imports undo 1").stdout
    assert [at[:2] for _, at, _ in log(database)] == [f"{month:02}" for month in range(4, 11)]
    oletalk("imports undo 2")
    assert not any(sizes(database).values())
    with pytest.raises(Refusal, match="already been undone"):
        oletalk("imports undo 2")
    assert "Added: 6." in imported(months(1, 6), name="first.csv")


@sqlite_only
def test_two_people_or_two_rows_that_say_yes_are_two_messages(database):
    for who in (A, B):
        assert "Added: 1." in imported(f"from,date,text\n{who},2024-01-15 10:00,yes\n")
        assert "Added: 1." in imported(f"from,text\n{who},no\n")

    assert "Added: 2. Already known: 1." in imported("from,date,text\n" + f"{A},2024-01-15 10:00,yes\n" * 3)
    for number in (1, 2):
        assert "Added: 1." in imported(f"sid,from,date,text\nSM{number},{A},2024-02-15 10:00,sawa\n")


def test_a_row_that_came_live_is_not_doubled_and_outlasts_the_undo(database):
    fill(database, [said(1, text="niko  sawa", at=NOON + timedelta(seconds=62))])
    before = sizes(database)
    rows_of = f"0700000001,2024-03-04 15:00:58,niko sawa,positive,old\n{A},2023-01-01,zamani,,\n{B},,poa,,\n"

    assert "Added: 2. Already known: 1." in imported("from,date,text,sentiment,tags\n" + rows_of)
    assert rows(database, "SELECT corrected_sentiment FROM messages WHERE origin = 'live'") == [("positive",)]
    oletalk("imports undo 1")

    assert sizes(database) == before
    assert rows(database, "SELECT origin, corrected_sentiment FROM messages") == [("live", None)]


def test_an_undo_reaches_search_and_training_and_keeps_people_who_wrote_or_opted_out(database):
    Path("a.csv").write_text(f"from,text\n{A},maji\n{B},umeme\n+254700000003,barabara\n")
    oletalk("import a.csv")
    fill(database, [said(1, text="niko hapa")])
    oletalk("contact", "opt-out", B)
    for message in (1, 4):  # one from the file, and the live one
        database.transact(lambda session, n=message: correct(session, n, "sentiment", "negative", None))

    oletalk("imports undo 1")

    assert rows(database, "SELECT message_id FROM tasks JOIN labels ON task_id = tasks.id") == [(4,)]
    assert rows(database, "SELECT words FROM search_index") == [("niko hapa",)]
    people = "SELECT address, opted_out_at IS NOT NULL FROM addresses JOIN contacts c ON c.id = contact_id"
    assert sorted(rows(database, people)) == [(A, False), (B, True)]
    assert database.transact(latest_erasure)
    assert "Added: 3." in oletalk("import a.csv --no-analyse").stdout


@pytest.mark.parametrize("then", ["finished", "undone"])
def test_an_import_or_an_undo_that_is_cut_off_can_be_finished(database, monkeypatch, then):
    def cut_off(module, name):
        real, calls = getattr(module, name), iter([True])

        def once(*arguments, **keywords):
            if not next(calls, False):
                raise SystemError
            return real(*arguments, **keywords)

        return module, name, once

    poll = "text\n" + "ndio\n" * 300
    with monkeypatch.context() as patch, pytest.raises(SystemError):  # noqa: PT012
        patch.setattr(*cut_off(importer, "store_rows"))
        patch.setattr(importer.Importer, "_note", lambda *_: None)
        imported(poll)
    with database.writing() as session:  # as a kill leaves it
        session.connection().exec_driver_sql("UPDATE imports SET state = 'storing'")
    assert 0 < len(log(database)) < 300

    if then == "finished":
        assert "Added: 300. Already known: 0." in imported(poll)
        assert rows(database, "SELECT id, state FROM imports") == [(1, "done")]
        with monkeypatch.context() as patch, pytest.raises(SystemError):  # noqa: PT012
            patch.setattr(*cut_off(undo, "_undo_messages"))
            oletalk("imports undo 1")
    oletalk("imports undo 1")
    assert not any(sizes(database).values())


def test_two_imports_at_once_double_nothing(database):
    def run(name):
        record = database.transact(lambda session: begin(session, blank_record(name), None))
        with importer.Importer(database, record, ImportOptions()) as each:
            each.read("a.csv")
            together.wait()
            each.store()

    Path("a.csv").write_text(months(1, 12))
    together, threads = threading.Barrier(2), [threading.Thread(target=run, args=[name]) for name in "ab"]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()

    assert sorted(rows(database, "SELECT state, added FROM imports")) == [("done", 0), ("done", 12)]


@sqlite_only
def test_an_erased_row_or_person_stays_out(database):
    poll = f"from,text\n,siri\n{A},yangu\n,sawa\n"
    imported(poll)
    erased(database, A)
    erased(database, rows(database, "SELECT contact FROM message_log ORDER BY id")[0][0])

    assert "New: 1." in imported(poll + ",mpya\n", "--check")
    imported(poll + ",mpya\n")
    imported(exports.rapidpro_contacts(), name="contacts.xlsx")

    assert [text for *_, text in log(database)] == ["sawa", "mpya"]
    assert (A,) not in rows(database, "SELECT address FROM addresses")


@sqlite_only
def test_times_are_the_lines_and_a_newest_first_sheet_is_stored_by_date(database):
    sheet = "Created At,Time,Channel,text,sentiment\n2024-01-16,19h05,SMS,c,glad\n"
    sheet += "2024-01-15,7pm,SMS,b,\n2024-01-15,7pm,SMS,a,\n2024-01-14,later,SMS,x,\n"

    assert "Added: 3. Already known: 0. Labels: 0. Bad rows: 1." in imported(sheet)

    assert log(database) == [
        (None, "01-15 16:00", "a"),
        (None, "01-15 16:00", "b"),
        (None, "01-16 16:05", "c"),
    ]
    assert set(rows(database, "SELECT channel FROM message_log")) == {("twilio",)}


@sqlite_only
def test_an_answer_typed_over_in_an_exported_workbook_is_applied(database):
    fill(database, [said(number, text=f"ujumbe {number}") for number in range(3)])
    with database.writing() as session:
        session.connection().exec_driver_sql("UPDATE messages SET pack = 'one'")
    oletalk("export log.xlsx")
    book = openpyxl.load_workbook("log.xlsx")
    column = [cell.value for cell in book.active[1]].index("sentiment")
    for row in (2, 3):
        book.active[row][column].value = "Negative"
    book.save("log.xlsx")
    with database.writing() as session:
        session.connection().exec_driver_sql("UPDATE messages SET pack = 'two' WHERE id = 2")

    outcome = oletalk("import log.xlsx").stdout

    assert "differ from the line's: 1." in outcome
    assert "not read" not in outcome
    answers = rows(database, "SELECT sentiment, sentiment_source FROM message_log ORDER BY id")
    assert answers == [("negative", "person"), ("neutral", "model"), ("neutral", "model")]


@sqlite_only
def test_the_lines_own_export_changes_nobody_however_often_it_comes_back(database):
    imported(f"from,date,text\n{A},2024-01-15 10:00:00.5,sawa\n,,poa\n")
    oletalk("export log.csv")
    before = log(database), rows(database, "SELECT contact FROM message_log ORDER BY id")

    for _ in range(2):
        assert "Corrected: 0." in oletalk("import log.csv").stdout

    assert (log(database), rows(database, "SELECT contact FROM message_log ORDER BY id")) == before


@sqlite_only
def test_a_cell_may_hold_several_codes(database):
    database.transact(
        lambda session: add_question(session, "topic", "About?", ["fees", "health"], None, several=True)
    )

    imported("text,topic\nkaro na dawa,Health; fees\n")

    assert sorted(rows(database, "SELECT answer FROM answer_log")) == [("fees",), ("health",)]


@sqlite_only
@pytest.mark.parametrize("options", [(), ("--column", "from=URN Value")])
def test_rapidpros_messages_are_of_three_people_who_can_each_be_erased(database, options):
    assert "Bad rows: 0." in imported(exports.rapidpro_messages(), *options, name="rapidpro.xlsx")

    assert rows(database, "SELECT channel, direction, kind, status FROM message_log ORDER BY id") == [
        ("twilio", "in", "text", "received"), ("twilio", "out", "text", "sent"),
        ("whatsapp", "in", "media", "received"), ("telegram", "in", "text", "received"),
    ]  # fmt: skip
    assert log(database)[0] == (A, "03-25 16:00", "Maji hakuna")
    assert [erased(database, who) for who in (A, B, "telegram:712345678")] == [2, 1, 1]


def test_rapidpros_contacts_bring_fields_and_opt_outs_and_an_undo_lifts_no_opt_out(database):
    values = "SELECT contact_id, field, value, source FROM field_values ORDER BY 1, 2"
    fill(database, [said(1)])
    imported(f"phone,gender\n{A},other\n", "--people")

    outcome = imported(exports.rapidpro_contacts(), name="contacts.xlsx")

    assert "People: 2." in outcome
    assert "not read: Field:Shoe size." in outcome
    assert rows(database, values) == [
        (1, "age", "19", "import"),
        (1, "gender", "other", "import"),
        (2, "gender", "male", "import"),
    ]
    assert sizes(database)["addresses"] == 4
    database.transact(lambda session: set_value(session, 2, "gender", "female", FieldSource.MODERATOR))
    oletalk("imports undo 2")
    assert rows(database, values) == [(1, "gender", "other", "import"), (2, "gender", "female", "moderator")]
    assert rows(database, "SELECT id FROM contacts WHERE opted_out_at IS NOT NULL") == [(2,)]


@sqlite_only
def test_a_list_as_a_spreadsheet_saves_it_gives_its_people_alone(database):
    listed = f"phone,age,gender\n{A},19.0,féminin\n{B},,male\nTotal,19,\n".encode("cp1252")

    outcome = imported(listed, "--people")

    assert "Bad rows: 1. Corrected: 0. People: 2." in outcome
    assert "read as Excel's plain CSV" in outcome
    assert rows(database, "SELECT value FROM field_values WHERE field = 'age'") == [("19",)]


@sqlite_only
def test_a_listed_person_who_never_writes_is_not_kept_for_ever(database):
    imported(f"phone\n{A}\n", "--people")
    database.transact(Profile(retention_days=30).save)
    asyncio.run(retention.sweep(database))
    assert sizes(database)["contacts"] == 1
    with database.writing() as session:
        session.connection().exec_driver_sql("UPDATE imports SET updated_at = '2024-01-01 00:00:00'")

    asyncio.run(retention.sweep(database))

    assert not sizes(database)["contacts"]


@sqlite_only
def test_each_products_file_imports_with_no_options_and_only_once(database):
    files = {
        "a.txt": exports.WHATSAPP,
        "a.json": exports.TELEGRAM,
        "a.xml": exports.SMS_BACKUP,
        "a.csv": exports.TWILIO,
    }
    for name, export in files.items():
        assert "Bad rows: 0." in imported(export, name=name)
        assert "Added: 0." in imported(export.encode("utf-16"), name=f"copy of {name}")
    assert "Added: 2. Already known: 0. Labels: 0. Bad rows: 0." in imported(
        exports.KOBO, "--column", "text=Maoni"
    )

    assert log(database)[-2:] == [(A, "03-25 16:00", "Bei; juu café"), (B, "03-25 17:00", "Sawa")]
    replies = "SELECT channel, status FROM message_log WHERE direction = 'out' ORDER BY id"
    assert rows(database, replies) == [
        ("whatsapp", "sent"),
        ("telegram", "sent"),
        *[("twilio", "failed")] * 2,
    ]
    assert rows(database, "SELECT value FROM field_values") == [("19",)]
    assert not rows(database, "SELECT 1 FROM replies")


@sqlite_only
def test_an_import_warns_of_messages_that_retention_will_delete(database):
    history = f"text,date\nold,2020-01-31\nnew,{now():%Y-%m-%d}\nundated,\n"
    assert "soon delete" not in imported(history, "--check")
    database.transact(Profile(retention_days=365).save)
    assert "soon delete: 1." in imported(history, "--check")
    assert "soon delete: 1." in imported(history)
