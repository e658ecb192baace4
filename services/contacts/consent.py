"""Opting out, opting back in, and the record of all that a person has asked."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import ConsentChange, Contact
from services.accounts.credentials import Actor
from services.accounts.trail import audit
from services.channels import Wish
from services.contacts import withdrawal
from services.outbox.statuses import cancel_replies_to

_ABOUT_SENDING = (Wish.STOP, Wish.START, Wish.BLOCK, Wish.UNBLOCK)
STAFF_DECISIONS = {
    Wish.STOP: "recorded an opt-out",
    Wish.START: "lifted an opt-out",
    Wish.CONFIRM_WITHDRAWAL: "withdrew a contact",
    Wish.CANCEL_WITHDRAWAL: "cancelled a withdrawal",
}


def record(
    session: Session, contact_id: int, wish: Wish, channel: str, how: str, at: datetime | None = None
) -> None:
    """`at` is the provider's time for it, where it may have been overtaken by a later wish."""
    contact = session.get_one(
        Contact, contact_id, with_for_update={"key_share": True}, populate_existing=True
    )
    if wish in _ABOUT_SENDING and _overtaken(session, contact_id, at):
        return
    if _is_idle(contact, wish, channel):
        return
    moment = min(at or now(), now())
    session.add(ConsentChange(contact_id=contact_id, created_at=moment, wish=wish, how=how))
    match wish:
        case Wish.STOP | Wish.BLOCK:
            if not contact.opted_out_at:
                contact.opted_out_at, contact.opted_out_how = moment, how
            contact.blocked_on = channel if wish == Wish.BLOCK else contact.blocked_on
            contact.owed_one_reply = contact.opt_out_in_doubt = False
            cancel_replies_to(session, contact_id)
        case Wish.MAYBE_STOP:
            contact.opt_out_in_doubt = True
        case Wish.UNBLOCK if _also_asked_to_stop(session, contact_id):
            contact.blocked_on = None
        case Wish.START | Wish.UNBLOCK:
            contact.opted_out_at = contact.opted_out_how = contact.blocked_on = None
            contact.owed_one_reply = contact.opt_out_in_doubt = False
        case Wish.WITHDRAW | Wish.CONFIRM_WITHDRAWAL:
            withdrawal.withdraw(session, contact, final=wish == Wish.CONFIRM_WITHDRAWAL)
        case Wish.CANCEL_WITHDRAWAL:
            withdrawal.cancel(session, contact)
    session.flush()


def decide(session: Session, contact: Contact, wish: Wish, by: Actor | None) -> None:
    """For someone who asked in their own words, or by phone, or did not mean what they wrote."""
    record(session, contact.id, wish, "", "recorded by the team")
    audit(session, by, STAFF_DECISIONS[wish], contact.pseudonym)


def note_writing_again(session: Session, contact_id: int, at: datetime | None) -> None:
    contact = session.get_one(Contact, contact_id)
    if contact.opted_out_at and not _overtaken(session, contact_id, at):
        contact.owed_one_reply = True
        session.flush()


def merge(kept: Contact, other: Contact) -> None:
    """An opt-out under either name holds for the person."""
    kept.opt_out_in_doubt |= other.opt_out_in_doubt
    kept.introduced |= other.introduced
    if other.opted_out_at and not kept.opted_out_at:
        kept.opted_out_at, kept.opted_out_how = other.opted_out_at, other.opted_out_how
        kept.owed_one_reply = other.owed_one_reply
    kept.blocked_on = kept.blocked_on or other.blocked_on


def _is_idle(contact: Contact, wish: Wish, channel: str) -> bool:
    """An ordinary “yes” is not worth a line in the record, and must not settle a doubt."""
    match wish:
        case Wish.UNBLOCK:
            return contact.blocked_on != channel
        case Wish.MAYBE_STOP:
            return contact.opted_out_at is not None
        case Wish.CANCEL_WITHDRAWAL:
            return contact.withdrawal_asked_at is None
        case _:
            return False


def _overtaken(session: Session, contact_id: int, at: datetime | None) -> bool:
    if at is None:
        return False
    changes = ConsentChange.contact_id == contact_id, ConsentChange.wish.in_(_ABOUT_SENDING)
    latest = session.scalar(select(func.max(ConsentChange.created_at)).where(*changes))
    # Providers give whole seconds.
    return latest is not None and latest.replace(microsecond=0) > at


def _also_asked_to_stop(session: Session, contact_id: int) -> bool:
    spoken = ConsentChange.contact_id == contact_id, ConsentChange.wish.in_((Wish.STOP, Wish.START))
    return (
        session.scalar(select(ConsentChange.wish).where(*spoken).order_by(ConsentChange.id.desc()))
        == Wish.STOP
    )
