"""Storing the vectors that are missing: for the top of the inbox, then new messages, then history."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate

from sqlalchemy import ColumnElement, Row, delete, func, insert, select
from sqlalchemy.orm import Session, aliased

from models.database import Database
from models.log import Conversation, InboxRank, Message, latest_message_id
from models.vectors import MessageVector
from services.questions.samples import usable

Texts = Sequence[Row[int, str]]

_MOST_MESSAGES, _MOST_CHARACTERS = 16, 600
"""A batch takes under a tenth of a second, as a moderator's search waits for it to end."""
_TOP_OF_THE_INBOX = 100
_LATEST_IN_A_THREAD = 5
_INBOX_SECONDS = 2  # between looks that find nothing, which take 10 ms on a large line
_RECENT_IDS = 1000
_IDS_AT_ONCE = 5000
_SWEEP_SECONDS = 600
"""History is looked through this often, for edited messages and cancelled withdrawals."""


class VectorBacklog:
    def __init__(self, database: Database, version: str, encode: Callable[[list[str]], list[bytes]]) -> None:
        self._database, self._version, self._encode = database, version, encode
        self._swept_from = self._unswept = 0  # message ids: a sweep goes down from the first
        self._inbox_due = self._sweep_due = 0.0

    def store_next(self) -> bool:
        """Returns whether more may be waiting."""
        with self._database.reading() as session:
            latest = latest_message_id(session)
            rows = (
                self._waiting(session)
                or self._missing(session, Message.id > latest - _RECENT_IDS)
                or self._history(session, latest)
            )
        if rows:
            vectors = dict(zip(rows, self._encode([row.text for row in rows]), strict=True))
            return self._database.transact(lambda session: self._store(session, vectors))
        return self._unswept > 0

    def _waiting(self, session: Session) -> Texts:
        if time.monotonic() < self._inbox_due:
            return []
        if not (rows := self._missing(session, _at_the_top_of_the_inbox(session))):
            self._inbox_due = time.monotonic() + _INBOX_SECONDS
        return rows

    def _history(self, session: Session, latest: int) -> Texts:
        if latest > self._swept_from + _RECENT_IDS or time.monotonic() >= self._sweep_due:
            self._swept_from = self._unswept = latest
        if not self._unswept:
            return []
        self._sweep_due = time.monotonic() + _SWEEP_SECONDS
        lowest = max(self._unswept - _IDS_AT_ONCE, 0)
        rows = self._missing(session, Message.id.between(lowest, self._unswept))
        self._unswept = rows[-1].id - 1 if rows else lowest
        return rows

    def _missing(self, session: Session, among: ColumnElement[bool]) -> Texts:
        stored = select(MessageVector.message_id).filter_by(message_id=Message.id, version=self._version)
        wanted = usable(Message.id, Message.text).where(among, ~stored.exists())
        rows = session.execute(wanted.order_by(Message.id.desc()).limit(_MOST_MESSAGES)).all()
        fitting = sum(total <= _MOST_CHARACTERS for total in accumulate(len(row.text) for row in rows))
        return rows[: max(fitting, 1)]

    def _store(self, session: Session, vectors: dict[Row[int, str], bytes]) -> bool:
        """While the encoder ran, a message may have been edited or erased, or its writer have withdrawn."""
        still = usable(Message.id, Message.text).where(Message.id.in_([row.id for row in vectors]))
        unchanged = vectors.keys() & set(session.execute(still.with_for_update(read=True, skip_locked=True)))
        if rows := [{"message_id": r.id, "version": self._version, "vector": vectors[r]} for r in unchanged]:
            session.execute(
                delete(MessageVector).where(MessageVector.message_id.in_(r.id for r in unchanged))
            )
            session.execute(insert(MessageVector), rows)
        return bool(rows)


def _at_the_top_of_the_inbox(session: Session) -> ColumnElement[bool]:
    message = aliased(Message)
    earliest = (
        select(message.id)
        .where(message.conversation_id == Conversation.id)
        .order_by(message.id.desc())
        .offset(_LATEST_IN_A_THREAD - 1)
        .limit(1)
    )
    top = (
        select(Conversation.id, func.coalesce(earliest.scalar_subquery(), 0).label("earliest"))
        .where(Conversation.place <= InboxRank.WAITING)
        .order_by(Conversation.place, Conversation.since, Conversation.id)
        .limit(_TOP_OF_THE_INBOX)
        .subquery()
    )
    latest = select(Message.id).join(
        top, (Message.conversation_id == top.c.id) & (Message.id >= top.c.earliest)
    )
    return Message.id.in_(session.scalars(latest).all())
