"""Running an analyst's query behind the fence."""

import asyncio
import signal
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from typing import IO, Any

import orjson
from pydantic import BaseModel, Field, SecretStr

from models.database import Database
from models.views import DEFINITIONS
from services.core.errors import Conflict, Unavailable
from services.core.processes import child_process
from services.language.errors import Refusal
from services.language.text.characters import storable
from services.sql.fence import QueryJob, too_slow

SECONDS = 30
MAX_ROWS = 50_000
MAX_QUERY_CHARACTERS = 100_000
MAX_ANSWER_BYTES = 8 * 2**20  # of an answer that the server holds in memory
MAX_RUNNING = 2
MAX_WAITING = 8
_KILLED = "The query was stopped, perhaps for want of memory. Narrow it with WHERE or LIMIT."

_runners = ThreadPoolExecutor(MAX_RUNNING, "sql")
_in_hand: set[object] = set()


class Query(BaseModel):
    sql: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS, examples=["SELECT * FROM message_log"])
    limit: int = Field(1000, ge=1, le=MAX_ROWS, description="The most rows to give.")


class Table(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = Field(description="Whether the query has more rows than these.")


class Rows:
    """A finished query. Its rows can be read once, and then `truncated` tells if there were more."""

    def __init__(self, lines: IO[bytes], limit: int, max_bytes: int) -> None:
        self._lines = lines
        self._limit = limit
        self._max_bytes = max_bytes
        self.columns = _distinct(orjson.loads(next(lines)))
        self.truncated = False

    def __iter__(self) -> Iterator[list[Any]]:
        size = 0
        for line in islice(self._lines, self._limit):
            if (size := size + len(line)) > self._max_bytes:
                self.truncated = True
                return
            yield orjson.loads(line)
        self.truncated = bool(self._lines.read(1))


@contextmanager
def fenced(
    database: Database,
    analyst_url: SecretStr | None,
    sql: str,
    *,
    limit: int,
    seconds: float = SECONDS,
    max_bytes: int = sys.maxsize,
) -> Iterator[Rows]:
    """The answer waits in a file, so a slow reader neither holds the database nor meets the deadline."""
    if not sql.strip("; \t\r\n") or storable(sql) != sql:
        raise Refusal("The query is empty, or is not text. Try SELECT * FROM message_log LIMIT 10.")
    if len(sql) > MAX_QUERY_CHARACTERS:
        raise Refusal(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    job = QueryJob(
        target=_target(database, analyst_url),
        sql=sql,
        seconds=seconds,
        rows=limit,
        bytes=max_bytes,
        views={name: list(view.fields) for name, view in DEFINITIONS.items()},
    )
    with tempfile.TemporaryFile() as output:
        asyncio.run(_run_fence(job, output))
        output.seek(0)
        yield Rows(output, limit, max_bytes)


async def _run_fence(job: QueryJob, output: IO[bytes]) -> None:
    async with child_process(
        "services.sql.fence", job, stdout=output, stderr=asyncio.subprocess.PIPE
    ) as child:
        _, complaint = await child.communicate()
    if child.returncode == -signal.SIGALRM:
        raise Refusal(too_slow(job["seconds"]))
    if child.returncode:
        raise Refusal(complaint.decode(errors="replace").strip() or _KILLED)


async def answer(database: Database, analyst_url: SecretStr | None, query: Query) -> Table:
    """For the server, where long queries must not take up the threads that pages read with."""

    def run() -> Table:
        with fenced(database, analyst_url, query.sql, limit=query.limit, max_bytes=MAX_ANSWER_BYTES) as found:
            rows = list(found)
            return Table.model_construct(columns=found.columns, rows=rows, truncated=found.truncated)

    if len(_in_hand) >= MAX_RUNNING + MAX_WAITING:
        raise Unavailable("Too many queries are running. Try again in a minute.")
    running = asyncio.get_running_loop().run_in_executor(_runners, run)
    _in_hand.add(running)
    running.add_done_callback(_in_hand.discard)
    return await running


def why_off(database: Database, analyst_url: SecretStr | None) -> str | None:
    if database.file or (analyst_url and analyst_url.get_secret_value().startswith("postgres")):
        return None
    return (
        "Free SQL is off, because on PostgreSQL it needs a restricted login. "
        "Run `oletalk analyst-login`, and set OLETALK_ANALYST_DATABASE_URL to the URL that it prints."
    )


def _target(database: Database, analyst_url: SecretStr | None) -> str:
    if reason := why_off(database, analyst_url):
        raise Conflict(reason)
    return analyst_url.get_secret_value() if analyst_url and not database.file else str(database.file)


def _distinct(names: list[str]) -> list[str]:
    """Two columns of one name would lose one of them in JSON."""
    taken: list[str] = []
    for name in names:
        numbered = (f"{name}_{n}" for n in count(2))
        taken.append(next(n for n in numbered if n not in names + taken) if name in taken else name)
    return taken
