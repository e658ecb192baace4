"""One person, however they write in."""

import asyncio
import lzma
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from services.contacts.addresses import canonical_address, twins_of
from services.privacy import contact_data, erasure
from tests.bulk import given, hold_sending, reply_to_all, send_everything
from tests.commands import shown
from tests.fakes.providers import twilio_error
from tests.harness import SENDER, eventually
from tests.releases.make import FOLDER

OTHER = "+254700000002"
USER_ID = "KE.10000000000000000001"
GREETING = "Happy holidays!"
HELPLINE = "If you are thinking of suicide, or want to kill yourself, call 1199 now. We are so sorry."
ROUTES = {"whatsapp": {"sender": f"whatsapp:{SENDER}"}, "second number": {"To": "+15005550007"}}


@pytest.fixture
async def moderator(line):
    return await line.console("moderator")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("already_queued", [False, True])
async def test_danger_in_one_conversation_keeps_a_bulk_text_from_the_other(
    line, moderator, route, already_queued
):
    await hold_sending(line)
    calm = await line.sms("when is the show")
    await line.sms("hello", OTHER)
    if already_queued:
        await reply_to_all(moderator, GREETING)
    urgent = await line.sms("I want to kill myself tonight", **ROUTES[route])
    await reply_to_all(moderator, GREETING)

    await send_everything(line)

    assert given(line, GREETING) == [OTHER]
    assert f'href="/inbox/{urgent}">urgent' in await (await moderator.get(f"/inbox/{calm}")).text()


async def test_a_bulk_text_waits_for_the_model_to_read_their_latest_message(line, moderator):
    conversation = await line.sms("hello")
    await reply_to_all(moderator, GREETING)

    await eventually(lambda: line.value("SELECT problem FROM replies"))
    await moderator.post(f"/inbox/{conversation}/actions", data={"action": "mark-urgent"})
    await send_everything(line)

    assert line.outgoing() == ["cancelled"]


async def test_each_person_gets_a_bulk_text_once_whoever_sends_it_and_however_often(line, moderator):
    await line.sms("hello")
    await line.sms("hello", f"whatsapp:{SENDER}")
    assert "1 will get it in another conversation" in await reply_to_all(moderator, GREETING)

    colleague = await line.console("moderator")
    await asyncio.gather(reply_to_all(moderator, GREETING), reply_to_all(colleague, GREETING))
    await send_everything(line)

    assert given(line, GREETING) == [SENDER]


async def test_someone_whose_bulk_text_is_unconfirmed_is_left_out_unless_asked_for(line, moderator):
    line.providers.answers["twilio"].append(twilio_error(500, 20500))
    await line.sms("hello")
    await reply_to_all(moderator, GREETING)
    await send_everything(line)

    assert "may get it twice" in await reply_to_all(moderator, "Happy holidays")
    assert line.outgoing() == ["unknown"]

    await reply_to_all(moderator, GREETING, despite_doubt="on")
    await send_everything(line)
    assert line.outgoing() == ["unknown", "sent"]


@pytest.mark.parametrize(("word", "column"), [("STOP", "opted_out_at"), ("WITHDRAW", "withdrawn")])
@pytest.mark.parametrize("erased", [False, True])
async def test_consent_follows_a_person_from_their_number_to_their_user_id(line, word, column, erased):
    await line.sms(word, f"whatsapp:{SENDER}", ExternalUserId=USER_ID)
    if erased:
        await erasure.erase(line.database, line.value("SELECT pseudonym FROM contacts"), None)

    await line.sms("hello", f"whatsapp:{USER_ID}")

    [value] = line.column(f"SELECT {column} FROM contacts")
    assert value


async def test_two_contacts_that_prove_to_be_one_are_merged_with_nothing_lost(line, moderator):
    by_number = await line.sms("first", f"whatsapp:{SENDER}")
    await line.sms("by sms")
    by_id = await line.sms("I want to kill myself", f"whatsapp:{USER_ID}")
    await line.sms("STOP", f"whatsapp:{USER_ID}")
    for conversation, action, text in [
        (by_number, "tag", "both"),
        (by_id, "tag", "both"),
        (by_id, "tag", "one"),
        (by_id, "note", "Call back"),
    ]:
        await moderator.post(f"/inbox/{conversation}/actions", data={"action": action, "text": text})
    await moderator.post("/inbox/messages/3/corrections", data={"question": "sentiment", "label": "negative"})
    kept, retired = line.column("SELECT pseudonym FROM contacts ORDER BY id")

    assert await line.sms("help me", f"whatsapp:{SENDER}", ExternalUserId=USER_ID) == by_number

    assert line.column("SELECT contact FROM message_log") == [kept] * 5
    assert line.value("SELECT sentiment FROM message_log WHERE id = 3") == "negative"
    assert line.rows("SELECT * FROM tag_log ORDER BY tag") == [(by_number, "both"), (by_number, "one")]
    assert line.column("SELECT conversation_id FROM notes") == [by_number]
    assert line.column("SELECT id FROM conversations WHERE urgent") == [by_number]
    assert line.value("SELECT opted_out_at FROM contacts")
    assert await line.database.write(contact_data.look_up, retired, None) == kept
    assert (await shown("contact", "reveal", retired, "--reason", "testing")).split() == [SENDER, USER_ID]


async def test_two_ways_to_write_a_number_are_one_person_who_is_answered_where_they_wrote(line):
    conversations = [
        await line.sms("hola", sender) for sender in ("+525500000001", "whatsapp:+5215500000001")
    ]
    for conversation in conversations:
        await line.reply(conversation, "Hola")
    await send_everything(line)

    assert line.value("SELECT count(*) FROM contacts") == 1
    assert given(line, "Hola") == ["+525500000001", "whatsapp:+5215500000001"]


@pytest.mark.sqlite_only
async def test_an_upgrade_merges_them_too(start_line):
    file = Path(os.environ["OLETALK_HOME"], "oletalk.db")
    await asyncio.to_thread(file.write_bytes, lzma.decompress((FOLDER / "0.1.0.db.xz").read_bytes()))
    with closing(sqlite3.connect(file, isolation_level=None)) as old:
        old.executemany(
            "UPDATE addresses SET address = ? WHERE contact_id = ?",
            [("+525500000001", 1), ("+5215500000001", 2)],
        )
        old.execute("UPDATE contacts SET opted_out_at = '2026-01-01 00:00:00' WHERE id = 2")
        before = old.execute("SELECT (SELECT count(*) - 1 FROM contacts), count(*) FROM messages").fetchall()

    line = await start_line()

    assert line.rows("SELECT (SELECT count(*) FROM contacts), count(*) FROM messages") == before
    assert line.value("SELECT opted_out_at FROM contacts WHERE id = 1")


@pytest.mark.parametrize(
    "written",
    [
        "0700 000 001",
        "254700000001",
        "00254700000001",
        "+254 (0) 700-000-001",
        "\u202a+254 700 000001\u202c",
        "'+254700000001",
        '="+254700000001"',
        "254700000001.0",
        "tel:+254-700-000-001",
        "WhatsApp:+254700000001",
        "+254\u00a0700\u2011000\u2011001",
        "＋２５４７０００００００１",
        "٠٧٠٠٠٠٠٠٠١",
        "254700000001@s.whatsapp.net",
    ],
)
def test_a_number_is_read_however_a_phone_or_a_spreadsheet_wrote_it(written):
    assert canonical_address(written, "KE") == SENDER


@settings(derandomize=True, max_examples=200, deadline=None)
@for_all(
    st.text("+0123456789 -().'\u200btel:", max_size=20)
    | st.from_regex(r"\+5[245][0-9]{10,11}", fullmatch=True)
)
def test_reading_an_address_again_changes_nothing_and_twins_agree(written):
    address = canonical_address(written, "KE")

    assert canonical_address(address, "KE") == address
    assert all(twins_of(twin) == [address] for twin in twins_of(address))


@pytest.mark.parametrize(
    "reaction",
    ["Liked “{}”", 'Emphasized "{}"', "Reacted 😢 to “{}”", "\u200b👍\u200b to “\u200a{:.50}…\u200a”"],
)
async def test_a_reaction_to_the_lines_own_text_is_no_emergency_and_in_no_statistic(line, reaction):
    conversation = await line.sms("hello")
    await line.reply(conversation, HELPLINE)

    await line.sms(reaction.format(HELPLINE))
    await line.analyse()

    assert line.rows("SELECT urgent, state FROM conversations") == [(False, "answered")]
    assert line.rows("SELECT kind, sentiment FROM message_log ORDER BY id")[-1] == ("reaction", None)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("sent", "answer", "urgent"),
    [
        (HELPLINE, "“{}” what time do you open", False),
        (HELPLINE, "“{}” too late, I want to die", True),
        (HELPLINE, "Liked “I want to kill myself”", True),
        ("Is he still in the house?", "Liked “{}”", False),
    ],
)
async def test_their_own_words_beside_a_quotation_or_a_thumb_for_a_question_reach_a_person(
    line, sent, answer, urgent
):
    await line.reply(await line.sms("hello"), sent)

    await line.sms(answer.format(sent))
    await line.analyse()

    assert line.rows("SELECT urgent, state FROM conversations") == [(urgent, "waiting")]
