"""The child process that runs one query: a job on its input, and JSON lines on its output.

It is a process because SQLite's memory limit covers a whole process, and because nothing short of
ending the process stops one long step. It imports little, so that it starts at once.
"""

import math
import os
import re
import resource
import signal
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from operator import length_hint
from pathlib import Path
from typing import Any, TypedDict

import orjson

MAX_MEMORY_BYTES = 256 * 2**20
MAX_VALUE_BYTES = 2**20
MAX_ROW_BYTES = 4 * MAX_VALUE_BYTES
MAX_COLUMNS = 100
MAX_FILE_BYTES = 2**30  # for the answer, and for each file that SQLite sorts in
GRACE_SECONDS = 2  # PostgreSQL gets the chance to stop the query itself

_POSTGRESQL_ROWS_AT_ONCE = 50
_BARRED_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_FENCED_OFF = "fenced_off"
_UNKNOWN_VIEW = re.compile(rf'no such table: (?!.*{_FENCED_OFF})(.+)|relation "(.+)" does not exist')
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--.*|/\*[\s\S]*?\*/|"(\w+)"(?!")|(?:"[^"]*")+""")
_OUT_OF_BOUNDS = (_FENCED_OFF, "no such table", "cannot modify", "one statement at a time")
_OUT_OF_BOUNDS_STATES = ("42501", "25006", "42P01")  # no privilege, read-only, no such table
_TOO_MUCH = "The query needs too much memory or disk. Ask for fewer rows or columns, or shorter values."
# Asked before every query, since grants can change at any time.
_EXCESS_PRIVILEGE = """
    SELECT 'has an administrator''s powers' FROM pg_roles
    WHERE rolname = session_user
      AND (rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication OR rolbypassrls)
    UNION ALL
    SELECT 'can take the role ' || rolname FROM pg_roles
    WHERE rolname <> session_user AND pg_has_role(session_user, oid, 'MEMBER')
    UNION ALL
    SELECT 'can reach ' || relname FROM pg_class c
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
      AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = to_regclass('message_log'))
      AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')  -- an extension's own
      AND (has_table_privilege(session_user, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
           OR relname <> ALL(%s) AND has_any_column_privilege(session_user, c.oid, 'SELECT'))
    LIMIT 1
"""

Rows = Iterator[Sequence[Any]]


class QueryJob(TypedDict):
    target: str  # SQLite's file, or the restricted login's URL
    sql: str
    seconds: float
    rows: int
    bytes: int
    views: dict[str, list[str]]  # the columns of each


class Stopped(Exception):
    """Its text is for the analyst."""


def _only_views(job: QueryJob, cause: str | None) -> str:
    unknown = _UNKNOWN_VIEW.match(cause or "")
    named = f"There is no view called “{(unknown[1] or unknown[2])[:80]}”. " if unknown else ""
    return f"{named}Only one SELECT from these views is allowed: {', '.join(job['views'])}."


def _strictly_quoted(sql: str) -> str:
    """SQLite takes a misspelt "column" for text, and says nothing. It refuses a misspelt `column`."""
    return _QUOTED.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], sql)


def _failed(job: QueryJob, dialect: str, cause: str) -> Stopped:
    if "no such column" in cause or (cause.startswith("column") and "does not exist" in cause):
        named = [view for view in job["views"] if view in job["sql"].lower()]
        listed = (f"{view} has {', '.join(job['views'][view])}." for view in named)
        advice = " ".join(["Check its spelling, and put text in 'single quotes'.", *listed])
    elif "ambiguous" in cause:
        advice = "Put its view's name before it, as in message_log.conversation."
    elif cause.startswith(("no such function", "function")):
        advice = f"Check its name and arguments in {dialect}'s manual."
    else:
        advice = f"Mend it there and run it again. This line speaks {dialect}'s dialect."
    return Stopped(f"The query failed: {cause[:300].rstrip('.')}. {advice}")


def too_slow(seconds: float) -> str:
    return f"The query was stopped after {seconds:g} seconds. Narrow it with WHERE or LIMIT."


def _views_alone(job: QueryJob) -> sqlite3.Connection:
    """A connection on which no stored table has a name that a query could use.

    The line's file is attached under a random name, and each of its tables is hidden behind a broken view.
    An authoriser alone would not do: a WITH clause can take a view's name, and NATURAL JOIN never asks it.
    """
    connection = sqlite3.connect("", uri=True)
    connection.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES // 2}")
    line = f"line_{os.urandom(16).hex()}"
    connection.execute(f"ATTACH ? AS {line}", [f"{Path(job['target']).resolve().as_uri()}?mode=ro"])
    stored = connection.execute(f"SELECT name FROM {line}.sqlite_master WHERE type IN ('table', 'view')")
    for name in {"dbstat", *(name for (name,) in stored)} - {*job["views"]}:
        if not name.startswith("sqlite_"):
            connection.execute(f'CREATE VIEW "{name}" AS SELECT * FROM {_FENCED_OFF}')
    connection.execute("SELECT * FROM json_each('[]'), json_tree('[]')")  # their first use alters the schema
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    return connection


def _from_sqlite(job: QueryJob) -> Rows:
    connection = _views_alone(job)
    denied = False

    def authorise(action: int, first: str | None, second: str | None, *_: object) -> int:
        nonlocal denied
        if (
            action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
            or (action == sqlite3.SQLITE_FUNCTION and second not in _BARRED_FUNCTIONS)
            or (action == sqlite3.SQLITE_READ and not str(first).lower().startswith(("sqlite_", "pragma_")))
        ):
            return sqlite3.SQLITE_OK
        denied = True
        return sqlite3.SQLITE_DENY

    connection.set_authorizer(authorise)
    signal.setitimer(signal.ITIMER_REAL, job["seconds"])
    try:
        if (strict := _strictly_quoted(job["sql"])) != job["sql"]:
            connection.execute(strict if strict.lstrip()[:7].upper() == "EXPLAIN" else f"EXPLAIN {strict}")
        cursor = connection.execute(job["sql"])
        yield [column[0] for column in cursor.description or ()]
        yield from cursor
    except sqlite3.Error as error:
        if denied or any(sign in str(error) for sign in _OUT_OF_BOUNDS):
            raise Stopped(_only_views(job, str(error))) from None
        if getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_TOOBIG", "SQLITE_FULL", "SQLITE_IOERR")
        ):
            raise Stopped(_TOO_MUCH) from None
        raise _failed(job, "SQLite", str(error)) from None


def _from_postgresql(job: QueryJob) -> Rows:
    import psycopg

    try:
        connection = psycopg.connect(job["target"], connect_timeout=5, client_encoding="utf8")
    except psycopg.Error:
        raise Stopped("The login in OLETALK_ANALYST_DATABASE_URL cannot connect. Check it.") from None
    connection.read_only = True
    if excess := connection.execute(_EXCESS_PRIVILEGE, [list(job["views"])]).fetchone():
        raise Stopped(
            f"Free SQL is off, because the login in OLETALK_ANALYST_DATABASE_URL {excess[0]}. "
            "`oletalk analyst-login` makes one that is restricted."
        )
    connection.execute(f"SET statement_timeout = {math.ceil(job['seconds'] * 1000)}; SET timezone = 'UTC'")
    signal.setitimer(signal.ITIMER_REAL, job["seconds"] + GRACE_SECONDS)
    cursor = connection.cursor()

    def names_with_no_rows() -> list[str]:
        connection.pgconn.prepare(b"", job["sql"].encode())
        described = connection.pgconn.describe_prepared(b"")
        return [(described.fname(n) or b"").decode() for n in range(described.nfields)]

    try:
        # Streaming uses the protocol that takes a single statement, so none can end the transaction.
        size = _POSTGRESQL_ROWS_AT_ONCE if psycopg.capabilities.has_stream_chunked() else 1
        rows = cursor.stream(job["sql"].encode(), size=size)
        first = list(islice(rows, 1))
        yield [column.name for column in cursor.description] if cursor.description else names_with_no_rows()
        yield from first
        yield from rows
    except psycopg.errors.QueryCanceled:
        raise Stopped(too_slow(job["seconds"])) from None
    except psycopg.Error as error:
        unreadable = isinstance(error, psycopg.DataError)  # such as a date that Python cannot hold
        cause = error.diag.message_primary or (str(error) if unreadable else None)
        if "memory" in str(error).partition("\n")[0] and error.sqlstate in (None, "53200", "XX000"):
            raise Stopped(_TOO_MUCH) from None
        if not cause or error.sqlstate in _OUT_OF_BOUNDS_STATES or "multiple commands" in cause:
            raise Stopped(_only_views(job, cause)) from None
        raise _failed(job, "PostgreSQL", cause) from None


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 and abs(value) < 2**63 else float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _write(rows: Rows, job: QueryJob) -> None:
    """It stops one row past the job's limits, so that the reader can tell that there was more."""
    size = 0
    for number, row in enumerate(rows):
        if len(row) > MAX_COLUMNS:
            raise Stopped(f"The answer has over {MAX_COLUMNS} columns. Name those that you need.")
        if sum(map(length_hint, row)) > MAX_ROW_BYTES:  # orjson crashes when it runs out of memory
            raise Stopped(_TOO_MUCH)
        if len(line := orjson.dumps(row, _plain, orjson.OPT_APPEND_NEWLINE)) > MAX_ROW_BYTES:
            raise Stopped(_TOO_MUCH)
        sys.stdout.buffer.write(line)
        if number > job["rows"] or (number and (size := size + len(line)) > job["bytes"]):
            return


def main() -> None:
    [job] = orjson.loads(sys.stdin.buffer.readline())
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        _write((_from_postgresql if job["target"].startswith("postgres") else _from_sqlite)(job), job)
    except Stopped as stopped:
        sys.exit(str(stopped))
    except (MemoryError, RecursionError, OSError, orjson.JSONEncodeError):
        sys.exit(_TOO_MUCH)


if __name__ == "__main__":
    main()
