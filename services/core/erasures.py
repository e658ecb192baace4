"""What an erasure leaves to be done: models must forget, and the database's files must be cleared."""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.learning import CustomQuestion, StoredPack
from services.core.state import JobState


class Erasures(JobState):
    key = "erasures"
    latest: datetime | None = None


class Traces(JobState):
    """Whether deleted text may still lie in SQLite's files."""

    key = "traces"
    left_by: str | None = None  # a new token for each deletion, so that a scrub cannot clear a later one
    scrubbed: str | None = None

    @property
    def remain(self) -> bool:
        return self.left_by != self.scrubbed


def latest_erasure(session: Session) -> datetime | None:
    """Anything learned before this may hold something of a person who has been erased or has withdrawn."""
    return Erasures.load(session).latest


def time_of_reading(session: Session) -> datetime:
    """For work that learns from the log. It is never before an erasure, even if the clock was put back."""
    return max(now(), latest_erasure(session) or now())


def is_before_an_erasure(session: Session, read_at: datetime | None) -> bool:
    erased = latest_erasure(session)
    return bool(read_at and erased and read_at < erased)


def note_erasure(session: Session) -> None:
    """It is dated after the last one and after every model, even if the clock has been put back."""
    trained = (session.scalar(select(func.max(model.data_read_at))) for model in (StoredPack, CustomQuestion))
    earlier = filter(None, (latest_erasure(session), *trained))
    Erasures(latest=max([now(), *(moment + timedelta(microseconds=1) for moment in earlier)])).save(session)


def note_traces(session: Session) -> None:
    if session.get_bind().dialect.name == "sqlite":
        Traces(left_by=secrets.token_hex(8)).save(session)
