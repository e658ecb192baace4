"""Reminders. When the day begins in the line's time zone, the conversation waits again."""

from datetime import date, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.base import now
from models.desk import Reminder
from models.log import Conversation
from services.contacts.conversations import conversation_by_id, lock_conversations
from services.core.preferences import Profile
from services.inbox.actions import bring_back
from services.language.errors import Refusal

FURTHEST = timedelta(days=366)
_AT_ONCE = 100


def today(session: Session) -> date:
    return now().astimezone(Profile.load(session).zone).date()


def days_allowed(session: Session) -> tuple[date, date]:
    return today(session) + timedelta(days=1), today(session) + FURTHEST


def set_reminder(session: Session, conversation_id: int, day: date | None) -> None:
    first, last = days_allowed(session)
    if not day or not first <= day <= last:
        raise Refusal("Choose a day from tomorrow to a year from now.")
    conversation_by_id(session, conversation_id, lock=True)
    session.merge(Reminder(conversation_id=conversation_id, day=day, returned_at=None))


def remove_reminder(session: Session, conversation_id: int) -> None:
    conversation_by_id(session, conversation_id, lock=True)
    session.execute(delete(Reminder).where(Reminder.conversation_id == conversation_id))


def due(session: Session) -> list[int]:
    """The conversations to bring back, with those whose day passed while the line was down."""
    waiting = select(Reminder.conversation_id).where(Reminder.returned_at.is_(None))
    return list(session.scalars(waiting.where(Reminder.day <= today(session)).limit(_AT_ONCE)))


def bring_back_due(session: Session) -> None:
    lock_conversations(session, locked := due(session))
    for number in set(locked) & set(due(session)):  # a date may have been moved meanwhile
        bring_back(session.get_one(Conversation, number))
        session.get_one(Reminder, number).returned_at = now()
