"""Finding, or making, the contact and conversation that each message belongs to."""

import re
import secrets
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.log import Contact, Conversation, Origin, State
from models.private import Address, Tombstone
from services.channels import Inbound
from services.intake.repeats import address_tombstone
from services.preferences import Identity

_E164 = re.compile(r"\+[1-9][0-9]{7,14}")
_WRITTEN_NUMBER = re.compile(r"\+?[0-9 ().-]{7,24}")
# No vowels, so no words; and nothing that is easily misread.
_PSEUDONYM_LETTERS = "bcdfghjkmnpqrstvwxz23456789"

_addresses = batch_of(Address.address)
_FIND = (
    select(
        Address.address, Contact.id, Contact.opted_out_at.is_not(None), Conversation.id,
        Conversation.channel, Conversation.line,
    )
    .join_from(_addresses, Address, Address.address == _addresses.c.address)
    .join(Contact, Contact.id == Address.contact_id)
    .outerjoin(Conversation, Conversation.contact_id == Contact.id)
)  # fmt: skip

_keys = batch_of(Tombstone.key)
_FIND_TOMBSTONES = select(Tombstone).join(_keys, _keys.c.key == Tombstone.key)

_contacts = batch_of(Contact.pseudonym, Contact.opted_out_at, Contact.opted_out_how, Contact.withdrawn)
_INSERT_CONTACTS = (
    insert(Contact)
    .from_select(_contacts.c.keys(), select(_contacts))
    .returning(Contact.pseudonym, Contact.id)
)

_owned = batch_of(Address.contact_id, Address.address)
_INSERT_ADDRESSES = insert(Address).from_select(_owned.c.keys(), select(_owned))

_conversations = batch_of(
    Conversation.contact_id, Conversation.channel, Conversation.line, Conversation.state, Conversation.since
)
_INSERT_CONVERSATIONS = (
    insert(Conversation)
    .from_select(_conversations.c.keys(), select(_conversations))
    .returning(Conversation.contact_id, Conversation.channel, Conversation.line, Conversation.id)
)

_numbers = batch_of(Conversation.id)
_LOCK = (
    select(Conversation.id)
    .join(_numbers, _numbers.c.id == Conversation.id)
    .order_by(Conversation.id)
    .with_for_update(of=Conversation, key_share=True)
)


class Thread(NamedTuple):
    conversation_id: int
    contact_id: int
    opted_out: bool


def canonical_address(address: str, country: str) -> str:
    """One spelling for each phone number. Short codes, names and chat ids stay as they are."""
    if _E164.fullmatch(address) or not _WRITTEN_NUMBER.fullmatch(address):
        return address
    import phonenumbers  # slow to load, and providers mostly send the one spelling

    address = address.strip()
    for reading in (address, "+" + address.removeprefix("00")):
        try:
            number = phonenumbers.parse(reading, country or None)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number) or address.startswith("+"):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return address


def threads_for(session: Session, messages: Sequence[Inbound]) -> list[Thread]:
    senders = {message.sender for message in messages}
    contacts: dict[str, tuple[int, bool]] = {}
    conversations: dict[tuple[int, str, str], int] = {}
    for address, contact_id, opted_out, number, channel, line in run_batch(session, _FIND, zip(senders)):
        contacts[address] = (contact_id, opted_out)
        conversations[contact_id, channel, line] = number
    contacts |= _new_contacts(session, senders - contacts.keys())

    keys = [(contacts[message.sender][0], message.channel, message.line) for message in messages]
    moment = now()
    missing = {
        key: (*key, State.CLOSED if message.origin == Origin.IMPORTED else State.ANSWERED, moment)
        for key, message in zip(keys, messages, strict=True)
        if key not in conversations
    }
    for contact_id, channel, line, number in run_batch(session, _INSERT_CONVERSATIONS, missing.values()):
        conversations[contact_id, channel, line] = number
    return [Thread(conversations[key], *contacts[m.sender]) for key, m in zip(keys, messages, strict=True)]


def contact_at(session: Session, address: str) -> int:
    """The id of the contact with this canonical address, who is added if new."""
    known = session.scalar(select(Address.contact_id).where(Address.address == address))
    return known or _new_contacts(session, [address])[address][0]


def lock_conversations(session: Session, ids: Iterable[int]) -> None:
    """Writers that touch many conversations lock them in one order, and so cannot deadlock."""
    if session.get_bind().dialect.name == "postgresql":
        run_batch(session, _LOCK, zip(ids))


def _new_contacts(session: Session, addresses: Collection[str]) -> dict[str, tuple[int, bool]]:
    """Someone who was erased comes back as a new contact, whose earlier wishes still hold."""
    identity = Identity.load(session)
    keys = {address: address_tombstone(identity, address) for address in sorted(addresses)}
    erased = {row.key: row for row in run_batch(session, _FIND_TOMBSTONES, zip(keys.values()))}
    rows = {}
    for address, key in keys.items():
        past = erased.get(key)
        opt_out = (past.created_at, "opted out before erasure") if past and past.opted_out else (None, None)
        rows[address] = (_pseudonym(), *opt_out, bool(past and past.withdrawn))
    ids = {row.pseudonym: row.id for row in run_batch(session, _INSERT_CONTACTS, rows.values())}
    run_batch(session, _INSERT_ADDRESSES, [(ids[row[0]], address) for address, row in rows.items()])
    return {address: (ids[row[0]], row[1] is not None) for address, row in rows.items()}


def _pseudonym() -> str:
    """Twelve random letters: a million contacts have about three chances in a million of one clash."""
    letters = "".join(_PSEUDONYM_LETTERS[byte % len(_PSEUDONYM_LETTERS)] for byte in secrets.token_bytes(12))
    return f"{letters[:4]}-{letters[4:8]}-{letters[8:]}"
