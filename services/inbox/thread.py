"""One conversation, as a moderator reads it."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from models.accounts import User
from models.broadcasts import Recipient
from models.danger import DangerFlag
from models.desk import Note, Reminder, Tag
from models.follow_ups import FollowUp, FollowUpState
from models.log import Conversation, Direction, Message, Origin
from models.outbox import Reply
from models.private import Original
from services.channels import Channel
from services.contacts.conversations import conversation_by_id, conversations_of
from services.contacts.fields import AGE
from services.core.preferences import Profile
from services.danger.flags import open_flags
from services.inbox.actions import colleagues, holder_of
from services.inbox.composer import is_late_for_a_shared_phone
from services.inbox.contact_fields import PanelField, field_panel
from services.inbox.reminders import days_allowed
from services.inbox.seen import Seen
from services.outbox.queue import why_no_reply
from services.outbox.statuses import NEEDS_A_PERSON
from services.packs.live import LiveModels
from services.questions.catalogue import SENTIMENT, VARIETY, find_question

WINDOW = 50  # messages shown at once


class ThreadMessage(NamedTuple):
    message: Message
    original: Original
    author: str | None
    problem: str | None
    flag: DangerFlag | None
    is_unread_answer: bool

    @property
    def created_at(self) -> datetime:
        return self.message.created_at


@dataclass(frozen=True)
class Thread:
    conversation: Conversation
    others: Sequence[Conversation]  # of the same person
    messages: Sequence[ThreadMessage]
    notes: Sequence[Note]
    earlier: int | None  # the latest message before those shown
    has_later: bool
    open_flags: Sequence[int]
    tags: Sequence[str]
    fields: Sequence[PanelField]
    reminder: Reminder | None
    reminder_days: tuple[date, date]  # the first and last that can be chosen
    holder: User | None
    colleagues: Mapping[int, str]
    obstacle: str | None
    late_for_a_shared_phone: bool
    profile: Profile
    varieties: Sequence[str]  # that a message can be corrected to
    channel: Channel | None

    @property
    def timeline(self) -> list[ThreadMessage | Note]:
        return list(heapq.merge(self.messages, self.notes, key=attrgetter("created_at")))

    @property
    def seen(self) -> Seen:
        return Seen(self.messages[-1].message.id if self.messages else 0, self.conversation.edited_at)

    @property
    def born(self) -> int | None:
        return next((row.given.born for row in self.fields if row.given and row.field.key == AGE), None)

    @property
    def flags_out_of_view(self) -> list[int]:
        shown = {said.message.id for said in self.messages}
        return [number for number in self.open_flags if number not in shown]

    @property
    def window_closes_at(self) -> datetime | None:
        window, heard_at = self.channel and self.channel.rules.window, self.conversation.last_heard_at
        return heard_at + window if window and heard_at else None

    @property
    def resendable(self) -> set[int]:
        """Replies that may not have arrived, unless the same words have been sent since."""
        replies = (said for said in self.messages if said.message.direction == Direction.OUT)
        replies = (said for said in replies if said.message.origin != Origin.BROADCAST)
        latest = {said.original.text: said.message for said in replies}
        return {message.id for message in latest.values() if message.status in NEEDS_A_PERSON}


def load(
    session: Session, channels: Mapping[str, Channel], conversation_id: int, at: int | None = None
) -> Thread:
    """The latest messages or, if message `at` is older than those, the ones around it."""
    conversation = conversation_by_id(session, conversation_id)
    messages, earlier = window(session, conversation_id)
    has_later = at is not None and earlier is not None and at <= earlier
    if has_later:
        later = select(Message.id).where(Message.conversation_id == conversation_id, Message.id > at)
        last = session.scalar(later.order_by(Message.id).offset(WINDOW // 2 - 1).limit(1))
        messages, earlier = window(session, conversation_id, last)
    tags = select(Tag.name).where(Tag.conversation_id == conversation_id).order_by(Tag.name)
    return Thread(
        conversation=conversation,
        others=[
            each for each in conversations_of(session, conversation.contact_id) if each is not conversation
        ],
        messages=messages,
        notes=_notes(session, conversation_id, messages, bool(earlier), has_later),
        earlier=earlier,
        has_later=has_later,
        open_flags=open_flags(session, conversation_id) if conversation.urgent else [],
        tags=session.scalars(tags).all(),
        fields=field_panel(session, conversation.contact_id),
        reminder=session.get(Reminder, conversation_id),
        reminder_days=days_allowed(session),
        holder=holder_of(session, conversation),
        colleagues=dict(session.execute(colleagues()).all()),
        obstacle=why_no_reply(session, channels, conversation),
        late_for_a_shared_phone=is_late_for_a_shared_phone(conversation),
        profile=Profile.load(session),
        varieties=find_question(session, VARIETY).options,
        channel=channels.get(conversation.channel),
    )


def window(
    session: Session, conversation_id: int, last: int | None = None
) -> tuple[list[ThreadMessage], int | None]:
    """Messages up to `last`, oldest first, and the id of the one before them."""
    query = (
        select(Message, Original, User.name, func.coalesce(Reply.problem, Recipient.problem), DangerFlag)
        .add_columns(exists().where(FollowUp.answer_id == Message.id, FollowUp.state == FollowUpState.UNREAD))
        .join_from(Message, Original)
        .outerjoin(Reply, Reply.message_id == Message.id)
        .outerjoin(Recipient, Recipient.message_id == Message.id)
        .outerjoin(User, User.id == Reply.author_id)
        .outerjoin(DangerFlag, DangerFlag.message_id == Message.id)
        .where(Message.conversation_id == conversation_id)
        .order_by(Message.id.desc())
        .limit(WINDOW + 1)
    )
    found = [
        ThreadMessage(*row)
        for row in session.execute(query if last is None else query.where(Message.id <= last))
    ]
    return found[:WINDOW][::-1], found[WINDOW].message.id if len(found) > WINDOW else None


def _notes(
    session: Session,
    conversation_id: int,
    messages: Sequence[ThreadMessage],
    has_earlier: bool,
    has_later: bool,
) -> list[Note]:
    """Each note belongs with the message before it."""
    query = select(Note).where(Note.conversation_id == conversation_id).order_by(Note.id)
    if messages and has_earlier:
        query = query.where(Note.created_at >= messages[0].created_at)
    if messages and has_later:
        following = select(Message.created_at).where(
            Message.conversation_id == conversation_id, Message.id > messages[-1].message.id
        )
        query = query.where(Note.created_at < following.order_by(Message.id).limit(1).scalar_subquery())
    return list(session.scalars(query))


def reasons(session: Session, models: LiveModels, ids: Sequence[int]) -> dict[int, dict[str, list[str]]]:
    """The words that drove each message's variety and sentiment.

    They are worked out afresh, so there are none for an answer that a person or an older pack gave.
    """
    messages = session.scalars(select(Message).where(Message.id.in_(ids))).all()
    analyses = models.analyser(session).analyse([message.screened_text for message in messages], explain=True)
    return {
        message.id: {
            question: getattr(analysis, f"{question}_words")
            for question in (VARIETY, SENTIMENT)
            if getattr(analysis, question) == getattr(message, question)
            and not getattr(message, f"corrected_{question}")
        }
        for message, analysis in zip(messages, analyses, strict=True)
    }
