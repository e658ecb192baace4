"""Finding the themes that an analyst has asked for."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.themes.groupings import find_if_wanted


def jobs(line: Line) -> list[BackgroundJob]:
    return [BackgroundJob("finding themes", partial(find_if_wanted, line.database))]
