"""The people whom a file names: their fields, their opt-outs, and which import brought them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.fields import FieldSource, FieldValue
from models.insights import ImportedContact
from models.log import Contact, Conversation, Message
from models.private import Tombstone
from services.channels import Intent
from services.contacts import consent
from services.contacts.directory import contacts_at
from services.contacts.field_values import NewValue, fits, set_values, values_of_each
from services.contacts.fields import all_fields, fields_by_key
from services.contacts.tombstones import tombstones_at
from services.transfer.entries import ImportEntry

_HOW = "opted out in an imported file"

_ids = batch_of(Message.id)
_WRITERS = (
    select(Message.id, Conversation.contact_id)
    .join_from(_ids, Message, Message.id == _ids.c.id)
    .join(Conversation, Conversation.id == Message.conversation_id)
)
_links = batch_of(ImportedContact.import_id, ImportedContact.contact_id, ImportedContact.replaced)
_its_link = ImportedContact.import_id == _links.c.import_id, ImportedContact.contact_id == _links.c.contact_id
_LINK = (
    insert(ImportedContact)
    .from_select(_links.c.keys(), select(_links).where(~select(ImportedContact).where(*_its_link).exists()))
    .returning(ImportedContact.contact_id)
)
_REPLACED = select(ImportedContact.contact_id, ImportedContact.replaced).join(
    _links, _its_link[0] & _its_link[1]
)
_NOTE_REPLACED = update(ImportedContact).where(*_its_link).values(replaced=_links.c.replaced)

Rows = list[tuple[int, ImportEntry]]
"""Each after its contact's id."""


def writers_of(session: Session, entries: Mapping[int, ImportEntry]) -> Rows:
    return [(contact, entries[number]) for number, contact in run_batch(session, _WRITERS, zip(entries))]


def store_people(session: Session, import_id: int, writers: Rows, listed: Sequence[ImportEntry]) -> int:
    """Return how many had not come up in this import before. `listed` are rows with no message."""
    rows = writers + _listed_people(session, listed)
    linked = run_batch(session, _LINK, [(import_id, contact, None) for contact in sorted(dict(rows))])
    _fill_fields(session, import_id, [row for row in rows if row[1].values])
    # The time is that of the file's last word from them, so that a later START on this line stands.
    for contact, entry in sorted(dict(row for row in rows if row[1].opted_out).items()):
        if not session.get_one(Contact, contact).opted_out_at:
            consent.record(session, contact, Intent.STOP, "", _HOW, entry.sent_at)
    return len(linked)


def _listed_people(session: Session, entries: Sequence[ImportEntry]) -> Rows:
    """Someone who was erased stays out, but their opt-out is kept for when they next write."""
    if not entries:
        return []
    people = {(entry.sender, *entry.other_addresses): entry for entry in entries}
    erased = tombstones_at(session, {address for person in people for address in person})
    stopped = [erased[a].key for person, e in people.items() for a in person if e.opted_out and a in erased]
    session.execute(update(Tombstone).where(Tombstone.key.in_(stopped)).values(opted_out=True))
    contacts = contacts_at(session, [person for person in people if erased.keys().isdisjoint(person)])
    return [(contacts[entry.sender], entry) for entry in entries if entry.sender in contacts]


def _fill_fields(session: Session, import_id: int, rows: Rows) -> None:
    if not rows:
        return
    fields, moment = fields_by_key(session), now()
    values = [
        NewValue(contact, key, value, entry.sent_at)
        for contact, entry in rows
        for key, value in entry.values
        if key in fields and fits(fields[key], value, entry.sent_at or moment)
    ]
    held = values_of_each(session, contacts := {value.contact_id for value in values})
    replaced: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for contact, noted in run_batch(session, _REPLACED, [(import_id, each, None) for each in contacts]):
        replaced[contact] = noted or {}
    for contact, key, *_ in values:
        old = held.get(contact, {}).get(key)
        was = [old.value, old.given_at.isoformat()] if old and old.source == FieldSource.IMPORT else None
        replaced[contact].setdefault(key, was)
    run_batch(session, _NOTE_REPLACED, [(import_id, *each) for each in replaced.items()])
    set_values(session, values, FieldSource.IMPORT)


def empty_fields(session: Session, replaced: Mapping[int, Mapping[str, Any]]) -> None:
    """Give back what earlier imports said. What the person or a moderator has said since stands."""
    former = []
    for field in all_fields(session):
        theirs = {contact: old[field.key] for contact, old in replaced.items() if field.key in old}
        imported = FieldValue.field == field.key, FieldValue.source == FieldSource.IMPORT
        session.connection().execute(delete(FieldValue).where(FieldValue.contact_id.in_(theirs), *imported))
        for contact, was in theirs.items():
            if was and fits(field, was[0], at := datetime.fromisoformat(was[1])):
                former.append(NewValue(contact, field.key, was[0], at))
    set_values(session, former, FieldSource.IMPORT)
