from datetime import datetime, time, timedelta

import pytest
from sqlalchemy import update

import bot.duties.automation
from models.automation import AutomaticReply
from models.base import now
from models.log import Conversation, Message, Origin
from services.automation.answering import Answerer
from services.automation.choices import Automation, Shift
from services.channels import Inbound
from services.intake.storing import store
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message

THANKS = {"acknowledgement.eng": "Thank you."}
CLOSED = {"out_of_hours.eng": "We are closed."}
ALWAYS_OPEN = {f"{end}.{day}": "00:00" for end in ("opens", "closes") for day in range(7)}
REAL_DUTIES = bot.duties.automation.duties


@pytest.fixture(autouse=True)
def _rounds_by_hand(monkeypatch):
    monkeypatch.setattr(bot.duties.automation, "duties", lambda line: [])


async def turn_on(line, fields, path="/admin/automatic"):
    assert (await (await line.console()).post(path, data={"daily_cap": 500, **fields})).ok


def change(line, table, *conditions, **values):
    with line.database.writing() as session:
        session.execute(update(table).where(*conditions).values(**values))


async def answers(line, *, analysed=True):
    """Every automatic reply so far, after a restart has caught up."""
    if analysed:
        change(line, Message, pending=None)
    answerer = Answerer(line.database)
    await answerer.catch_up()
    await answerer.catch_up()
    return line.column("SELECT text FROM messages WHERE origin = 'automatic' ORDER BY id")


async def a_day_passes(line):
    await eventually(lambda: set(line.outgoing()) == {"sent"})
    earlier = now() - timedelta(hours=25)
    change(line, Message, created_at=earlier)
    change(line, AutomaticReply, created_at=earlier)
    change(line, Conversation, since=earlier - timedelta(minutes=1))


@pytest.mark.sqlite_only
async def test_a_running_line_acknowledges_in_the_variety_that_analysis_finds(start_line, monkeypatch):
    monkeypatch.setattr(bot.duties.automation, "duties", REAL_DUTIES)
    monkeypatch.setattr(bot.duties.automation, "EVERY_SECONDS", 0.05)
    line = await start_line()
    await turn_on(line, THANKS | {"acknowledgement.swa": "Asante."})
    await line.sms("Habari za asubuhi, naomba kujua kliniki yenu inafunguliwa saa ngapi")
    await line.analyse()
    await eventually(lambda: line.providers.sent)
    assert [(sent.to, sent.text) for sent in line.providers.sent] == [(SENDER, "Asante.")]
    assert line.value("SELECT state FROM conversations") == "waiting"


@pytest.mark.sqlite_only
async def test_nothing_is_sent_until_it_is_set_nor_to_what_came_before(line):
    await line.sms("hello")
    assert await answers(line) == []
    await turn_on(line, THANKS)
    assert await answers(line) == []


async def test_one_acknowledgement_for_each_wait_and_none_while_a_person_is_answering(line):
    await turn_on(line, THANKS)
    await line.sms("hello")
    thread = await line.sms("anyone there")
    assert await answers(line) == await answers(line) == ["Thank you."]
    await a_day_passes(line)
    await line.sms("still waiting")
    assert len(await answers(line)) == 1

    await line.reply(thread)
    await line.sms("thanks")
    assert len(await answers(line)) == 1
    await line.reply(thread)
    await a_day_passes(line)
    await line.sms("another question")
    assert len(await answers(line)) == 2


@pytest.mark.sqlite_only
async def test_a_missing_wording_falls_back_to_a_standard_language_and_never_a_creole(line):
    await turn_on(line, {"acknowledgement.jam": "Tanks.", "acknowledgement.swa": "Asante."})
    for number, variety in enumerate(["trf", "sheng", "jam"]):
        thread = await line.sms("hello", f"+25470000001{number}")
        change(line, Conversation, Conversation.id == thread, variety=variety)
    assert await answers(line) == ["Asante.", "Tanks."]


@pytest.mark.sqlite_only
async def test_it_waits_a_little_for_analysis_and_never_answers_late(line):
    await turn_on(line, THANKS)
    await line.sms("hello")
    assert await answers(line, analysed=False) == []
    change(line, Message, created_at=now() - timedelta(minutes=11))
    assert await answers(line) == []
    change(line, Message, created_at=now() - timedelta(minutes=1), pending=0)
    assert await answers(line, analysed=False) == ["Thank you."]


@pytest.mark.sqlite_only
async def test_who_is_never_answered(start_line):
    line = await start_line(telegram_groups=True)
    await turn_on(line, THANKS)
    for machine in ("Orange", "22141", LINE_NUMBER):
        await line.sms("Your balance is low", machine)
    await line.telegram(message=telegram_message(1, "hello") | {"chat": {"id": -1001, "type": "group"}})
    await line.sms("STOP")
    await line.sms("one more thing")
    claimed, muted = await line.sms("hello", "+254700000002"), await line.sms("hello", "+254700000003")
    change(line, Conversation, Conversation.id == claimed, held_until=now() + timedelta(minutes=5))
    change(line, Conversation, Conversation.id == muted, muted=True)
    for number, origin in enumerate((Origin.RECOVERED, Origin.IMPORTED)):
        old = [
            Inbound("twilio", f"{origin} {text}", f"+25470000002{number}", LINE_NUMBER, text, origin=origin)
            for text in ("hello", "PRIVACY")
        ]
        await line.database.write(store, old)
    assert await answers(line) == []

    await line.telegram(message=telegram_message(2, "hello"))
    assert await answers(line) == ["Thank you."]


@pytest.mark.sqlite_only
async def test_out_of_hours_takes_the_place_of_the_acknowledgement(line):
    await turn_on(line, THANKS | CLOSED)
    await line.sms("hello")
    await line.sms("hello?")
    assert await answers(line) == ["We are closed."]
    await turn_on(line, THANKS | CLOSED | ALWAYS_OPEN)
    await line.sms("good morning")
    await line.sms("hello", "+254700000002")
    assert await answers(line) == ["We are closed.", "Thank you."]


@pytest.mark.parametrize(
    ("day", "clock", "is_open"),
    [(0, "08:59", False), (0, "09:00", True), (0, "17:00", False), (1, "03:00", False),
     (6, "03:00", False), (6, "23:00", True), (0, "01:59", True), (0, "02:00", False)],
)  # fmt: skip
def test_opening_hours_may_run_past_midnight(day, clock, is_open):
    automation = Automation(hours={0: Shift(time(9), time(17)), 6: Shift(time(20), time(2))})
    assert automation.is_open(datetime.fromisoformat(f"2024-01-0{day + 1}T{clock}+03:00")) == is_open


@pytest.mark.sqlite_only
async def test_a_keyword_is_a_whole_message_and_an_echo_cannot_loop(line):
    await turn_on(line, {"keywords": "clinic, Klíníkì", "wording.eng": "Clinic"}, "/admin/automatic/answers")
    await line.sms("the clinic was shut")
    assert await answers(line) == []
    for text in (" KLINIKI! ", "Clinic", "Clinic"):
        await line.sms(text)
        assert await answers(line) == ["Clinic"]

    await turn_on(line, {"replacing": "clinic", "remove": "yes"}, "/admin/automatic/answers")
    await line.sms("clinic", "+254700000002")
    assert await answers(line) == ["Clinic"]


async def test_the_daily_cap_holds_and_spares_the_privacy_notice(line):
    await turn_on(line, THANKS | {"daily_cap": 2})
    for number in range(4):
        await line.sms("hello", f"+25470000001{number}")
    assert await answers(line) == ["Thank you."] * 2
    for sender in (SENDER, SENDER, "Orange"):
        await line.sms("privacy", sender)
    (notice,) = (await answers(line))[2:]
    assert "WITHDRAW" in notice
    await a_day_passes(line)
    await line.sms("hello", "+254700000020")
    assert len(await answers(line)) == 4


@pytest.mark.parametrize("phrase", ["stop", "sitisha", "unsub*"])
async def test_a_word_that_opts_out_cannot_become_a_danger_phrase(line, phrase):
    form = {"variety": "trf", "phrases": f"red heron\n{phrase}"}
    refused = await (await line.console()).post("/admin/danger", data=form)
    assert "opts its sender out" in (await refused.json())["error"]
    await line.sms("red heron")
    assert not line.value("SELECT urgent FROM conversations")
