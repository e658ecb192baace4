"""Bringing conversations back when their reminders are due."""

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.inbox import reminders

EVERY_SECONDS = 30


def jobs(line: Line) -> list[BackgroundJob]:
    async def work() -> None:
        while await line.database.read(reminders.due):
            await line.database.write(reminders.bring_back_due)

    return [BackgroundJob("reminders", work, EVERY_SECONDS)]
