"""Long work in short transactions, which leave a running line its share of the database."""

import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

from models.database import Database
from models.leader_lock import is_held
from services.core.background_jobs import HOUSEKEEPING_LOCK

_SECONDS_BESIDE_A_LINE = 0.025
_SECONDS_ALONE = 0.4
_FEWEST_ROWS, _MOST_ROWS = 250, 5000  # with fewer, a busy machine spends its time starting transactions
_CHECK_SECONDS = 1
_CACHE_KILOBYTES = 24_000  # or a batch's pages are written out, and read back, before it ends

Result = TypeVar("Result")


class PacedWriter:
    def __init__(self, database: Database) -> None:
        self.rows = _FEWEST_ROWS
        """How many the next transaction should take."""
        self._database = database
        self._shared, self._check_due = True, 0.0
        self._rested_at = 0.0

    def transact(self, work: Callable[[Session], Result]) -> Result:
        began = 0.0

        def timed(session: Session) -> Result:
            nonlocal began
            began = time.monotonic()
            if self._database.file:
                session.connection().exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
            return work(session)

        if time.monotonic() > self._check_due:
            self._shared, self._check_due = line_is_running(self._database), time.monotonic() + _CHECK_SECONDS
        time.sleep(max(0, self._rested_at - time.monotonic()))
        result = self._database.transact(timed)
        took = time.monotonic() - began
        growth = (_SECONDS_BESIDE_A_LINE if self._shared else _SECONDS_ALONE) / took
        self.rows = max(_FEWEST_ROWS, min(int(self.rows * min(growth**0.5, 2)), _MOST_ROWS))
        if self._shared and self._database.file:  # SQLite has one writer, so leave it free half of the time
            self._rested_at = time.monotonic() + took
        return result


def line_is_running(database: Database) -> bool:
    return is_held(database, HOUSEKEEPING_LOCK)
