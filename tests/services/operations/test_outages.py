"""A phone or a link that goes quiet, from the channel's own word to the team's alert."""

from datetime import timedelta

import pytest

from bot.channels.android import LastPing
from bot.line import LINE
from models.base import now
from services.operations import outages
from services.operations.alerts import Alerting, raise_alerts
from services.operations.outages import Watch
from tests.fakes.gateways import GATEWAYS, android_event, android_text
from tests.harness import eventually


@pytest.fixture
async def line(start_line, monkeypatch):
    monkeypatch.setattr("bot.jobs.alerts.jobs", lambda line: [])
    line = await start_line(gateways=GATEWAYS)
    await line.database.write(Alerting(webhook="http://127.0.0.1/unused").save)
    await line.android(android_event("system:ping"))
    return line


async def test_the_team_hears_once_of_an_outage_that_lasts_and_sending_goes_on(line, monkeypatch):
    told, fakes, admin = [], line.providers.gateways, await line.console()

    async def deliver(target, address, bulletin):
        told.append(bulletin)

    async def look(watch):
        await watch.look()
        await raise_alerts(line.database, deliver, None)
        return (await (await admin.get("/banners")).text()).count("has gone quiet")

    watch, after_a_restart = (Watch(line.database, line.app[LINE].channels) for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr(outages, "GRACE_SECONDS", 0)
        assert await look(watch) == 0
    fakes.kannel_link, fakes.meta_status = "re-connecting", "BANNED"
    await line.database.write(LastPing(at=now() - timedelta(minutes=11)).save)
    assert await look(watch) == 0  # it may be over in a moment

    with monkeypatch.context() as patch:
        patch.setattr(outages, "GRACE_SECONDS", 0)
        assert await look(watch) == 3
    assert await look(after_a_restart) == 3

    [alert] = told
    assert alert.quiet == GATEWAYS
    assert "SMS (Android phone) has gone quiet. The phone has stopped calling the line." in alert.text
    assert "the number is banned" in await (await admin.get("/admin/channels")).text()
    await line.android(android_text("hello"))
    await line.reply(1)
    await eventually(lambda: line.outgoing() == ["sent"])

    fakes.kannel_link, fakes.meta_status = "online 1s", "CONNECTED"
    await line.android(android_event("system:ping"))
    assert await look(after_a_restart) == 0
    assert not line.rows("SELECT 1 FROM alerts")
