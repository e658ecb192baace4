"""Taking a person's texts out of study and training.

“Withdraw” is also an answer about family planning. So a first request holds in full, but can be cancelled
until it is confirmed.
"""

from datetime import timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import Contact, Conversation, Direction, Message, Origin, Status
from models.private import Tombstone
from models.reports import Quote
from models.saved_replies import Lesson
from models.vectors import MessageVector
from services.contacts.addresses import addresses_of
from services.contacts.aliases import aliases, imported_selves
from services.contacts.tombstones import address_tombstone, remember_consent, tombstones_at
from services.core.erasures import note_erasure
from services.core.preferences import Identity

TIME_TO_CONFIRM = timedelta(days=1)  # later, the same word may answer another question
_ON_ITS_WAY = (Status.SENDING, Status.UNKNOWN, Status.SENT, Status.DELIVERED, Status.READ)


def withdraw(session: Session, contact: Contact, *, final: bool) -> None:
    """Withdraw the contact and their imported history, and forget what has been learned from them."""
    selves = [contact, *imported_selves(session, contact)]
    if not all(each.withdrawn for each in selves):  # it sets off retraining, and anyone can repeat a keyword
        note_erasure(session)
    for each in selves:
        if final or _is_final(each):
            each.withdrawal_asked_at = None
        elif not _is_recent(each):
            each.withdrawal_asked_at = now()
        each.withdrawn = True
    remember_consent(session, contact, aliases(session, contact))
    theirs = select(Message.id).join(Conversation).where(Conversation.contact_id.in_(c.id for c in selves))
    for table in (Lesson, MessageVector, Quote):
        session.execute(delete(table).where(table.message_id.in_(theirs)))


def cancel(session: Session, contact: Contact) -> None:
    for each in (contact, *imported_selves(session, contact)):
        if each.withdrawal_asked_at:
            each.withdrawn, each.withdrawal_asked_at = False, None
    if tombstones_at(session, addresses_of(session, contact.id)):  # what was erased before must stay out
        remember_consent(session, contact, aliases(session, contact))
    else:
        keys = [address_tombstone(Identity.load(session), alias) for alias in aliases(session, contact)]
        session.execute(delete(Tombstone).where(Tombstone.key.in_(keys)))


def is_confirmed_by_asking_again(session: Session, contact_id: int) -> bool:
    """Only once the line has answered the first request: a text that was sent twice confirms nothing."""
    contact = session.get_one(Contact, contact_id)
    if not _is_recent(contact):
        return _is_final(contact)
    answered = exists().where(
        Conversation.contact_id == contact_id,
        Message.conversation_id == Conversation.id,
        Message.direction == Direction.OUT,
        Message.origin != Origin.BROADCAST,
        Message.created_at >= contact.withdrawal_asked_at,
        Message.status.in_(_ON_ITS_WAY),
    )
    return bool(session.scalar(select(answered)))


def merge(session: Session, kept: Contact, other: Contact) -> None:
    if kept.withdrawn or other.withdrawn:
        withdraw(session, kept, final=_is_final(kept) or _is_final(other))


def _is_final(contact: Contact) -> bool:
    return contact.withdrawn and not contact.withdrawal_asked_at


def _is_recent(contact: Contact) -> bool:
    return contact.withdrawal_asked_at is not None and now() - contact.withdrawal_asked_at < TIME_TO_CONFIRM
