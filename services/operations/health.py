"""Whether the line could store a message now, and the few numbers that say whether it is keeping up."""

import asyncio
import threading
import time
from concurrent.futures import Future
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select, text
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Conversation, InboxRank, Message
from models.outbox import Pause, Reply
from services.core.disk import DiskFull, check_room, is_disk_full
from services.core.errors import Unavailable

WRITER_SECONDS = 5
FULL_DISK_SECONDS = 30  # for this long after a write fails, as PostgreSQL cannot be asked for its free space


class Readiness:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._trial: asyncio.Future[None] | None = None

    async def check(self) -> None:
        """Raise the cause, if there is one."""
        failed_at, failure = self._database.last_failed_write
        if is_disk_full(failure) and time.monotonic() - failed_at < FULL_DISK_SECONDS:
            raise DiskFull
        if self._database.file:
            check_room(self._database.file.parent)
        if self._trial is None or self._trial.done():
            self._trial = asyncio.wrap_future(self._try_writing())
        try:
            await asyncio.wait_for(asyncio.shield(self._trial), WRITER_SECONDS)
        except TimeoutError:
            raise Unavailable(
                f"The database has taken no write for {WRITER_SECONDS} s. A process that holds it may be "
                "frozen: end any `oletalk` command that is stopped, or else restart the line."
            ) from None

    def _try_writing(self) -> Future[None]:
        """In a daemon thread, since the wait for the lock may never end, and must not hold up the exit."""
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()

        def write_nothing() -> None:
            try:
                self._database.transact(Session.connection)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=write_nothing, daemon=True).start()
        return outcome


def try_taking_space(database: Database) -> None:
    """On PostgreSQL, fill a small table and roll it back. It raises the error that a message would meet."""
    if not database.file:
        with database.reading() as session:
            session.execute(text("CREATE TABLE trial_of_space AS SELECT generate_series(1, 30000)"))


class Vitals(NamedTuple):
    unanalysed_messages: int
    unmasked_messages: int
    unsent_replies: int
    urgent_conversations: int
    waiting_conversations: int
    paused_channels: int


def vitals(session: Session) -> Vitals:
    def count(condition: ColumnElement[Any]) -> int:
        return session.execute(select(func.count()).where(condition)).scalar_one()

    return Vitals(
        unanalysed_messages=count(Message.pending.is_not(None)),
        unmasked_messages=count(Message.masking.is_not(None)),
        unsent_replies=count(Reply.due_at.is_not(None)),
        urgent_conversations=count(Conversation.place == InboxRank.URGENT),
        waiting_conversations=count(Conversation.place == InboxRank.WAITING),
        paused_channels=count(Pause.channel.is_not(None)),
    )
