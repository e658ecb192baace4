"""Opting out, opting back in, and the record of all that a person has asked."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.log import ConsentChange, Contact, Conversation, Status
from models.outbox import Reply
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.channels import Intent
from services.contacts import withdrawal

_ABOUT_SENDING = (Intent.STOP, Intent.START, Intent.BLOCK, Intent.UNBLOCK)
STAFF_DECISIONS = {
    Intent.STOP: "recorded an opt-out",
    Intent.START: "lifted an opt-out",
    Intent.CONFIRM_WITHDRAWAL: "withdrew a contact",
    Intent.CANCEL_WITHDRAWAL: "cancelled a withdrawal",
}


def record(
    session: Session, contact_id: int, intent: Intent, channel: str, how: str, at: datetime | None = None
) -> None:
    """`at` is the provider's time for it, where it may have been overtaken by a later intent."""
    contact = session.get_one(
        Contact, contact_id, with_for_update={"key_share": True}, populate_existing=True
    )
    if intent in _ABOUT_SENDING and _overtaken(session, contact_id, at):
        return
    if _is_idle(contact, intent, channel):
        return
    moment = min(at or now(), now())
    session.add(ConsentChange(contact_id=contact_id, created_at=moment, intent=intent, how=how))
    match intent:
        case Intent.STOP | Intent.BLOCK:
            if not contact.opted_out_at:
                contact.opted_out_at, contact.opted_out_how = moment, how
            contact.blocked_on = channel if intent == Intent.BLOCK else contact.blocked_on
            contact.owed_one_reply = contact.opt_out_in_doubt = False
            cancel_replies_to(session, contact_id)
        case Intent.MAYBE_STOP:
            contact.opt_out_in_doubt = True
        case Intent.UNBLOCK if _also_asked_to_stop(session, contact_id):
            contact.blocked_on = None
        case Intent.START | Intent.UNBLOCK:
            contact.opted_out_at = contact.opted_out_how = contact.blocked_on = None
            contact.owed_one_reply = contact.opt_out_in_doubt = False
        case Intent.WITHDRAW | Intent.CONFIRM_WITHDRAWAL:
            withdrawal.withdraw(session, contact, final=intent == Intent.CONFIRM_WITHDRAWAL)
        case Intent.CANCEL_WITHDRAWAL:
            withdrawal.cancel(session, contact)
    session.flush()


def decide(session: Session, contact: Contact, intent: Intent, by: Actor | None) -> None:
    """For someone who asked in their own words, or by phone, or did not mean what they wrote."""
    record(session, contact.id, intent, "", "recorded by the team")
    audit(session, by, STAFF_DECISIONS[intent], contact.pseudonym)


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


def _is_idle(contact: Contact, intent: Intent, channel: str) -> bool:
    """An ordinary “yes” is not worth a line in the record, and must not settle a doubt."""
    match intent:
        case Intent.UNBLOCK:
            return contact.blocked_on != channel
        case Intent.MAYBE_STOP:
            return contact.opted_out_at is not None
        case Intent.CANCEL_WITHDRAWAL:
            return contact.withdrawal_asked_at is None
        case _:
            return False


def _overtaken(session: Session, contact_id: int, at: datetime | None) -> bool:
    if at is None:
        return False
    changes = ConsentChange.contact_id == contact_id, ConsentChange.intent.in_(_ABOUT_SENDING)
    latest = session.scalar(select(func.max(ConsentChange.created_at)).where(*changes))
    # Providers give whole seconds.
    return latest is not None and latest.replace(microsecond=0) > at


def _also_asked_to_stop(session: Session, contact_id: int) -> bool:
    spoken = ConsentChange.contact_id == contact_id, ConsentChange.intent.in_((Intent.STOP, Intent.START))
    return (
        session.scalar(select(ConsentChange.intent).where(*spoken).order_by(ConsentChange.id.desc()))
        == Intent.STOP
    )


def cancel_replies_to(session: Session, contact_id: int) -> None:
    theirs = select(Conversation.id).where(Conversation.contact_id == contact_id)
    unsent = select(Reply).where(Reply.conversation_id.in_(theirs), Reply.due_at.is_not(None))
    for reply in session.scalars(
        unsent.with_for_update(key_share=True).execution_options(populate_existing=True)
    ).all():
        reply.past_opt_out = False
        if reply.message.status == Status.QUEUED:
            reply.message.status, reply.due_at = Status.CANCELLED, None
            reply.problem = "The contact opted out before it was sent."
