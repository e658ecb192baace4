import asyncio
import re
from datetime import time, timedelta

import pytest

from models.base import now
from models.fields import FieldSource
from models.log import Contact, Conversation, Message
from services.contacts.field_catalogue import add_field
from services.contacts.field_values import set_value
from services.contacts.merger import merge
from services.follow_ups import asker
from services.insights.episodes import add_episode
from services.outbox.auto_reply_settings import Introduction
from tests import automatic
from tests.automatic import DANGER, arrived, change, rounds_by_hand  # noqa: F401
from tests.bulk import hold_sending
from tests.follow_ups import (
    AGE,
    GENDER,
    OPINION,
    PATH,
    PLACE,
    SEQUENCE,
    THANKS,
    add_sequence,
    asked_their_age,
    next_round,
    questions_by_hand,  # noqa: F401
    run_jobs,
    time_passes,
    values,
)

OTHERS = [f"+2547000001{number:02}" for number in range(30)]
KINDS = "SELECT kind FROM messages WHERE direction = 'in' ORDER BY id"


async def counts(line):
    """Of the first question: asked, answered, skipped, not read, waiting, lapsed and stopped."""
    page = await (await (await line.console()).get(PATH)).text()
    return [*map(int, re.findall(r'<td class="number">(\d+)', page))][:7]


async def test_each_answer_brings_the_next_question_and_none_is_an_opinion(line):
    await automatic.turn_on(line, automatic.THANKS | automatic.ALWAYS_OPEN)
    await add_sequence(line)
    await asked_their_age(line)
    for answer, following in (("born 2006", GENDER), ("skip", PLACE), ("niko Kibera", THANKS)):
        await line.sms(answer)
        if following == THANKS:
            await line.analyse()
            last = "SELECT text, normalised, variety, sentiment FROM message_log WHERE kind = 'answer'"
            assert line.rows(last)[-1] == ("<answer>", None, None, None)
        assert await next_round(line) == [following]

    assert values(line) == {"age": "2006", "place": "Nairobi"}
    assert line.rows("SELECT state, last_message_id FROM conversations") == [("closed", 1)]
    assert "Thank you." not in await automatic.answers(line)
    await line.database.write(add_episode, "Probe", now() - timedelta(1), now() + timedelta(1), "kibera")
    assert line.column("SELECT id FROM message_log WHERE episode IS NOT NULL") == []
    await time_passes(line, days=2)
    await line.sms("19")
    assert await next_round(line) == []
    assert line.column(KINDS) == ["text", "answer", "answer", "answer", "text"]
    assert await counts(line) == [1, 1, 0, 0, 0, 0, 0]


@pytest.mark.sqlite_only
async def test_what_is_known_is_not_asked_however_it_came(line):
    await line.sms("I wrote before there were questions", OTHERS[0])
    await add_sequence(line)
    await line.sms(OPINION, OTHERS[0])
    await asked_their_age(line)
    await line.sms("19 female kisumu")
    assert await next_round(line) == [THANKS]
    assert values(line) == {"age": "19", "gender": "female", "place": "Kisumu"}

    await asked_their_age(line, OTHERS[1])
    for text in ("niko 20", "dem"):
        await line.sms(text, OTHERS[1])
    assert await next_round(line) == [PLACE]

    thread = await line.sms(OPINION, OTHERS[2])
    contact = line.value("SELECT contact_id FROM conversations WHERE id = :id", id=thread)
    await line.database.write(set_value, contact, "age", "30", FieldSource.IMPORT)
    assert await next_round(line) == [GENDER]


@pytest.mark.sqlite_only
async def test_a_real_question_reaches_the_inbox_and_the_question_stays_open_until_it_lapses(line):
    await add_sequence(line)
    await asked_their_age(line)
    await line.sms("Where can I get tested?")
    assert line.value("SELECT state FROM conversations") == "waiting"
    await line.sms("19")
    assert await next_round(line) == [GENDER]
    await time_passes(line, hours=25)
    await line.sms("F")
    assert await next_round(line) == []
    assert line.column(KINDS) == ["text", "text", "answer", "text"]
    assert line.value("SELECT state FROM follow_ups WHERE field = 'gender'") == "lapsed"


async def test_a_moderator_reads_what_the_line_could_not(line):
    await add_sequence(line)
    thread, moderator = await asked_their_age(line), await line.console("moderator")
    await line.sms("nina wiki 19")
    assert (await next_round(line), values(line)) == ([], {})
    assert line.value("SELECT state FROM conversations") == "waiting"
    assert await counts(line) == [1, 0, 0, 1, 0, 0, 0]
    assert "could not read this answer" in await (await moderator.get(f"/inbox/{thread}")).text()

    async def decide(**form):
        page = await (await moderator.get("/inbox/answers")).text()
        return await moderator.post(re.search(r"/inbox/answers/\d+", page)[0], data=form)

    assert (await decide(text="soon")).status == 400
    assert (await decide(decision="ordinary")).ok
    assert line.column(KINDS) == ["text", "text"]
    change(line, Conversation, state="closed")
    await line.sms("almost 18")
    assert (await decide(text="17")).ok
    assert (await next_round(line), values(line)) == ([GENDER], {"age": "17"})
    assert line.rows("SELECT state, last_message_id FROM conversations") == [("closed", 3)]

    await line.sms("guess")
    await line.database.write(set_value, 1, "gender", "male", FieldSource.MODERATOR)
    assert await next_round(line) == [PLACE]


@pytest.mark.sqlite_only
async def test_an_unclear_answer_that_another_follows_can_still_be_made_ordinary(line):
    await add_sequence(line)
    thread, moderator = await asked_their_age(line), await line.console("moderator")
    await line.sms("nina wiki 19")
    await line.sms("24")
    assert await next_round(line) == [GENDER]

    page = await (await moderator.get(f"/inbox/{thread}")).text()
    assert (await moderator.post(re.search(r"/inbox/messages/\d+/not-an-answer", page)[0])).ok
    await line.analyse(masking=False)

    assert (line.column(KINDS), values(line)) == (["text", "text", "answer"], {"age": "24"})
    assert line.value("SELECT variety FROM messages WHERE text = 'nina wiki 19'")


async def test_danger_an_opt_out_or_a_reply_stops_even_a_queued_question(line):
    await add_sequence(line)
    threads = [await line.sms(OPINION, sender) for sender in OTHERS[:4]]
    change(line, Message, pending=None)
    await time_passes(line, minutes=2)
    await hold_sending(line)
    await run_jobs(line)
    await line.sms(DANGER, OTHERS[0])
    await line.sms("STOP", OTHERS[1])
    await line.reply(threads[2], "We hear you.")
    await line.sms("Nairobi", OTHERS[3])  # before the question had left
    assert sorted(await arrived(line)) == [AGE, "We hear you."]
    assert "answer" not in line.column(KINDS)

    await line.reply(threads[3], "How many children?")
    await line.sms("12", OTHERS[3])
    assert (await next_round(line), values(line)) == ([], {})
    assert await counts(line) == [1, 0, 0, 0, 0, 0, 1]


@pytest.mark.sqlite_only
async def test_an_answer_waits_for_the_danger_model_and_comes_to_the_inbox_if_flagged(line, monkeypatch):
    from services.language.danger import Alarm

    await add_sequence(line)
    await asked_their_age(line)
    await line.sms("19")
    await run_jobs(line)
    assert await arrived(line) == [AGE]
    alarm = Alarm(None, ("19",))
    monkeypatch.setattr(
        "services.analysis.danger.second_look", lambda _, __, texts, ___: [alarm] * len(texts)
    )
    await line.analyse(masking=False)
    assert line.rows("SELECT state, urgent FROM conversations") == [("waiting", True)]
    assert (await next_round(line), line.column(KINDS)) == ([], ["text", "text"])


async def test_nobody_is_asked_twice_by_two_processes_or_after_a_merge(line):
    await add_sequence(line)
    await line.sms(OPINION, OTHERS[0])
    await line.sms(OPINION, OTHERS[1])
    change(line, Message, pending=None)
    change(line, Conversation, Conversation.id == 1, held_until=now() + timedelta(minutes=9))
    await time_passes(line, minutes=2)
    await asyncio.gather(run_jobs(line), run_jobs(line))
    assert await arrived(line) == [AGE]

    await line.database.write(merge, [1, 2])
    change(line, Conversation, held_until=None)
    assert await next_round(line) == []
    await line.sms("19", OTHERS[1])
    assert await next_round(line) == [GENDER]


@pytest.mark.sqlite_only
async def test_an_episode_asks_those_who_write_in_it_with_the_teams_own_choices(line):
    await line.sms("An old listener")
    await line.database.write(add_episode, "Jobs", now() - timedelta(1), now() + timedelta(1), "kazi")
    await line.database.write(add_field, "Work", {"Student": [], "Farmer": ["mkulima"]}, None)
    question = "Reply 1 Farmer, 2 Student"
    fields = {
        "name": "Jobs",
        "episode": "Jobs",
        "is_on": "yes",
        "field.1": "work",
        "question.1.eng": question,
    }
    await add_sequence(line, fields)
    await line.sms("Hakuna kazi hapa")
    await line.sms(OPINION, OTHERS[0])
    assert await next_round(line) == [question]
    await line.sms("2")
    assert (await next_round(line), values(line)) == ([], {"work": "Student"})


@pytest.mark.sqlite_only
async def test_the_introduction_goes_first_and_the_question_is_in_their_variety(line):
    await add_sequence(line)
    await line.database.write(Introduction(on=True).save)
    await line.sms(OPINION)
    change(line, Conversation, variety="sheng")
    assert await next_round(line) == [Introduction().wordings["eng"]]
    await run_jobs(line)
    assert len(await arrived(line)) == 1
    assert await next_round(line) == ["Una miaka mingapi?"]


@pytest.mark.sqlite_only
async def test_nothing_goes_late_at_night_or_to_a_shared_phone_or_once_it_is_off(line, monkeypatch):
    monkeypatch.setattr(asker, "DUSK", time.min)
    await add_sequence(line)
    await line.sms(OPINION)
    await time_passes(line, minutes=20)
    await line.sms(OPINION, OTHERS[0])
    change(line, Contact, Contact.id == 2, shared_phone=True)
    assert await next_round(line) == []

    await asked_their_age(line)
    await line.sms("19")
    await add_sequence(line, SEQUENCE | {"is_on": ""}, f"{PATH}/1")
    assert await next_round(line) == []


@pytest.mark.sqlite_only
async def test_in_a_rush_the_outbox_stays_short_and_those_who_answered_go_first(line, monkeypatch):
    monkeypatch.setattr(asker, "_MOST_AHEAD", 2)
    await add_sequence(line)
    await asked_their_age(line)
    for sender in OTHERS[:3]:
        await line.sms(OPINION, sender)
    await line.sms("19")
    assert [sorted(await next_round(line)) for _ in range(3)] == [[AGE, GENDER], [AGE, AGE], []]


@pytest.mark.sqlite_only
async def test_the_pages_refuse_a_sequence_that_cannot_work_and_try_answers(line):
    admin = await line.console()
    for changes, reason in (
        ({}, "has an empty list"),
        ({"field.3": "age"}, "asked twice"),
        ({"question.2.eng": ""}, "has no wording"),
        ({"field.3": ""}, "no field"),
    ):
        response = await admin.post(f"{PATH}/new", data=SEQUENCE | changes)
        assert (response.status, reason in await response.text()) == (400, True)
    await add_sequence(line)
    assert AGE in await (await admin.get(f"{PATH}/1")).text()
    for text, verdict in (("19 dem nai", "Nairobi"), ("2 months", "Not read"), (DANGER, "Urgent")):
        assert verdict in await (await admin.post(f"{PATH}/try", data={"text": text, "field": "age"})).text()
    assert (await (await line.console("analyst")).get("/inbox/answers")).status == 403
    assert (await admin.post(f"{PATH}/1", data={"remove": "yes"})).ok
    assert line.column("SELECT id FROM follow_up_sequences") == []
