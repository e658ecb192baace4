"""Following the log for messages that are owed an automatic reply, a few seconds behind the webhooks."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

from sqlalchemy import Row, Select, case, exists, func, literal, or_, select
from sqlalchemy.orm import Session, aliased

from models.automation import AutomaticReply
from models.base import Moment, now
from models.database import Database
from models.log import (
    UNCOUNTED_KINDS,
    Contact,
    Conversation,
    Direction,
    Message,
    Origin,
    State,
    latest_message_id,
)
from services.automation.choices import Automation
from services.automation.sending import DAY, Wordings, send_once
from services.channels import Wish
from services.contacts.conversations import conversation_by_id
from services.preferences import Profile

TOO_LATE = timedelta(minutes=10)  # by then the phone may be in other hands
WAIT_FOR_VARIETY = timedelta(seconds=30)
ACKNOWLEDGEMENT = "acknowledgement"
OUT_OF_HOURS = "out of hours"
_READ_AT_ONCE = 500
_SENT_AT_ONCE = 3  # webhooks wait behind each transaction, and this is their busiest time


class Answerer:
    """It keeps its place in memory only. Starting again is harmless, since no occasion is answered twice."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reached: int | None = None
        self._horizon = 0

    async def catch_up(self) -> None:
        """Go as far as the last call could see, since on PostgreSQL a lower id may be committed later."""
        horizon, self._horizon = self._horizon, await self._database.read(latest_message_id)
        if self._reached is None:
            self._reached = await self._database.read(_last_too_late)
        while self._reached < horizon:
            owed, reached = await self._database.read(_owed, self._reached, horizon)
            for start in range(0, len(owed), _SENT_AT_ONCE):
                await self._database.write(_send, owed[start : start + _SENT_AT_ONCE])
            if reached == self._reached:
                return
            self._reached = reached


def sent_today(session: Session) -> int:
    """Since midnight in the line's time zone. The privacy notice and its like are not counted."""
    zone = Profile.load(session).zone
    midnight = datetime.combine(now().astimezone(zone), time(), zone)
    counted = AutomaticReply.created_at >= midnight, AutomaticReply.occasion.not_in(Wish)
    return session.scalar(select(func.count()).where(*counted)) or 0


def _last_too_late(session: Session) -> int:
    # The sum keeps the planner on the index of dates.
    first = session.scalar(select(func.min(Message.id + 0)).where(Message.created_at > now() - TOO_LATE))
    return first - 1 if first else latest_message_id(session)


def _owed(session: Session, after: int, up_to: int) -> tuple[list[int], int]:
    """The messages to answer, and how far they have been looked for."""
    automation = Automation.load(session)
    room = automation.daily_cap - sent_today(session) if automation.is_on else 0
    if room <= 0:
        return [], up_to
    up_to = min(up_to, after + _READ_AT_ONCE)
    owed: list[int] = []
    for row in session.execute(_unanswered(automation).where(Message.id > after, Message.id <= up_to)).all():
        if _reply_to(session, row):
            if len(owed) == room or (row.pending is not None and now() - row.created_at < WAIT_FOR_VARIETY):
                return owed, row.id - 1
            owed.append(row.id)
    return owed, up_to


def _send(session: Session, message_ids: Sequence[int]) -> None:
    """Each is judged again under its conversation's lock, since a person may just have answered."""
    unanswered = _unanswered(Automation.load(session))
    for row in session.execute(unanswered.where(Message.id.in_(message_ids))).all():
        conversation = conversation_by_id(session, row.conversation_id, lock=True)
        still = session.execute(unanswered.where(Message.id == row.id)).first()
        if still and (reply := _reply_to(session, still)):
            send_once(session, conversation, *reply)


def _unanswered(automation: Automation) -> Select[*tuple[Any, ...]]:
    """Fresh messages in conversations where no person is answering."""
    moment, reply = now(), aliased(Message)
    yesterday = literal(moment - DAY, Moment)
    answered_by_a_person = exists().where(
        reply.conversation_id == Conversation.id, reply.origin == Origin.PERSON, reply.created_at > yesterday
    )
    theirs = exists().where(AutomaticReply.contact_id == Conversation.contact_id)
    greeted = theirs.where(
        AutomaticReply.occasion.in_((ACKNOWLEDGEMENT, OUT_OF_HOURS)),
        AutomaticReply.created_at
        > case((Conversation.since < yesterday, Conversation.since), else_=yesterday),
    )
    told_hours = theirs.where(AutomaticReply.occasion == OUT_OF_HOURS, AutomaticReply.created_at > yesterday)
    return (
        select(Message.id, Message.conversation_id, Message.text, Message.pending, Message.created_at)
        .add_columns(greeted.label("greeted"), told_hours.label("told_hours"))
        .join_from(Message, Conversation)
        .join(Contact)
        .where(Message.direction == Direction.IN, Message.origin == Origin.LIVE)
        .where(Message.kind.not_in(UNCOUNTED_KINDS))
        .where(Message.id > automation.after_message, Message.created_at > moment - TOO_LATE)
        .where(Conversation.state == State.WAITING, ~Conversation.muted, Contact.opted_out_at.is_(None))
        .where(or_(Conversation.held_until.is_(None), Conversation.held_until < moment))
        .where(~answered_by_a_person)
        .order_by(Message.id)
    )


def _reply_to(session: Session, message: Row[Any]) -> tuple[str, Wordings] | None:
    """The occasion and its wordings. A message gets one reply at most."""
    automation = Automation.load(session)
    if answer := automation.answer_to(message.text):
        return f"keyword {answer.keywords[0]}", answer.wordings
    if automation.out_of_hours and not automation.is_open(now().astimezone(Profile.load(session).zone)):
        return None if message.told_hours else (OUT_OF_HOURS, automation.out_of_hours)
    if automation.acknowledgement and not message.greeted:
        return ACKNOWLEDGEMENT, automation.acknowledgement
    return None
