"""Stopping a channel whose account needs an admin."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.outbox import Pause, Reply
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor

EVERY_CHANNEL = "all"
RETRY_AFTER = timedelta(seconds=30)


def pause(session: Session, channel: str, reason: str, *, retry: bool) -> None:
    """With `retry`, the channel tries again now and then, and so resumes once the account is mended."""
    session.merge(Pause(channel=channel, reason=reason, retry_at=now() + RETRY_AFTER if retry else None))


def current(session: Session) -> list[Pause]:
    return list(session.scalars(select(Pause).order_by(Pause.channel)))


def holds(session: Session, channel: str) -> bool:
    return _any(
        session, Pause.channel.in_((channel, EVERY_CHANNEL)), Pause.retry_at.is_(None) | ~_time_is_up()
    )


def is_due_a_retry(session: Session, channel: str) -> bool:
    return _any(session, Pause.channel == channel, _time_is_up())


def has_nothing_to_retry_with(session: Session, channel: str) -> bool:
    """A retry is due, but no reply waits that could show whether the account is mended."""
    unsent = Reply.channel == channel, Reply.due_at.is_not(None)
    return is_due_a_retry(session, channel) and not _any(session, *unsent)


def extend(session: Session, channel: str) -> None:
    """Does not bring back a pause that an admin has just lifted."""
    due = update(Pause).where(Pause.channel == channel, _time_is_up())
    session.execute(due.values(retry_at=now() + RETRY_AFTER))


def lift_if_mended(session: Session, channel: str) -> None:
    session.execute(delete(Pause).where(Pause.channel == channel, _time_is_up()))


def resume(session: Session, admin: Actor | None) -> list[Pause]:
    """Lift every pause, and return them."""
    lifted = current(session)
    for pause in lifted:
        session.delete(pause)
        audit(session, admin, "resumed sending", pause.channel)
    return lifted


def _time_is_up() -> ColumnElement[bool]:
    """A time further off than any that the line sets came from a clock that was fast."""
    return ~Pause.retry_at.between(now(), now() + 2 * RETRY_AFTER)


def _any(session: Session, *conditions: ColumnElement[bool]) -> bool:
    return bool(session.scalar(select(exists().where(*conditions))))
