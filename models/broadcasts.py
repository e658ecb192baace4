"""Broadcasts, the people that they go to, and the consent of people who were imported."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from models.accounts import User
from models.base import NEVER_REUSE_IDS, Base, Id, now, partial_index
from models.log import Contact, Message


class BroadcastState(StrEnum):
    DRAFT = "draft"
    PROPOSED = "proposed"  # waiting for a second person
    STARTED = "started"  # though it may still wait for its time
    PAUSED = "paused"
    CANCELLED = "cancelled"
    FINISHED = "finished"


UNDER_WAY = (BroadcastState.STARTED, BroadcastState.PAUSED)
ENDED = (BroadcastState.CANCELLED, BroadcastState.FINISHED)


class Broadcast(Base):
    __tablename__ = "broadcasts"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    revision: Mapped[int]  # each edit adds one, so that nobody starts or approves what they have not seen
    segment: Mapped[dict[str, Any]]
    content: Mapped[dict[str, Any]]
    starts_at: Mapped[datetime | None]
    stops_at: Mapped[datetime | None]
    preview: Mapped[dict[str, Any] | None]
    author_ids: Mapped[list[Any]]  # everyone who wrote it or asked for approval, none of whom may approve
    approver_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    queued_to: Mapped[int] = mapped_column(default=0)  # recipients are added in the order of contact ids
    queued_at: Mapped[datetime | None]  # when the last of them was added
    begun_at: Mapped[datetime | None]  # when the first text left
    ended_at: Mapped[datetime | None]
    problem: Mapped[str | None]  # why the line paused or ended it


class Recipient(Base):
    """One person's place in a broadcast. Their message is made only as it leaves, and has no `Reply`."""

    __tablename__ = "recipients"
    __table_args__ = (
        Index("ix_recipients_turn", "broadcast_id", "status", "test_of", "channel", "due_at"),
        # Not unique: two contacts who are merged keep both rows, so neither's text is forgotten.
        Index("ix_recipients_contact", "contact_id", "broadcast_id"),
        partial_index("ix_recipients_message", "message_id", where="message_id IS NOT NULL"),
    )

    id: Mapped[Id]
    broadcast_id: Mapped[int] = mapped_column(ForeignKey(Broadcast.id, ondelete="CASCADE"))
    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"))
    channel: Mapped[str | None]  # whose sender takes it
    status: Mapped[str]  # its message's; cancelled for someone who was left out
    due_at: Mapped[datetime]
    attempts: Mapped[int] = mapped_column(server_default="0")
    message_id: Mapped[int | None] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"))
    problem: Mapped[str | None]
    # For a test send: the wording's variety, or "template". With nulls, PostgreSQL would sort for each turn.
    test_of: Mapped[str] = mapped_column(server_default="")


IS_A_TEST = Recipient.test_of > ""  # a range, which the index serves
NOT_A_TEST = Recipient.test_of == ""


class ConsentRecord(Base):
    """A team member's word that some imported people agreed to be texted, and where from."""

    __tablename__ = "consent_records"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    recorder_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    created_at: Mapped[datetime] = mapped_column(default=now)
    how: Mapped[str]
    channel: Mapped[str]
    line: Mapped[str]
    revoked_at: Mapped[datetime | None]


class RecordedConsent(Base):
    __tablename__ = "recorded_consents"

    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"), primary_key=True)
    record_id: Mapped[int] = mapped_column(
        ForeignKey(ConsentRecord.id, ondelete="CASCADE"), primary_key=True, index=True
    )
