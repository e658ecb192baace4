"""Holding a retention sweep that would delete far more than usual, until an admin agrees.

A line that is swept each hour has no message much older than its period. If it has many, the clock is
wrong, or the period was cut, or old history has come in. Each may be a mistake, and none can be undone.
"""

from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import Message, latest_message_id
from services.accounts.audit_log import audit, change
from services.accounts.credentials import Actor
from services.core.preferences import Profile
from services.core.state import JobState

_LONGEST_GRACE = timedelta(days=1)
_GRACE_SHARE = 0.1  # of a short period
_MOST_OVERDUE = 1000
_MOST_OVERDUE_SHARE = 0.05


class Approval(JobState):
    """The messages that an admin last agreed to delete."""

    key = "retention_approval"
    before: datetime | None = None
    up_to_id: int = 0


class Hold(JobState):
    key = "retention_hold"
    messages: int = 0


def older_than(session: Session, days: int) -> int:
    """How many messages a period of this length would delete now."""
    return session.scalar(select(func.count()).where(Message.created_at < now() - timedelta(days))) or 0


def needing_approval(session: Session) -> int:
    """How many messages a sweep would delete, if it must wait for an admin. Otherwise 0."""
    if not (days := Profile.load(session).retention_days):
        return 0
    period, approval = timedelta(days), Approval.load(session)
    overdue_before = now() - period - min(_LONGEST_GRACE, _GRACE_SHARE * period)
    counting = select(func.count()).where(Message.created_at < overdue_before)
    if approval.before:
        counting = counting.where((Message.created_at >= approval.before) | (Message.id > approval.up_to_id))
    if not (overdue := session.scalars(counting).one()):
        return 0
    usual = min(_MOST_OVERDUE, _MOST_OVERDUE_SHARE * session.scalars(select(func.count(Message.id))).one())
    return older_than(session, days) if overdue > usual else 0


def hold(session: Session, messages: int) -> None:
    """With no messages, it lifts the hold."""
    if messages and not Hold.load(session).messages:
        audit(session, None, "held a large deletion", f"{messages:,} messages")
    Hold(messages=messages).save(session)


def set_period(session: Session, admin: Actor | None, days: int | None) -> None:
    """For an admin who has been told how many messages it deletes."""
    change(session, admin, Profile, "the line", retention_days=days)
    hold(session, 0)
    cutoff = now() - timedelta(days) if days else None
    Approval(before=cutoff, up_to_id=latest_message_id(session)).save(session)
    if days and (messages := older_than(session, days)):
        audit(session, admin, "approved a deletion", f"{messages:,} messages older than {days:,} days")
