"""What the team knows about each contact, such as their age. Analysts read only `FieldValue.disclosed`."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index, literal_column
from sqlalchemy.orm import Mapped, mapped_column

from models.accounts import User
from models.base import Base, partial_index
from models.log import Contact


class FieldKind(StrEnum):
    AGE = "age"
    GENDER = "gender"
    PLACE = "place"
    CHOICE = "choice"
    TEXT = "text"  # for moderators only


class FieldSource(StrEnum):
    """The least trusted first."""

    IMPORT = "import"
    FOLLOW_UP = "follow-up"
    MODERATOR = "moderator"


class ContactField(Base):
    __tablename__ = "fields"

    key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[str]
    position: Mapped[int]


class FieldChoice(Base):
    """One of the values that a field can have, such as a place."""

    __tablename__ = "field_choices"

    field: Mapped[str] = mapped_column(ForeignKey(ContactField.key, ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    other_names: Mapped[list[Any]]
    position: Mapped[int]


class FieldValue(Base):
    __tablename__ = "field_values"
    __table_args__ = (
        Index("ix_field_values_holders", "field", "value", "contact_id", "born"),
        partial_index("ix_field_values_unjudged", "field", where="NOT judged"),
    )

    contact_id: Mapped[int] = mapped_column(ForeignKey(Contact.id, ondelete="CASCADE"), primary_key=True)
    field: Mapped[str] = mapped_column(ForeignKey(ContactField.key, ondelete="CASCADE"), primary_key=True)
    value: Mapped[str]  # for an age, the years or the year of birth, as it was given
    born: Mapped[int | None]  # for an age: the middle of the year in which they were born, in Unix time
    source: Mapped[str]
    given_at: Mapped[datetime]
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    disclosed: Mapped[str | None]  # its band or group, if enough people are alike for analysts to see it
    judged: Mapped[bool]  # whether `disclosed` has been worked out for this value


IS_UNJUDGED: ColumnElement[bool] = literal_column("NOT judged")
"""Spelt as in its index, or SQLite would not use that."""
