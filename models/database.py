"""Transactions on SQLite or PostgreSQL, from plain code or from the event loop."""

import asyncio
import fcntl
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeout, OSError)
"""Errors that mean the database is away or its disk is full, and not that the data is at fault."""

APPLICATION = "oletalk"  # what its sessions are called on PostgreSQL

_THREADS = 4
_ATTEMPTS = 4
_LOST_A_RACE = {"40P01", "23503", "23505"}  # PostgreSQL's deadlock, foreign key and unique violations

_SQLITE_SETUP = (
    "PRAGMA busy_timeout = 10000",
    "PRAGMA journal_mode = WAL",
    "PRAGMA foreign_keys = ON",
    "PRAGMA secure_delete = ON",
    "PRAGMA temp_store = MEMORY",  # or each batch also writes people's texts to a temporary file
    "PRAGMA fullfsync = ON",  # macOS otherwise leaves a commit in the drive's cache
    "PRAGMA journal_size_limit = 67108864",
)
_POSTGRESQL_SETUP = (
    f"SET application_name = '{APPLICATION}'",
    "SET timezone = 'UTC'",
    # A plan made while a table was small would go on scanning it as a burst fills it.
    "SET plan_cache_mode = force_custom_plan",
    "SET random_page_cost = 1.1",
    "SET jit = off",
)
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}


class Database:
    def __init__(self, url: str, *, durable: bool = True) -> None:
        """`durable=False` skips the wait for the disk, for work that can be done again after a power cut."""
        self.url = url
        address = make_url(url)
        self.file = Path(address.database or "") if address.get_backend_name() == "sqlite" else None
        self.last_failed_write: tuple[float, Exception | None] = (0, None)  # by the monotonic clock
        self._setup: tuple[str, ...]
        if self.file:
            options: dict[str, Any] = {}
            self._setup = (*_SQLITE_SETUP, f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        else:
            address = address.set(drivername="postgresql+psycopg")
            options = {"connect_args": _POSTGRESQL_TIMEOUTS, "pool_pre_ping": True}
            self._setup = (*_POSTGRESQL_SETUP, *(() if durable else ("SET synchronous_commit = off",)))
        self.engine = create_engine(
            address, pool_size=2 * _THREADS, pool_use_lifo=True, hide_parameters=True, **options
        )
        event.listen(self.engine, "connect", self._set_up)
        self._readers = ThreadPoolExecutor(_THREADS, "reader")
        self._writers = ThreadPoolExecutor(1 if self.file else _THREADS, "writer")

    def _set_up(self, connection: Any, _record: Any) -> None:
        for statement in self._setup:
            connection.execute(statement)
        connection.commit()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with Session(self.engine, autoflush=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. SQLite has a single writer, so keep it under about 50 ms and never nest two."""
        with self.turn_to_write(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.file:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        # SQLite waits for its own lock in sleeps of up to 100 ms; the kernel hands this one over at once.
        if self.file:
            with open(f"{self.file}-writer", "wb", buffering=0) as lock:  # noqa: PTH123
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        else:
            yield

    def transact(self, work: Callable[[Session], Result]) -> Result:
        """Run `work` in a transaction, again if it loses a race with another process."""
        for _ in range(_ATTEMPTS - 1):
            try:
                with self.writing() as session:
                    return work(session)
            except DBAPIError as error:
                if getattr(error.orig, "sqlstate", None) not in _LOST_A_RACE:
                    raise
        with self.writing() as session:
            return work(session)

    async def read(
        self,
        work: Callable[Concatenate[Session, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def run() -> Result:
            with self.reading() as session:
                return work(session, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(
        self,
        work: Callable[Concatenate[Session, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        run = partial(self.transact, lambda session: work(session, *args, **kwargs))
        try:
            return await asyncio.get_running_loop().run_in_executor(self._writers, run)
        except UNAVAILABLE as error:
            self.last_failed_write = (time.monotonic(), error)
            raise

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self.engine.dispose()
