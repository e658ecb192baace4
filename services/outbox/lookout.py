"""One poll for all of a process's idle senders."""

import asyncio
import time

from sqlalchemy import bindparam, exists, or_, select
from sqlalchemy.orm import Session

from models.base import now
from models.broadcasts import Broadcast, Recipient
from models.database import Database
from models.log import Status
from models.outbox import Reply
from services.outbox.broadcasting.departures import IS_OPEN

POLL_SECONDS = 0.1

_HAS_RECIPIENTS = exists().where(
    Recipient.broadcast_id == Broadcast.id, Recipient.status == Status.QUEUED.value
)
_ANYTHING_TO_SEND = select(
    or_(exists().where(Reply.due_at <= bindparam("now")), exists().where(IS_OPEN, _HAS_RECIPIENTS))
)


class Lookout:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._asking = asyncio.Lock()
        self._next_poll = 0.0
        self._sees_work = False

    async def wait_for_work(self, until: float) -> None:
        """Return when some channel may have a text to send, or soon after this `time.monotonic`."""
        while True:
            poll = self._next_poll
            await asyncio.sleep(poll - time.monotonic())
            async with self._asking:
                if poll == self._next_poll:
                    self._sees_work = await self._database.read(_has_anything_to_send)
                    self._next_poll = time.monotonic() + POLL_SECONDS
            if self._sees_work or time.monotonic() > until:
                return


def _has_anything_to_send(session: Session) -> bool:
    return bool(session.connection().scalar(_ANYTHING_TO_SEND, {"now": now()}))
