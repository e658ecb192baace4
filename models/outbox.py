"""Replies on their way out, and the state of each channel."""

from datetime import datetime

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.accounts import User
from models.base import Base, partial_index
from models.log import Message


class Reply(Base):
    __tablename__ = "replies"
    __table_args__ = (
        partial_index("ix_replies_unsent", "channel", "automatic", "message_id", where="due_at IS NOT NULL"),
        partial_index("ix_replies_in_order", "conversation_id", "message_id", where="due_at IS NOT NULL"),
    )

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    conversation_id: Mapped[int]
    channel: Mapped[str]
    automatic: Mapped[bool]
    author_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    request_key: Mapped[str | None] = mapped_column(unique=True)  # makes a repeated submission harmless
    past_opt_out: Mapped[bool] = mapped_column(server_default=false())
    in_bulk: Mapped[bool] = mapped_column(server_default=false())  # one text to a whole filter
    despite_doubt: Mapped[bool] = mapped_column(server_default=false())  # an earlier try may have arrived
    waiting_since: Mapped[datetime | None]  # how long the contact had waited, if this answered them
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime | None]  # null once the outbox has finished with it
    problem: Mapped[str | None]

    message: Mapped[Message] = relationship(lazy="joined", innerjoin=True)


class Pause(Base):
    """Sending is stopped on a channel."""

    __tablename__ = "pauses"

    channel: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str]
    retry_at: Mapped[datetime | None]  # null when only an admin may lift it


class Watermark(Base):
    """How far a provider's list of messages has been checked, for one of the line's numbers."""

    __tablename__ = "watermarks"

    channel: Mapped[str] = mapped_column(primary_key=True)
    line: Mapped[str] = mapped_column(primary_key=True)
    checked_until: Mapped[datetime]
    cursor: Mapped[str | None]
