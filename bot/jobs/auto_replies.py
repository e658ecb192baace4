"""Sending automatic replies."""

from functools import partial

from bot.line import Line
from services.auto_replies import introduction
from services.auto_replies.helpline import Helpline
from services.auto_replies.responder import Responder
from services.core.background_jobs import BackgroundJob

EVERY_SECONDS = 2
INTRODUCTIONS_EVERY_SECONDS = 10


def jobs(line: Line) -> list[BackgroundJob]:
    """Apart, so that neither a fault nor a backlog in the others holds up the helpline text."""
    database, channels = line.database, line.channels
    return [
        BackgroundJob("helpline texts", Helpline(database, channels).send_owed, EVERY_SECONDS),
        BackgroundJob("automatic replies", Responder(database, channels).catch_up, EVERY_SECONDS),
        BackgroundJob(
            "introductions", partial(introduction.send_owed, database, channels), INTRODUCTIONS_EVERY_SECONDS
        ),
    ]
