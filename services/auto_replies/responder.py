"""Following the log for messages that are owed an automatic reply, a few seconds behind the webhooks."""

from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from sqlalchemy import Row, Select, func, or_, select
from sqlalchemy.orm import Session

from models.auto_replies import AutomaticReply, Occasion
from models.base import now, unindexed
from models.database import Database
from models.log import (
    UNCOUNTED_KINDS,
    Conversation,
    Direction,
    Message,
    Origin,
    State,
    is_unclaimed,
    latest_message_id,
)
from services.auto_replies.delivery import DAY, last_automatic_reply, may_send, send_once
from services.channels import Channel, Intent
from services.contacts.conversations import conversation_by_id
from services.core.preferences import Profile
from services.core.state import JobState
from services.outbox.auto_reply_settings import AutoReplySettings, Wordings, is_open_at
from services.outbox.permission import last_reply_by_a_person

TOO_LATE = timedelta(minutes=10)  # by then the phone may be in other hands
WAIT_FOR_VARIETY = timedelta(seconds=30)
_OUTSIDE_THE_CAP = (*Intent, Occasion.HELPLINE, Occasion.INTRODUCTION, Occasion.FOLLOW_UP, Occasion.THANKS)
_READ_AT_ONCE = 500
_SENT_AT_ONCE = 3  # webhooks wait behind each transaction, and this is their busiest time


class ResponderProgress(JobState):
    """Messages up to this one have had their reply, or are to have none. A restart judges none again."""

    key = "automation_progress"
    reached: int = 0


class Responder:
    def __init__(self, database: Database, channels: Mapping[str, Channel]) -> None:
        self._database = database
        self._channels = channels
        self._reached: int | None = None
        self._horizon = 0

    async def catch_up(self) -> None:
        """Go as far as the last call could see, since on PostgreSQL a lower id may be committed later."""
        database = self._database
        horizon, self._horizon = self._horizon, await database.read(latest_message_id)
        if self._reached is None:
            self._reached = await database.read(_last_too_late)
        self._reached = max(self._reached, (await database.read(ResponderProgress.load)).reached)
        while self._reached < horizon:
            owed, reached = await database.read(_owed, self._channels, self._reached, horizon)
            for start in range(0, len(owed), _SENT_AT_ONCE):
                await database.write(_send, self._channels, owed[start : start + _SENT_AT_ONCE])
            if reached == self._reached:
                return
            if (await database.read(AutoReplySettings.load)).is_on:
                await database.write(ResponderProgress(reached=reached).save)
            self._reached = reached


def sent_today(session: Session) -> int:
    """Those that count toward the cap, since midnight in the line's time zone."""
    zone = Profile.load(session).zone
    midnight = datetime.combine(now().astimezone(zone), time(), zone)
    counted = AutomaticReply.created_at >= midnight, AutomaticReply.occasion.not_in(_OUTSIDE_THE_CAP)
    return session.scalar(select(func.count()).where(*counted)) or 0


def is_cap_reached(session: Session) -> bool:
    settings = AutoReplySettings.load(session)
    return settings.is_on and sent_today(session) >= settings.daily_cap


def _last_too_late(session: Session) -> int:
    first = session.scalar(
        select(func.min(unindexed(Message.id))).where(Message.created_at > now() - TOO_LATE)
    )
    return first - 1 if first else latest_message_id(session)


def _owed(session: Session, channels: Mapping[str, Channel], after: int, up_to: int) -> tuple[list[int], int]:
    """The messages to answer, and how far they have been looked for."""
    settings = AutoReplySettings.load(session)
    room = settings.daily_cap - sent_today(session) if settings.is_on else 0
    if room <= 0:
        return [], up_to
    up_to = min(up_to, after + _READ_AT_ONCE)
    owed: list[int] = []
    for row in session.execute(_unanswered(settings).where(Message.id > after, Message.id <= up_to)).all():
        if _reply_to(session, channels, row):
            if len(owed) == room or (row.pending is not None and now() - row.created_at < WAIT_FOR_VARIETY):
                return owed, row.id - 1
            owed.append(row.id)
    return owed, up_to


def _send(session: Session, channels: Mapping[str, Channel], message_ids: Sequence[int]) -> None:
    """Each is judged again under its conversation's lock, since a person may just have answered."""
    unanswered = _unanswered(AutoReplySettings.load(session))
    for row in session.execute(unanswered.where(Message.id.in_(message_ids))).all():
        conversation = conversation_by_id(session, row.Conversation.id, lock=True)
        still = session.execute(unanswered.where(Message.id == row.id)).first()
        if still and (reply := _reply_to(session, channels, still)):
            send_once(session, conversation, *reply)


def _unanswered(settings: AutoReplySettings) -> Select[*tuple[Any, ...]]:
    """Fresh messages from people whom no person is answering."""
    moment, contact_id = now(), Conversation.contact_id
    replied_at = last_reply_by_a_person(contact_id).scalar_subquery()
    greeted_at = last_automatic_reply(contact_id, Occasion.ACKNOWLEDGEMENT, Occasion.OUT_OF_HOURS)
    told_hours_at = last_automatic_reply(contact_id, Occasion.OUT_OF_HOURS)
    return (
        select(Message.id, Message.screened_text, Message.pending, Message.created_at, Conversation)
        .add_columns(greeted_at.label("greeted_at"), told_hours_at.label("told_hours_at"))
        .join_from(Message, Conversation)
        .where(Message.direction == Direction.IN, Message.origin == Origin.LIVE)
        .where(Message.kind.not_in(UNCOUNTED_KINDS))
        .where(Message.id > settings.after_message, Message.created_at > moment - TOO_LATE)
        .where(Conversation.state == State.WAITING, ~Conversation.muted, is_unclaimed())
        .where(or_(replied_at.is_(None), replied_at < moment - DAY))
        .order_by(Message.id)
    )


def _reply_to(
    session: Session, channels: Mapping[str, Channel], message: Row[Any]
) -> tuple[str, Wordings] | None:
    reply = _fitting_reply(session, message)
    return reply if reply and may_send(session, channels, message.Conversation, reply[0]) else None


def _fitting_reply(session: Session, message: Row[Any]) -> tuple[str, Wordings] | None:
    """The occasion and its wordings. A message gets one reply at most."""
    settings, yesterday = AutoReplySettings.load(session), now() - DAY
    if answer := settings.answer_to(message.screened_text):
        return f"keyword {answer.keywords[0]}", answer.wordings
    if settings.out_of_hours and not any(is_open_at(session, at) for at in (message.created_at, now())):
        told = message.told_hours_at and message.told_hours_at > yesterday
        return None if told else (Occasion.OUT_OF_HOURS, settings.out_of_hours)
    greeted = message.greeted_at and message.greeted_at > min(message.Conversation.since, yesterday)
    if settings.acknowledgement and not greeted:
        return Occasion.ACKNOWLEDGEMENT, settings.acknowledgement
    return None
