import os
import pty
import subprocess
from datetime import timedelta

import pytest

import bot.jobs.auto_replies
from models.base import now
from models.log import Contact, Conversation
from services.auto_replies import helpline
from services.channels import Inbound
from services.danger.phrase_lists import PhraseLists
from services.intake.storage import store
from services.outbox.auto_reply_settings import AutoReplySettings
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
from tests.commands import printed
from tests.harness import LINE_NUMBER, SENDER, eventually
from tests.processes import OLETALK

CALL = "Call 116."
IN_OTHER_WORDS = "i dont want to be in this world any longer, nobody would care if i was gone"
PASSWORD = "a long enough password"
SET_UP = "--admin keeper --country KE --time-zone UTC --varieties all --retention-days 0"
WHATSAPP = f"whatsapp:{SENDER}"


async def act(line, thread, action):
    assert (
        await (await line.console("moderator")).post(f"/inbox/{thread}/actions", data={"action": action})
    ).ok


@pytest.mark.sqlite_only
async def test_a_running_line_sends_it_when_only_the_model_sees_the_danger(start_line, monkeypatch):
    monkeypatch.setattr(bot.jobs.auto_replies, "jobs", REAL_JOBS)
    monkeypatch.setattr(bot.jobs.auto_replies, "EVERY_SECONDS", 0.05)
    line = await start_line()
    await turn_on(line, HELPLINE | THANKS | ALWAYS_OPEN | {"helpline_after_minutes": 0})
    line.database.transact(PhraseLists(removed=PhraseLists().phrases).save)
    await line.sms(IN_OTHER_WORDS)
    await line.analyse()
    await eventually(lambda: line.providers.sent)
    assert (line.value("SELECT danger FROM messages ORDER BY id"), await arrived(line)) == ("model", [CALL])
    assert line.value("SELECT state FROM conversations") == "waiting"


async def test_out_of_hours_it_goes_at_once_and_outside_every_cap(line):
    await turn_on(line, HELPLINE | CLOSED | {"daily_cap": 1})
    await line.sms("hello")
    await answers(line)
    await arrived(line)
    await line.sms(DANGER)
    await line.sms(DANGER, "+254700000002")
    await line.sms(DANGER, "Orange")
    assert await answers(line) == await answers(line) == await arrived(line) == ["We are closed.", CALL, CALL]


async def test_while_open_it_waits_for_a_moderator_from_the_first_message_of_danger(line):
    await turn_on(line, HELPLINE | ALWAYS_OPEN | {"helpline_after_minutes": 5})
    await line.sms("hello")
    await time_passes(line, minutes=30)
    for expected in ([], [], [CALL]):
        await line.sms(DANGER)
        assert await answers(line) == expected
        await time_passes(line, minutes=3)


async def test_a_claim_on_any_of_their_threads_holds_it_until_the_claim_lapses(line):
    await turn_on(line, HELPLINE)
    await act(line, await line.sms("hello", WHATSAPP), "claim")
    await line.sms(DANGER)
    assert await answers(line) == []
    await time_passes(line, minutes=6)
    assert await answers(line) == [CALL]


async def test_a_reply_on_any_of_their_threads_stops_it_until_they_are_left_waiting_again(line):
    await turn_on(line, HELPLINE)
    other = await line.sms("hello", WHATSAPP)
    await line.sms(DANGER)
    await line.reply(other, "Are you safe?")
    await time_passes(line, minutes=3)
    assert await answers(line) == []
    await line.sms("no")
    assert await answers(line) == [CALL]


async def test_it_does_not_cut_in_on_a_moderator_who_is_working_late(line):
    await turn_on(line, HELPLINE)
    await line.reply(await line.sms(DANGER), "Are you safe?")
    await line.sms("no")
    assert await answers(line) == []
    await time_passes(line, minutes=3)
    assert await answers(line) == [CALL]


@pytest.mark.sqlite_only
async def test_it_waits_a_moment_for_their_variety_and_then_goes_without(line, monkeypatch):
    await turn_on(line, HELPLINE | {"helpline.swa": "Piga 116."})
    await line.sms("nataka kujiua, sioni haja ya kuendelea kuishi tena")
    await time_passes(line, minutes=30)
    monkeypatch.setattr(helpline, "WAIT_FOR_VARIETY", timedelta(hours=1))
    assert await answers(line, analysed=False) == []
    await line.analyse()
    await line.sms(DANGER, "+254700000002")
    assert await answers(line, analysed=False) == ["Piga 116."]
    monkeypatch.setattr(helpline, "WAIT_FOR_VARIETY", timedelta(0))
    assert await answers(line, analysed=False) == ["Piga 116.", CALL]


async def test_a_colleague_s_flag_counts(line):
    await turn_on(line, HELPLINE)
    await act(line, await line.sms("it is tonight"), "mark-urgent")
    assert await answers(line) == [CALL]


async def test_one_emergency_gets_one_text_and_a_new_one_gets_another(line):
    await turn_on(line, HELPLINE)
    thread = await line.sms(DANGER)
    await line.sms(DANGER, WHATSAPP)
    assert len(await answers(line)) == 1
    await line.sms(DANGER)
    await time_passes(line, hours=2)
    await line.sms("hello?")
    assert len(await answers(line)) == 1
    await line.sms(DANGER)
    assert len(await answers(line)) == 2
    await arrived(line)
    await line.reply(thread)
    await time_passes(line, minutes=15)
    await line.sms(DANGER)
    assert len(await answers(line)) == 3


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["band karo", "opt out", DANGER], [CALL]),
        ([DANGER, "opt out"], []),
        ([DANGER, "opt out", "hello"], []),
        (["opt out", DANGER, "opt out"], []),
    ],
)
async def test_it_passes_an_opt_out_only_if_the_danger_came_later(line, texts, expected):
    await turn_on(line, HELPLINE)
    for text in texts:
        await line.sms(text)
    assert await answers(line) == await arrived(line) == expected
    assert line.value("SELECT opted_out_at FROM contacts")


@pytest.mark.parametrize("event", ["reply", "clear", "opt out"])
async def test_it_is_dropped_if_it_is_overtaken_in_the_outbox(line, event):
    await turn_on(line, HELPLINE)
    await hold_sending(line)
    thread = await line.sms(DANGER)
    assert await answers(line) == [CALL]
    match event:
        case "reply":
            await line.reply(thread)
        case "clear":
            change(line, Conversation, urgent=False)
        case _:
            await line.sms(event)
    assert CALL not in await arrived(line)
    assert (await answers(line), line.outgoing()[0]) == ([CALL], "cancelled")


@pytest.mark.parametrize(
    ("hours", "shared", "expected"), [(5, False, [CALL]), (5, True, []), (25, False, [])]
)
async def test_danger_found_after_an_outage_gets_it_unless_the_phone_may_be_in_other_hands(
    line, hours, shared, expected
):
    await turn_on(line, HELPLINE)
    sent_at = now() - timedelta(hours=hours)
    missed = Inbound("twilio", "SM1", SENDER, LINE_NUMBER, DANGER, origin="recovered", sent_at=sent_at)
    await line.database.write(store, [missed])
    change(line, Contact, shared_phone=shared)
    assert await answers(line) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (THANKS | ALWAYS_OPEN, []),
        (THANKS, []),
        (THANKS | CLOSED, ["We are closed."]),
        (CLOSED | HELPLINE, [CALL]),
    ],
)
async def test_someone_in_danger_is_never_thanked_on_any_thread(line, fields, expected):
    await turn_on(line, fields)
    await line.sms("hello", WHATSAPP)
    await line.sms(DANGER)
    assert await answers(line) == await arrived(line) == expected


@pytest.mark.sqlite_only
async def test_a_banner_asks_for_it_until_it_is_set(line):
    admin, moderator = await line.console(), await line.console("moderator")
    assert "Write the helpline text" in await (await admin.get("/banners")).text()
    assert "Ask an admin" in await (await moderator.get("/banners")).text()
    await turn_on(line, HELPLINE)
    assert "helpline text" not in await (await admin.get("/banners")).text()


def helpline_of(database):
    return database.transact(AutoReplySettings.load).helpline


def test_init_takes_it_as_an_option_and_never_asks_a_script(database):
    assert "write the helpline text" in printed(f"init {SET_UP}", typed=f"{PASSWORD}\n{PASSWORD}\n")
    assert "is set up" in printed("init", typed="\n" * 4 + PASSWORD)
    assert helpline_of(database) == {}
    assert "900 characters" in printed(f"init {SET_UP} --helpline {'x' * 901}")
    printed(f"init {SET_UP} --helpline '{CALL}'")
    assert "helpline" not in printed(f"init {SET_UP}")
    assert helpline_of(database) == {"eng": CALL}


@pytest.mark.sqlite_only
def test_init_asks_a_person_at_a_terminal(database):
    printed(f"init {SET_UP}", typed=PASSWORD)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, ("\n" * 4 + f"{CALL}\nno\n").encode())
    subprocess.run([OLETALK, "init"], stdin=terminal, capture_output=True, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert helpline_of(database) == {"eng": CALL}
