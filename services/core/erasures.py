"""What an erasure leaves to be done: models must forget, and the database's files must be cleared."""

import secrets
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from models.base import now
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


def note_erasure(session: Session) -> None:
    """Each is later than the one before, even if the clock has been put back."""
    last = latest_erasure(session)
    Erasures(latest=max(now(), last + timedelta(microseconds=1)) if last else now()).save(session)


def note_traces(session: Session) -> None:
    if session.get_bind().dialect.name == "sqlite":
        Traces(left_by=secrets.token_hex(8)).save(session)
