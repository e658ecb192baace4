"""The team's saved replies, and what moderators did with the suggestions."""

from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id
from models.log import Message


class Use(StrEnum):
    TAKEN = "taken"
    EDITED = "edited"
    IGNORED = "ignored"


class SavedReply(Base):
    __tablename__ = "saved_replies"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    title: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[str] = mapped_column(index=True)
    cheerful: Mapped[bool]
    examples: Mapped[list[Any]]
    wordings: Mapped[dict[str, Any]]  # by variety
    unchecked: Mapped[list[Any]]  # the varieties whose wording is model-written, and no speaker has checked
    words: Mapped[str]  # the title and wordings, folded for searching


class SuggestionUse(Base):
    """What was suggested when a reply was written."""

    __tablename__ = "suggestion_uses"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    shown: Mapped[list[Any]]
    taken_id: Mapped[int | None]
    outcome: Mapped[str]


class Lesson(Base):
    """Hashed features of the words that a saved reply answered. The words themselves are not kept here."""

    __tablename__ = "reply_lessons"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    saved_reply_id: Mapped[int] = mapped_column(ForeignKey(SavedReply.id, ondelete="CASCADE"), index=True)
    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), index=True)
    features: Mapped[bytes]
