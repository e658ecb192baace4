import csv
import json
import os
from datetime import timedelta
from pathlib import Path

import openpyxl
import pytest

from models.views import DEFINITIONS
from services.analysis.masking import finish_masking
from services.core.preferences import Profile
from services.inbox.tags import add_tag
from services.insights.episodes import add_episode
from services.labelling.corrections import correct
from services.language.errors import Refusal
from services.operations.startup import open_database
from services.outbox.queue import queue_automatic
from services.questions.editing import add_question
from tests.analysts import NOON, conversation_of, fill, rows, said
from tests.commands import oletalk

sqlite_only = pytest.mark.sqlite_only
AWKWARD = [
    "مرحبا", "Ẹ káàárọ̀", "=1+1", "+254 ni poa", "-ve", "@ home", "'=quoted", "\tindented",
    "two\r\nlines, \"quoted\"", "007", "#N/A", "bell\x07 _x000D_", " padded ",
    "my name is Amina, call 0712 345 678",
]  # fmt: skip


def imported(content, *options, name="history.csv"):
    Path(name).write_text(content, encoding="utf-8")
    return oletalk("import", name, "--no-analyse", *options)


def log(database, columns="text"):
    if "text" in columns:
        finish_masking(database)
    return rows(database, f"SELECT {columns} FROM message_log ORDER BY id")


def test_an_import_sends_nothing_and_leaves_the_inbox_alone(database):
    fill(database, [said(1)])
    inbox = "SELECT state, since, urgent, last_message_id FROM conversations WHERE state <> 'closed'"
    before = rows(database, inbox)

    imported("from,text\n+254700000001,I want to kill myself\n+254700000001,STOP\n+254700000002,PRIVACY\n")

    assert rows(database, inbox) == before
    assert log(database, "origin, direction") == [("live", "in")] + [("imported", "in")] * 3
    assert len(set(log(database, "contact"))) == 2
    assert not rows(database, "SELECT 1 FROM messages WHERE danger IS NOT NULL")
    assert not rows(database, "SELECT 1 FROM contacts WHERE opted_out_at IS NOT NULL")


def test_a_person_in_a_files_name_reaches_neither_analysts_nor_the_audit_log(database):
    imported("text\nsawa, poa\n", name="Chat with +254 712 345678.csv")
    imported("text\nndio\n", name="poll-2024-01-05.csv")
    chat = "25/03/2024, 19:01 - Desk: Karibu\n25/03/2024, 19:02 - Neema: asante\n"
    imported(chat, name="WhatsApp Chat with Neema.txt")

    names = [("Chat with <phone>.csv",), ("poll-2024-01-05.csv",), ("WhatsApp Chat with <name>.txt",)]
    assert rows(database, "SELECT name FROM imports ORDER BY id") == names
    assert rows(database, "SELECT detail FROM audit_log ORDER BY id") == names
    assert log(database, "direction") == [("in",), ("in",), ("out",), ("in",)]


def test_300_rows_of_ndio_stay_300_however_often_the_file_is_imported(database):
    poll = "text\n" + "ndio\n" * 300

    assert "Added: 300." in imported(poll).stdout
    assert "Added: 0. Already known: 300." in imported(poll, name="copy.csv").stdout
    assert "Added: 2. Already known: 300." in imported(poll + "ndio\nhapana\n", name="copy.csv").stdout
    assert "Added: 310." in imported(poll + "ndio\n" * 10, name="another poll.csv").stdout
    assert "Added: 300." in imported(poll, "--as-new").stdout
    assert set(log(database, "created_at")) == {(None,)}


@sqlite_only
def test_bad_rows_are_reported_by_number_and_the_mended_file_adds_only_them(database):
    good = [f"2024-01-{day:02},habari {day},neutral" for day in range(1, 26)]
    bad = ["yesterday,sawa,", "2024-02-01,,", "2024-02-02,poa,glad", "2024-02-03,a,b,c", "2099-01-01,kesho,"]

    first = imported("\n".join(["date,text,sentiment", *bad, *good]))
    mended = imported(
        "\n".join(["date,text,sentiment", *reversed(good), "2024-02-02,poa,Positive", "2024-02-04,sawa,"]),
        name="mended.csv",
    )

    causes = {2: "not a whole date", 3: "no text", 4: "not an answer to sentiment", 5: "4 cells", 6: "future"}
    for number, cause in causes.items():
        assert any(f"row {number}:" in line and cause in line for line in first.stderr.splitlines())
    assert "Added: 26. Already known: 0. Labels: 25. Bad rows: 4." in first.stdout
    assert "Added: 1. Already known: 26. Labels: 26." in mended.stdout


def test_a_providers_id_matches_a_message_that_came_live_and_labels_it(database):
    fill(database, [live := said(1, "neutral")])

    imported(
        f"Sid,Body,Mood\n{live[0].provider_id},sawa,NEGATIVE\n",
        "--column",
        "text=Body",
        "--column",
        "sentiment=mood",
    )

    assert log(database, "sentiment, sentiment_source, origin") == [("negative", "person", "live")]


@sqlite_only
def test_dates_are_read_by_the_lines_clock_and_never_guessed(database):
    database.transact(Profile(time_zone="Africa/Nairobi").save)
    doubtful = "Date;Time;Text\n01/02/2024;9:30 pm;a\n"

    with pytest.raises(Refusal, match=r"row 2.*--date-order"):
        imported(doubtful)
    assert not log(database)
    imported(doubtful, "--date-order", "mdy")
    assert log(database, "created_at")[0][0][:16] == "2024-01-02 18:30"
    imported(doubtful, "--date-order", "dmy", "--time-zone", "UTC")
    imported(doubtful.replace(";a", ";b") + "25/02/2024;;c\n", name="settled.csv")

    moments = ["2024-02-01 21:30", "2024-02-01 18:30", "2024-02-24 21:00"]
    assert [at[:16] for (at,) in log(database, "created_at")] == moments


@sqlite_only
def test_the_text_column_can_be_chosen_and_the_error_lists_the_columns(database):
    with pytest.raises(Refusal, match="Columns found: '消息', '标签'"):
        imported("消息,标签\n你好,水\n")

    assert "not read: 标签" in imported("消息,标签\n你好,水\n", "--column", "text=消息").stdout
    imported("From,Body\n0712,sawa\n")
    assert log(database) == [("你好",), ("sawa",)]


@sqlite_only
def test_a_fault_late_in_the_file_and_a_check_both_store_nothing(database):
    Path("late.csv").write_bytes(b"text\n" + (b"sawa " * 1000 + b"\n") * 900 + b"caf\xe9\n")

    with pytest.raises(Refusal, match="CSV UTF-8"):
        oletalk("import", "late.csv")
    checked = imported("from,text\n2.54712E+11,a\n0712,b\n", "--check")

    assert "Good rows: 1. Bad rows: 1." in checked.stdout
    assert "dropped its digits" in checked.stderr
    assert not log(database)


@sqlite_only
def test_with_no_server_the_command_analyses_what_it_read_from_its_input(database):
    oletalk("import", "-", typed="Thank you, this is wonderful news for all of us\n")

    assert log(database, "variety, sentiment") == [("eng", "positive")]


@pytest.fixture
def history(database):
    ids = fill(database, [said(n, text=text, at=NOON + timedelta(days=n)) for n, text in enumerate(AWKWARD)])
    with database.writing() as session:
        Profile(time_zone="Africa/Nairobi").save(session)
        add_question(session, "topic", "What is it about?", ["water", "C#"], None)
        correct(session, ids[0], "topic", "C#", None)
        correct(session, ids[1], "sentiment", "positive", None)
        for tag in ("water", "C#"):
            add_tag(session, conversation_of(session, ids[0]), tag)
        queue_automatic(session, conversation_of(session, ids[2]), "Karibu")
    return ids


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_an_export_comes_back_the_same_here_and_on_another_line(
    database, history, format, monkeypatch, tmp_path
):
    texts = log(database, "text, direction")
    oletalk("export", f"log.{format}")
    assert "Added: 0." in oletalk("import", f"log.{format}").stdout

    other = open_database(url := f"sqlite:///{tmp_path}/other.db")
    monkeypatch.setenv("OLETALK_DATABASE_URL", url)
    with other.writing() as session:
        Profile(time_zone="America/Jamaica").save(session)
        add_question(session, "topic", "What is it about?", ["water", "C#"], None)
    outcome = oletalk("import", f"log.{format}", "--no-analyse").stdout

    assert log(other, "text, direction") == texts
    assert "Labels: 2. Bad rows: 0." in outcome, "the models' own answers are not labels"
    [(tags, channel, at), *_] = log(other, "tags, channel, created_at")
    assert (json.loads(tags), channel, at[:16]) == (["C#", "water"], "twilio", "2024-03-04 12:00")
    assert rows(other, "SELECT answer, source FROM answer_log") == [("C#", "person")]
    assert not rows(other, "SELECT 1 FROM replies")
    other.close()


@sqlite_only
def test_a_spreadsheet_reads_an_export_and_runs_none_of_it(history):
    oletalk("export", "log.csv")
    oletalk("export", "log.xlsx")

    assert Path("log.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("log.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *cells = csv.reader(file)
    assert header == [*DEFINITIONS["message_log"].fields, "topic", "topic_source"]
    assert not [cell for row in cells for cell in row if cell.startswith(("=", "+", "-", "@", "\t"))]
    assert "Amina" not in str(cells)
    kinds = {cell.data_type for row in openpyxl.load_workbook("log.xlsx").active for cell in row}
    assert kinds.isdisjoint({"f", "e"})
    assert Path("log.csv").stat().st_mode & 0o077 == 0


def test_an_export_is_filtered_and_leaves_out_those_who_withdrew(database, history, monkeypatch):
    monkeypatch.setattr("services.transfer.exporter._ROWS_AT_ONCE", 2)
    with database.writing() as session:
        add_episode(session, "Second week", NOON + timedelta(days=7), NOON + timedelta(days=10))
        session.connection().exec_driver_sql("UPDATE contacts SET withdrawn = true WHERE id = 9")

    def exported(*options):
        found = oletalk("export", "-", "--format", "jsonl", *options).stdout_bytes.splitlines()
        return [json.loads(row)["text"] for row in found]

    assert exported("--since", "2024-03-05", "--until", "2024-03-08") == AWKWARD[1:5]
    assert exported("--episode", "Second week") == [AWKWARD[7], AWKWARD[9]]
    assert exported("--tag", "C#") == AWKWARD[:1]
    assert exported("--direction", "out") == ["Karibu"]
    assert exported("--variety", "jam") == exported("--channel", "telegram") == []
    assert "Check the spelling" in oletalk("export - --variety shen").stderr
    with pytest.raises(Refusal, match="The latest are: Second week"):
        exported("--episode", "second weak")


@sqlite_only
def test_a_failed_export_leaves_an_earlier_file_alone(database):
    fill(database, [said(1, text="a" * 40_000)])
    Path("log.xlsx").write_text("earlier")

    with pytest.raises(Refusal, match="Export as CSV"):
        oletalk("export", "log.xlsx")
    with pytest.raises(Refusal, match="cannot be written"):
        oletalk("export", "no such folder/log.csv")
    with pytest.raises(Refusal, match="--format"):
        oletalk("export", "log.pdf")

    assert Path("log.xlsx").read_text() == "earlier"
    assert not [name for name in os.listdir() if name.startswith(".")]  # noqa: PTH208


def test_an_imported_tag_takes_the_spelling_that_the_line_has(database):
    [first] = fill(database, [said(1)])
    database.transact(lambda session: add_tag(session, conversation_of(session, first), "Follow up"))
    Path("old.csv").write_text("text,tags\none,follow up;FOLLOW UP;HIV\ntwo,hiv\n")

    oletalk("import", "old.csv", "--no-analyse")

    assert sorted(rows(database, "SELECT tag FROM tag_log")) == [("Follow up",)] * 2 + [("HIV",)] * 2
