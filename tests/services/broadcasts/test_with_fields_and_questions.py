"""Where broadcasts, follow-up questions and fields meet. The whole round is in tests/browser."""

import asyncio
from pathlib import Path

import pytest

from models.fields import FieldSource
from models.log import Message
from services.contacts.field_values import set_value
from services.contacts.merger import merge
from services.insights import disclosure
from services.insights.selection import MessageSelection
from services.privacy.erasure import erase
from services.transfer.exporter import log_table
from tests.automatic import change
from tests.broadcasts import INVITATION, number, send, words_on, write
from tests.bulk import given
from tests.commands import oletalk, shown
from tests.follow_ups import (
    AGE,
    GENDER,
    OPINION,
    add_sequence,
    asked_their_age,
    next_round,
    questions_by_hand,  # noqa: F401
    values,
)
from tests.harness import LINE_NUMBER
from tests.insights import figures

OF_A_PERSON = ("recipients", "recorded_consents", "follow_ups", "field_values")


def import_list(positions):
    Path("list.csv").write_text("from,age\n" + "".join(f"{number(each)},19\n" for each in positions))
    oletalk("import list.csv --people --no-analyse")


async def import_people(line, positions):
    await asyncio.to_thread(import_list, positions)
    consent = {"how": "They signed our list.", "sender": f"twilio {LINE_NUMBER}"}
    assert (await (await line.console()).post("/broadcasts/consent", data=consent)).ok


async def test_what_may_answer_a_broadcast_is_not_taken_for_an_age(line, moderator):
    await add_sequence(line)
    await asked_their_age(line)
    path = await send(line, moderator, **{"wording.eng": "How many live in your home?"})
    await line.sms("12")
    assert values(line) == {}
    answer = line.value("SELECT answer_id FROM follow_ups WHERE state = 'unread'")
    await moderator.post(f"/inbox/answers/{answer}", data={"decision": "ordinary"})
    assert "1 Wrote back" in await words_on(moderator, path)


async def test_analysts_cannot_see_who_got_a_broadcast_to_a_small_group(line, moderator):
    await line.sms(OPINION, number(0))
    await line.sms(OPINION, number(1))
    await line.database.write(set_value, 1, "age", "15", FieldSource.MODERATOR)
    await line.analyse()
    await send(line, moderator, fields="age:under 18")
    assert given(line, INVITATION) == [number(0)]
    await line.sms(f"Liked “{INVITATION}”", number(0))
    await line.analyse()

    api, console = line.api("analyst"), await line.console("analyst")
    logged = (await (await api.get("/api/v1/messages")).json())["items"]
    assert [each["direction"] for each in logged] == ["in"] * 3
    assert (await (await api.get("/api/v1/messages?word=tonight")).json())["items"] == []
    for seen in (
        await words_on(console, "/insights/messages"),
        str(list(log_table(line.database, MessageSelection())[1])),
        str(line.rows("SELECT * FROM message_log")),
    ):
        assert (OPINION in seen, "tonight" in seen, "broadcast" in seen) == (True, False, False)

    sent = line.value("SELECT id FROM messages WHERE origin = 'broadcast'")
    guess = f"{sent},{logged[0]['created_at']},{logged[0]['contact']},a guess,"
    file = f"id,created_at,contact,text,sentiment_source\n{guess}\n"
    assert "New: 1. Already known: 0" in await shown("import - --check", typed=file)


async def test_an_undone_import_leaves_no_number_consent_or_value_behind(line, moderator):
    for position in range(5):
        await line.sms("hello", number(position))
    change(line, Message, pending=None, masking=None)
    await import_people(line, range(7))
    await send(line, moderator)
    disclosure.refresh(line.database)
    assert figures(line.database, field=["age:18-24"]).people == 5
    await line.sms("count me in", number(5))

    await asyncio.to_thread(oletalk, "imports undo 1")

    assert line.column("SELECT address FROM addresses ORDER BY 1") == [*map(number, range(6))]
    assert line.rows("SELECT * FROM recorded_consents") == []
    assert not figures(line.database, field=["age:18-24"]).people
    assert "Preview 6 People" in await words_on(moderator, await write(moderator))


@pytest.mark.sqlite_only
async def test_a_merge_and_an_erasure_reach_all_three(line, moderator):
    await add_sequence(line)
    await line.sms(OPINION, number(0))
    await import_people(line, [1])
    assert await next_round(line) == [AGE]
    await send(line, moderator, fields="age:18-24")
    assert given(line, INVITATION) == [number(1)]
    await line.sms(OPINION, number(1))
    assert await next_round(line) == [GENDER]

    await line.database.write(merge, [1, 2])
    await line.sms("dem", number(1))
    assert values(line) == {"age": "19", "gender": "female"}
    assert len(await next_round(line)) == 1
    assert all(line.column(f"SELECT DISTINCT contact_id FROM {table}") == [1] for table in OF_A_PERSON)

    await erase(line.database, line.value("SELECT pseudonym FROM contacts"), None)
    assert not any(line.rows(f"SELECT * FROM {table}") for table in OF_A_PERSON)
