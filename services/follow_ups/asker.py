"""Taking each sequence one step on: the next question, the thanks, or its end."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, update
from sqlalchemy.orm import Session

from models.auto_replies import AutomaticReply, Occasion
from models.base import now
from models.database import Database
from models.follow_ups import STILL_OPEN, FollowUp, FollowUpSequence, FollowUpState
from models.log import Conversation, Message
from models.outbox import Reply
from services.auto_replies import introduction
from services.auto_replies.delivery import send
from services.channels import Channel
from services.contacts.conversations import lock_conversations
from services.contacts.danger import those_awaiting_second_look
from services.core.preferences import Profile
from services.follow_ups.steps import FOLLOW_UPS_UNDER_WAY, HAS_A_VALUE, next_fields
from services.outbox.follow_ups import OCCASIONS
from services.outbox.permission import reaches_a_person, window_obstacle

# How long after a person's latest message a question may still go.
BY_DAY, BY_NIGHT = timedelta(hours=6), timedelta(minutes=15)
DAWN, DUSK = time(7), time(21)
GAP = timedelta(seconds=20)  # between any other automatic text and a question
_RETRY = timedelta(seconds=5)
# The outbox is kept this many seconds deep, so that in a rush no question expires there or delays a reply.
_SECONDS_AHEAD, _MOST_AHEAD = 10, 100
_STEPS_AT_ONCE = 3  # webhooks wait behind each transaction
_ENDINGS_AT_ONCE = 100
_FINISHED = (FollowUpState.ANSWERED, FollowUpState.SKIPPED)
_READ_BY_HAND = FollowUp.state == FollowUpState.UNREAD, HAS_A_VALUE


async def ask_owed(database: Database, channels: Mapping[str, Channel]) -> None:
    if await database.read(lambda session: session.scalar(select(FollowUp.field).where(*_READ_BY_HAND))):
        await database.write(_note_values_set_by_hand)
    while ids := await database.read(_due, _ENDINGS_AT_ONCE, FollowUp.state.in_(STILL_OPEN)):
        await database.write(_lapse, ids)
    for ids in await database.read(_turns, channels):
        await database.write(_go_on, channels, ids)


def _note_values_set_by_hand(session: Session) -> None:
    read = update(FollowUp).where(*_READ_BY_HAND).values(state=FollowUpState.ANSWERED)
    session.execute(read.where(FollowUp.due_at.is_not(None)).values(due_at=now()))
    session.execute(read)


def _due(session: Session, most: int, *only: ColumnElement[bool]) -> list[int]:
    """Their conversations. Those who have begun to answer come before those who have not been asked."""
    due = (
        select(FollowUp.conversation_id)
        .outerjoin(Conversation, Conversation.id == FollowUp.conversation_id)
        .where(FollowUp.due_at <= now(), *only)
        .order_by(FollowUp.state == FollowUpState.DUE, FollowUp.due_at)
    )
    return list(session.scalars(due.limit(most)))


def _locked(session: Session, ids: list[int], *only: ColumnElement[bool]) -> list[Row[*tuple[Any, ...]]]:
    """Read again under the conversations' locks, since an answer or another process may have come first."""
    lock_conversations(session, ids)
    due = FOLLOW_UPS_UNDER_WAY.where(FollowUp.conversation_id.in_(ids), FollowUp.due_at <= now(), *only)
    return list(session.execute(due))


def _lapse(session: Session, ids: list[int]) -> None:
    for row in _locked(session, ids, FollowUp.state.in_(STILL_OPEN)):
        row.FollowUp.due_at = None
        if row.FollowUp.state == FollowUpState.ASKED:
            row.FollowUp.state = row.why_no_answer or FollowUpState.LAPSED


def _turns(session: Session, channels: Mapping[str, Channel]) -> list[list[int]]:
    """As many as each channel has room for, and any whose channel or conversation is gone."""
    not_open = FollowUp.state.not_in(STILL_OPEN)
    if not _due(session, 1, not_open):
        return []
    unsent = select(Reply.channel, func.count()).where(Reply.due_at.is_not(None), Reply.automatic)
    queued = dict(session.execute(unsent.group_by(Reply.channel)).all())
    ids = _due(session, _MOST_AHEAD, not_open, func.coalesce(Conversation.channel, "").not_in(channels))
    for name, channel in channels.items():
        room = int(min(max(channel.rules.per_second, 1) * _SECONDS_AHEAD, _MOST_AHEAD)) - queued.get(name, 0)
        ids += _due(session, max(room, 0), not_open, Conversation.channel == name)
    return [ids[start : start + _STEPS_AT_ONCE] for start in range(0, len(ids), _STEPS_AT_ONCE)]


def _go_on(session: Session, channels: Mapping[str, Channel], ids: list[int]) -> None:
    for row in _locked(session, ids, FollowUp.state.not_in(STILL_OPEN)):
        follow_up, sequence, conversation = row[:3]
        channel = conversation and channels.get(conversation.channel)
        if row.stopped or not channel or not reaches_a_person(session, channel, conversation):
            follow_up.due_at = None
            if follow_up.state == FollowUpState.DUE:
                follow_up.state = FollowUpState.NOT_SENT
        elif _is_too_late(session, conversation) or window_obstacle(conversation, channel.rules):
            _finish(session, follow_up)
        elif until := _busy_until(session, conversation):
            follow_up.due_at = until
        elif not (key := next_fields(session, sequence, [follow_up.contact_id]).get(follow_up.contact_id)):
            if sequence.thanks and follow_up.state in _FINISHED:
                send(session, conversation, Occasion.THANKS, sequence.thanks)
            _finish(session, follow_up)
        elif introduction.send_first(session, channel, conversation):
            follow_up.due_at = now() + GAP
        else:
            _ask(session, follow_up, sequence, conversation, key)


def _finish(session: Session, follow_up: FollowUp) -> None:
    """Someone who was never asked may begin again with their next message."""
    follow_up.due_at = None
    if follow_up.state == FollowUpState.DUE:
        session.delete(follow_up)
    session.flush()


def _ask(
    session: Session, last: FollowUp, sequence: FollowUpSequence, conversation: Conversation, key: str
) -> None:
    contact_id, started_at = last.contact_id, last.started_at
    if last.field != key:
        _finish(session, last)
    follow_up = session.get(FollowUp, (contact_id, key)) or FollowUp(contact_id=contact_id, field=key)
    follow_up.sequence_id, follow_up.conversation_id = sequence.id, conversation.id
    follow_up.state, follow_up.started_at = FollowUpState.ASKED, started_at
    follow_up.due_at = now() + timedelta(hours=sequence.lapse_hours)
    session.add(follow_up)
    session.flush()
    follow_up.question_id = send(session, conversation, Occasion.FOLLOW_UP, sequence.questions[key])
    if not follow_up.question_id:
        follow_up.state, follow_up.due_at = FollowUpState.NOT_SENT, None


def _is_too_late(session: Session, conversation: Conversation) -> bool:
    """Whoever has just written is awake, so even at night they are asked."""
    is_day = DAWN <= now().astimezone(Profile.load(session).zone).time() < DUSK
    heard_at = conversation.last_heard_at
    return not heard_at or now() - heard_at > (BY_DAY if is_day else BY_NIGHT)


def _busy_until(session: Session, conversation: Conversation) -> datetime | None:
    """A moderator's claim, the danger model's look and any other text all come before a question."""
    contact_id = conversation.contact_id
    told = select(func.max(AutomaticReply.created_at)).where(AutomaticReply.contact_id == contact_id)
    told_at = session.scalar(told.where(AutomaticReply.occasion.not_in(OCCASIONS)))
    if told_at and told_at + GAP > now():
        return told_at + GAP
    unsent = select(Message.id).join(Reply).where(Reply.conversation_id == conversation.id)
    is_busy = (
        (conversation.held_until and conversation.held_until > now())
        or session.scalar(unsent.where(Reply.due_at.is_not(None)))
        or those_awaiting_second_look(session, [contact_id])
    )
    return now() + _RETRY if is_busy else None
