"""Many rows as one JSON parameter.

A whole batch is then one cached statement on either database: one round trip, and one release of the GIL.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Executable, Row, Select, Subquery, Text, bindparam, cast, func, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import QueryableAttribute, Session
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.visitors import InternalTraversal

from models.views import DIALECTS


class _Rows(FunctionElement[Any]):
    name = "json_rows"
    inherit_cache = True


class _Field(ColumnElement[Any]):
    _traverse_internals = [("index", InternalTraversal.dp_plain_obj), ("type", InternalTraversal.dp_type)]  # noqa: RUF012

    def __init__(self, index: int, like: QueryableAttribute[Any]) -> None:
        self.index = index
        self.type = like.type


@compiles(_Rows, "sqlite")
def _sqlite_rows(rows: _Rows, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_each({compiler.process(rows.clauses, **options)})"


@compiles(_Rows, "postgresql")
def _postgresql_rows(rows: _Rows, compiler: SQLCompiler, **options: Any) -> str:
    return f"jsonb_array_elements(CAST({compiler.process(rows.clauses, **options)} AS jsonb))"


@compiles(_Field, "sqlite")
def _sqlite_field(field: _Field, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_extract(value, '$[{field.index}]')"


@compiles(_Field, "postgresql")
def _postgresql_field(field: _Field, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(value ->> {field.index} AS {field.type.compile(compiler.dialect)})"


def batch_of(*columns: QueryableAttribute[Any]) -> Subquery:
    """A table shaped like these columns, whose rows `run_batch` supplies as tuples."""
    fields = (_Field(index, column).label(column.key) for index, column in enumerate(columns))
    rows = _Rows(bindparam("rows", type_=Text)).table_valued("value", name="json_rows")
    return select(*fields).select_from(rows).subquery("batch")


def run_batch(
    session: Session, statement: Executable, rows: Iterable[Sequence[Any]]
) -> Sequence[Row[*tuple[Any, ...]]]:
    if not (rows := list(rows)):
        return []
    result = session.connection().execute(statement, _parameters(rows))
    return result.all() if result.returns_rows else []


def columns_of(
    session: Session, query: Select[*tuple[Any, ...]], rows: Iterable[Sequence[Any]] = ()
) -> dict[str, list[Any]]:
    """Each column comes as one JSON array, so that Python takes its lock once and not once for each row.

    `rows` are for a query that reads a batch.
    """
    found = query.subquery()
    gather = getattr(func, DIALECTS[session.get_bind().dialect.name]["json_array"])
    gathered = select(*(cast(gather(column), Text) for column in found.c))
    arrays = session.connection().execute(gathered, _parameters([*rows])).one()
    return {name: orjson.loads(values or "[]") for name, values in zip(found.c.keys(), arrays, strict=True)}


def _parameters(rows: list[Sequence[Any]]) -> dict[str, str]:
    return {"rows": orjson.dumps(rows, default=_stored_time, option=orjson.OPT_PASSTHROUGH_DATETIME).decode()}


@lru_cache(maxsize=64)
def _stored_time(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")
