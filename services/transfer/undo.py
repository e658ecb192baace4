"""Taking an import back, a little at a time. If it is cut short, it can be run again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.base import now
from models.database import Database
from models.insights import Import, ImportedContact, ImportedMessage, ImportState
from models.log import Message
from services.broadcasts.consent_records import forget_unlisted
from services.contacts.conversations import lock_conversations
from services.contacts.fields import FieldsToken
from services.core.erasures import note_erasure, note_traces
from services.transfer import amendments, annotations, people
from services.transfer.pace import PacedWriter
from services.transfer.records import turn_to_import


def undo(database: Database, number: int, on_progress: Callable[[int], None] = lambda removed: None) -> int:
    """Return how many messages went. A message or a person that another import also holds stays."""
    writer = PacedWriter(database)
    with turn_to_import(database, lambda: database.transact(lambda session: _still_here(session, number))):
        database.transact(lambda session: _mark(session, number, ImportState.UNDOING))
        undo_messages = partial(_undo_messages, number=number)
        while (removed := writer.transact(partial(undo_messages, most=writer.rows))) is not None:
            on_progress(removed)
        while writer.transact(partial(_undo_contacts, number=number, most=writer.rows)):
            pass
        return database.transact(partial(_finish, number=number))


def _still_here(session: Session, number: int) -> None:
    session.get_one(Import, number).updated_at = now()


def _mark(session: Session, number: int, state: ImportState) -> Import:
    record = session.get_one(Import, number)
    record.state = state
    return record


def _finish(session: Session, number: int) -> int:
    note_erasure(session)
    note_traces(session)
    FieldsToken.renew(session)
    return _mark(session, number, ImportState.UNDONE).removed


def _undo_messages(session: Session, number: int, most: int) -> int | None:
    """Return how many have gone so far, or None if there was nothing left to do."""
    links, its = ImportedMessage, ImportedMessage.import_id == number
    first = select(links.message_id, links.added, links.replaced, Message.conversation_id).join(Message)
    batch = session.connection().execute(first.where(its).order_by(links.message_id).limit(most)).all()
    if not batch:
        return None
    lock_conversations(session, conversations := {row.conversation_id for row in batch})
    ids = [row.message_id for row in batch]
    others = select(links).where(links.message_id.in_(ids), ~its).order_by(links.import_id)
    holders = _by_subject(session.scalars(others).all(), "message_id")
    doomed, replaced = [], {}
    for message, added, old, _ in batch:
        if added and message in holders:
            holders[message][0].added = True
        elif added:
            doomed.append(message)
        if old:
            heirs = [link for link in holders.get(message, ()) if added or link.import_id > number]
            replaced[message] = _handed_on(old, heirs, whole=added)
    session.flush()
    if replaced:
        annotations.take_back(session, replaced)
        amendments.put_back(session, {kept: replaced[kept] for kept in replaced.keys() - doomed})
    session.connection().execute(delete(links).where(its, links.message_id <= ids[-1]))
    session.connection().execute(delete(Message).where(Message.id.in_(doomed)))
    amendments.delete_silent(session, amendments.delete_empty(session, conversations), unless_imported=True)
    record = session.get_one(Import, number)
    record.removed, record.updated_at = record.removed + len(doomed), now()
    return record.removed


def _undo_contacts(session: Session, number: int, most: int) -> bool:
    links, its = ImportedContact, ImportedContact.import_id == number
    first = select(links.contact_id, links.replaced).where(its).order_by(links.contact_id).limit(most)
    if not (batch := dict(session.connection().execute(first).all())):
        return False
    if filled := {contact: old for contact, old in batch.items() if old}:
        later = select(links).where(links.contact_id.in_(filled), links.import_id > number)
        heirs = _by_subject(session.scalars(later.order_by(links.import_id)).all(), "contact_id")
        people.empty_fields(session, {n: _handed_on(old, heirs.get(n, ())) for n, old in filled.items()})
    session.connection().execute(delete(links).where(its, links.contact_id <= max(batch)))
    forget_unlisted(session, batch.keys())
    amendments.delete_silent(session, batch.keys(), unless_imported=True)
    _still_here(session, number)
    return True


def _by_subject(links: Sequence[Any], column: str) -> dict[int, list[Any]]:
    found: dict[int, list[Any]] = {}
    for link in links:
        found.setdefault(getattr(link, column), []).append(link)
    return found


def _handed_on(replaced: dict[str, Any], heirs: Sequence[Any], whole: bool = False) -> dict[str, Any]:
    """A value that a later import set again is left for that one's undo. Return those to put back now."""
    due = {}
    for key, old in replaced.items():
        if heir := next((link for link in heirs if whole or key in (link.replaced or {})), None):
            heir.replaced = {**(heir.replaced or {}), key: old}
        else:
            due[key] = old
    return due
