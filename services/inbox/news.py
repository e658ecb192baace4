"""What a moderator must hear of, whichever page they are on."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.log import WAITS_URGENTLY, Conversation, Message, State
from services.accounts.credentials import Actor
from services.danger.flags import WAS_FLAGGED

MOST_EMERGENCIES = 100


class Emergency(NamedTuple):
    conversation: int
    flags: int  # how many it has ever had, by which a browser tells a new alarm from an old one


class News(NamedTuple):
    emergencies: Sequence[Emergency]  # latest first
    handed_over: int


def news(session: Session, actor: Actor) -> News:
    """It holds no text and no pseudonym, since some of it is shown on locked screens."""
    flags = select(func.count(Message.id)).where(Message.conversation_id == Conversation.id, WAS_FLAGGED)
    urgent = (
        select(Conversation.id, flags.scalar_subquery())
        .where(WAITS_URGENTLY)
        .order_by(Conversation.since.desc())
        .limit(MOST_EMERGENCIES)
    )
    return News([Emergency(*row) for row in session.execute(urgent)], waiting_for(session, actor))


def waiting_for(session: Session, actor: Actor) -> int:
    """How many of the conversations that are assigned to them need a person."""
    theirs = select(func.count()).where(Conversation.assignee_id == actor.id)
    return session.scalar(theirs.where(Conversation.urgent | (Conversation.state == State.WAITING))) or 0
