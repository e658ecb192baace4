"""What moderators add to a conversation. Analysts can read tags, and never notes."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.accounts import User
from models.base import Base, Id, now
from models.log import Conversation


class Tag(Base):
    __tablename__ = "tags"
    __table_args__ = (
        Index("ix_tags_name", "name", "conversation_id"),
        Index("ix_tags_key", "key", "conversation_id"),
    )

    conversation_id: Mapped[int] = mapped_column(
        ForeignKey(Conversation.id, ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[str] = mapped_column(primary_key=True)  # masked, like everything that analysts see
    key: Mapped[str]  # the form in which names are compared


class Note(Base):
    __tablename__ = "notes"

    id: Mapped[Id]
    conversation_id: Mapped[int] = mapped_column(ForeignKey(Conversation.id, ondelete="CASCADE"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    created_at: Mapped[datetime] = mapped_column(default=now)
    text: Mapped[str]

    author: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Reminder(Base):
    """The day on which a conversation comes back to the inbox."""

    __tablename__ = "reminders"
    __table_args__ = (Index("ix_reminders_due", "returned_at", "day"),)

    conversation_id: Mapped[int] = mapped_column(
        ForeignKey(Conversation.id, ondelete="CASCADE"), primary_key=True
    )
    day: Mapped[date]  # in the line's time zone
    returned_at: Mapped[datetime | None]  # when it brought the conversation back


class DeskSettings(Base):
    """One moderator's own."""

    __tablename__ = "desk_settings"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    varieties: Mapped[list[Any]]
    sound: Mapped[bool]
    notification: Mapped[bool]
