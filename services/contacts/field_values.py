"""Each contact's value in each field.

A moderator's value outranks the person's own answer, which outranks an import. Between equals the later wins.
"""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    case,
    delete,
    exists,
    false,
    null,
    or_,
    select,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.fields import FieldKind, FieldSource, FieldValue
from models.log import Contact
from services.contacts import ages
from services.contacts.fields import AGE, FieldDefinition, FieldsToken, fields_by_key
from services.core.erasures import note_traces
from services.core.errors import NotFound
from services.language.errors import Refusal
from services.language.text.characters import storable

LONGEST_TEXT = 200
_TRUST = {source.value: rank for rank, source in enumerate(FieldSource)}
_GIVEN = (
    FieldValue.contact_id, FieldValue.field, FieldValue.value, FieldValue.born,
    FieldValue.source, FieldValue.given_at, FieldValue.user_id, FieldValue.judged,
)  # fmt: skip


class NewValue(NamedTuple):
    contact_id: int
    field: str
    value: str
    """A choice's name, a text, or in digits an age or a year of birth."""
    given_at: datetime | None = None
    """When it was true, if not now."""


def set_value(
    session: Session, contact_id: int, field: str, value: str, source: FieldSource, user_id: int | None = None
) -> bool:
    """Return whether it was taken."""
    return bool(set_values(session, [NewValue(contact_id, field, value)], source, user_id))


def set_values(
    session: Session, values: Iterable[NewValue], source: FieldSource, user_id: int | None = None
) -> int:
    """In one statement. Return how many were taken. A value that `fits` no field refuses them all."""
    fields, moment = fields_by_key(session), now()
    rows = {}
    for contact_id, key, value, given_at in sorted(values, key=lambda each: each.given_at or moment):
        at = min(given_at or moment, moment)
        if key not in fields:
            raise NotFound("That field has been removed.")
        if not fits(fields[key], value, at):
            raise Refusal(f"{fields[key].name}: {expected(fields[key])}")
        never_disclosed = fields[key].kind == FieldKind.TEXT
        born = ages.birth(value, at) if key == AGE else None
        rows[contact_id, key] = contact_id, key, storable(value), born, source, at, user_id, never_disclosed
    session.flush()
    in_lock_order = (rows[key] for key in sorted(rows))
    return len(run_batch(session, _upsert(session.get_bind().dialect.name), in_lock_order))


def fits(field: FieldDefinition, value: str, at: datetime) -> bool:
    if field.kind == FieldKind.AGE:
        return ages.birth(value, at) is not None
    return 0 < len(value) <= LONGEST_TEXT if field.kind == FieldKind.TEXT else value in field.choices


def expected(field: FieldDefinition) -> str:
    if field.kind == FieldKind.AGE:
        return f"give an age from {ages.YOUNGEST} to {ages.OLDEST}, or a year of birth."
    if field.kind == FieldKind.TEXT:
        return f"use at most {LONGEST_TEXT} characters."
    return "choose one from the list." if field.choices else "its list is empty. An admin can fill it."


def clear_value(session: Session, contact_id: int, field: str) -> None:
    session.execute(delete(FieldValue).where(FieldValue.contact_id == contact_id, FieldValue.field == field))
    FieldsToken.renew(session)
    note_traces(session)


def values_of(session: Session, contact_id: int) -> dict[str, FieldValue]:
    return values_of_each(session, [contact_id]).get(contact_id, {})


def values_of_each(session: Session, contact_ids: Collection[int]) -> dict[int, dict[str, FieldValue]]:
    found: dict[int, dict[str, FieldValue]] = {}
    theirs = select(FieldValue).where(FieldValue.contact_id.in_(contact_ids))
    for each in session.scalars(theirs.execution_options(populate_existing=True)):
        found.setdefault(each.contact_id, {})[each.field] = each
    return found


def is_in(field: str, groups: Collection[str]) -> ColumnElement[bool]:
    """Whether the query's contact is now in one of these bands or choices."""
    if field == AGE:
        wanted = or_(false(), *(ages.in_band(band, int(now().timestamp())) for band in groups))
    else:
        wanted = FieldValue.value.in_(groups)
    return exists().where(FieldValue.contact_id == Contact.id, FieldValue.field == field, wanted)


def merge(session: Session, kept: Contact, other: Contact) -> None:
    """Where both have a value, drop the one that is outranked."""
    ours, theirs = values_of(session, kept.id), values_of(session, other.id)
    for key in ours.keys() & theirs.keys():
        session.delete(min(theirs[key], ours[key], key=lambda each: (_TRUST[each.source], each.given_at)))
    counted = fields_by_key(session, counted=True)
    for each in (*ours.values(), *theirs.values()):
        if each.field in counted:
            each.disclosed, each.judged = None, False  # together they may be a rare mix


@cache
def _upsert(dialect: str) -> Executable:
    def rank(row: Any) -> ColumnElement[Any]:
        return tuple_(case(_TRUST, value=row.source), row.given_at)

    batch = batch_of(*_GIVEN)
    names = [*batch.c.keys(), "disclosed"]
    not_erased = select(batch, null()).where(exists().where(Contact.id == batch.c.contact_id))
    insert = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(FieldValue)
    return (
        insert.from_select(names, not_erased)
        .on_conflict_do_update(
            index_elements=names[:2],
            set_={name: insert.excluded[name] for name in names[2:]},
            where=rank(insert.excluded) >= rank(FieldValue),
        )
        .returning(FieldValue.contact_id)
    )
