"""Moving a line from SQLite to PostgreSQL."""

from sqlalchemy import Connection, Table, delete, func, insert, select, text
from sqlalchemy.orm import Session

from models import whole_schema
from models.accounts import User
from models.database import Database
from models.log import Contact
from models.search import search_index
from services.errors import Conflict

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
            stored = [column for column in table.c if not column.computed]
            for rows in old.execute(select(*stored)).mappings().partitions(_ROWS_AT_ONCE):
                new.execute(insert(table), rows)
            _carry_on_numbering(old, new, table)
        indexed = select(search_index.c.rowid, search_index.c.words)
        for rows in old.execute(indexed).mappings().partitions(_ROWS_AT_ONCE):
            new.execute(insert(search_index), rows)
        new.exec_driver_sql("ANALYZE")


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
