"""Queueing broadcasts that have been started, and ending those that are over."""

from functools import partial

from bot.line import Line
from services.broadcasts import queue
from services.core.background_jobs import BackgroundJob


def jobs(line: Line) -> list[BackgroundJob]:
    return [BackgroundJob("broadcasts", partial(queue.advance, line.database, line.channels))]
