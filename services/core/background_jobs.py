"""Background work that outlives its own faults and, where it must, runs in one process at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from models.database import Database
from models.leader_lock import LeaderLock
from models.watchdog import end_silent_sessions

log = logging.getLogger(__name__)

HOUSEKEEPING_LOCK = "housekeeping"  # held whenever the line is running
ANALYSIS_LOCK = "analysis"  # held whenever it has an analysis process
LOCK_CHECK_SECONDS = 1
LONGEST_BACK_OFF_SECONDS = 10


@dataclass(frozen=True)
class BackgroundJob:
    name: str
    work: Callable[[], Awaitable[object]]
    every: float = 1  # seconds from the end of one run to the start of the next


async def repeat(job: BackgroundJob) -> None:
    back_off = 0.0
    while True:
        try:
            await job.work()
            back_off = 0
        except Exception:
            log.exception("job.failed", extra={"job": job.name})
            back_off = min(2 * back_off or 1, LONGEST_BACK_OFF_SECONDS)
        await asyncio.sleep(back_off or job.every)


def watchdog(database: Database) -> BackgroundJob:
    """For every process on PostgreSQL, since any of the others may freeze."""

    async def work() -> None:
        if ended := await database.read(end_silent_sessions):
            log.warning("job.silent_sessions_ended", extra={"sessions": ended})

    return BackgroundJob("watchdog", work)


async def while_leader(database: Database, name: str, jobs: list[BackgroundJob]) -> None:
    """Do these jobs whenever this process holds the lock called `name`."""
    lock = LeaderLock(database, name, renewed=True)
    try:
        while True:
            if await asyncio.to_thread(lock.hold):
                await _while_locked(lock, jobs)
                log.warning("job.lock_lost", extra={"lock": name})
            await asyncio.sleep(LOCK_CHECK_SECONDS)
    finally:
        lock.release()


async def _while_locked(lock: LeaderLock, jobs: list[BackgroundJob]) -> None:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(repeat(job)) for job in jobs]
        while await asyncio.to_thread(lock.hold):  # noqa: ASYNC110
            await asyncio.sleep(LOCK_CHECK_SECONDS)
        for task in tasks:
            task.cancel()
