"""Addresses and unmasked text, in tables of their own so that the database can fence analysts out."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base, Id, now
from models.log import Contact, Message


class Address(Base):
    __tablename__ = "addresses"

    id: Mapped[Id]
    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"), index=True)
    address: Mapped[str] = mapped_column(unique=True)


class Original(Base):
    """A message as it was written."""

    __tablename__ = "originals"

    message_id: Mapped[int] = mapped_column(ForeignKey(Message.id, ondelete="CASCADE"), primary_key=True)
    text: Mapped[str]
    attachments: Mapped[list[Any] | None]
    reply_token: Mapped[str | None]  # what the provider wants back with an answer
    earlier: Mapped[list[Any] | None]  # the texts that edits replaced, oldest first
    edited_at: Mapped[datetime | None]


class Tombstone(Base):
    """The keyed hash of an erased address or provider id, which keeps it from coming back."""

    __tablename__ = "tombstones"

    key: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    opted_out: Mapped[bool] = mapped_column(server_default=false())
    withdrawn: Mapped[bool] = mapped_column(server_default=false())


class Preference(Base):
    """One group of the team's choices, as JSON."""

    __tablename__ = "preferences"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
