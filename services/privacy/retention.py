"""Deleting what is older than the line's retention period, a little at a time."""

import logging
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from models.base import now
from models.broadcasts import Broadcast, ConsentRecord, Recipient, RecordedConsent
from models.database import Database
from models.desk import Note
from models.insights import Import, ImportedContact
from models.log import ConsentChange, Contact, Conversation, Message, Origin
from models.private import Address
from services.contacts.tombstones import remember_consent, tombstones_at
from services.core.erasures import note_traces
from services.core.preferences import Profile
from services.privacy.large_deletions import Hold, hold, needing_approval

log = logging.getLogger(__name__)

AT_ONCE = 100
_SILENT = ~exists().where(Conversation.contact_id == Contact.id) & ~exists().where(
    RecordedConsent.contact_id == Contact.id
)


async def sweep(database: Database) -> int:
    """Return how many messages went."""
    cutoff, held = await database.read(lambda session: (_cutoff(session), needing_approval(session)))
    if held != (await database.read(Hold.load)).messages:
        await database.write(hold, held)
    if held:
        log.warning("retention.held", extra={"messages": held})
    if held or not cutoff:
        return 0
    messages = await _until_done(database, _old_messages, cutoff)
    notes = await _until_done(database, _old_notes, cutoff)
    others = 0
    for step in (_contacts_who_never_wrote, _old_recipients, _old_consents, _listed_long_ago):
        others += await _until_done(database, step, cutoff)
    if messages or notes or others:
        log.info("retention.swept", extra={"messages": messages, "notes": notes})
    return messages


def _cutoff(session: Session) -> datetime | None:
    days = Profile.load(session).retention_days
    return now() - timedelta(days) if days else None


async def _until_done(database: Database, step: Callable[[Session, datetime], int], cutoff: datetime) -> int:
    def delete_some(session: Session) -> int:
        """An admin who sees their mistake can still stop a sweep. Nothing can widen one."""
        if not (present := _cutoff(session)):
            return 0
        if deleted := step(session, min(cutoff, present)):
            note_traces(session)
        return deleted

    total = 0
    while deleted := await database.write(delete_some):
        total += deleted
    return total


def _old_messages(session: Session, cutoff: datetime) -> int:
    oldest = select(Message.id, Message.conversation_id).where(Message.created_at < cutoff)
    old = dict(session.execute(oldest.order_by(Message.created_at).limit(AT_ONCE)).all())
    # Locked first, so that a message which is just arriving is seen and keeps its conversation.
    touched = Conversation.id.in_(set(old.values()))
    session.execute(select(Conversation.id).where(touched).order_by(Conversation.id).with_for_update())
    owners = Contact.id.in_(select(Conversation.contact_id).where(touched))
    session.execute(select(Contact.id).where(owners).order_by(Contact.id).with_for_update())
    session.execute(delete(Message).where(Message.id.in_(old)))
    # Broadcasts do not keep someone who wrote once, or a weekly one would keep their number for ever.
    keeping = (Message.origin != Origin.BROADCAST) | Conversation.last_heard_at.is_(None)
    empty = delete(Conversation).where(
        touched, ~exists().where(Message.conversation_id == Conversation.id, keeping)
    )
    _delete_contacts(session, session.scalars(empty.returning(Conversation.contact_id)).all())
    return len(old)


def _old_notes(session: Session, cutoff: datetime) -> int:
    old = select(Note.id).where(Note.created_at < cutoff).order_by(Note.id).limit(AT_ONCE)
    return len(session.scalars(delete(Note).where(Note.id.in_(old)).returning(Note.id)).all())


def _contacts_who_never_wrote(session: Session, cutoff: datetime) -> int:
    """They opted out at the provider."""
    old = select(ConsentChange.contact_id).join(Contact).where(ConsentChange.created_at < cutoff, _SILENT)
    return _delete_contacts(session, session.scalars(old.limit(AT_ONCE)).all())


def _listed_long_ago(session: Session, cutoff: datetime) -> int:
    """People from an imported list who never wrote."""
    listed = select(ImportedContact.contact_id).join(Import).where(ImportedContact.contact_id == Contact.id)
    old = select(Contact.id).where(
        _SILENT, listed.exists(), ~listed.where(Import.updated_at >= cutoff).exists()
    )
    return _delete_contacts(session, session.scalars(old.limit(AT_ONCE)).all())


def _old_recipients(session: Session, cutoff: datetime) -> int:
    """Those who were sent something have gone with their message."""
    ended = select(Broadcast.id).where(Broadcast.ended_at < cutoff)
    old = select(Recipient.id).where(Recipient.broadcast_id.in_(ended)).limit(AT_ONCE)
    return len(session.scalars(delete(Recipient).where(Recipient.id.in_(old)).returning(Recipient.id)).all())


def _old_consents(session: Session, cutoff: datetime) -> int:
    """An imported person goes with it, unless something else keeps them."""
    old = select(RecordedConsent).join(ConsentRecord).where(ConsentRecord.created_at < cutoff)
    ids = []
    for consent in session.scalars(old.limit(AT_ONCE)).all():
        ids.append(consent.contact_id)
        session.delete(consent)
    session.flush()
    _delete_contacts(session, ids)
    return len(ids)


def _delete_contacts(session: Session, ids: Collection[int]) -> int:
    """Those with no conversation or consent left. An opt-out or a withdrawal lives on as a tombstone."""
    session.execute(select(Contact.id).where(Contact.id.in_(ids)).order_by(Contact.id).with_for_update())
    silent = session.execute(
        select(Contact, Address.address).join(Address).where(Contact.id.in_(ids), _SILENT)
    )
    owners = {address: contact for contact, address in silent}
    erased_before = tombstones_at(session, owners)
    for address, contact in owners.items():
        if contact.opted_out_at or contact.withdrawn or address in erased_before:
            remember_consent(session, contact, [address])
    gone = {contact.id for contact in owners.values()}
    session.execute(delete(Contact).where(Contact.id.in_(gone)))
    return len(gone)
