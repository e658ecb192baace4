import asyncio
import json
import os
import subprocess
from datetime import timedelta

import pytest
from sqlalchemy import inspect, update

from models import whole_schema
from models.accounts import Role
from models.base import now
from models.desk import Note
from models.log import ConsentChange, Message, Origin
from models.saved_replies import Lesson
from services.accounts import users
from services.channels import Inbound
from services.core.erasures import Traces, latest_erasure
from services.inbox import actions
from services.inbox.tags import add_tag
from services.intake.storage import store, store_opt_out
from services.labelling.corrections import correct
from services.privacy import erasure, retention, traces
from services.questions.samples import usable
from services.saved_replies import catalogue
from services.saved_replies.catalogue import Content
from tests.commands import shown
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message, twilio_form
from tests.processes import OLETALK

OTHER = "+254700000002"
SAID = "my quokkafruit test came back positive"
SID = "SM" + "5" * 32
# What was said, edited away, answered, noted and tagged; the number; and the provider's id.
SECRETS = ("quokkafruit", "zanzibarite", "wombatleaf", "xylonote", "yaktag", SENDER[1:], SID)


def pseudonym_of(line, address=SENDER):
    query = (
        "SELECT pseudonym FROM contacts JOIN addresses ON contact_id = contacts.id WHERE address = :address"
    )
    return line.value(query, address=address)


async def act(line, action, address=SENDER, **form):
    return await (await line.console()).post(
        f"/admin/contacts/{pseudonym_of(line, address)}/{action}", data=form
    )


async def with_a_history(line):
    """Someone who has left a mark wherever one can be left."""
    await line.sms("when does the clinic open", OTHER)
    thread = await line.sms("zanzibarite", MessageSid=SID)
    await line.analyse()
    await line.database.write(store, [Inbound("twilio", SID, SENDER, LINE_NUMBER, SAID, edited_at=now())])
    message = line.value("SELECT id FROM messages WHERE provider_id = :sid", sid=SID)
    await line.reply(thread, "Try wombatleaf tea.")
    await eventually(lambda: line.outgoing() == ["sent"])
    await line.analyse()
    with line.database.writing() as session:
        moderator = users.add_user(session, "Ama", Role.MODERATOR, None)
        actions.add_note(session, thread, moderator, "xylonote")
        add_tag(session, thread, "yaktag")
        correct(session, message, "sentiment", "negative", moderator)
        content = Content(title="Results", examples=[SAID, "I have my results"], wordings={"eng": "Come in."})
        session.add(Lesson(saved_reply_id=catalogue.save(session, content), message_id=message, features=b""))
    return thread


def every_row(line):
    """Every table in the database, those that the models do not declare included."""
    tables = inspect(line.database.engine).get_table_names()
    return {table: str(line.rows(f'SELECT * FROM "{table}"')) for table in tables}


def secrets_in_tables(line):
    return {
        (table, secret) for table, rows in every_row(line).items() for secret in SECRETS if secret in rows
    }


def secrets_on_disk(line):
    """The full-text index stores a word without the letters that it shares with the one before."""
    files = line.database.file.parent.glob("oletalk.db*")
    read = subprocess.run(["cat", *files], capture_output=True, check=True)  # closing them here drops locks
    return {secret for secret in SECRETS if secret[2:].encode() in read.stdout}


async def scrubbed(line):
    await traces.scrub(line.database)
    return not (await line.database.read(Traces.load)).remain


async def test_erasure_leaves_nothing_in_any_table_or_file(line):
    await with_a_history(line)
    pseudonym = pseudonym_of(line)
    assert (await act(line, "reveal", reason=f"calling {SENDER} back")).ok
    assert {secret for _, secret in secrets_in_tables(line)} == set(SECRETS)
    assert not line.database.file or secrets_on_disk(line) == set(SECRETS)

    assert (await act(line, "erase")).ok
    await eventually(lambda: scrubbed(line))
    assert secrets_in_tables(line) == set()
    assert not line.database.file or secrets_on_disk(line) == set()
    assert [table for table, rows in every_row(line).items() if pseudonym in rows] == ["audit_log"]
    for table in ("labels", "tasks", "reply_lessons", "replies"):
        assert line.rows(f"SELECT * FROM {table}") == []
    assert await line.database.read(latest_erasure)
    assert line.column("SELECT words FROM search_index") == ["when does the clinic open"]
    assert "I have my results" in every_row(line)["saved_replies"]


def test_every_table_that_names_a_message_or_a_person_goes_with_them():
    owners = {"message_id", "conversation_id", "contact_id"}
    for table in whole_schema().tables.values():
        if columns := [column for column in table.columns if column.name in owners]:
            assert any(key.ondelete == "CASCADE" for column in columns for key in column.foreign_keys), table


async def test_nothing_brings_them_back_and_their_intents_still_hold(line, monkeypatch):
    monkeypatch.setattr(erasure, "MESSAGES_AT_ONCE", 2)
    form = twilio_form(SAID)
    await line.twilio(form)
    for text in ("and another thing", "WITHDRAW", "STOP"):
        await line.sms(text)
    pseudonym, before = pseudonym_of(line), now() - timedelta(minutes=1)
    await act(line, "erase")

    assert (await line.twilio(form)).status == 200
    listed = Inbound("twilio", "listed", SENDER, LINE_NUMBER, SAID, origin=Origin.RECOVERED, sent_at=before)
    rows = [
        Inbound("import", who, who, "import", SAID, origin=Origin.IMPORTED) for who in (SENDER, pseudonym)
    ]
    assert await line.database.write(store, [listed, *rows]) == {}
    assert line.rows("SELECT * FROM contacts") == []

    await line.sms("hello again")
    assert line.rows("SELECT opted_out_at IS NOT NULL, withdrawn FROM contacts") == [(True, True)]
    assert pseudonym_of(line) != pseudonym


async def upload(line, content):
    """An analyst's import, which is kept apart from the line's own contacts."""
    imports = line.value("SELECT count(*) FROM imports") + 1
    assert (
        await (await line.console("analyst")).post(f"/insights/import?name={imports}.csv", data=content)
    ).ok
    await eventually(lambda: line.column("SELECT state FROM imports") == ["done"] * imports)


@pytest.mark.sqlite_only
async def test_imported_history_is_withdrawn_exported_and_erased_with_them_and_stays_out(line, tmp_path):
    await line.reply(await line.sms("zanzibarite"), "Try wombatleaf tea.")
    await shown("export", tmp_path / "log.csv")
    await upload(line, f"from,text\n{SENDER},{SAID}\n")
    assert line.value("SELECT count(*) FROM contacts") == 2

    await line.sms("WITHDRAW")
    assert line.column("SELECT DISTINCT text FROM message_log") == [None]
    assert SAID in await (await act(line, "export", reason="they asked")).text()
    await act(line, "erase")
    await upload(line, f"from,text\n{OTHER},hello\n{SENDER},yaktag\n")
    await shown("import", tmp_path / "log.csv")
    assert line.rows("SELECT state, rows FROM imports ORDER BY id")[-1] == ("done", 2)
    assert line.column("SELECT text FROM originals") == ["hello"]


@pytest.mark.sqlite_only
async def test_an_address_is_revealed_only_with_a_reason_which_is_logged(line):
    await line.sms("hello")
    admin, pseudonym = await line.console(name="Ama"), pseudonym_of(line)
    page = await admin.post("/admin/privacy/find", data={"who": " +254 700 000 001"})
    assert (page.url.path, SENDER in await page.text()) == (f"/admin/contacts/{pseudonym}", False)
    assert (await admin.post("/admin/privacy/find", data={"who": OTHER})).status == 404
    for action in ("reveal", "export"):
        assert (await act(line, action, reason=" . ")).status == 400
    assert SENDER in await (await admin.post(f"{page.url.path}/reveal", data={"reason": "ambulance"})).text()
    assert line.rows(
        "SELECT action, detail FROM audit_log JOIN users ON users.id = user_id WHERE name = 'Ama' ORDER BY 1"
    ) == [("looked up an address", pseudonym), ("revealed an address", f"{pseudonym}: ambulance")]


async def test_an_export_holds_all_of_one_person_and_nothing_of_another(line):
    await with_a_history(line)
    exported = await (await act(line, "export", reason="they asked")).text()
    assert [secret for secret in SECRETS if secret not in exported] == [SID]
    assert "clinic" not in exported
    (conversation,) = json.loads(exported)["conversations"]
    assert [label["label"] for label in conversation["labels"]] == ["negative"]


@pytest.mark.sqlite_only
async def test_the_command_line_does_it_all_while_the_line_runs(line):
    await line.telegram(message=telegram_message(1, SAID))
    await line.analyse()
    pseudonym = pseudonym_of(line, "telegram:42")
    assert await shown("contact", "reveal", pseudonym, "--reason", "welfare check") == "telegram:42\n"
    assert SAID in await shown("contact", "export", "telegram:42", "--reason", "they asked")
    assert "Aborted" in await shown("contact", "erase", pseudonym, typed="n\n")
    assert "Messages deleted: 1." in await shown("contact", "erase", pseudonym, "--yes")
    await eventually(lambda: scrubbed(line))
    assert secrets_on_disk(line) == set()
    assert "No contact has" in await shown("contact", "withdraw", pseudonym)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("by_keyword", [True, False])
async def test_withdrawal_hides_their_texts_from_all_but_moderators(line, by_keyword):
    await with_a_history(line)
    await (line.sms("Withdraw.") if by_keyword else act(line, "withdraw"))
    assert line.column("SELECT text FROM message_log WHERE text IS NOT NULL") == ["when does the clinic open"]
    assert line.rows("SELECT * FROM reply_lessons") == []
    with line.database.reading() as session:
        assert session.scalars(usable(Message.text)).all() == ["when does the clinic open"]
        assert latest_erasure(session)
    assert SAID in line.column("SELECT text FROM originals")
    assert len(line.outgoing()) == 1 + by_keyword


@pytest.mark.sqlite_only
async def test_withdrawing_again_sets_off_no_more_retraining(line):
    await line.sms("WITHDRAW")
    first = await line.database.read(latest_erasure)
    await line.sms("WITHDRAW")
    assert first
    assert await line.database.read(latest_erasure) == first


@pytest.mark.sqlite_only
async def test_the_notice_is_the_teams_own(line):
    await (await line.console()).post("/admin/privacy/notice", data={"notice.eng": "Only we\r\nread it."})
    await line.sms("PRIVACY")
    await eventually(lambda: line.providers.sent)
    assert [sent.text for sent in line.providers.sent] == ["Only we\nread it."]


async def test_retention_deletes_the_old_keeps_the_new_and_remembers_opt_outs(line, monkeypatch):
    monkeypatch.setattr(retention, "AT_ONCE", 2)
    await with_a_history(line)
    await line.sms("STOP")
    await line.database.write(store_opt_out, "twilio", "+254700000003")
    with line.database.writing() as session:
        for table in (Message, Note, ConsentChange):
            session.execute(update(table).values(created_at=now() - timedelta(days=31)))
    await line.sms("is it open now", OTHER)
    assert await retention.sweep(line.database) == 0

    admin = await line.console()
    assert "30 days: 4." in await (await admin.post("/admin/privacy/retention", data={"days": 30})).text()
    assert await retention.sweep(line.database) == 0
    await admin.post("/admin/privacy/retention", data={"days": 30, "confirmed": "yes"})
    assert await retention.sweep(line.database) == 4
    await eventually(lambda: scrubbed(line))
    assert line.rows("SELECT text FROM messages") == [("is it open now",)]
    assert line.column("SELECT address FROM addresses") == [OTHER]
    assert {table for table, _ in secrets_in_tables(line)} == {"saved_replies"}  # saved on purpose
    assert not line.database.file or secrets_on_disk(line) == {"quokkafruit"}

    for sender in (SENDER, "+254700000003"):
        await line.sms("hello again", sender)
    assert line.value("SELECT count(*) FROM contacts WHERE opted_out_at IS NOT NULL") == 2


@pytest.mark.sqlite_only
async def test_a_persons_export_cannot_steer_the_terminal_that_shows_it(line):
    await line.sms("sawa \x9b2J \u202e")
    screen, terminal = os.openpty()
    arguments = "contact", "export", SENDER, "--reason", "they asked"
    command = await asyncio.create_subprocess_exec(OLETALK, *arguments, stdout=terminal)
    assert await command.wait() == 0
    seen = os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)

    assert seen.isascii()
    assert json.loads(seen)["conversations"][0]["messages"][0]["text"] == "sawa \x9b2J \u202e"
