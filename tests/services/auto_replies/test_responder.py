from datetime import datetime, time, timedelta

import pytest

import bot.jobs.auto_replies
from models.base import now
from models.log import Conversation, Origin
from services.channels import Inbound
from services.intake.storage import store
from services.language.text.sms import sms_cost
from services.outbox.auto_reply_settings import AutoReplySettings, Shift
from tests.automatic import (
    ALWAYS_OPEN,
    CLOSED,
    DANGER,
    HELPLINE,
    REAL_JOBS,
    THANKS,
    answers,
    arrived,
    change,
    time_passes,
    turn_on,
)
from tests.bulk import hold_sending
from tests.harness import LINE_NUMBER, SENDER, eventually, telegram_message


def open_every_day(opens, closes):
    """Between these numbers of minutes from now."""
    ends = {"opens": opens, "closes": closes}
    clock = {end: f"{now() + timedelta(minutes=minutes):%H:%M}" for end, minutes in ends.items()}
    return {f"{end}.{day}": clock[end] for end in ends for day in range(7)}


@pytest.mark.sqlite_only
async def test_a_running_line_acknowledges_in_the_variety_that_analysis_finds(start_line, monkeypatch):
    monkeypatch.setattr(bot.jobs.auto_replies, "jobs", REAL_JOBS)
    monkeypatch.setattr(bot.jobs.auto_replies, "EVERY_SECONDS", 0.05)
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
    await time_passes(line, hours=25)
    await line.sms("still waiting")
    assert len(await answers(line)) == 1

    await line.reply(thread)
    await line.sms("thanks")
    assert len(await answers(line)) == 1
    await line.reply(thread)
    await time_passes(line, hours=25)
    await line.sms("another question")
    assert len(await answers(line)) == 2


@pytest.mark.sqlite_only
async def test_a_missing_wording_falls_back_to_a_standard_language_and_then_to_any(line):
    await turn_on(line, {"acknowledgement.jam": "Tanks.", "acknowledgement.swa": "Asante."})
    for number, variety in enumerate(["eng", "sheng", "jam"]):
        thread = await line.sms("hello", f"+25470000001{number}")
        change(line, Conversation, Conversation.id == thread, variety=variety)
    assert await answers(line) == ["Asante.", "Asante.", "Tanks."]
    await turn_on(line, {"out_of_hours.hat": "Nou fèmen."})
    await line.sms("hello")
    assert (await answers(line))[-1] == "Nou fèmen."


@pytest.mark.sqlite_only
async def test_it_waits_a_little_for_analysis_and_never_answers_late(line):
    await turn_on(line, THANKS)
    await line.sms("hello")
    assert await answers(line, analysed=False) == []
    await time_passes(line, minutes=11)
    await line.sms("hello", "+254700000002")
    await time_passes(line, minutes=1)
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
    assert await answers(line) == await arrived(line) == ["We are closed."]
    await turn_on(line, THANKS | CLOSED | ALWAYS_OPEN)
    await line.sms("good morning")
    await line.sms("hello", "+254700000002")
    assert await answers(line) == ["We are closed.", "Thank you."]


@pytest.mark.parametrize(("opens", "closes"), [(-60, -2), (-2, 60)])
async def test_only_a_message_that_came_while_closed_and_still_finds_it_so_is_told(line, opens, closes):
    await turn_on(line, THANKS | CLOSED | open_every_day(opens, closes))
    await line.sms("hello")
    await time_passes(line, minutes=5)
    assert await answers(line) == ["Thank you."]


async def test_a_restart_after_closing_does_not_judge_a_message_again(line):
    await turn_on(line, THANKS | CLOSED | ALWAYS_OPEN)
    await line.sms("hello")
    assert await answers(line) == ["Thank you."]
    await turn_on(line, THANKS | CLOSED)
    assert await answers(line) == ["Thank you."]


@pytest.mark.parametrize(
    ("fields", "event", "expected"),
    [
        (CLOSED, "nothing", ["We are closed."]),
        (CLOSED, "opening", []),
        (CLOSED, "reply", ["We are listening."]),
        (CLOSED | HELPLINE, "danger", []),
        (THANKS, "opening", ["Thank you."]),
        (THANKS, "reply", ["We are listening."]),
        (THANKS, "danger", []),
    ],
)
async def test_a_reply_that_is_no_longer_true_is_dropped_as_it_leaves(line, fields, event, expected):
    await turn_on(line, fields)
    await hold_sending(line)
    thread = await line.sms("hello")
    assert len(await answers(line)) == 1
    match event:
        case "opening":
            await turn_on(line, fields | ALWAYS_OPEN)
        case "reply":
            await line.reply(thread)
        case "danger":
            await line.sms(DANGER, f"whatsapp:{SENDER}")
    assert await arrived(line) == expected


async def test_a_whatsapp_user_with_no_number_is_answered(line):
    await turn_on(line, THANKS)
    for text in ("hello", "PRIVACY"):
        await line.sms(text, "whatsapp:KE.10000000000000000001")
    await answers(line)
    notice, thanks = await arrived(line)
    assert ("WITHDRAW" in notice, thanks) == (True, "Thank you.")


@pytest.mark.parametrize(
    ("day", "clock", "is_open"),
    [(0, "08:59", False), (0, "09:00", True), (0, "17:00", False), (1, "03:00", False),
     (6, "03:00", False), (6, "23:00", True), (0, "01:59", True), (0, "02:00", False)],
)  # fmt: skip
def test_opening_hours_may_run_past_midnight(day, clock, is_open):
    automation = AutoReplySettings(hours={0: Shift(time(9), time(17)), 6: Shift(time(20), time(2))})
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
    moderator = await line.console("moderator")
    assert "cap on automatic replies is reached" in await (await moderator.get("/banners")).text()
    for sender in (SENDER, SENDER, "Orange"):
        await line.sms("privacy", sender)
    (notice,) = (await arrived(line))[2:]
    assert "WITHDRAW" in notice
    await time_passes(line, hours=25)
    await line.sms("hello", "+254700000020")
    assert (await answers(line)).count("Thank you.") == 3
    assert "is reached" not in await (await moderator.get("/banners")).text()


@pytest.mark.parametrize("phrase", ["stop", "sitisha", "unsub*"])
async def test_a_word_that_opts_out_cannot_become_a_danger_phrase(line, phrase):
    form = {"variety": "trf", "phrases": f"red heron\n{phrase}"}
    refused = await (await line.console()).post("/admin/danger", data=form)
    assert "opts its sender out" in (await refused.json())["error"]
    await line.sms("red heron")
    assert not line.value("SELECT urgent FROM conversations")


async def test_each_withdrawal_is_asked_about_and_then_confirmed_in_the_team_s_words(line):
    await line.sms("Withdraw")
    (question,) = await arrived(line)
    assert ("WITHDRAW again" in question, "START" in question, sms_cost(question).parts) == (True, True, 1)
    await turn_on(line, {"confirm.eng": "Sure?", "withdrawn.eng": "Done."}, "/admin/privacy/notice")
    for text in ("START", "withdraw", "withdraw"):
        await line.sms(text)
        await arrived(line)
    assert await arrived(line) == [question, "Sure?", "Done."]


async def test_the_question_is_dropped_if_the_withdrawal_was_cancelled_meanwhile(line):
    await hold_sending(line)
    for text in ("withdraw", "withdraw", "START"):
        await line.sms(text)
    assert (await arrived(line), line.outgoing()) == ([], ["cancelled"])
