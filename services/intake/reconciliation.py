"""Recovering what a provider could not deliver, from its own list of messages."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Protocol, runtime_checkable

from sqlalchemy import select, union
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.log import Conversation
from models.outbox import Watermark
from services.channels import IMPORTED_LINE, Inbound
from services.core.preferences import Identity
from services.intake.queue import Intake
from services.intake.storage import BATCH_SIZE, store

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 120
OVERLAP = timedelta(minutes=5)  # lists lag, and clocks differ
FIRST_LOOK_BACK = timedelta(days=7)  # any older text to a new number was likely meant for its last owner

LineNumber = tuple[str, str]
"""A channel, and one of the line's numbers on it."""


@runtime_checkable
class MessageList(Protocol):
    """A provider that keeps what it could not deliver."""

    name: str

    @property
    def channel_names(self) -> Collection[str]: ...

    async def numbers(self, heard: set[LineNumber]) -> set[LineNumber]:
        """Which of the account's numbers are this line's. It has been written to on those `heard`."""

    async def received(self, since: datetime, cursor: str | None) -> tuple[list[Inbound], str | None]:
        """Messages that reached the provider since then, and where to go on from next time."""


async def keep_reconciled(database: Database, intake: Intake, provider: MessageList) -> None:
    """At start, soon after any refusal, and on a timer."""
    while True:
        started = time.monotonic()
        await reconcile(database, provider)
        await asyncio.sleep(1)
        while intake.last_refusal < started and time.monotonic() < started + INTERVAL_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(1)


async def reconcile(database: Database, provider: MessageList) -> None:
    numbers = await own_numbers(database, provider)
    started = now()
    for (since, cursor), together in (await database.read(_starting_points, numbers)).items():
        listed, next_cursor = await provider.received(since - OVERLAP, cursor)
        ours = [message for message in listed if (message.channel, message.line) in together]
        ours.sort(key=lambda message: message.sent_at or started)
        for start in range(0, len(ours), BATCH_SIZE):
            if recovered := await database.write(store, ours[start : start + BATCH_SIZE]):
                log.info("intake.recovered", extra={"provider": provider.name, "messages": len(recovered)})
        for channel, line in together:
            mark = Watermark(channel=channel, line=line, checked_until=started, cursor=next_cursor)
            await database.write(Session.merge, mark)


async def own_numbers(database: Database, provider: MessageList) -> set[LineNumber]:
    """The account may hold numbers that belong to other services, whose messages are not ours to read."""
    return await provider.numbers(await database.read(_heard_on, provider))


def watermarks(session: Session) -> list[Watermark]:
    return list(session.scalars(select(Watermark).order_by(Watermark.channel, Watermark.line)))


def _heard_on(session: Session, provider: MessageList) -> set[LineNumber]:
    """A watermark remembers a number after retention has deleted its last conversation."""
    numbers = union(
        *(
            select(table.channel, table.line).where(table.channel.in_(provider.channel_names))
            for table in (Conversation, Watermark)
        )
    )
    return {(channel, line) for channel, line in session.execute(numbers) if line != IMPORTED_LINE}


def _starting_points(
    session: Session, numbers: set[LineNumber]
) -> dict[tuple[datetime, str | None], set[LineNumber]]:
    """Numbers that have been checked equally far share one reading. A new one has its own, from earlier."""
    first = Watermark(checked_until=max(Identity.load(session).created_at, now() - FIRST_LOOK_BACK))
    points = defaultdict(set)
    for number in numbers:
        mark = session.get(Watermark, number) or first
        # A mark in the future was made by a fast clock, and says nothing of how far the reading got.
        points[(first if mark.checked_until > now() else mark).checked_until, mark.cursor].add(number)
    return points
