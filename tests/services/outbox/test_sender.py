import asyncio
import socket
from contextlib import ExitStack
from datetime import timedelta

import pytest
from sqlalchemy import update
from sqlalchemy.exc import OperationalError

from bot.channels import provider as adapters
from bot.channels import twilio
from bot.channels.africastalking import premium_url
from models.base import now
from models.log import Conversation, Message
from models.outbox import Pause, Reply
from services.outbox import ledger, pauses, sender
from services.outbox.queue import queue_automatic
from tests.bulk import hold_sending, reply_to_all
from tests.fakes.providers import HANG, africastalking_error, telegram_error, twilio_error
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
    assert await line.providers.report_from_twilio(sent, status, **fields) == [200]


def change(line, statement):
    line.database.transact(lambda session: session.execute(statement))


async def reply_in_bulk(line, count):
    """To new people, whose conversations this returns."""
    conversations = [await line.sms("hello", f"+2547000001{n:02}") for n in range(count)]
    for conversation in conversations:
        await line.reply(conversation, "bulk")
    change(line, update(Reply).where(Reply.conversation_id.in_(conversations)).values(in_bulk=True))
    await line.analyse()
    return conversations


async def retry_the_pause(line):
    """Let its time come, and wait until the sender has dealt with that."""
    change(line, update(Pause).values(retry_at=now()))
    await eventually(lambda: not line.rows("SELECT 1 FROM pauses") or is_held(line))


def is_held(line):
    with line.database.reading() as session:
        return any(pauses.holds(session, pause.channel) for pause in pauses.current(session))


@pytest.fixture
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(sender, "SWEEP_SECONDS", 0.1)


@pytest.fixture
def deaf_url():
    """A port on loopback that drops packets, as its backlog is full."""
    with ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        sockets.enter_context(socket.create_connection(listener.getsockname()))
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


async def test_a_reply_goes_out_where_the_message_came_in(line):
    for provider in ("twilio", "africastalking"):
        await line.reply(await conversation_on(line, provider))
    await line.reply(await line.sms("hello", "whatsapp:US.1234"))

    await eventually(lambda: line.outgoing() == ["sent"] * 3)

    forms = {(sent.provider, sent.to): sent.form for sent in line.providers.sent}
    assert forms["twilio", SENDER]["From"] == LINE_NUMBER
    assert forms["twilio", "whatsapp:US.1234"]["From"] == f"whatsapp:{LINE_NUMBER}"
    assert forms["africastalking", SENDER]["from"] == "20880"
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
        ("africastalking", (201, {"SMSMessageData": {"Message": "Odd", "Recipients": []}}), "failed", 1),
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
    await line.analyse()
    line.database.transact(lambda session: pauses.resume(session, None))

    await eventually(lambda: line.outgoing() == ["sent", "cancelled"])


async def test_after_a_pause_own_replies_go_first_then_the_helpline_and_bulk_last(line, monkeypatch):
    monkeypatch.setattr(sender, "MAX_IN_FLIGHT", 1)  # so that they arrive in the order that they start
    monkeypatch.setattr(sender, "KEPT_FOR_PRESSING", 0)
    await hold_sending(line)
    *_, also_in_bulk = await reply_in_bulk(line, 3)
    calm, urgent = await line.sms("hello"), await line.sms("I want to kill myself", "+254700000002")
    await line.database.write(queue_automatic, calm, "thanks")
    await line.database.write(queue_automatic, urgent, "helpline")
    await line.reply(also_in_bulk, "own")

    await line.database.write(pauses.resume, None)

    await eventually(lambda: line.outgoing() == ["sent"] * 6)
    assert [sent.text for sent in line.providers.sent] == ["own", "helpline", "thanks", *["bulk"] * 3]


async def test_bulk_waits_for_an_own_reply_to_the_same_person_that_is_being_retried(line):
    await hold_sending(line)
    [conversation] = await reply_in_bulk(line, 1)
    await line.reply(conversation, "own")
    line.providers.answers["twilio"].append(twilio_error(429, 20429))

    await line.database.write(pauses.resume, None)

    await eventually(lambda: line.outgoing() == ["sent"] * 2)
    assert [sent.text for sent in line.providers.requests] == ["own", "own", "bulk"]


@pytest.mark.sqlite_only
async def test_bulk_at_a_slow_provider_leaves_room_for_an_own_reply(line, monkeypatch):
    monkeypatch.setattr(sender, "MAX_IN_FLIGHT", sender.KEPT_FOR_PRESSING + 1)
    await hold_sending(line)
    await reply_in_bulk(line, sender.MAX_IN_FLIGHT)
    line.providers.answers["twilio"].append(HANG)
    await line.database.write(pauses.resume, None)
    await eventually(lambda: line.providers.sent)

    await line.reply(await line.sms("hello"), "own")

    await eventually(lambda: line.outgoing()[-1] == "sent")
    assert [sent.text for sent in line.providers.sent] == ["bulk", "own"]
    line.providers.answer_at_last()


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("twilio", twilio_error(403, 20005)),
        ("twilio", twilio_error(400, 10001)),
        ("africastalking", (201, {"SMSMessageData": {"Message": "InvalidSenderId", "Recipients": []}})),
        ("telegram", telegram_error(401)),
    ],
)
async def test_a_fault_in_the_account_pauses_the_channel_and_keeps_the_reply(line, provider, answer):
    line.providers.answers[provider].append(answer)

    await line.reply(await conversation_on(line, provider))

    assert await eventually(lambda: line.column("SELECT channel FROM pauses")) == [provider]
    assert line.outgoing() == ["queued"]
    await retry_the_pause(line)
    assert (line.outgoing(), line.rows("SELECT 1 FROM pauses")) == (["sent"], [])


async def test_a_suspension_in_a_callback_pauses_and_no_reply_is_spent_on_trying(line):
    line.providers.twilio_status = "suspended"
    conversation = await line.sms("hello")
    await line.reply(conversation, "lost")
    await eventually(lambda: line.outgoing() == ["sent"])

    await report(line, line.providers.sent[0], "failed", ErrorCode="30002")
    await line.reply(conversation, "kept")
    await retry_the_pause(line)

    assert "suspended" in line.value("SELECT reason FROM pauses")
    assert line.outgoing() == ["failed", "queued"]
    line.providers.twilio_status = "active"
    await retry_the_pause(line)
    assert line.outgoing() == ["failed", "sent"]
    await report(line, line.providers.sent[0], "failed", ErrorCode="30002")
    assert not line.rows("SELECT 1 FROM pauses")


@pytest.mark.usefixtures("quick_sweeps")
@pytest.mark.parametrize("channel", ["twilio", "africastalking"])
async def test_the_banner_clears_once_the_account_is_mended_though_nothing_waits(line, channel):
    moderator = await line.console("moderator")
    line.providers.twilio_status, line.providers.africastalking_balance = "closed", 0
    await line.database.write(pauses.pause, channel, "No credit.", retry=True)

    await retry_the_pause(line)
    assert "Sending is paused" in await (await moderator.get("/banners")).text()
    line.providers.twilio_status, line.providers.africastalking_balance = "active", 1250.5
    await retry_the_pause(line)

    assert "Sending is paused" not in await (await moderator.get("/banners")).text()
    assert not line.providers.requests


async def test_one_refused_short_code_does_not_silence_another(line):
    line.providers.africastalking_unregistered = {"20880"}
    await hold_sending(line)
    await line.reply(await conversation_on(line, "africastalking"))
    await line.africastalking({"id": "2", "from": "+254700000002", "to": "20881", "text": "hello"})
    await line.reply(line.value("SELECT max(id) FROM conversations"))
    await line.database.write(pauses.resume, None)
    await eventually(lambda: is_held(line))

    await retry_the_pause(line)

    await eventually(lambda: line.outgoing() == ["queued", "sent"])


@pytest.mark.sqlite_only
@pytest.mark.parametrize("provider", ["twilio", "telegram", "africastalking"])
async def test_a_connection_that_is_never_made_is_retried(start_line, deaf_url, provider, monkeypatch):
    monkeypatch.setattr(adapters, "CONNECT_SECONDS", 0.2)
    line = await start_line(**{f"{provider}_api_url": deaf_url})

    await line.reply(await conversation_on(line, provider))

    assert "could not be reached" in await eventually(lambda: line.value("SELECT problem FROM replies"))
    assert line.outgoing() in (["queued"], ["sending"])


@pytest.mark.usefixtures("quick_sweeps")
@pytest.mark.parametrize("attempts", [0, 1], ids=["written", "retried"])
async def test_what_a_fast_clock_timed_goes_once_it_is_corrected(line, attempts):
    await hold_sending(line)
    conversation, fast = await line.sms("hello"), now() + timedelta(hours=2)
    await line.reply(conversation, "one")
    with line.database.writing() as session:
        session.execute(update(Reply).values(due_at=fast, attempts=attempts))
        session.execute(update(Message).values(created_at=now() if attempts else fast))
    await line.reply(conversation, "two")

    change(line, update(Pause).values(channel="twilio", retry_at=fast))

    await eventually(lambda: line.outgoing() == ["sent"] * 2)
    assert [sent.text for sent in line.providers.sent] == ["one", "two"]
    assert int(line.providers.sent[0].form["ValidityPeriod"]) <= 3600
    assert not line.rows("SELECT 1 FROM pauses")


async def test_a_report_that_meets_a_503_comes_again(line, monkeypatch):
    await line.reply(await line.sms("hello"))
    [sent] = await eventually(lambda: line.providers.sent)

    def away_once(session, report):
        monkeypatch.setattr(twilio, "record_report", ledger.record_report)
        raise OperationalError("UPDATE", None, Exception("away"))

    monkeypatch.setattr(twilio, "record_report", away_once)

    assert await line.providers.report_from_twilio(sent, "delivered") == [503, 200]
    assert line.outgoing() == ["delivered"]


async def test_the_account_pays_for_a_reply_to_a_text_with_a_link_id(line):
    await line.reply(await conversation_on(line, "africastalking"))

    [sent] = await eventually(lambda: line.providers.sent)

    assert (sent.form["bulkSMSMode"], sent.form.get("linkId")) == ("1", None)


async def test_on_premium_the_person_pays_for_one_answer_to_a_text_and_never_in_danger(start_line):
    line = await start_line(africastalking_premium=True)
    conversation = await conversation_on(line, "africastalking")
    line.providers.answers["africastalking"].append(africastalking_error(501))
    for text in ("first", "second"):
        await line.reply(conversation, text)
    await eventually(lambda: line.outgoing() == ["sent"] * 2)

    danger = {"id": "2", "from": SENDER, "to": "20880", "text": "I want to kill myself", "linkId": "008"}
    await line.africastalking(danger)
    await line.reply(conversation, "urgent")

    await eventually(lambda: line.outgoing() == ["sent"] * 3)
    billing = [(sent.form["bulkSMSMode"], sent.form.get("linkId")) for sent in line.providers.sent]
    assert billing == [("0", "007"), ("1", None), ("1", None)]


def test_premium_texts_go_to_their_own_host_except_in_the_sandbox():
    sandbox = "https://api.sandbox.africastalking.com/version1"
    assert premium_url("https://api.africastalking.com/v") == "https://content.africastalking.com/v"
    assert premium_url(sandbox) == sandbox


@pytest.mark.sqlite_only
async def test_texts_to_many_never_fill_twilios_own_queue_to_the_us(line):
    for n in range(6):
        conversation = await line.sms("hello", f"+1202555010{n}")
    await line.analyse()
    await reply_to_all(await line.console("moderator"), "ten parts " * 150)
    await eventually(lambda: "sent" in line.outgoing())

    await line.reply(conversation, "own")

    await eventually(lambda: "own" in [sent.text for sent in line.providers.sent])
    assert "queued" in line.outgoing()
    assert len(line.providers.sent) < 4
