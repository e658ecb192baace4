"""Whether deleted text may still lie in SQLite's files, and having it cleared.

SQLite zeroes a deleted row, but leaves its words in the full-text index, in the write-ahead log, and in the
unused space of pages that the row was once moved from.
"""

from sqlalchemy.orm import Session

from models.database import Database
from services.core.erasures import Traces
from services.core.errors import Unavailable
from services.core.processes import run_child


def note_scrubbed(session: Session, found: Traces) -> None:
    Traces(left_by=Traces.load(session).left_by, scrubbed=found.left_by).save(session)


async def scrub(database: Database) -> None:
    if not database.file or not (await database.read(Traces.load)).remain:
        return
    if await run_child("services.privacy.scrubber", database):
        raise Unavailable(
            "What was deleted is not yet cleared from the database's file. The running line will try again."
        )
