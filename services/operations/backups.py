"""Backing up a line on SQLite, and restoring it there or on PostgreSQL."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine, NullPool, create_engine

from models.database import Database
from models.leader_lock import LeaderLock
from services.core.background_jobs import HOUSEKEEPING_LOCK
from services.core.disk import DiskFull, check_room, is_disk_full
from services.core.errors import Conflict
from services.core.preferences import Identity
from services.language.errors import Refusal
from services.operations.relocation import move
from services.operations.restores import IN_A_BACKUP, DatabaseLocation, hold_after_restore, hold_if_restored
from services.operations.startup import open_database
from services.privacy.later_requests import read_later, reapply
from services.privacy.unused_space import DatabaseFile

_SQLITE_SIGNATURE = b"SQLite format 3"
_BACKUP_MARK = "last-backup"
_SUFFIXES = ("-wal", "-shm", "-journal", "")  # of the files that make up a database


def back_up(url: str, target: Path) -> None:
    """One consistent copy, made while the line goes on taking messages. It appears whole or not at all."""
    draft = target.with_name(f"{target.name}.partial")
    if not (file := Database(url).file):
        raise Refusal("This line is on PostgreSQL. Back it up with pg_dump, as docs/tasks/backups.md shows.")
    if not file.exists():
        raise Refusal(f"There is no line at {file}. Set OLETALK_HOME, or run this where its .env is.")
    if target.resolve() == file.resolve():
        raise Refusal("That is the line's own database. Choose another file.")
    try:
        if target.exists() and target.stat().st_size:
            with target.open("rb") as old:
                if old.read(len(_SQLITE_SIGNATURE)) != _SQLITE_SIGNATURE:
                    raise Refusal(f"{target} exists, and is not an earlier backup. Choose another name.")
        check_sound(file)  # or a week of bad copies would replace every good one
        _copy(file, draft)
        _mark(draft, IN_A_BACKUP)
        _clear_traces(draft)
        draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        if is_disk_full(error):
            raise DiskFull(target.resolve().parent) from None
        cause = getattr(error, "strerror", error)
        raise Refusal(f"{target} could not be written: {cause}. Check the folder and its space.") from None
    finally:
        for suffix in _SUFFIXES:
            with suppress(OSError):
                Path(f"{draft}{suffix}").unlink()
    # A file and not a row, since a backup changes nothing in the database, whose version may be older.
    with suppress(OSError):
        file.with_name(_BACKUP_MARK).unlink(missing_ok=True)  # another user may have made it
        file.with_name(_BACKUP_MARK).touch()


def last_backup(file: Path) -> datetime | None:
    mark = file.with_name(_BACKUP_MARK)
    return datetime.fromtimestamp(mark.stat().st_mtime, UTC) if mark.exists() else None


def restore(url: str, backup: Path, former_file: Path) -> tuple[str, Path | None]:
    """Return what may have been lost, and where the database that was replaced now is.

    `former_file` is where the line was kept, if it is now moving to PostgreSQL.
    """
    with ExitStack() as cleanup:
        replaced = cleanup.enter_context(
            closing(Database(url) if url.startswith("sqlite") else open_database(url))
        )
        if file := replaced.file:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            check_room(file.parent)
        lock = LeaderLock(replaced, HOUSEKEEPING_LOCK)
        cleanup.callback(lock.release)
        if not lock.hold():
            raise Conflict("The line is running. Stop it, then restore.")
        # Made safe apart from the line first, so that a crash cannot leave a restored outbox that is live.
        folder = cleanup.enter_context(TemporaryDirectory(prefix="restoring-", dir=file and file.parent))
        draft = Path(folder, "line.db")
        try:
            warning = _prepare(backup, draft, file or former_file)
        except Exception as error:
            if is_disk_full(error):
                raise DiskFull(Path(folder).parent) from None
            raise
        if not file:
            with closing(open_database(f"sqlite:///{draft}")) as restored:
                move(restored, replaced)
            hold_if_restored(replaced)  # only notes where it now is
            return warning, None
        kept = _set_aside(file)
        draft.replace(file)
    return warning, kept


def _prepare(backup: Path, draft: Path, later_file: Path) -> str:
    _copy_checked(backup, draft)
    with closing(open_database(f"sqlite:///{draft}")) as restored:
        later = read_later(_read_only(later_file), restored.transact(Identity.load))
        warning = restored.transact(
            partial(hold_after_restore, consent_reapplied=bool(later and later.whole))
        )
        if later:
            warning += f"\n{reapply(restored, later)}"
    _clear_traces(draft)
    return warning


def reapply_from(database: Database, source: str) -> str:
    """`source` is a SQLite file, or a PostgreSQL database's URL. It is only read."""
    with ExitStack() as cleanup:
        if source.startswith(("postgresql://", "postgres://")):
            engine = cleanup.enter_context(closing(Database(source))).engine
        else:
            engine = _read_only(Path(source))
        if not (later := read_later(engine, database.transact(Identity.load))):
            raise Refusal("That is not a copy of this line, or it cannot be read. Nothing was changed.")
    return reapply(database, later)


def check_sound(file: Path) -> None:
    if file.is_file() and _is_damaged(file):
        raise Refusal(
            "The line's database is damaged. Stop the line, and run `oletalk backup restore` with the "
            "latest backup. It keeps the damaged file."
        )


def _is_damaged(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as database:
            return bool(database.execute("PRAGMA quick_check").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        # Whoever opens it next reports a file that is merely locked, or out of reach.
        return not isinstance(error, sqlite3.OperationalError)


def _connect_to_read(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)


def _read_only(file: Path) -> Engine:
    return create_engine("sqlite://", creator=partial(_connect_to_read, file), poolclass=NullPool)


def _mark(copy: Path, location: DatabaseLocation) -> None:
    """A backup that someone puts in the line's place by hand must pause too."""
    with closing(sqlite3.connect(copy)) as database, database:
        row = location.key, location.model_dump_json()
        database.execute("REPLACE INTO preferences (name, value) VALUES (?, ?)", row)


def _copy(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    with closing(_connect_to_read(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
        new.execute("PRAGMA journal_mode = DELETE")  # one file, with nothing beside it


def _clear_traces(copy: Path) -> None:
    """The line may not yet have scrubbed what it last deleted."""
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")
    with closing(DatabaseFile(copy)) as file:
        file.wipe(file.pages_to_wipe())
        file.sync()


def _copy_checked(backup: Path, target: Path) -> None:
    try:
        _copy(backup, target)
        with closing(sqlite3.connect(target)) as copy:
            copy.execute("SELECT version_num FROM alembic_version, message_log LIMIT 1")
        if _is_damaged(target):
            raise sqlite3.DatabaseError("it is damaged")
        _mark(target, DatabaseLocation())
    except sqlite3.Error as error:
        if is_disk_full(error):
            raise
        raise Refusal(
            f"{backup} is not a usable Oletalk backup ({error}). Nothing was changed. Try an earlier one."
        ) from None


def _set_aside(file: Path) -> Path | None:
    if not file.exists():
        return None
    kept = file.with_name(f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db")
    for suffix in _SUFFIXES:
        if (part := Path(f"{file}{suffix}")).exists():
            part.rename(f"{kept}{suffix}")
    return kept
