"""Surveying the line's words when an analyst has asked, or an erasure has outdated the last survey."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.words.state import survey_if_wanted


def jobs(line: Line) -> list[BackgroundJob]:
    return [BackgroundJob("word survey", partial(survey_if_wanted, line.database))]
