"""Background work that outlives its own faults and, where it must, runs in one process at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from models.database import Database
from models.seat import Seat
from models.watchdog import end_silent_sessions

log = logging.getLogger(__name__)

HOUSEKEEPING_SEAT = "housekeeping"  # held whenever the line is running
SEAT_CHECK_SECONDS = 1
LONGEST_BACK_OFF_SECONDS = 10


@dataclass(frozen=True)
class Duty:
    name: str
    work: Callable[[], Awaitable[object]]
    every: float = 1  # seconds from the end of one run to the start of the next


async def repeat(duty: Duty) -> None:
    back_off = 0.0
    while True:
        try:
            await duty.work()
            back_off = 0
        except Exception:
            log.exception("duty.failed", extra={"duty": duty.name})
            back_off = min(2 * back_off or 1, LONGEST_BACK_OFF_SECONDS)
        await asyncio.sleep(back_off or duty.every)


def watchdog(database: Database) -> Duty:
    """For every process on PostgreSQL, since any of the others may freeze."""

    async def work() -> None:
        if ended := await database.read(end_silent_sessions):
            log.warning("duty.silent_sessions_ended", extra={"sessions": ended})

    return Duty("watchdog", work)


async def when_elected(database: Database, name: str, duties: list[Duty]) -> None:
    """Do these duties whenever this process holds the seat called `name`."""
    seat = Seat(database, name, renewed=True)
    try:
        while True:
            if await asyncio.to_thread(seat.hold):
                await _while_seated(seat, duties)
                log.warning("duty.seat_lost", extra={"seat": name})
            await asyncio.sleep(SEAT_CHECK_SECONDS)
    finally:
        seat.leave()


async def _while_seated(seat: Seat, duties: list[Duty]) -> None:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(repeat(duty)) for duty in duties]
        while await asyncio.to_thread(seat.hold):  # noqa: ASYNC110
            await asyncio.sleep(SEAT_CHECK_SECONDS)
        for task in tasks:
            task.cancel()
