"""Sending old messages through analysis again, behind any that are arriving."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from models.database import Database
from models.learning import RunState
from models.log import Message, Pending
from services.questions.samples import id_range
from services.training.runs import Progress, Report

_IDS_AT_ONCE = 1000


def queue_history(database: Database, progress: Progress) -> Report:
    with database.reading() as session:
        ids = id_range(session)
    queued = 0
    for start in ids[::_IDS_AT_ONCE]:
        progress("Queueing history", (start - ids.start) / len(ids))
        among = update(Message).where(Message.id >= start, Message.id < start + _IDS_AT_ONCE)
        analysed = among.where(Message.pending.is_(None), Message.variety.is_not(None))
        with database.writing() as session:
            queued += session.connection().execute(analysed.values(pending=Pending.BACKLOG)).rowcount
    summary = f"{queued:,} messages were queued to be analysed again."
    return Report(state=RunState.PASSED, summary=summary)


def history_left(session: Session) -> int:
    waiting = select(func.count()).where(Message.pending.is_not(None), Message.pending == Pending.BACKLOG)
    return session.scalar(waiting) or 0
