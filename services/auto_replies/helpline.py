"""The team's helpline text, for someone in danger whom no moderator has reached in time."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from models.auto_replies import Occasion
from models.base import now
from models.database import Database
from models.log import WAITS_URGENTLY, Conversation, Message
from services.auto_replies.delivery import DAY, last_automatic_reply, may_send, send
from services.channels import Channel
from services.contacts.conversations import conversation_by_id
from services.outbox.auto_reply_settings import AutoReplySettings, is_open_at
from services.outbox.ledger import SHELF_LIFE
from services.outbox.permission import last_reply_by_a_person

WAIT_FOR_VARIETY = timedelta(seconds=5)
STILL_TALKING = timedelta(minutes=10)  # after a reply, a moderator is present whatever the opening hours
AGAIN_AFTER = timedelta(hours=1)  # a machine that quotes the text back does so sooner
_sibling = aliased(Conversation)


class Helpline:
    """It goes by each conversation's state, so it does not matter who flagged it, or when."""

    def __init__(self, database: Database, channels: Mapping[str, Channel]) -> None:
        self._database = database
        self._channels = channels
        self._owed_since: dict[int, datetime] = {}

    async def send_owed(self) -> None:
        """The wait for a variety starts here, since after an outage even an old message is unanalysed."""
        owed = await self._database.read(_owed, self._channels)
        self._owed_since = {number: self._owed_since.get(number, now()) for number in owed}
        for number, awaits_variety in owed.items():
            if not awaits_variety or now() - self._owed_since[number] >= WAIT_FOR_VARIETY:
                await self._database.write(_send, self._channels, number)


def _send(session: Session, channels: Mapping[str, Channel], conversation_id: int) -> None:
    """It is judged again under the conversation's lock, since a moderator may just have claimed it."""
    conversation = conversation_by_id(session, conversation_id, lock=True)
    if _owed(session, channels, Conversation.id == conversation_id):
        send(session, conversation, Occasion.HELPLINE, AutoReplySettings.load(session).helpline)


def _owed(session: Session, channels: Mapping[str, Channel], *only: ColumnElement[bool]) -> dict[int, bool]:
    """The conversations, and whether analysis may yet choose another wording for each."""
    if not (wordings := AutoReplySettings.load(session).helpline):
        return {}
    rows = session.execute(_emergencies().where(*only)).all()
    return {
        row.Conversation.id: len(wordings) > 1 and row.unanalysed > 0
        for row in rows
        if _is_owed(session, channels, row)
    }


def _emergencies() -> Select[*tuple[Any, ...]]:
    """Urgent conversations that wait, where nobody has claimed any of the person's conversations."""
    theirs = _sibling.contact_id == Conversation.contact_id
    here = Message.conversation_id == Conversation.id
    danger = here, Message.danger.is_not(None), Message.created_at >= Conversation.since
    facts: dict[str, Select[Any]] = {
        "first_danger": select(func.min(Message.created_at)).where(*danger),
        "last_danger": select(func.max(Message.created_at)).where(*danger),
        "unanalysed": select(func.count()).where(here, Message.pending.is_not(None)),
        "replied_at": last_reply_by_a_person(Conversation.contact_id),
        "told_at": last_automatic_reply(Conversation.contact_id, Occasion.HELPLINE),
    }
    return (
        select(Conversation, *(fact.scalar_subquery().label(name) for name, fact in facts.items()))
        .where(WAITS_URGENTLY)
        .where(Conversation.last_heard_at > now() - DAY, ~exists().where(theirs, _sibling.held_until > now()))
        .order_by(Conversation.since)
    )


def _is_owed(session: Session, channels: Mapping[str, Channel], row: Row[Any]) -> bool:
    conversation = row.Conversation
    reached = row.replied_at and row.replied_at > max(conversation.since, conversation.last_heard_at)
    in_other_hands = conversation.contact.shared_phone and now() - conversation.last_heard_at > SHELF_LIFE
    return (
        not (reached or in_other_hands)
        and _is_news(row)
        and _due_at(session, row) <= now()
        and may_send(session, channels, conversation, Occasion.HELPLINE)
    )


def _is_news(row: Row[Any]) -> bool:
    """Someone who has had the text gets it again only in what may be a new emergency."""
    if not row.told_at or row.Conversation.last_heard_at > row.told_at + DAY:
        return True
    if not row.last_danger:
        return False
    answered_between = row.replied_at and row.told_at < row.replied_at < row.last_danger
    return bool(answered_between or row.last_danger > row.told_at + AGAIN_AFTER)


def _due_at(session: Session, row: Row[Any]) -> datetime:
    began: datetime = row.first_danger or row.Conversation.since
    attended = is_open_at(session, now()) or (row.replied_at and now() - row.replied_at < STILL_TALKING)
    return began + timedelta(
        minutes=AutoReplySettings.load(session).helpline_after_minutes if attended else 0
    )
