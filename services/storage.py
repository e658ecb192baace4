"""Opening a line's database."""

from sqlalchemy.exc import DatabaseError

import migrations
from models.database import Database
from models.private import Preference
from services.errors import Unavailable
from services.language.errors import Refusal
from services.preferences import Identity
from services.suggestions.saved import add_starters


def open_database(url: str) -> Database:
    """Connect, and bring the schema up to date."""
    database = Database(url)
    try:
        _prepare(database)
    except (DatabaseError, OSError) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise Unavailable(
            f"The database cannot be opened: {cause}. Check OLETALK_HOME and OLETALK_DATABASE_URL, "
            "or run `oletalk doctor`."
        ) from None
    return database


def _prepare(database: Database) -> None:
    if database.file:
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
