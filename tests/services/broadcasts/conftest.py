from functools import partial

import pytest

import bot.jobs.broadcasts
from services.core.background_jobs import BackgroundJob
from tests.broadcasts import set_rules


@pytest.fixture
async def line(start_line, monkeypatch):
    """It sends fast, looks for work often, and has no quiet hours."""
    monkeypatch.setattr(bot.jobs.broadcasts, "BackgroundJob", partial(BackgroundJob, every=0.05))
    monkeypatch.setattr("services.outbox.broadcasting.pace.IDLE_SECONDS", 0.05)
    line = await start_line(twilio_sends_per_second=500, africastalking_sends_per_second=500)
    set_rules(line.database)
    return line


@pytest.fixture
async def moderator(line):
    return await line.console("moderator", "Achieng")
