"""The process that clears deleted text out of a live SQLite database, in steps too short to hold up intake.

It is a process of its own because it opens the file itself, and closing a file drops every lock that the
process has on it, SQLite's included. VACUUM would do the same job, but stops all writing until it ends.
"""

import logging
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from models.database import Database
from models.leader_lock import LeaderLock
from services.core.erasures import Traces
from services.core.errors import Unavailable
from services.core.processes import join_parent
from services.privacy import index_merge
from services.privacy.unused_space import DatabaseFile

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 500
_PAUSE_SECONDS = 0.005  # lets a waiting writer take its turn
_WAIT_FOR_READERS_SECONDS = 0.05  # writers are held up meanwhile
_RETRY_SECONDS = 0.25
_PATIENCE_SECONDS = 60


def scrub_files(database: Database) -> None:
    assert database.file
    with closing(DatabaseFile(database.file)) as file, closing(database):  # the file must close last
        _scrub(database, file)


def _scrub(database: Database, file: DatabaseFile) -> None:
    found = database.transact(Traces.load)
    if not found.remain:
        return
    for _ in index_merge.steps(database):
        time.sleep(_PAUSE_SECONDS)
    with _all_in_the_file(database, file.path):
        pass  # what remains is now in the file alone, where the next line will find it
    pages = file.pages_to_wipe()
    for start in range(0, len(pages), _PAGES_AT_ONCE):
        with _all_in_the_file(database, file.path):
            file.wipe(pages[start : start + _PAGES_AT_ONCE])
        file.sync()
        time.sleep(_PAUSE_SECONDS)
    with database.writing() as session:
        Traces(left_by=Traces.load(session).left_by, scrubbed=found.left_by).save(session)


@contextmanager
def _all_in_the_file(database: Database, path: Path) -> Iterator[None]:
    """Keep every writer out, with the write-ahead log empty, so that the file is the whole database."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        # In the writers' turn: up to SQLite 3.51.2, a checkpoint beside a commit can lose that commit.
        with (
            database.turn_to_write(),
            closing(sqlite3.connect(path, _WAIT_FOR_READERS_SECONDS, isolation_level=None)) as connection,
        ):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            connection.execute("BEGIN IMMEDIATE")  # keeps out other programs too
            if not Path(f"{path}-wal").stat().st_size:
                yield
                # Any commit makes other connections drop their cached pages, which they might write back.
                [(version,)] = connection.execute("PRAGMA user_version")
                connection.execute(f"PRAGMA user_version = {version}")
                connection.execute("COMMIT")
                return
        time.sleep(_RETRY_SECONDS)
    raise Unavailable("A long query kept the write-ahead log from being emptied.")


def main() -> None:
    database, _ = join_parent(durable=False)
    lock = LeaderLock(database, "scrubbing")
    while not lock.hold():
        time.sleep(_RETRY_SECONDS)
    try:
        scrub_files(database)
    except Exception:
        log.exception("scrubbing.failed")
        sys.exit(1)


if __name__ == "__main__":
    main()
