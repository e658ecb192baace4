"""Messages grouped by meaning, on their way to becoming a scheme of codes.

A group holds only its messages' ids. They are never reused, and mean nothing once a message is erased.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id, now
from models.learning import CustomQuestion


class GroupingState(StrEnum):
    WAITING = "waiting"  # to be found, or for a group to be split
    READY = "ready"
    FAILED = "failed"


class Grouping(Base):
    __tablename__ = "groupings"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    created_at: Mapped[datetime] = mapped_column(default=now)
    title: Mapped[str]  # the selection, in words
    episode: Mapped[str | None]
    state: Mapped[str]
    question: Mapped[str | None] = mapped_column(ForeignKey(CustomQuestion.key, ondelete="SET NULL"))


class ThemeGroup(Base):
    __tablename__ = "theme_groups"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    grouping_id: Mapped[int] = mapped_column(ForeignKey(Grouping.id, ondelete="CASCADE"), index=True)
    number: Mapped[int]  # as the page shows it; 0 for greetings and noise
    members: Mapped[list[Any]]  # the most typical first
    words: Mapped[list[Any]] = mapped_column(default=list)  # each telling word, and messages that hold it
    name: Mapped[str | None]  # a person's own, or the code that it became
    kept: Mapped[bool] = mapped_column(default=True)
    parts: Mapped[int | None]  # how many groups it is waiting to become; 0 leaves that to the line
