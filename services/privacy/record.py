"""When something was last erased or withdrawn, so that whatever learned from it can tell."""

from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from models.base import now
from services.preferences import Preferences


class Erasures(Preferences):
    key = "erasures"
    latest: datetime | None = None


def latest_erasure(session: Session) -> datetime | None:
    """Anything learned before this may hold something of a person who has been erased or has withdrawn."""
    return Erasures.load(session).latest


def note_erasure(session: Session) -> None:
    """Each is later than the one before, even if the clock has been put back."""
    last = latest_erasure(session)
    Erasures(latest=max(now(), last + timedelta(microseconds=1)) if last else now()).save(session)
