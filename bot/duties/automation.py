"""Sending automatic replies."""

from functools import partial

from bot.line import Line
from services.automation import introduction
from services.automation.answering import Answerer
from services.automation.helpline import Helpline
from services.duties import Duty

EVERY_SECONDS = 2
INTRODUCTIONS_EVERY_SECONDS = 10


def duties(line: Line) -> list[Duty]:
    """Apart, so that neither a fault nor a backlog in the others holds up the helpline text."""
    database, channels = line.database, line.channels
    return [
        Duty("helpline texts", Helpline(database, channels).send_owed, EVERY_SECONDS),
        Duty("automatic replies", Answerer(database, channels).catch_up, EVERY_SECONDS),
        Duty(
            "introductions", partial(introduction.send_owed, database, channels), INTRODUCTIONS_EVERY_SECONDS
        ),
    ]
