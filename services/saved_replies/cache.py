"""Something costly that is built from the database, and built again in the background as that changes."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from sqlalchemy.orm import Session

from models.database import Database
from services.core.erasures import latest_erasure
from services.core.errors import Unavailable

log = logging.getLogger(__name__)

Built = TypeVar("Built")


class _Build(NamedTuple, Generic[Built]):
    edition: object
    erasure: datetime | None
    built: Built


class BackgroundCache(Generic[Built]):
    def __init__(
        self, database: Database, build: Callable[[Session], Built], *, patience: float, rest: float
    ) -> None:
        """A caller waits `patience` seconds for the new one, then makes do with the old.

        Each build is followed by a rest `rest` times as long, which bounds its share of the processor.
        """
        self._database, self._build = database, build
        self._patience, self._rest = patience, rest
        self._lock = threading.Lock()
        self._builder = threading.Thread()
        self._latest: _Build[Built] | None = None
        self._rested_at = self._started_at = 0.0

    def get(self, session: Session, edition: object) -> Built:
        """One that was built before an erasure is never made do with."""
        erasure = latest_erasure(session)
        for _ in range(2):  # a build that is under way may itself be from before
            usable = self._start_if_due(edition, erasure)
            self._builder.join(self._started_at + self._patience - time.monotonic() if usable else None)
            if usable := self._since(erasure):
                return usable.built
        raise Unavailable("Suggestions could not be prepared. Try again; the log says why.")

    def if_current(self, session: Session, edition: object) -> Built | None:
        """It never waits, and never makes do with an old one."""
        usable = self._start_if_due(edition, latest_erasure(session))
        return usable.built if usable and usable.edition == edition else None

    def _start_if_due(self, edition: object, erasure: datetime | None) -> _Build[Built] | None:
        """Returns the latest build that may be used."""
        with self._lock:
            usable = self._since(erasure)
            due = not usable or (usable.edition != edition and time.monotonic() >= self._rested_at)
            if due and not self._builder.is_alive():
                self._started_at = time.monotonic()
                builder = threading.Thread(target=self._renew, args=[edition], daemon=True)
                builder.start()
                self._builder = builder  # only now, since `get` joins it without the lock
            return usable

    def _since(self, erasure: datetime | None) -> _Build[Built] | None:
        latest = self._latest
        return latest if latest and (not erasure or (latest.erasure and latest.erasure >= erasure)) else None

    def _renew(self, edition: object) -> None:
        try:
            with self._database.reading() as session:
                self._latest = _Build(edition, latest_erasure(session), self._build(session))
            self._rested_at = time.monotonic() + self._rest * time.thread_time()
        except Exception:
            log.exception("suggestions.not_renewed")
