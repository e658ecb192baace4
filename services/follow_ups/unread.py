"""The answers that the line could not read, and what a moderator makes of them."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, func, literal, select, update
from sqlalchemy.orm import Session

from models.base import Moment, now
from models.fields import FieldSource
from models.follow_ups import FollowUp, FollowUpState
from models.log import BY_THE_LINE, Contact, Conversation, Direction, Kind, Message, Pending, State
from models.private import Original
from services.accounts.credentials import Actor
from services.contacts.field_reading import read_value
from services.contacts.field_values import expected, set_value
from services.contacts.fields import FieldDefinition, fields_by_key, find_field
from services.core.errors import Conflict
from services.danger.flags import conversation_of
from services.follow_ups.steps import HAS_A_VALUE
from services.language.errors import Refusal

SHOWN_AT_ONCE = 50
_UNREAD = FollowUp.state == FollowUpState.UNREAD, FollowUp.answer_id.is_not(None), ~HAS_A_VALUE


class UnreadAnswer(NamedTuple):
    field: FieldDefinition
    message_id: int
    conversation_id: int
    pseudonym: str
    text: str
    sent_at: datetime


def unread_answers(session: Session, first: int = 0) -> list[UnreadAnswer]:
    """The message numbered `first`, if it is one, and then the oldest."""
    fields = fields_by_key(session)
    unread = (
        select(FollowUp.field, Message.id, Message.conversation_id, Contact.pseudonym)
        .add_columns(Original.text, Message.created_at)
        .join_from(FollowUp, Message, Message.id == FollowUp.answer_id)
        .join(Original, Original.message_id == Message.id)
        .join(Contact, Contact.id == FollowUp.contact_id)
        .where(*_UNREAD)
        .order_by(Message.id != first, Message.id)
    )
    return [UnreadAnswer(fields[key], *rest) for key, *rest in session.execute(unread.limit(SHOWN_AT_ONCE))]


def count_unread(session: Session) -> int:
    return session.scalar(select(func.count()).select_from(FollowUp).where(*_UNREAD)) or 0


def settle(session: Session, message_id: int, by: Actor, text: str | None) -> None:
    """Record the value in `text` or, with None, that they gave none. The sequence then goes on."""
    conversation = conversation_of(session, message_id)
    follow_up = session.scalar(select(FollowUp).filter_by(answer_id=message_id, state=FollowUpState.UNREAD))
    if not follow_up:
        raise Conflict("That answer has already been read.")
    if text is not None:
        field = find_field(session, follow_up.field)
        if not (value := read_value(field, text, now())):
            raise Refusal(f"{field.name} was not saved: {expected(field)}")
        set_value(session, follow_up.contact_id, field.key, value, FieldSource.MODERATOR, by.id)
    follow_up.state = FollowUpState.SKIPPED if text is None else FollowUpState.ANSWERED
    follow_up.due_at = follow_up.due_at and now()
    if _waits_only_for(session, conversation, session.get_one(Message, message_id)):
        conversation.state, conversation.since = State.CLOSED, now()
    if conversation.last_message_id == message_id:  # the inbox shows again what they came to say
        said = select(func.max(Message.id)).filter_by(conversation_id=conversation.id)
        said = said.where(Message.kind != Kind.ANSWER, Message.origin.not_in(BY_THE_LINE))
        conversation.last_message_id = session.scalar(said) or message_id


def treat_as_ordinary(session: Session, message_id: int) -> None:
    """It is then analysed and counted, and waits in the inbox. An open question stays open."""
    conversation, message = conversation_of(session, message_id), session.get_one(Message, message_id)
    if message.kind != Kind.ANSWER:
        return
    message.kind = Kind.TEXT
    if message.pending is None:
        message.pending = Pending.CHECKED
    unread = update(FollowUp).filter_by(answer_id=message_id, state=FollowUpState.UNREAD)
    lapses_at = func.coalesce(FollowUp.due_at, literal(now(), Moment))
    session.execute(unread.values(state=FollowUpState.ASKED, answer_id=None, due_at=lapses_at))
    if conversation.state != State.WAITING:
        conversation.state, conversation.since = State.WAITING, now()


def _waits_only_for(session: Session, conversation: Conversation, answer: Message) -> bool:
    others = exists().where(
        Message.conversation_id == conversation.id,
        Message.direction == Direction.IN,
        Message.created_at >= conversation.since,
        Message.id != answer.id,
    )
    began_with_it = conversation.state == State.WAITING and conversation.since == answer.created_at
    return began_with_it and not conversation.urgent and not session.scalar(select(others))
