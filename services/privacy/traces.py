"""Whether deleted text may still lie in SQLite's files, and having it cleared.

SQLite zeroes a deleted row, but leaves its words in the full-text index, in the write-ahead log, and in the
unused space of pages that the row was once moved from.
"""

import secrets

from sqlalchemy.orm import Session

from models.database import Database
from services.children import run_child
from services.errors import Unavailable
from services.preferences import Preferences


class Traces(Preferences):
    key = "traces"
    left_by: str | None = None  # a new token for each deletion, so that a scrub cannot clear a later one
    scrubbed: str | None = None

    @property
    def remain(self) -> bool:
        return self.left_by != self.scrubbed


def note_traces(session: Session) -> None:
    if session.get_bind().dialect.name == "sqlite":
        Traces(left_by=secrets.token_hex(8)).save(session)


def note_scrubbed(session: Session, found: Traces) -> None:
    Traces(left_by=Traces.load(session).left_by, scrubbed=found.left_by).save(session)


async def scrub(database: Database) -> None:
    if not database.file or not (await database.read(Traces.load)).remain:
        return
    if await run_child("services.privacy.scrubber", database):
        raise Unavailable(
            "What was deleted is not yet cleared from the database's file. The running line will try again."
        )
