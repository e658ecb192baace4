"""Asking follow-up questions."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.follow_ups.asker import ask_owed
from services.follow_ups.starter import start_owed

STARTS_EVERY_SECONDS = 10
QUESTIONS_EVERY_SECONDS = 2


def jobs(line: Line) -> list[BackgroundJob]:
    return [
        BackgroundJob(
            "new follow-ups", partial(start_owed, line.database, line.channels), STARTS_EVERY_SECONDS
        ),
        BackgroundJob(
            "follow-up questions", partial(ask_owed, line.database, line.channels), QUESTIONS_EVERY_SECONDS
        ),
    ]
