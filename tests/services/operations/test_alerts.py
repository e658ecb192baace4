from collections import deque
from datetime import timedelta
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from sqlalchemy import update

import bot.jobs.alerts
from bot.line import LINE
from models.auto_replies import Alert
from models.base import now
from models.log import Conversation
from services.outbox import pauses
from tests.harness import SENDER, eventually
from tests.ports import free_port

DANGER = "I want to kill myself near the zebra crossing"
CHAT = "-1001000000001"
REAL_JOBS = bot.jobs.alerts.jobs


@pytest.fixture(autouse=True)
def _rounds_by_hand(monkeypatch):
    monkeypatch.setattr(bot.jobs.alerts, "jobs", lambda line: [])


@pytest.fixture
async def webhook():
    async def receive(request):
        if server.statuses:
            return web.Response(status=server.statuses.popleft(), headers={"Location": server.address})
        server.taken.append(await request.json())
        return web.Response(status=204)

    app = web.Application()
    app.router.add_post("/secret-path", receive)
    async with TestServer(app) as server:
        server.taken, server.statuses, server.address = [], deque(), str(server.make_url("/secret-path"))
        yield server


async def set_targets(line, path="/admin/alerts", after_minutes=0, **targets):
    admin = await line.console()
    return await admin.post(path, data={"after_minutes": after_minutes, **targets})


async def rounds(line, count=2):
    for _ in range(count):
        await REAL_JOBS(line.app[LINE])[0].work()


def let_time_pass(line):
    earlier = now() - timedelta(minutes=3)
    with line.database.writing() as session:
        session.execute(update(Alert).where(Alert.due_at.is_not(None)).values(due_at=earlier))


def hold(line, minutes):
    with line.database.writing() as session:
        session.execute(update(Conversation).values(held_until=now() + timedelta(minutes=minutes)))


async def banners(line, role="admin"):
    return await (await (await line.console(role)).get("/banners")).text()


@pytest.mark.sqlite_only
async def test_a_running_line_alerts_both_targets_without_the_text(start_line, webhook, monkeypatch):
    monkeypatch.setattr(bot.jobs.alerts, "jobs", REAL_JOBS)
    monkeypatch.setattr(bot.jobs.alerts, "EVERY_SECONDS", 0.05)
    line = await start_line()
    await set_targets(line, webhook=webhook.address, telegram_chat=CHAT)
    await line.sms("when do you open", "+254700000002")
    thread = await line.sms(DANGER)
    await eventually(lambda: webhook.taken and line.providers.sent)
    text = f"Oletalk: An urgent conversation is waiting, unclaimed.\n{line.url}/inbox/{thread}"
    assert webhook.taken == [{"text": text, "urgent": [thread], "paused": [], "quiet": []}]
    assert [(sent.to, sent.text) for sent in line.providers.sent] == [(CHAT, text)]
    assert line.outgoing() == []


async def test_an_alert_waits_its_time_survives_a_restart_and_goes_once(line, start_line, webhook):
    await set_targets(line, webhook=webhook.address, after_minutes=2)
    await line.sms(DANGER)
    await rounds(line)
    assert webhook.taken == []
    restarted = await start_line()
    let_time_pass(line)
    await rounds(restarted)
    await line.sms(DANGER)
    await rounds(line)
    assert len(webhook.taken) == 1


async def test_a_change_of_the_wait_applies_to_an_emergency_that_is_already_waiting(line, webhook):
    await set_targets(line, webhook=webhook.address, after_minutes=2)
    await line.sms(DANGER)
    await rounds(line)
    let_time_pass(line)
    for minutes, alerts in ((60, 0), (1, 1)):
        await set_targets(line, webhook=webhook.address, after_minutes=minutes)
        await rounds(line)
        assert len(webhook.taken) == alerts


@pytest.mark.sqlite_only
async def test_a_claim_or_an_answer_stops_it_and_a_lapsed_claim_does_not(line, webhook):
    await set_targets(line, webhook=webhook.address, after_minutes=2)
    await line.sms(DANGER)
    answered = await line.sms(DANGER, "+254700000002")
    await rounds(line)
    await line.reply(answered)
    hold(line, 5)
    let_time_pass(line)
    await rounds(line)
    assert webhook.taken == []
    hold(line, -1)
    await rounds(line)
    let_time_pass(line)
    await rounds(line)
    assert [alert["urgent"] for alert in webhook.taken] == [[answered - 1]]


async def test_a_failing_target_is_retried_and_shown_and_the_other_hears_once(line, webhook):
    await set_targets(line, webhook=webhook.address, telegram_chat=CHAT)
    webhook.statuses.extend([500, 307])
    await line.sms(DANGER)
    for status in (500, 307):
        await rounds(line)
        assert f"status {status}" in await banners(line, "moderator")
        let_time_pass(line)
    await rounds(line)
    assert (len(webhook.taken), len(line.providers.sent)) == (1, 1)
    assert "not getting through" not in await banners(line)


@pytest.mark.sqlite_only
async def test_a_burst_makes_one_alert(line, webhook):
    await set_targets(line, webhook=webhook.address)
    for number in range(12):
        await line.sms(DANGER, f"{SENDER[:-2]}{number:02}")
    await rounds(line)
    (alert,) = webhook.taken
    assert ("12 urgent" in alert["text"], alert["text"].count("/inbox/"), len(alert["urgent"])) == (
        True,
        5,
        12,
    )


@pytest.mark.sqlite_only
async def test_each_pause_alerts_at_once_even_when_every_channel_is_paused(line):
    await set_targets(line, telegram_chat=CHAT, after_minutes=30)
    pause = partial(line.database.write, pauses.pause, pauses.EVERY_CHANNEL, "Restored.", retry=False)
    for count in (1, 2):
        await pause()
        await rounds(line)
        assert len(line.providers.sent) == count
        await line.database.write(pauses.resume, None)
        await rounds(line)
    assert "paused on every channel. Restored." in line.providers.sent[0].text


@pytest.mark.sqlite_only
async def test_the_test_button_says_what_is_wrong_and_the_address_stays_secret(line, webhook):
    send = partial(set_targets, line, "/admin/alerts/test")
    await (await line.console()).post("/admin/checklist", data={"put_away": "true"})
    assert "set an alert target" in await banners(line)
    line.providers.answers["telegram"].append(
        (400, {"ok": False, "description": "Bad Request: chat not found"})
    )
    for targets, reason in [
        ({}, "nowhere to send"),
        ({"webhook": "ftp://127.0.0.1/"}, "begins with https"),
        ({"telegram_chat": "@team"}, "number"),
        ({"telegram_chat": CHAT}, "add the bot"),
        ({"webhook": f"http://127.0.0.1:{free_port()}/secret-path"}, "could not be reached"),
    ]:
        assert reason in (await (await send(**targets)).json())["error"]
    assert (await send(webhook=webhook.address)).ok
    assert "this is a test" in webhook.taken[0]["text"]
    assert "set an alert target" not in await banners(line)
    assert "secret-path" not in str(line.rows("SELECT * FROM audit_log"))


@pytest.mark.sqlite_only
async def test_a_telegram_chat_needs_the_bot(start_line):
    refused = await set_targets(await start_line(telegram_token=None), telegram_chat=CHAT)
    assert "OLETALK_TELEGRAM_TOKEN" in (await refused.json())["error"]
