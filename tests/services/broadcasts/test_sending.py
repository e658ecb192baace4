"""Who gets a broadcast, judged as each text leaves, and what it leaves untouched."""

import json
import time
from datetime import timedelta

import pytest

from models.base import now
from models.log import Contact, Conversation, Message
from services.channels import Outgoing, Rules
from services.contacts.merger import merge
from services.outbox import pauses, sender
from services.outbox.broadcasting import outcomes, pace
from services.saved_replies.lessons import unanswered
from services.saved_replies.past_replies import lately_sent
from tests.automatic import DANGER, change
from tests.broadcasts import INVITATION, add_people, number, press, send, set_rules, until, words_on, write
from tests.bulk import given, hold_sending
from tests.fakes.providers import HANG, africastalking_error, twilio_error
from tests.harness import SENDER, eventually

TEMPLATE = {
    "template_name": "HX1",
    "template_text": "From {{1}}: {{2}}",
    "template_values": "Radio\n{wording}",
}


def analysed(line):
    change(line, Message, pending=None)


async def queued(line, http, **fields):
    """Started, while the line sends nothing."""
    await hold_sending(line)
    path = await write(http, **fields)
    await press(http, path, "start")
    await eventually(lambda: not line.rows("SELECT 1 FROM broadcasts WHERE queued_at IS NULL"))
    return path


async def test_each_person_gets_their_own_wording_once_and_the_inbox_stays_as_it_was(line, moderator):
    varieties = ("sheng", "swa", "jam", "und")
    threads = [await line.sms("hello", number(n)) for n in range(len(varieties))]
    await line.sms("hello again", f"whatsapp:{number(0)}")
    for thread, variety in zip(threads, varieties, strict=True):
        change(line, Conversation, Conversation.id == thread, variety=variety)
    analysed(line)
    inbox = "SELECT id, state, since, last_message_id FROM conversations ORDER BY id"
    before = line.rows(inbox)

    path = await send(line, moderator, **{"wording.swa": "Karibu saa moja."})

    assert given(line, "Karibu saa moja.") == [number(1), f"whatsapp:{number(0)}"]
    assert given(line, INVITATION) == [number(2), number(3)]
    assert line.rows(inbox) == before
    assert line.rows("SELECT * FROM replies") == []
    assert f"{INVITATION} Broadcast" in await words_on(moderator, f"/inbox/{threads[2]}")

    await line.providers.report_from_twilio(line.providers.sent[0], "delivered")
    await line.sms("I will listen", number(2))
    await line.sms("me too", number(2))
    await line.sms("STOP", number(3))
    page = await words_on(moderator, path)
    assert "4 Reached 1 Wrote back 1 Opted out after it" in page
    assert "Reported as delivered: 1." in page
    assert (
        f'href="/inbox/{threads[2]}"' in await (await moderator.get(f"{path}/people?group=wrote-back")).text()
    )


@pytest.mark.sqlite_only
async def test_a_broadcast_answers_nobody_and_teaches_nothing(line, moderator):
    thread = await line.sms("where is the clinic")
    await line.analyse()
    await send(line, moderator)
    await line.sms("and when does it open")
    await line.analyse()

    asked = [message.text for message in await line.database.read(unanswered, thread)]
    assert asked == ["where is the clinic", "and when does it open"]
    assert await line.database.read(lately_sent) == []


async def test_whatever_changes_before_a_text_leaves_is_obeyed(line, moderator):
    add_people(line.database, range(10), "twilio", "+15005550006")
    path = await queued(line, moderator)

    await line.sms("STOP", number(0))
    await line.sms(DANGER, f"whatsapp:{number(1)}")
    await line.sms("leave me alone", number(2))
    change(line, Contact, Contact.pseudonym == "person-3", shared_phone=True)
    change(line, Contact, Contact.pseudonym == "person-4", withdrawn=True)
    change(line, Conversation, Conversation.contact_id == 6, muted=True)
    await line.database.write(merge, [7, 8])
    await (await line.console()).post("/admin/contacts/person-8/erase")
    analysed(line)
    await line.database.write(pauses.resume, None)
    await until(line, path, "finished")

    assert given(line, INVITATION) == [number(6), number(9)]
    page = await words_on(moderator, path)
    for reason in (
        "opted out",
        "urgent",
        "may have asked",
        "on a shared phone",
        "withdrew",
        "muted",
        "sent these",
    ):
        assert f" 1 {reason}" in page


async def test_a_text_waits_until_their_latest_message_has_been_checked_for_danger(line, moderator):
    await line.sms("something that only the model would flag")
    add_people(line.database, [9], "twilio")
    await press(moderator, await write(moderator), "start")

    await eventually(lambda: line.providers.sent)
    assert given(line, INVITATION) == [number(9)]
    assert line.value("SELECT status FROM recipients WHERE contact_id = 1") == "queued"


async def test_outside_whatsapps_window_a_template_goes_or_the_person_is_left_out(line, moderator):
    add_people(line.database, range(2), "whatsapp", "+15005550006")
    path = await queued(line, moderator, **TEMPLATE, **{"wording.eng": "Join us\ntonight."})
    change(line, Conversation, Conversation.id == 1, last_heard_at=now() - timedelta(hours=25))
    await line.database.write(pauses.resume, None)
    await until(line, path, "finished")

    late, recent = sorted((sent.form for sent in line.providers.sent), key=lambda form: form["To"])
    assert (late["ContentSid"], json.loads(late["ContentVariables"])) == (
        "HX1",
        {"1": "Radio", "2": "Join us tonight."},
    )
    assert recent["Body"] == "Join us\ntonight."
    assert "From Radio: Join us tonight." in await words_on(moderator, "/inbox/1")
    assert "1 outside WhatsApp's 24-hour window" in await words_on(moderator, await write(moderator))


async def test_quiet_hours_in_the_lines_zone_hold_a_broadcast_but_not_a_test(line, moderator):
    add_people(line.database, range(2))
    await (await line.console()).post("/admin", data={"name": "Line", "time_zone": "Asia/Tokyo"})
    path = await queued(line, moderator)
    hours = [f"{now() + timedelta(hours=9 + offset):%H:%M}" for offset in (-1, 1)]
    set_rules(line.database, quiet_from=hours[0], quiet_until=hours[1])
    await line.database.write(pauses.resume, None)

    for tests in (1, 2):
        await moderator.post(f"{path}/test", data={"contact": "Person-0 ", "wording": "eng"})
        await eventually(lambda: len(line.providers.sent) == tests)  # noqa: B023
    assert given(line, INVITATION) == [number(0)] * 2
    assert f"It goes on at {hours[1]}" in await words_on(moderator, path)

    set_rules(line.database)
    await until(line, path, "finished")
    assert given(line, INVITATION) == [number(0)] * 3 + [number(1)]


async def test_replies_go_first_and_do_not_wait_for_a_slow_broadcast(line, moderator, monkeypatch):
    monkeypatch.setattr(sender, "MAX_IN_FLIGHT", sender.KEPT_FOR_PRESSING + 2)
    add_people(line.database, range(2, 8), "twilio", "+15005550006")
    await queued(line, moderator)
    await line.reply(await line.sms("hello"), "first")
    line.providers.answers["twilio"].extend([None, HANG, HANG])
    await line.database.write(pauses.resume, None)
    await eventually(lambda: len(line.providers.sent) == 3)

    await line.reply(await line.sms(DANGER, line.providers.sent[1].to), "urgent")

    await eventually(lambda: len(line.providers.sent) == 4)
    assert [sent.text for sent in line.providers.sent] == ["first", INVITATION, INVITATION, "urgent"]
    line.providers.answer_at_last()


@pytest.mark.sqlite_only
async def test_a_broadcast_never_fills_twilios_own_queue_to_the_us(start_line):
    line = await start_line()
    set_rules(line.database)
    threads = [await line.sms("hello", f"+1202555010{n}") for n in range(4)]
    analysed(line)
    moderator = await line.console("moderator")
    await press(moderator, await write(moderator, **{"wording.eng": "ọ" * 900}), "start")
    await eventually(lambda: line.providers.sent)

    await line.reply(threads[-1], "own")

    await eventually(lambda: given(line, "own"))
    assert len(line.providers.sent) == 2


def test_a_broadcast_keeps_under_the_providers_rate_in_sms_parts():
    limit, began = pace.Pace(Rules(10, 1600, billed_by_sms_part=True)), time.monotonic()
    limit.note_started([Outgoing(1, 1, SENDER, "20880", "x" * 400, None, now())], began + 60)

    assert limit.batch_size == 1
    assert limit.seconds_to_wait > 60.3


async def test_only_a_text_that_certainly_did_not_go_is_tried_again(line, moderator, monkeypatch):
    monkeypatch.setattr(outcomes, "RETRY_AFTER", timedelta())
    monkeypatch.setattr(pace, "LONGEST_BACK_OFF_SECONDS", 0)
    add_people(line.database, range(4), "twilio")
    faults = (429, 20429), (500, 20500), (400, 21211), (400, 21610)
    line.providers.answers["twilio"].extend(twilio_error(*fault) for fault in faults)

    path = await send(line, moderator)

    assert len(line.providers.requests) == 5
    assert sorted(line.outgoing()) == ["failed", "failed", "sent", "unknown"]
    assert line.value("SELECT count(opted_out_at) FROM contacts") == 1
    assert set(line.column("SELECT state FROM conversations")) == {"answered"}
    assert "1 Reached 0 Wrote back 2 Not delivered 1 Not confirmed" in await words_on(moderator, path)
    thread = line.value("SELECT conversation_id FROM messages WHERE status = 'unknown'")
    assert "Send again" not in await words_on(moderator, f"/inbox/{thread}")


async def test_a_broadcast_that_keeps_failing_pauses_itself_and_not_the_replies(line, moderator, monkeypatch):
    monkeypatch.setattr(outcomes, "RETRY_AFTER", timedelta())
    monkeypatch.setattr(pace, "MOST_FAILURES_IN_A_ROW", 3)
    add_people(line.database, range(60))
    line.providers.africastalking_balance = 0
    path = await write(moderator)
    await press(moderator, path, "start")
    await until(line, path, "paused")
    await eventually(lambda: set(line.outgoing()) == {"queued"})
    assert line.rows("SELECT * FROM pauses") == []

    line.providers.answers["africastalking"].extend([africastalking_error(403)] * 60)
    await press(moderator, path, "resume")
    await until(line, path, "paused")
    assert "3 texts in a row failed" in await words_on(moderator, path)

    await press(moderator, path, "cancel")
    await eventually(lambda: set(line.outgoing()) == {"failed", "cancelled"})
