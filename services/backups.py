"""Backing up a line on SQLite, and restoring it there or on PostgreSQL."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.database import Database
from models.log import Message, Origin, Status
from models.outbox import Reply
from models.seat import Seat
from services.accounts.trail import audit
from services.disk import DiskFull, is_disk_full
from services.duties import HOUSEKEEPING_SEAT
from services.errors import Conflict
from services.language.errors import Refusal
from services.moving import move
from services.outbox import pauses
from services.outbox.statuses import settle
from services.privacy.unused_space import DatabaseFile
from services.storage import open_database

_SQLITE_SIGNATURE = b"SQLite format 3"
_SUFFIXES = ("-wal", "-shm", "-journal", "")  # of the files that make up a database


def back_up(url: str, target: Path) -> None:
    """One consistent copy, made while the line goes on taking messages. It appears whole or not at all."""
    draft = target.with_name(f"{target.name}.partial")
    if not (file := Database(url).file):
        raise Refusal("This line is on PostgreSQL. Back it up with pg_dump, as docs/operations.md shows.")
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


def restore(url: str, backup: Path) -> tuple[str, Path | None]:
    """Return what may have been lost, and where the database that was replaced now is."""
    with ExitStack() as cleanup:
        replaced = cleanup.enter_context(
            closing(Database(url) if url.startswith("sqlite") else open_database(url))
        )
        if file := replaced.file:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        seat = Seat(replaced, HOUSEKEEPING_SEAT)
        cleanup.callback(seat.leave)
        if not seat.hold():
            raise Conflict("The line is running. Stop it, then restore.")
        # Made safe apart from the line first, so that a crash cannot leave a restored outbox that is live.
        folder = cleanup.enter_context(TemporaryDirectory(prefix="restoring-", dir=file and file.parent))
        draft = Path(folder, "line.db")
        _copy_checked(backup, draft)
        with closing(open_database(f"sqlite:///{draft}")) as restored:
            warning = restored.transact(hold_after_restore)
            if not file:
                move(restored, replaced)
                return warning, None
        kept = _set_aside(file)
        draft.replace(file)
    return warning, kept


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


def _copy(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    reading = f"{source.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(reading, uri=True)) as old, closing(sqlite3.connect(target)) as new:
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


def hold_after_restore(session: Session) -> str:
    unsent = session.scalars(select(Reply).where(Reply.due_at.is_not(None))).all()
    for reply in unsent:
        settle(
            session,
            reply,
            Status.UNKNOWN,
            "The line was restored from a backup. It may have been sent since.",
        )
    latest = session.scalar(select(func.max(Message.created_at)).where(Message.origin != Origin.IMPORTED))
    end = f"whose last message is from {latest:%Y-%m-%d %H:%M} UTC" if latest else "with no live messages"
    warning = (
        f"The line was restored from a backup {end}. Later replies, opt-outs, erasures and "
        "account changes are not in it, nor are later Telegram messages. SMS and WhatsApp messages are "
        f"recovered from the providers' lists. Unsent replies marked as unknown: {len(unsent)}."
    )
    pauses.pause(session, pauses.EVERY_CHANNEL, warning, retry=False)
    audit(session, None, "restored a backup", end)
    return warning
