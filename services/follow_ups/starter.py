"""Following the log for the messages that begin a sequence, a minute behind the webhooks."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from models.base import now, unindexed
from models.database import Database
from models.follow_ups import FollowUp, FollowUpSequence, FollowUpState
from models.log import WRITTEN_KINDS, Contact, Conversation, Direction, MaskingTurn, Message, Origin
from models.views import message_log
from services.auto_replies.delivery import DAY
from services.channels import Channel
from services.contacts.conversations import lock_conversations
from services.core.state import JobState
from services.follow_ups.steps import next_fields
from services.outbox.follow_ups import is_stopped

PAUSE = timedelta(minutes=1)  # for a second thought, and for the acknowledgement to go first
TOO_OLD = timedelta(hours=1)
_AT_ONCE = 100
_earlier, _thread = aliased(Message), aliased(Conversation)


class StarterProgress(JobState):
    key = "follow_up_progress"
    reached: int = 0


async def start_owed(database: Database, channels: Mapping[str, Channel]) -> None:
    first = await database.read(_first_recent)
    while first and (ids := await database.read(_next_ids, first)):
        await database.write(_start, list(channels), ids)


def _sequences(session: Session) -> list[FollowUpSequence]:
    """Those that are on. An episode's comes before the one for new people."""
    order = FollowUpSequence.episode.is_(None), FollowUpSequence.id
    return list(session.scalars(select(FollowUpSequence).where(FollowUpSequence.is_on).order_by(*order)))


def _first_recent(session: Session) -> int | None:
    first = select(func.min(unindexed(Message.id))).where(Message.created_at > now() - TOO_OLD)
    return session.scalar(first) if _sequences(session) else None


def _next_ids(session: Session, first: int) -> list[int]:
    after = max(StarterProgress.load(session).reached, first - 1)
    following = select(Message.id, Message.created_at, Message.masking).where(Message.id > after)
    by_episode = any(sequence.episode for sequence in _sequences(session))
    ids = []
    for number, at, masking in session.execute(following.order_by(Message.id).limit(_AT_ONCE)).all():
        # An episode's keyword is looked for only in masked text.
        if timedelta() <= now() - at < PAUSE or (by_episode and masking == MaskingTurn.LIVE):
            break
        ids.append(number)
    return ids


def _start(session: Session, channels: Collection[str], ids: list[int]) -> None:
    for sequence in _sequences(session):
        beginning = _beginning(sequence).where(Message.id.in_(ids), Conversation.channel.in_(channels))
        if found := session.execute(beginning).all():
            lock_conversations(session, {row.conversation_id for row in found})
            _add(session, sequence, {row.contact_id: row for row in session.execute(beginning)})
    StarterProgress(reached=ids[-1]).save(session)


def _add(session: Session, sequence: FollowUpSequence, messages: Mapping[int, Row[Any]]) -> None:
    unsent = select(FollowUp).where(
        FollowUp.contact_id.in_(messages), FollowUp.state == FollowUpState.NOT_SENT
    )
    again = {(each.contact_id, each.field): each for each in session.scalars(unsent)}
    for contact_id, key in next_fields(session, sequence, messages).items():
        follow_up = again.get((contact_id, key)) or FollowUp(contact_id=contact_id, field=key)
        follow_up.sequence_id, follow_up.state, follow_up.due_at = sequence.id, FollowUpState.DUE, now()
        message = messages[contact_id]
        follow_up.conversation_id, follow_up.started_at = message.conversation_id, message.created_at
        session.add(follow_up)
    session.flush()


def _beginning(sequence: FollowUpSequence) -> Select[*tuple[Any, ...]]:
    """A person has each sequence once, one at a time, and no second one on the same day."""
    moment, after = now(), sequence.after_message or 0
    has_had = exists().where(
        FollowUp.contact_id == Contact.id,
        (FollowUp.sequence_id == sequence.id)
        | FollowUp.due_at.is_not(None)
        | (FollowUp.started_at > moment - DAY),
    )
    is_for: ColumnElement[bool]
    if sequence.episode:
        is_for = exists().where(message_log.c.id == Message.id, message_log.c.episode == sequence.episode)
    else:
        is_for = ~exists().where(
            _thread.contact_id == Contact.id,
            _earlier.conversation_id == _thread.id,
            _earlier.direction == Direction.IN,
            _earlier.id <= after,
        )
    return (
        select(Conversation.contact_id, Message.conversation_id, Message.created_at)
        .join_from(Message, Conversation)
        .join(Contact, Contact.id == Conversation.contact_id)
        .where(Message.origin == Origin.LIVE, Message.kind.in_(WRITTEN_KINDS), Message.id > after)
        .where(is_for, ~has_had, ~is_stopped(moment - DAY))
        .order_by(Message.id)
    )
