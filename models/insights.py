"""What analysts define, and what is worked out for them in advance."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from models.base import NEVER_REUSE_IDS, Base, Id, now
from models.log import Contact, Message

BLOCK_SIZE = 4096
"""How many message ids one block of facts covers."""


class ImportState(StrEnum):
    WAITING = "waiting"  # for its turn among the heavy jobs
    READING = "reading"
    STORING = "storing"
    DONE = "done"
    FAILED = "failed"
    UNDOING = "undoing"
    UNDONE = "undone"


class Episode(Base):
    """Never changed, only added and removed, so its id says which definition a block of facts used."""

    __tablename__ = "episodes"
    __table_args__ = (Index("ix_episodes_window", "ends_at", "starts_at"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    starts_at: Mapped[datetime]
    ends_at: Mapped[datetime]
    keyword: Mapped[str | None]
    pattern: Mapped[str | None]  # the keyword as character classes, which GLOB and regexes read alike


class SavedQuery(Base):
    __tablename__ = "saved_queries"

    name: Mapped[str] = mapped_column(primary_key=True)
    sql: Mapped[str]


class Block(Base):
    """The countable facts about a run of messages, as packed columns. It holds none of their text."""

    __tablename__ = "fact_blocks"

    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    earliest: Mapped[datetime | None]
    latest: Mapped[datetime | None]
    episodes: Mapped[list[Any]]  # the ids of those that overlapped it
    analysed: Mapped[bool]
    whole: Mapped[bool]  # false while a message with an id in this run may yet be committed
    layout: Mapped[dict[str, Any]]  # each column's type and length, and what its codes stand for
    columns: Mapped[bytes]


class StaleMark(Base):
    """Something in a block has changed since it was built. Triggers write these."""

    __tablename__ = "stale_marks"

    block: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    stamp: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str]
    state: Mapped[str]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)
    user_id: Mapped[int | None]  # who uploaded it
    file_key: Mapped[str | None]  # shared by every import of the same file
    fingerprint: Mapped[dict[str, Any] | None]  # keyed hashes of its `texts`, and of its `bytes`
    rows: Mapped[int] = mapped_column(default=0)
    added: Mapped[int] = mapped_column(default=0)
    repeats: Mapped[int] = mapped_column(default=0)
    corrected: Mapped[int] = mapped_column(server_default="0")  # of the repeats
    people: Mapped[int] = mapped_column(server_default="0")
    removed: Mapped[int] = mapped_column(server_default="0")  # by undoing it
    labels: Mapped[int] = mapped_column(default=0)
    bad_rows: Mapped[int] = mapped_column(default=0)
    problems: Mapped[list[Any]] = mapped_column(default=list)  # the first bad rows: number and reason, masked
    notes: Mapped[list[Any]] = mapped_column(default=list)


class ImportedMessage(Base):
    """A message that an import's file held, whether or not the line had it already."""

    __tablename__ = "imported_messages"

    import_id: Mapped[int] = mapped_column(ForeignKey(Import.id, ondelete="CASCADE"), primary_key=True)
    message_id: Mapped[int] = mapped_column(
        ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True, index=True
    )
    added: Mapped[bool] = mapped_column(server_default=false())
    replaced: Mapped[dict[str, Any] | None]  # the values that undoing the import puts back


class ImportedContact(Base):
    """A person whom an import's file named."""

    __tablename__ = "imported_contacts"

    import_id: Mapped[int] = mapped_column(ForeignKey(Import.id, ondelete="CASCADE"), primary_key=True)
    contact_id: Mapped[int] = mapped_column(
        ForeignKey(Contact.id, ondelete="CASCADE"), primary_key=True, index=True
    )
    replaced: Mapped[dict[str, Any] | None]  # by field: the value from an earlier import, if there was one
