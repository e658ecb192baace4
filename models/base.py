"""What every table shares."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Index,
    Integer,
    MetaData,
    SQLColumnExpression,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

# SQLite numbers rows by itself only in a column declared INTEGER, which holds 64 bits there.
Number = BigInteger().with_variant(Integer(), "sqlite")
Id = Annotated[int, mapped_column(Number, primary_key=True)]
LARGEST_NUMBER = 2**63 - 1
RowNumber = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]  # from a form, where a larger one would overflow
Json = JSON(none_as_null=True)

NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time that is stored in UTC and always read back with its zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def unindexed(number: SQLColumnExpression[int] | SQLColumnExpression[int | None]) -> ColumnElement[int]:
    """The same number as a sum, which no index holds. It keeps the planner on another, better index."""
    return cast(ColumnElement[int], number + 0)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: Number,
        str: Text,
        datetime: Moment,
        dict[str, Any]: Json,
        list[Any]: Json,
    }
