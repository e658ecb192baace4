"""Keeping old messages' answers in step with the live pack and the team's dictionary."""

from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.log import Message, Origin, Pending
from services.core.state import JobState
from services.packs.live import DictionaryEdition, LivePack
from services.questions.samples import id_range

DICTIONARY_EVERY = timedelta(minutes=5)
"""Words are accepted one after another, and each would set off a pass over the whole log."""
_IDS_AT_ONCE = 1000


class HistoryState(JobState):
    """What was live when old messages were last queued."""

    key = "history"
    pack: int | None = None
    dictionary: str = ""
    queued_at: datetime | None = None


def _current(session: Session) -> HistoryState:
    pack, dictionary = LivePack.load(session).id, DictionaryEdition.load(session).token
    return HistoryState(pack=pack, dictionary=dictionary, queued_at=now())


def is_behind(session: Session) -> bool:
    last, current = HistoryState.load(session), _current(session)
    return (last.pack, last.dictionary) != (current.pack, current.dictionary)


def is_due(session: Session) -> bool:
    last = HistoryState.load(session)
    rested = not last.queued_at or abs(now() - last.queued_at) > DICTIONARY_EVERY
    return is_behind(session) and (rested or last.pack != LivePack.load(session).id)


def queue_all(database: Database, progress: Callable[[float], None]) -> int:
    """Send old messages through analysis again, behind any that are arriving. Returns how many."""
    with database.reading() as session:
        ids, state = id_range(session), _current(session)
    queued = 0
    for start in ids[::_IDS_AT_ONCE]:
        progress((start - ids.start) / len(ids))
        among = update(Message).where(Message.id >= start, Message.id < start + _IDS_AT_ONCE)
        analysed = among.where(Message.pending.is_(None), Message.variety.is_not(None))
        analysed = analysed.where(Message.origin != Origin.BROADCAST)  # its variety is its wording's
        with database.writing() as session:
            queued += session.connection().execute(analysed.values(pending=Pending.BACKLOG)).rowcount
    database.transact(state.save)
    return queued


def messages_left(session: Session) -> int:
    waiting = select(func.count()).where(Message.pending.is_not(None), Message.pending == Pending.BACKLOG)
    return session.scalar(waiting) or 0
