"""A person is in danger while any of their conversations is urgent, whichever way they wrote."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Select, SQLColumnExpression, exists, func, select
from sqlalchemy.orm import Session, aliased

from models.base import now
from models.log import Conversation, Direction, Message, Pending

_message, _thread = aliased(Message), aliased(Conversation)


def those_in_danger(session: Session, contact_ids: Collection[int]) -> set[int]:
    urgent = select(Conversation.contact_id).where(Conversation.urgent)
    return set(session.scalars(urgent.where(Conversation.contact_id.in_(contact_ids))))


def in_danger(session: Session, contact_id: int) -> bool:
    return bool(those_in_danger(session, [contact_id]))


def last_message_of_danger(contact_id: int | SQLColumnExpression[int]) -> Select[datetime]:
    """Its time, if the phrases or the model marked one in the last day."""
    return (
        select(func.max(_message.created_at))
        .join_from(_thread, _message, _message.conversation_id == _thread.id)
        .where(_thread.contact_id == contact_id, _message.danger.is_not(None))
        .where(_message.created_at > now() - timedelta(days=1))
    )


def awaits_second_look(session: Session, contact_id: int) -> bool:
    """Whether the model may yet find danger in something that they wrote."""
    unread = exists().where(
        Conversation.contact_id == contact_id,
        Message.conversation_id == Conversation.id,
        Message.direction == Direction.IN,
        Message.pending + 0 == Pending.LIVE,  # the sum keeps the planner off the whole queue's index
    )
    return bool(session.scalar(select(unread)))
