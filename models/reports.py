"""Reports on episodes, and the quotes that people have cleared for them."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id, now
from models.log import Message


class Report(Base):
    __tablename__ = "reports"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    created_at: Mapped[datetime] = mapped_column(default=now)
    outline: Mapped[dict[str, Any]]  # its title, and what it covers
    frozen_at: Mapped[datetime | None]
    figures: Mapped[dict[str, Any] | None]  # as they were frozen; they hold nothing of any one person


class Quote(Base):
    """It stands apart from the frozen figures, so that it goes when its message does."""

    __tablename__ = "quotes"
    __table_args__ = (UniqueConstraint("message_id", "report_id"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    report_id: Mapped[int] = mapped_column(ForeignKey(Report.id, ondelete="CASCADE"), index=True)
    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"))
    cleared_text: Mapped[str]  # the message's masked text then; the quote lapses if that changes
    wording: Mapped[str]
    translation: Mapped[str]
    heading: Mapped[str]
    source: Mapped[str]  # the variety and the episode, in words
