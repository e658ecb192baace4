"""Opening a line's database."""

import sqlite3

from sqlalchemy.exc import DatabaseError

import migrations
from models.database import Database
from models.private import Preference
from services.contacts.directory import join_twins
from services.core.disk import DiskFull, is_disk_full
from services.core.errors import Unavailable
from services.core.preferences import Identity
from services.language.errors import Refusal
from services.operations.restores import hold_if_restored
from services.saved_replies.catalogue import add_starters

OLDEST_SQLITE = (3, 35)  # the first with RETURNING


def open_database(url: str) -> Database:
    """Connect, and bring the schema up to date."""
    database = Database(url)
    try:
        _prepare(database)
        hold_if_restored(database)
    except (DatabaseError, OSError) as error:
        raise refusal_for(error, database, "cannot be opened") from None
    return database


def refusal_for(error: Exception, database: Database, what_happened: str) -> Unavailable:
    if is_disk_full(error):
        return DiskFull(database.file and database.file.parent)
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    return Unavailable(
        f"The database {what_happened}: {cause}. Check OLETALK_HOME and OLETALK_DATABASE_URL, "
        "or run `oletalk doctor`."
    )


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Refusal(
            f"Oletalk needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this Python has "
            f"{sqlite3.sqlite_version}. Use a newer system or Python, or use PostgreSQL."
        )


def _prepare(database: Database) -> None:
    if database.file:
        _check_sqlite()
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database.file.touch(mode=0o600)
    with database.reading() as session:
        revision = migrations.revision_of(session.connection())
    if revision and revision not in migrations.REVISIONS:
        raise Refusal("This database was made by a newer Oletalk. Upgrade Oletalk to open it.")
    if revision != migrations.REVISIONS[-1]:
        with database.writing() as session:
            migrations.upgrade(session.connection())
            if not session.get(Preference, Identity.key):
                Identity().save(session)
                add_starters(session)
            if revision == migrations.REVISIONS[0]:
                join_twins(session)
