"""Keeping to the retention period, and clearing what was deleted out of the database's files."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.privacy.retention import sweep
from services.privacy.traces import scrub

SWEEP_SECONDS = 3600
SCRUB_SECONDS = 10


def jobs(line: Line) -> list[BackgroundJob]:
    return [
        BackgroundJob("retention", partial(sweep, line.database), SWEEP_SECONDS),
        BackgroundJob("scrubbing", partial(scrub, line.database), SCRUB_SECONDS),
    ]
