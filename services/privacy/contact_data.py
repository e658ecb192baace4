"""What an admin may do about one person. Whatever links a pseudonym to an address is logged."""

from datetime import datetime
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session

from models.danger import DangerFlag
from models.database import Database
from models.desk import Note, Tag
from models.follow_ups import FollowUp
from models.learning import Answer, Label, Task
from models.log import ConsentChange, Contact, Conversation, Message
from models.private import Address, Original
from models.reports import Quote
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.broadcasts.consent_records import records_of
from services.broadcasts.results import places_of
from services.channels import Intent
from services.contacts import consent
from services.contacts.addresses import addresses_of, canonical_address, twins_of
from services.contacts.aliases import FORMERLY, imported_selves, kept_apart
from services.contacts.field_values import values_of
from services.core.errors import NotFound
from services.core.preferences import Identity, Profile
from services.language.errors import Refusal
from services.language.masking.rules import masked
from services.language.text.characters import storable

SHORTEST_REASON = 5
LONGEST_REASON = 300
_READABLE = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE


class Summary(NamedTuple):
    contact: Contact
    conversations: list[Conversation]
    messages: int
    first_message_at: datetime | None
    intents: list[ConsentChange]


def contact_called(session: Session, pseudonym: str) -> Contact:
    if contact := _by_pseudonym(session, pseudonym):
        return contact
    raise NotFound("No contact has that pseudonym. They may have been erased.")


def selves_of(session: Session, pseudonym: str) -> list[Contact]:
    """The contact first, then any that imports made of the same person."""
    contact = contact_called(session, pseudonym)
    return [contact, *imported_selves(session, contact)]


def look_up(session: Session, who: str, by: Actor | None) -> str:
    """The pseudonym of the contact with this pseudonym or address, however a number is written."""
    if contact := _by_pseudonym(session, who):
        return contact.pseudonym
    address = canonical_address(storable(who).strip(), Profile.load(session).country)
    at = select(Contact.pseudonym).join(Address).where(Address.address == bindparam("address"))
    spellings = address, *twins_of(address)
    addresses = *spellings, *(kept_apart(Identity.load(session), each) for each in spellings)
    if not (pseudonym := next(filter(None, (session.scalar(at, {"address": a}) for a in addresses)), None)):
        raise NotFound("No contact has that pseudonym or address. Write a number with its country code.")
    audit(session, by, "looked up an address", pseudonym)
    return pseudonym


def summary(session: Session, pseudonym: str) -> Summary:
    contact, *others = selves_of(session, pseudonym)
    theirs = Conversation.contact_id.in_(each.id for each in (contact, *others))
    totals = select(func.count(), func.min(Message.created_at)).join_from(Message, Conversation).where(theirs)
    intents = select(ConsentChange).where(ConsentChange.contact_id == contact.id).order_by(ConsentChange.id)
    conversations = session.scalars(select(Conversation).where(theirs).order_by(Conversation.id))
    return Summary(
        contact, list(conversations), *session.execute(totals).one(), list(session.scalars(intents))
    )


def reveal(session: Session, pseudonym: str, reason: str, by: Actor | None) -> list[str]:
    return _addresses(session, _note_reason(session, "revealed an address", pseudonym, reason, by))


def record_intent(session: Session, pseudonym: str, intent: Intent, by: Actor | None) -> None:
    consent.decide(session, contact_called(session, pseudonym), intent, by)


async def export(database: Database, pseudonym: str, reason: str, by: Actor | None) -> bytes:
    """All that the line holds about a person, unmasked, as JSON. It is logged before it is read."""
    await database.write(_note_reason, "exported a contact", pseudonym, reason, by)
    return await database.read(
        lambda session: orjson.dumps(_everything(session, pseudonym), option=_READABLE)
    )


def _by_pseudonym(session: Session, pseudonym: str) -> Contact | None:
    """One that a merge retired still leads to the person."""
    pseudonym = storable(pseudonym).strip().lower()
    formerly = select(Contact).join(Address).where(Address.address == FORMERLY + pseudonym)
    return session.scalar(select(Contact).where(Contact.pseudonym == pseudonym)) or session.scalar(formerly)


def _addresses(session: Session, contact_id: int) -> list[str]:
    return [address for address in addresses_of(session, contact_id) if not address.startswith(FORMERLY)]


def _note_reason(session: Session, action: str, pseudonym: str, reason: str, by: Actor | None) -> int:
    """The log outlives an erasure, so a number typed in the reason is masked."""
    contact, reason = contact_called(session, pseudonym), " ".join(storable(reason).split())
    if not SHORTEST_REASON <= len(reason) <= LONGEST_REASON:
        raise Refusal(
            f"Give a reason of {SHORTEST_REASON} to {LONGEST_REASON} characters, for the audit log."
        )
    audit(session, by, action, f"{contact.pseudonym}: {masked(reason)}")
    return contact.id


def _everything(session: Session, pseudonym: str) -> dict[str, Any]:
    person = summary(session, pseudonym)
    contact = person.contact
    address, *others = _addresses(session, contact.id)
    asked = select(FollowUp.field, FollowUp.state).where(FollowUp.contact_id == contact.id)
    return {
        "pseudonym": contact.pseudonym,
        "address": address,
        "other_addresses": others,
        "opted_out_at": contact.opted_out_at,
        "withdrawn": contact.withdrawn,
        "shared_phone": contact.shared_phone,
        "fields": [
            {"field": each.field, "value": each.value, "source": each.source, "at": each.given_at}
            for who in selves_of(session, pseudonym)
            for each in values_of(session, who.id).values()
        ],
        "follow_up_questions": dict(session.execute(asked).all()),
        "consent": [
            {"at": intent.created_at, "wish": intent.intent, "how": intent.how} for intent in person.intents
        ],
        "broadcasts": places_of(session, contact.id),
        "consent_to_broadcasts": records_of(session, contact.id),
        "conversations": [_conversation(session, conversation) for conversation in person.conversations],
    }


def _conversation(session: Session, conversation: Conversation) -> dict[str, Any]:
    def rows(query: Select[*tuple[Any, ...]]) -> list[dict[str, Any]]:
        return [row._asdict() for row in session.execute(query)]

    in_it = Message.conversation_id == conversation.id
    messages = select(
        Message.id, Message.created_at.label("at"), Message.direction, Message.status, Original.text,
        Original.earlier.label("earlier_versions"), Original.attachments, Message.danger,
        func.coalesce(Message.corrected_variety, Message.variety).label("variety"),
        func.coalesce(Message.corrected_sentiment, Message.sentiment).label("sentiment"),
    )  # fmt: skip
    labels = select(Task.message_id, Task.question, Label.label).join_from(Label, Task).join(Message)
    answers = select(Answer.message_id, Answer.question, Answer.answer).join(Message)
    flags = select(DangerFlag.message_id, DangerFlag.kind, DangerFlag.words, DangerFlag.is_real).join(Message)
    quotes = select(Quote.message_id, Quote.report_id, Quote.wording, Quote.translation).join(Message)
    notes = select(Note.created_at.label("at"), Note.text).where(Note.conversation_id == conversation.id)
    return {
        "channel": conversation.channel,
        "line": conversation.line,
        "variety": conversation.variety,
        "urgent": conversation.urgent,
        "tags": list(session.scalars(select(Tag.name).where(Tag.conversation_id == conversation.id))),
        "notes": rows(notes.order_by(Note.id)),
        "messages": rows(messages.join_from(Message, Original).where(in_it).order_by(Message.id)),
        "danger_flags": rows(flags.where(in_it).order_by(Message.id)),
        "quotes": rows(quotes.where(in_it).order_by(Quote.id)),
        "labels": rows(labels.where(in_it, Label.label.is_not(None)).order_by(Label.id)),
        "answers": rows(answers.where(in_it).order_by(Answer.message_id, Answer.question)),
    }
