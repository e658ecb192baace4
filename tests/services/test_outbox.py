import asyncio
from datetime import timedelta

import pytest
from sqlalchemy import update
from yarl import URL

from models.base import now
from models.log import Conversation, Message
from services.outbox import pauses, sender
from services.outbox.queueing import queue_automatic
from tests.fakes.providers import HANG
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message
from tests.ports import free_port


async def conversation_on(line, provider):
    if provider == "telegram":
        await line.telegram(message=telegram_message(1, "hello"))
    elif provider == "africastalking":
        await line.africastalking(
            {"id": "1", "from": SENDER, "to": "20880", "text": "hello", "linkId": "007"}
        )
    else:
        await line.sms("hello")
    return line.value("SELECT id FROM conversations WHERE channel = :provider", provider=provider)


async def report(line, sent, status, **fields):
    form = {"MessageSid": sent.id, "MessageStatus": status, **fields}
    assert (await line.twilio(form, URL(sent.form["StatusCallback"]).path_qs)).status == 200


def change(line, statement):
    line.database.transact(lambda session: session.execute(statement))


def twilio_error(status, code):
    return status, {"code": code, "message": f"Something about {SENDER}", "status": status}


def telegram_error(status, **parameters):
    return status, {"ok": False, "error_code": status, "description": "No", "parameters": parameters}


def africastalking_error(code):
    return 201, {"SMSMessageData": {"Recipients": [{"statusCode": code, "messageId": "None"}]}}


async def test_a_reply_goes_out_where_the_message_came_in(line):
    for provider in ("twilio", "africastalking"):
        await line.reply(await conversation_on(line, provider))
    await line.reply(await line.sms("hello", "whatsapp:US.1234"))

    await eventually(lambda: line.outgoing() == ["sent"] * 3)

    forms = {(sent.provider, sent.to): sent.form for sent in line.providers.sent}
    assert forms["twilio", SENDER]["From"] == LINE_NUMBER
    assert forms["twilio", "whatsapp:US.1234"]["From"] == f"whatsapp:{LINE_NUMBER}"
    assert (forms["africastalking", SENDER]["from"], forms["africastalking", SENDER]["linkId"]) == (
        "20880",
        "007",
    )
    assert set(line.column("SELECT state FROM conversations")) == {"answered"}


@pytest.mark.parametrize(
    ("provider", "answer", "status", "requests"),
    [
        ("twilio", twilio_error(429, 20429), "sent", 2),
        ("twilio", twilio_error(400, 21211), "failed", 1),
        ("twilio", twilio_error(500, 20500), "unknown", 1),
        ("telegram", telegram_error(429, retry_after=1), "sent", 2),
        ("telegram", telegram_error(400, migrate_to_chat_id=-100), "sent", 2),
        ("telegram", telegram_error(400), "failed", 1),
        ("telegram", telegram_error(403), "failed", 1),
        ("telegram", telegram_error(502), "unknown", 1),
        ("africastalking", africastalking_error(501), "sent", 2),
        ("africastalking", africastalking_error(406), "failed", 1),
        (
            "africastalking",
            (201, {"SMSMessageData": {"Message": "InvalidSenderId", "Recipients": []}}),
            "failed",
            1,
        ),
        ("africastalking", (201, "surprise"), "unknown", 1),
    ],
)
async def test_only_a_send_that_certainly_did_not_go_is_repeated(line, provider, answer, status, requests):
    line.providers.answers[provider].append(answer)

    await line.reply(await conversation_on(line, provider))

    await eventually(lambda: line.outgoing() == [status])
    assert len(line.providers.requests) == requests
    if status != "sent":
        assert SENDER not in line.value("SELECT problem FROM replies")
        assert line.value("SELECT provider_id FROM message_log WHERE direction = 'out'") is None
        assert line.value("SELECT state FROM conversations") == "waiting"


@pytest.mark.parametrize("provider", ["twilio", "telegram", "africastalking"])
async def test_a_refused_connection_is_retried(start_line, provider):
    line = await start_line(**{f"{provider}_api_url": f"http://127.0.0.1:{free_port()}"})

    await line.reply(await conversation_on(line, provider))

    await eventually(lambda: line.value("SELECT attempts FROM replies") > 1)


async def test_a_silent_provider_leaves_one_unknown_reply_which_its_callback_settles(line, monkeypatch):
    monkeypatch.setattr(sender, "SEND_SECONDS", 3)
    line.providers.answers["twilio"].append(HANG)
    await line.reply(await line.sms("hello"), "first")
    [hanging] = await eventually(lambda: line.providers.sent)

    await line.reply(await line.sms("hello", "+254700000002"), "second")

    await eventually(lambda: line.outgoing() == ["unknown", "sent"])
    assert [sent.text for sent in line.providers.requests] == ["first", "second"]
    await report(line, hanging, "delivered")
    assert line.outgoing() == ["delivered", "sent"]


async def test_replies_keep_their_order_and_people_go_before_automatic_ones(line):
    await line.database.write(pauses.pause, pauses.EVERY_CHANNEL, "testing", retry=False)
    other, first = await line.sms("hello", "+254700000002"), await line.sms("hello")
    await line.database.write(queue_automatic, other, "automatic")
    for text in ("one", "two", "three"):
        await line.reply(first, text)
    line.providers.answers["twilio"].append(twilio_error(429, 20429))

    await line.database.write(pauses.resume, None)

    await eventually(lambda: line.outgoing() == ["sent"] * 4)
    assert line.providers.requests[0].text == "one"
    assert [sent.text for sent in line.providers.sent if sent.to == SENDER] == ["one", "two", "three"]


async def test_a_reply_submitted_twice_is_sent_once(line):
    conversation, key = await line.sms("hello"), {"Idempotency-Key": "k"}

    responses = await asyncio.gather(*(line.reply(conversation, "once", **key) for _ in range(3)))

    assert {response.status for response in responses} == {202}
    assert (await line.reply(conversation, "something else", **key)).status == 409
    await eventually(lambda: line.outgoing() == ["sent"])


@pytest.mark.parametrize(
    ("reports", "final"),
    [
        (["delivered", "sent"], "delivered"),
        (["undelivered", "sent"], "failed"),
        (["read", "delivered"], "read"),
    ],
)
async def test_statuses_only_move_forward(line, reports, final):
    await line.reply(await line.sms("hello"))
    [sent] = await eventually(lambda: line.providers.sent)

    for status in reports:
        await report(line, sent, status, **({"ErrorCode": "30003"} if status == "undelivered" else {}))

    assert line.outgoing() == [final]
    assert ("30003" in (line.value("SELECT problem FROM replies") or "")) == (final == "failed")


async def test_a_late_21610_fails_the_reply_and_opts_the_contact_out(line):
    conversation = await line.sms("hello")
    await line.reply(conversation)
    [sent] = await eventually(lambda: line.providers.sent)

    await report(line, sent, "failed", ErrorCode="21610")

    assert line.outgoing() == ["failed"]
    assert (await line.reply(conversation)).status == 409


async def test_africas_talking_reports_delivery(line):
    await line.reply(await conversation_on(line, "africastalking"))
    [sent] = await eventually(lambda: line.providers.sent)

    await line.africastalking({"id": sent.id, "status": "Success"}, "reports")

    assert line.outgoing() == ["delivered"]


async def test_no_credit_pauses_that_channel_alone_until_it_is_resumed(line):
    line.providers.answers["africastalking"].append(africastalking_error(405))
    await line.reply(await conversation_on(line, "africastalking"))
    assert "out of credit" in await eventually(lambda: line.value("SELECT reason FROM pauses"))

    await line.reply(await conversation_on(line, "twilio"))
    await eventually(lambda: line.outgoing() == ["queued", "sent"])

    await line.database.write(pauses.resume, None)
    await eventually(lambda: line.outgoing() == ["sent", "sent"])


async def test_a_reply_unsent_for_an_hour_goes_back_to_the_moderator(line):
    await line.database.write(pauses.pause, "twilio", "testing", retry=False)
    await line.reply(await line.sms("hello"))

    change(line, update(Message).values(created_at=now() - timedelta(minutes=61)))

    await eventually(lambda: line.outgoing() == ["expired"])
    assert line.value("SELECT state FROM conversations") == "waiting"
    assert not line.providers.requests


async def test_whatsapps_window_is_checked_on_writing_and_again_on_sending(line):
    await line.database.write(pauses.pause, "whatsapp", "testing", retry=False)
    conversation = await line.sms("hello", f"whatsapp:{SENDER}")
    await line.reply(conversation)
    change(line, update(Conversation).values(last_heard_at=now() - timedelta(hours=25)))

    refused = await line.reply(conversation)
    await line.database.write(pauses.resume, None)

    assert refused.status == 409
    assert "24-hour" in (await refused.json())["error"]
    await eventually(lambda: line.outgoing() == ["failed"])
    assert not line.providers.requests


async def test_one_of_two_processes_sends_and_the_other_takes_over(start_line, providers):
    first = await start_line()
    conversation = await first.sms("hello")
    await first.reply(conversation, "zero")
    await eventually(lambda: providers.sent)
    second = await start_line()

    await second.reply(conversation, "one")
    await eventually(lambda: second.outgoing() == ["sent"] * 2)
    await first.stop()
    await second.reply(conversation, "two")

    await eventually(lambda: second.outgoing() == ["sent"] * 3)
    assert [sent.text for sent in providers.requests] == ["zero", "one", "two"]


@pytest.mark.sqlite_only
async def test_a_reply_to_many_is_held_back_from_a_thread_that_turns_urgent(line):
    calm, other = await line.sms("hello"), await line.sms("hello", "+254700000002")
    line.database.transact(lambda session: pauses.pause(session, "twilio", "Wait.", retry=False))
    for conversation in (calm, other):
        await line.reply(conversation, "Thanks for entering the quiz!")
    with line.database.writing() as session:
        session.connection().exec_driver_sql("UPDATE replies SET in_bulk = true")

    await line.sms("I want to die", "+254700000002")
    line.database.transact(lambda session: pauses.resume(session, None))

    await eventually(lambda: line.outgoing() == ["sent", "cancelled"])
