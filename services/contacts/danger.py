"""A person is in danger while any of their conversations is urgent, whichever way they wrote."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session, aliased

from models.base import now, unindexed
from models.batch import batch_of, run_batch
from models.log import Conversation, Direction, Message, Pending

_message, _thread = aliased(Message), aliased(Conversation)
_people = batch_of(Conversation.contact_id)
_AWAITING_SECOND_LOOK = (
    select(Conversation.contact_id)
    .join_from(_people, Conversation, Conversation.contact_id == _people.c.contact_id)
    .join(Message, Message.conversation_id == Conversation.id)
    .where(Message.direction == Direction.IN.value, unindexed(Message.pending) == Pending.LIVE.value)
)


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


def those_awaiting_second_look(session: Session, contact_ids: Collection[int]) -> set[int]:
    """Those in whose words the model may yet find danger."""
    return {row.contact_id for row in run_batch(session, _AWAITING_SECOND_LOOK, zip(contact_ids))}
