"""Alerting the team."""

from functools import partial

from bot.alerts import deliver
from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.operations.alerts import raise_alerts
from services.operations.outages import Watch

EVERY_SECONDS = 5  # keeps a burst within Telegram's limit for a group
WATCH_SECONDS = 30


def jobs(line: Line) -> list[BackgroundJob]:
    work = partial(raise_alerts, line.database, partial(deliver, line), line.settings.public_url)
    return [
        BackgroundJob("alerts", work, EVERY_SECONDS),
        BackgroundJob("watching channels", Watch(line.database, line.channels).look, WATCH_SECONDS),
    ]
