"""How a file is to be imported, and the record of each import."""

from datetime import timedelta
from pathlib import PurePath

from pydantic import BaseModel, field_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import now
from models.insights import Import, ImportState
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.preferences import Profile
from services.language.masking.rules import masked
from services.language.text.characters import storable
from services.tables import DateOrder

_SILENCE = timedelta(minutes=5)  # a running import reports every second, once its file is open
_LISTED = 20
_MAX_NAME_LENGTH = 120


class ImportOptions(BaseModel):
    columns: dict[str, str] = {}
    date_order: DateOrder | None = None
    time_zone: str | None = None
    as_new: bool = False
    check_only: bool = False
    keep_apart: bool = False
    """Never match senders to the line's contacts: that would show which pseudonym a number has."""

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and Profile(time_zone=name).time_zone


def blank_record(name: str) -> Import:
    name = _without_address(storable(name))[-_MAX_NAME_LENGTH:]
    return Import(
        name=name,
        state=ImportState.READING,
        rows=0,
        added=0,
        repeats=0,
        labels=0,
        bad_rows=0,
        problems=[],
        notes=[],
    )


def _without_address(name: str) -> str:
    """Chat apps name a file after its contact, and analysts see the name. Bare digits are usually a date."""
    suffix = PurePath(name).suffix
    return masked(name.removesuffix(suffix)) + masked(suffix) if {"+", "@"} & set(name) else name


def begin(session: Session, name: str, actor: Actor | None) -> Import:
    session.add(record := blank_record(name))
    audit(session, actor, "imported a file", record.name)
    session.flush()
    return record


def note_waiting(session: Session, number: int) -> None:
    record = session.get_one(Import, number)
    record.state, record.updated_at = ImportState.WAITING, now()


def is_running(record: Import) -> bool:
    return record.state not in (ImportState.DONE, ImportState.FAILED) and now() - record.updated_at < _SILENCE


def recent_imports(session: Session) -> list[Import]:
    return list(session.scalars(select(Import).order_by(Import.id.desc()).limit(_LISTED)))
