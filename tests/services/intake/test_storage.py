import asyncio
from datetime import timedelta

import pytest
from sqlalchemy.exc import OperationalError

from bot.app import PROVIDERS
from models.base import now
from models.log import Origin
from services.analysis import batches
from services.channels import Inbound
from services.danger.phrase_lists import PhraseLists
from services.intake import queue
from services.intake.reconciliation import reconcile
from services.intake.storage import store
from tests.harness import LINE_NUMBER, SENDER, eventually, twilio_form


def provider(line, name):
    return next(provider for provider in line.app[PROVIDERS] if provider.name == name)


async def test_a_repeat_is_absorbed_but_the_same_words_again_are_not(line):
    form = twilio_form("ndio")

    responses = await asyncio.gather(line.twilio(form), line.twilio(form), line.twilio(twilio_form("ndio")))

    assert [response.status for response in responses] == [200] * 3
    assert responses[0].content_type == "text/xml"
    assert line.column("SELECT text FROM messages") == ["ndio", "ndio"]


async def test_two_processes_store_a_burst_once(start_line):
    lines = [await start_line(), await start_line()]
    forms = [twilio_form(f"message {n}", f"+2547000001{n % 20:02d}") for n in range(100)]

    responses = await asyncio.gather(*(line.twilio(form) for form in forms for line in lines))

    assert {response.status for response in responses} == {200}
    assert lines[0].rows("SELECT count(*), count(DISTINCT contact) FROM message_log") == [(100, 20)]


async def test_one_person_is_one_contact_across_channels(line):
    assert await line.sms("by SMS") != await line.sms("by WhatsApp", f"whatsapp:{SENDER}")

    assert len(set(line.column("SELECT contact FROM message_log"))) == 1


async def test_numbers_are_masked_and_danger_is_marked_before_any_analysis(line):
    await line.sms("I want to kill myself, call 0712 345 678")

    assert line.rows("SELECT text, variety FROM messages") == [("I want to kill myself, call <phone>", None)]
    assert line.value("SELECT urgent FROM conversations")


async def test_nothing_is_acknowledged_while_the_database_is_away(line, monkeypatch):
    def away(session, messages):
        raise OperationalError("INSERT", None, Exception("database or disk is full"))

    form = twilio_form("hello")
    with monkeypatch.context() as outage:
        outage.setattr(queue, "store", away)
        assert (await line.twilio(form)).status == 503

    assert (await line.twilio(form)).status == 200
    assert line.column("SELECT text FROM messages") == ["hello"]


async def test_a_full_queue_answers_503(line, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 0)

    assert (await line.twilio(twilio_form("hello"))).status == 503


async def test_a_message_that_cannot_be_stored_blocks_no_other(line, monkeypatch):
    store = queue.store

    def choking(session, messages, *more):
        assert all(message.text != "poison" for message in messages)
        return store(session, messages, *more)

    monkeypatch.setattr(queue, "store", choking)
    texts = ["one", "two", "poison", "three"]

    responses = await asyncio.gather(*(line.twilio(twilio_form(text)) for text in texts))

    assert [response.status for response in responses] == [200, 200, 503, 200]


async def test_a_message_that_breaks_analysis_is_kept_and_blocks_no_other(line, monkeypatch):
    analyse = batches.Analyser.analyse

    def choking(analyser, texts):
        assert "poison" not in texts
        return analyse(analyser, texts)

    monkeypatch.setattr(batches.Analyser, "analyse", choking)
    await line.sms("poison")
    await line.sms("Habari za asubuhi, naomba msaada wako tafadhali")

    await line.analyse()

    assert line.column("SELECT variety FROM message_log ORDER BY id") == ["und", "swa"]


async def test_the_worker_analyses_and_a_contacts_variety_outlasts_an_ok(start_line):
    line = await start_line(analysing=True)
    await line.sms("Wah gwaan, mi need likkle help")
    await line.sms("ok")

    await eventually(lambda: None not in line.column("SELECT variety FROM message_log"))

    assert line.value("SELECT variety FROM conversations") == "jam"
    assert all(line.column("SELECT pack FROM message_log"))


async def test_twilios_list_fills_a_gap_without_doubling_or_reading_other_numbers(line):
    await line.sms("heard", MessageSid="SM1")
    listed = line.providers.list_at_twilio
    listed("SM1", SENDER, LINE_NUMBER, "heard")
    listed("SM2", SENDER, LINE_NUMBER, "missed")
    listed("SM3", LINE_NUMBER, SENDER, "our own reply", direction="outbound-api")
    listed("SM4", SENDER, "+15005550099", "for another service")

    for _ in range(2):
        await reconcile(line.database, provider(line, "twilio"))
    await line.sms("missed", MessageSid="SM2")

    assert line.rows("SELECT text, origin FROM messages ORDER BY id") == [
        ("heard", "live"),
        ("missed", "recovered"),
    ]


async def test_a_refusal_brings_the_next_reconciliation_forward(line, monkeypatch):
    await line.sms("heard")
    line.providers.list_at_twilio("SM2", SENDER, LINE_NUMBER, "refused")

    monkeypatch.setattr(queue, "MAX_WAITING", 0)
    await line.twilio(twilio_form("refused", MessageSid="SM2"))

    await eventually(lambda: line.column("SELECT text FROM messages ORDER BY id") == ["heard", "refused"])


async def test_a_recovered_stop_does_not_undo_a_later_start(line):
    await line.sms("START")
    line.providers.list_at_twilio("SM2", SENDER, LINE_NUMBER, "STOP", at=now() - timedelta(minutes=1))

    await reconcile(line.database, provider(line, "twilio"))

    assert line.value("SELECT count(*) FROM message_log") == 2
    assert line.value("SELECT opted_out_at FROM contacts") is None


async def test_africas_talkings_list_matches_callbacks_whose_ids_differ(line):
    def entry(text, at):
        return {"from": SENDER, "to": "20880", "text": text, "date": at.isoformat(timespec="milliseconds")}

    entries = [
        entry("from before the line", now() - timedelta(days=9)),
        entry("heard", now()),
        entry("late", now()),
    ]
    await line.africastalking(entries[1] | {"id": "uuid-1"})
    line.providers.africastalking_list = [each | {"id": n} for n, each in enumerate(entries, 1)]

    await reconcile(line.database, provider(line, "africastalking"))
    await line.africastalking(entries[2] | {"id": "uuid-2"})

    assert line.rows("SELECT text, origin FROM messages ORDER BY id") == [
        ("heard", "live"),
        ("late", "recovered"),
    ]


async def test_a_callback_and_its_listed_twin_that_arrive_together_are_stored_once(line):
    at = now()

    def twin(number, origin):
        message = Inbound("africastalking", f"{origin}-{number}", SENDER, "20880", f"text {number}")
        message.origin, message.sent_at, message.ids_vary = origin, at, True
        return line.database.write(store, [message])

    for number in range(20):
        await asyncio.gather(twin(number, Origin.LIVE), twin(number, Origin.RECOVERED))

    assert line.value("SELECT count(*) FROM messages") == 20


@pytest.mark.sqlite_only
async def test_a_new_danger_phrase_counts_from_the_very_next_message(line):
    await line.sms("the red heron is here")
    line.database.transact(PhraseLists(added={"eng": ("red heron",)}).save)
    await line.sms("the red heron is here")

    assert line.column("SELECT danger FROM messages ORDER BY id") == [None, "red heron"]
