"""Coding the copies that arrive after a text was coded."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.themes.coding.copies import code_later_copies


def jobs(line: Line) -> list[BackgroundJob]:
    return [BackgroundJob("coding later copies", partial(code_later_copies, line.database), every=15)]
