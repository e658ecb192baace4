"""Lets concurrent messages share one durable commit."""

import asyncio
import logging
import time

from models.database import UNAVAILABLE, Database
from services.channels import Inbound
from services.core.errors import Unavailable
from services.intake.storage import BATCH_SIZE, store

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
COMMIT_SECONDS = 10  # Twilio stops listening after 15
_LULL_SECONDS = 0.001
_SHORTEST_GATHERING_SECONDS, _LONGEST_GATHERING_SECONDS = 0.008, 0.02
_WORTH_A_COMMIT = 32  # so many messages wait only for a lull, since their senders may have no more to send

Waiting = tuple[Inbound, asyncio.Future[None]]


class Intake:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Waiting] = []
        self._committing: asyncio.Task[None] | None = None
        self._in_a_rush = False
        self.accepted = 0
        self.refused = 0
        self.skipped = 0  # from groups, on a line that takes none
        self.last_refusal = 0.0

    async def receive(self, message: Inbound) -> None:
        """Return once the message is safely stored, or raise `Unavailable`."""
        try:
            if len(self._waiting) >= MAX_WAITING:
                raise Unavailable("Too many messages are waiting to be stored. Send it again.")
            stored = asyncio.get_running_loop().create_future()
            self._waiting.append((message, stored))
            if self._committing is None or self._committing.done():
                self._committing = asyncio.create_task(self._commit_waiting())
            await stored
        except Unavailable:
            self.refused += 1
            self.last_refusal = time.monotonic()
            raise
        self.accepted += 1

    async def _commit_waiting(self) -> None:
        while self._waiting:
            if self._in_a_rush:
                await self._gather()
            batch, self._waiting = self._waiting[:BATCH_SIZE], self._waiting[BATCH_SIZE:]
            await self._commit(batch)
            self._in_a_rush = len(batch) + len(self._waiting) > 1

    async def _gather(self) -> None:
        """Wait for a lull. A commit costs as much as ten messages, and more while others are being parsed."""
        began, count = time.monotonic(), 0
        while len(self._waiting) < BATCH_SIZE:
            waited, is_lull = time.monotonic() - began, len(self._waiting) == count
            is_enough = count >= _WORTH_A_COMMIT or waited > _SHORTEST_GATHERING_SECONDS
            if (is_lull and is_enough) or waited > _LONGEST_GATHERING_SECONDS:
                return
            count = len(self._waiting)
            await asyncio.sleep(_LULL_SECONDS)

    async def _commit(self, batch: list[Waiting]) -> None:
        failed = False
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await self._database.write(store, [message for message, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, UNAVAILABLE):
                # One message may be at fault, and must not take the others with it.
                for entry in batch:
                    await self._commit([entry])
                return
            log.exception("intake.not_stored", extra={"messages": len(batch)})
            failed = True
        for _, stored in batch:
            if stored.done():
                continue
            if failed:
                stored.set_exception(Unavailable("The message could not be stored. Send it again."))
            else:
                stored.set_result(None)
