"""The pseudonymous log. It holds no address, and analysts read it only through the views."""

from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Computed,
    ForeignKey,
    Index,
    UniqueConstraint,
    false,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from models.accounts import User
from models.base import NEVER_REUSE_IDS, Base, Id, now, partial_index


class State(StrEnum):
    WAITING = "waiting"
    ANSWERED = "answered"
    CLOSED = "closed"


class InboxRank(IntEnum):
    """Where a conversation stands in the inbox."""

    URGENT = 0
    WAITING = 1
    ANSWERED = 2
    CLOSED = 3


class Direction(StrEnum):
    IN = "in"
    OUT = "out"


class Kind(StrEnum):
    TEXT = "text"
    MEDIA = "media"
    LOCATION = "location"
    KEYWORD = "keyword"  # STOP, START and the like
    COMMAND = "command"  # a chat app's /command: never analysed or counted
    REACTION = "reaction"  # a phone's “Liked” for one of the line's texts: likewise
    ANSWER = "answer"  # to a follow-up question: checked for danger, but not analysed or shown to analysts


UNCOUNTED_KINDS = (Kind.KEYWORD, Kind.COMMAND, Kind.REACTION, Kind.ANSWER)
WRITTEN_KINDS = (Kind.TEXT, Kind.MEDIA)  # whose words are the writer's own


class Origin(StrEnum):
    LIVE = "live"
    RECOVERED = "recovered"  # found in a provider's list after an outage
    IMPORTED = "imported"
    PERSON = "person"
    AUTOMATIC = "automatic"
    BROADCAST = "broadcast"


BY_THE_LINE = (Origin.AUTOMATIC, Origin.BROADCAST)  # which answer nobody, and teach nothing


class Status(StrEnum):
    RECEIVED = "received"
    QUEUED = "queued"
    SENDING = "sending"
    UNKNOWN = "unknown"
    SENT = "sent"
    DELIVERED = "delivered"
    READ = "read"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Pending(IntEnum):
    """A message's turn in the analysis queue."""

    CHECKED = -1  # live, and the danger model has had its look
    LIVE = 0
    BACKLOG = 1


class MaskingTurn(IntEnum):
    """A message's turn to have its names hidden. The highest goes first."""

    FAILED = -1  # it broke the recogniser, and is tried again when the line restarts
    HISTORY = 0
    IMPORTED = 1
    LIVE = 2


class Contact(Base):
    """A person, however they write in."""

    __tablename__ = "contacts"
    __table_args__ = (
        partial_index("ix_contacts_opted_out", "opted_out_at", where="opted_out_at IS NOT NULL"),
        partial_index("ix_contacts_withdrawn", "id", where="withdrawn"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    pseudonym: Mapped[str] = mapped_column(unique=True)
    opted_out_at: Mapped[datetime | None]
    opted_out_how: Mapped[str | None]
    blocked_on: Mapped[str | None]  # the channel whose provider itself enforces the opt-out
    owed_one_reply: Mapped[bool] = mapped_column(server_default=false())  # wrote again after opting out
    opt_out_in_doubt: Mapped[bool] = mapped_column(server_default=false())  # until a person decides
    withdrawn: Mapped[bool] = mapped_column(server_default=false())  # from labelling, training and exports
    withdrawal_asked_at: Mapped[datetime | None]  # null once the withdrawal is final
    introduced: Mapped[bool] = mapped_column(server_default=false())  # told that their texts are studied
    shared_phone: Mapped[bool] = mapped_column(server_default=false())


HAS_WITHDRAWN: ColumnElement[bool] = literal_column("withdrawn")
"""Spelt as in its index, or SQLite would not use that."""


class Conversation(Base):
    """One contact, on one channel, writing to one of the line's numbers."""

    __tablename__ = "conversations"
    __table_args__ = (
        UniqueConstraint("contact_id", "channel", "line"),
        Index("ix_conversations_inbox", "place", "since", "id"),
        partial_index("ix_conversations_assignee", "assignee_id", where="assignee_id IS NOT NULL"),
        partial_index("ix_conversations_holder", "holder_id", where="holder_id IS NOT NULL"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    contact_id: Mapped[int] = mapped_column(ForeignKey("contacts.id", ondelete="CASCADE"))
    channel: Mapped[str]
    line: Mapped[str]
    address_id: Mapped[int | None]  # the one of the contact's addresses that last wrote here
    state: Mapped[str]
    since: Mapped[datetime]  # when it entered this state
    urgent: Mapped[bool] = mapped_column(server_default=false())
    place: Mapped[int] = mapped_column(
        Computed(
            "CASE WHEN urgent THEN 0 WHEN state = 'waiting' THEN 1 WHEN state = 'answered' THEN 2 ELSE 3 END",
            persisted=True,
        )
    )
    muted: Mapped[bool] = mapped_column(server_default=false())  # only danger brings it back to the inbox
    last_message_id: Mapped[int | None]
    last_heard_at: Mapped[datetime | None]
    edited_at: Mapped[datetime | None]  # when the line last took in an edit to one of its messages
    variety: Mapped[str] = mapped_column(server_default="und")
    evidence: Mapped[dict[str, Any] | None]  # for each variety, built up over the contact's messages
    sentiment: Mapped[str | None]  # of the contact's latest message
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    holder_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    held_until: Mapped[datetime | None]

    contact: Mapped[Contact] = relationship(lazy="joined", innerjoin=True)


WAITS_URGENTLY = (Conversation.place == InboxRank.URGENT) & (Conversation.state == State.WAITING)


def is_unclaimed() -> ColumnElement[bool]:
    return Conversation.held_until.is_(None) | (Conversation.held_until < now())


class Message(Base):
    __tablename__ = "messages"
    __table_args__ = (
        Index("ix_messages_thread", "conversation_id", "id"),
        partial_index("ix_messages_pending", "pending", "id", where="pending IS NOT NULL"),
        partial_index("ix_messages_masking", "masking", "id", where="masking IS NOT NULL"),
        partial_index("ix_messages_danger", "id", where="danger IS NOT NULL"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    conversation_id: Mapped[int] = mapped_column(ForeignKey("conversations.id", ondelete="CASCADE"))
    provider_id: Mapped[str | None] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    dated: Mapped[bool] = mapped_column(server_default=true())  # false for imported rows that had no date
    direction: Mapped[str]
    kind: Mapped[str]
    origin: Mapped[str]
    status: Mapped[str]
    # Until `masking` is null, only the rules have been applied, so `text` and `normalised` may hold names.
    text: Mapped[str]
    masking: Mapped[int | None] = mapped_column(server_default=str(MaskingTurn.HISTORY.value))
    with_names: Mapped[str | None]  # the text before its names were hidden, if it had any
    masked_provider_id: Mapped[str | None]  # a keyed hash, for an imported id that may hold an address
    danger: Mapped[str | None]  # the team's phrase that it matched
    pending: Mapped[int | None]
    pack: Mapped[str | None]
    normalised: Mapped[str | None]
    variety: Mapped[str | None]
    variety_confidence: Mapped[float | None]
    sentiment: Mapped[str | None]
    sentiment_confidence: Mapped[float | None]
    corrected_variety: Mapped[str | None]
    corrected_sentiment: Mapped[str | None]

    @hybrid_property
    def screened_text(self) -> str:
        """After the rules, but with its names. It is for what serves moderators, and never for analysts."""
        return self.with_names or self.text

    @screened_text.inplace.expression
    @classmethod
    def _screened_text(cls) -> ColumnElement[str]:
        return func.coalesce(cls.with_names, cls.text)


IS_MASKED = Message.masking.is_(None)
"""Whatever shows `text` or `normalised` to an analyst, or learns from them, must ask for this."""


def latest_message_id(session: Session) -> int:
    """A mark in time: whatever arrives later has a higher number."""
    return session.scalar(select(func.max(Message.id))) or 0


class ConsentChange(Base):
    """When and how a contact opted out, opted back in or withdrew."""

    __tablename__ = "consent_changes"

    id: Mapped[Id]
    contact_id: Mapped[int] = mapped_column(ForeignKey("contacts.id", ondelete="CASCADE"), index=True)
    created_at: Mapped[datetime]
    intent: Mapped[str] = mapped_column("wish")  # `backup reapply` reads other copies without upgrading them
    how: Mapped[str]
