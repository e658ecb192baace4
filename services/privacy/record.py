"""When something was last erased or withdrawn, so that whatever learned from it can tell."""

from datetime import datetime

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
    Erasures(latest=now()).save(session)
