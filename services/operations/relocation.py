"""Moving a line from SQLite to PostgreSQL."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnClause, Connection, Table, TableClause, delete, func, insert, select, text
from sqlalchemy.orm import Session

from models import whole_schema
from models.accounts import User
from models.database import Database
from models.log import Contact
from models.search import search_index
from services.core.errors import Conflict

_ROWS_AT_ONCE = 2000


def move(source: Database, target: Database) -> None:
    """Copy every row, in one transaction. Both must have the latest schema, and so the same tables."""
    tables = whole_schema().sorted_tables
    with source.engine.connect() as old, target.writing() as session:
        _check_unused(session)
        new = session.connection()
        for table in reversed(tables):  # a new line has a few rows of its own
            new.execute(delete(table))
        for table in tables:
            _copy(old, new, table, [column for column in table.c if not column.computed])
            _carry_on_numbering(old, new, table)
        _copy(old, new, search_index, [search_index.c.rowid, search_index.c.words])
        new.exec_driver_sql("ANALYZE")


def _copy(old: Connection, new: Connection, table: TableClause, columns: Sequence[ColumnClause[Any]]) -> None:
    for rows in old.execute(select(*columns)).partitions(_ROWS_AT_ONCE):
        new.execute(insert(table), [row._asdict() for row in rows])


def _check_unused(session: Session) -> None:
    if any(session.scalar(select(table.id).limit(1)) for table in (User, Contact)):
        raise Conflict(
            "That PostgreSQL database already holds a line. Name an empty one in OLETALK_DATABASE_URL."
        )


def _carry_on_numbering(old: Connection, new: Connection, table: Table) -> None:
    """Past the numbers of deleted rows too, which are never used again."""
    if (column := table.autoincrement_column) is not None:
        given = old.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        following = (given or old.scalar(select(func.max(column))) or 0) + 1
        new.execute(
            select(func.setval(func.pg_get_serial_sequence(table.name, column.name), following, False))
        )
