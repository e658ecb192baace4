"""A person is in danger while any of their conversations is urgent, whichever way they wrote."""

from collections.abc import Collection

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from models.log import Conversation, Direction, Message, Pending


def those_in_danger(session: Session, contact_ids: Collection[int]) -> set[int]:
    urgent = select(Conversation.contact_id).where(Conversation.urgent)
    return set(session.scalars(urgent.where(Conversation.contact_id.in_(contact_ids))))


def in_danger(session: Session, contact_id: int) -> bool:
    return bool(those_in_danger(session, [contact_id]))


def awaits_second_look(session: Session, contact_id: int) -> bool:
    """Whether the model may yet find danger in something that they wrote."""
    unread = exists().where(
        Conversation.contact_id == contact_id,
        Message.conversation_id == Conversation.id,
        Message.direction == Direction.IN,
        Message.pending + 0 == Pending.LIVE,  # the sum keeps the planner off the whole queue's index
    )
    return bool(session.scalar(select(unread)))
