"""Having deleted text cleared from SQLite's files.

SQLite zeroes a deleted row, but leaves its words in the full-text index, in the write-ahead log, and in the
unused space of pages that the row was once moved from.
"""

from models.database import Database
from services.core.erasures import Traces
from services.core.errors import Unavailable
from services.core.processes import run_child


async def scrub(database: Database) -> None:
    if not database.file or not (await database.read(Traces.load)).remain:
        return
    if await run_child("services.privacy.scrubber", database):
        raise Unavailable(
            "What was deleted is not yet cleared from the database's file. The running line will try again."
        )
