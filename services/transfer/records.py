"""How a file is to be imported, and the record of each import."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import PurePath

from pydantic import BaseModel, field_validator
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from models.accounts import Role
from models.base import now
from models.database import Database
from models.insights import Import, ImportState
from models.leader_lock import LeaderLock, is_held
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.language.masking.rules import masked
from services.language.text.characters import storable
from services.tables import DateOrder
from services.tables.products.whatsapp import without_name

STANDARD_INPUT = "Standard input"
_LOCK = "import"
_LOCK_CHECK_SECONDS = 0.2
_WRITING = (ImportState.STORING, ImportState.UNDOING)  # only while the lock is held
_ENDED = (ImportState.DONE, ImportState.FAILED, ImportState.UNDONE)
_SILENCE = timedelta(minutes=2)  # one that reads or waits reports every second, once its file is open
_LISTED = 20
_MAX_NAME_LENGTH = 120


class ImportOptions(BaseModel):
    file_name: str = ""
    """Whole, since it shows whom a chat is with. The record's name hides that."""
    columns: dict[str, str] = {}
    date_order: DateOrder | None = None
    time_zone: str | None = None
    as_new: bool = False
    of_people: bool = False
    staff: list[str] = []
    keep_apart: bool = False
    """Never match senders to the line's contacts: that would show which pseudonym a number has."""

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and Profile(time_zone=name).time_zone


def blank_record(name: str, actor: Actor | None = None) -> Import:
    name = _without_address(without_name(storable(name)))[-_MAX_NAME_LENGTH:]
    return Import(
        name=name,
        user_id=actor and actor.id,
        state=ImportState.READING,
        rows=0,
        added=0,
        repeats=0,
        corrected=0,
        people=0,
        removed=0,
        labels=0,
        bad_rows=0,
        problems=[],
        notes=[],
    )


def _without_address(name: str) -> str:
    """Chat apps name a file after its contact, and analysts see the name. Bare digits are usually a date."""
    suffix = PurePath(name).suffix
    return masked(name.removesuffix(suffix)) + masked(suffix) if {"+", "@"} & set(name) else name


def begin(session: Session, record: Import, actor: Actor | None) -> Import:
    """Until now the record was only in memory, as a preview's stays."""
    session.add(record)
    audit(session, actor, "imported a file", record.name)
    session.flush()
    return record


def may_undo(record: Import, actor: Actor | None) -> bool:
    return not actor or actor.role == Role.ADMIN or record.user_id == actor.id


def begin_undoing(session: Session, number: int, actor: Actor | None) -> Import:
    if not (record := session.get(Import, number)):
        raise NotFound(f"There is no import {number}. `oletalk imports list` shows them.")
    if not may_undo(record, actor):
        raise Conflict("Only an admin can undo someone else's import.")
    if record.state == ImportState.UNDONE:
        raise Conflict(f"The import of {record.name} has already been undone.")
    if record.state not in (*_ENDED, *_WRITING) and now() - record.updated_at < _SILENCE:
        raise Conflict(f"The import of {record.name} has stored nothing yet. Undo it when it has finished.")
    audit(session, actor, "undid an import", record.name)
    record.updated_at = now()
    return record


@contextmanager
def turn_to_import(database: Database, while_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """One at a time, or two overlapping files would each find that their rows are new."""
    lock = LeaderLock(database, _LOCK)
    try:
        while not lock.hold():
            while_waiting()
            time.sleep(_LOCK_CHECK_SECONDS)
        cut_off = update(Import).where(Import.state == ImportState.STORING).values(state=ImportState.FAILED)
        database.transact(lambda session: session.execute(cut_off))
        yield
    finally:
        lock.release()


def note_waiting(session: Session, number: int) -> None:
    record = session.get_one(Import, number)
    record.state, record.updated_at = ImportState.WAITING, now()


def running_among(database: Database, records: list[Import]) -> set[int]:
    """A process that was killed has let go of the lock."""
    live = [each for each in records if each.state not in _ENDED and now() - each.updated_at < _SILENCE]
    someone_writes = any(each.state in _WRITING for each in live) and is_held(database, _LOCK)
    return {each.id for each in live if someone_writes or each.state not in _WRITING}


def recent_imports(session: Session, most: int | None = _LISTED) -> list[Import]:
    return list(session.scalars(select(Import).order_by(Import.id.desc()).limit(most)))
