"""A lock that one process holds at a time, and that passes on when that process dies or freezes."""

import fcntl
import zlib
from contextlib import ExitStack, suppress

from sqlalchemy import Connection, func, select, true

from models.database import APPLICATION, UNAVAILABLE, Database

RENEWED_LOCK = f"{APPLICATION} lock"


class LeaderLock:
    """An advisory lock on PostgreSQL, and a lock on a file beside the database on SQLite."""

    def __init__(self, database: Database, name: str, *, renewed: bool = False) -> None:
        """A `renewed` lock is taken from a holder that stops calling `hold`: see `models.watchdog`."""
        self._database = database
        self._name = name
        self._renewed = renewed
        self._holding = ExitStack()
        self._connection: Connection | None = None
        self._held = False

    def hold(self) -> bool:
        """Take the lock if it is free, or make sure that it is still ours."""
        try:
            self._held = self._hold_file() if self._database.file else self._hold_advisory_lock()
        except UNAVAILABLE:
            self.release()
        return self._held

    def release(self) -> None:
        with suppress(*UNAVAILABLE):
            self._holding.close()
        self._connection, self._held = None, False

    def _hold_file(self) -> bool:
        if not self._held:
            lock = self._holding.enter_context(open(f"{self._database.file}-{self._name}", "wb"))  # noqa: PTH123, SIM115
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True

    def _hold_advisory_lock(self) -> bool:
        if self._connection is None:
            connection = self._holding.enter_context(self._database.engine.connect())
            self._connection = connection.execution_options(isolation_level="AUTOCOMMIT")
            # Closing it must end the session, which is what frees the lock.
            self._connection.detach()
            # Frees the lock when its holder's host vanishes without closing the connection.
            self._connection.exec_driver_sql("SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2")
            if self._renewed:
                self._connection.exec_driver_sql(f"SET application_name = '{RENEWED_LOCK}'")
        key = zlib.crc32(f"oletalk {self._name}".encode())
        return bool(self._connection.scalar(select(true() if self._held else func.pg_try_advisory_lock(key))))


def is_held(database: Database, name: str) -> bool:
    lock = LeaderLock(database, name)
    try:
        return not lock.hold()
    finally:
        lock.release()
