"""What the line has said by itself, to the team and to contacts."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, now
from models.log import Contact, Message


class Occasion(StrEnum):
    """Why the line speaks unasked. An answer to a keyword has that keyword as its occasion."""

    ACKNOWLEDGEMENT = "acknowledgement"
    OUT_OF_HOURS = "out of hours"
    HELPLINE = "helpline"
    INTRODUCTION = "introduction"
    FOLLOW_UP = "follow-up question"
    THANKS = "thanks for answers"


class Alert(Base):
    """Something that the team must hear of once. The row lasts as long as its cause."""

    __tablename__ = "alerts"

    cause: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[str] = mapped_column(primary_key=True)
    due_at: Mapped[datetime | None]  # before the team's wait is added; null once it is sent
    problem: Mapped[str | None]  # why the last try failed


class AutomaticReply(Base):
    __tablename__ = "automatic_replies"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"), index=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    occasion: Mapped[str]
