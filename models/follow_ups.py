"""The questions that the line asks people about themselves, and how far each person has got."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id, partial_index
from models.fields import ContactField
from models.log import Contact, Message


class FollowUpState(StrEnum):
    DUE = "due"
    NOT_SENT = "not sent"
    ASKED = "asked"
    UNREAD = "unread"  # until a person reads the answer
    ANSWERED = "answered"
    SKIPPED = "skipped"
    LAPSED = "lapsed"
    STOPPED = "stopped"


NEVER_ASKED = (FollowUpState.DUE, FollowUpState.NOT_SENT)
STILL_OPEN = (FollowUpState.ASKED, FollowUpState.UNREAD)


class FollowUpSequence(Base):
    __tablename__ = "follow_up_sequences"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str]
    episode: Mapped[str | None]  # by name, since an episode is corrected by adding it again. Null: new people
    questions: Mapped[dict[str, Any]]  # wordings by field, in the order of asking
    thanks: Mapped[dict[str, Any]]
    lapse_hours: Mapped[int]
    is_on: Mapped[bool]
    after_message: Mapped[int | None]  # the latest when it was first turned on


class FollowUp(Base):
    """One question to one person. Its key is what makes it once each."""

    __tablename__ = "follow_ups"
    __table_args__ = (
        Index("ix_follow_ups_results", "state", "sequence_id", "field"),
        partial_index("ix_follow_ups_due", "due_at", where="due_at IS NOT NULL"),
    )

    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"), primary_key=True)
    field: Mapped[str] = mapped_column(ForeignKey(ContactField.key, ondelete="CASCADE"), primary_key=True)
    sequence_id: Mapped[int]  # it outlives its sequence, so that the next one does not ask again
    conversation_id: Mapped[int]
    state: Mapped[str]
    started_at: Mapped[datetime]  # when the person sent the message that began the sequence
    due_at: Mapped[datetime | None]  # when to ask it, let it lapse or go on to the next; null once it is done
    question_id: Mapped[int | None] = mapped_column(ForeignKey(Message.id, ondelete="SET NULL"), index=True)
    answer_id: Mapped[int | None] = mapped_column(ForeignKey(Message.id, ondelete="SET NULL"), index=True)
