"""Finding, or making, the contact and conversation that each message belongs to."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Row, exists, insert, or_, select
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.follow_ups import FollowUp
from models.log import Contact, Conversation, Origin, State
from models.private import Address
from services.channels import Inbound, Intent
from services.contacts import consent
from services.contacts.addresses import TWINNED_CODES, twins_of
from services.contacts.merger import merge
from services.contacts.tombstones import tombstones_at

Person = tuple[str, ...]
"""Addresses that are known to be one person's."""

# No vowels, so no words; and nothing that is easily misread.
_PSEUDONYM_LETTERS = "bcdfghjkmnpqrstvwxz23456789"
_BEFORE_ERASURE = "asked before their texts were deleted"

_IS_BEING_ASKED = exists().where(FollowUp.contact_id == Contact.id, FollowUp.due_at.is_not(None))
_addresses = batch_of(Address.address)
_FIND = (
    select(
        Address.address, Address.id, Contact.id, Contact.opted_out_at.is_not(None), _IS_BEING_ASKED,
        Conversation.id, Conversation.channel, Conversation.line,
    )
    .join_from(_addresses, Address, Address.address == _addresses.c.address)
    .join(Contact, Contact.id == Address.contact_id)
    .outerjoin(Conversation, Conversation.contact_id == Contact.id)
)  # fmt: skip

_contacts = batch_of(Contact.pseudonym)
_INSERT_CONTACTS = insert(Contact).from_select(["pseudonym"], select(_contacts)).returning(Contact.id)

_owned = batch_of(Address.contact_id, Address.address)
_INSERT_ADDRESSES = (
    insert(Address)
    .from_select(_owned.c.keys(), select(_owned))
    .returning(Address.address, Address.id, Address.contact_id)
)

_conversations = batch_of(
    Conversation.contact_id, Conversation.channel, Conversation.line, Conversation.address_id,
    Conversation.state, Conversation.since,
)  # fmt: skip
_INSERT_CONVERSATIONS = (
    insert(Conversation)
    .from_select(_conversations.c.keys(), select(_conversations))
    .returning(Conversation.contact_id, Conversation.channel, Conversation.line, Conversation.id)
)


class KnownSender(NamedTuple):
    address_id: int
    contact_id: int
    opted_out: bool
    is_being_asked: bool = False  # follow-up questions


class _Entries(NamedTuple):
    senders: dict[str, KnownSender]  # by address
    conversations: dict[tuple[int, str, str], int]  # by contact, channel and line number


def senders_of(session: Session, messages: Sequence[Inbound]) -> list[tuple[KnownSender, int]]:
    """Each message's sender, and the id of its conversation."""
    senders, conversations = _entries(session, {(m.sender, *m.other_addresses) for m in messages})
    keys = [(senders[message.sender].contact_id, message.channel, message.line) for message in messages]
    moment = now()
    missing = {
        key: (*key, senders[m.sender].address_id, _first_state(m), moment)
        for key, m in zip(keys, messages, strict=True)
        if key not in conversations
    }
    for contact_id, channel, line, number in run_batch(session, _INSERT_CONVERSATIONS, missing.values()):
        conversations[contact_id, channel, line] = number
    return [(senders[m.sender], conversations[key]) for key, m in zip(keys, messages, strict=True)]


def contact_at(session: Session, address: str) -> int:
    """The id of the contact with this canonical address, who is added if new."""
    return _entries(session, [(address,)]).senders[address].contact_id


def contacts_at(session: Session, people: Iterable[Person]) -> dict[str, int]:
    """Likewise for many, by each of their addresses."""
    return {address: sender.contact_id for address, sender in _entries(session, people).senders.items()}


def join_twins(session: Session) -> None:
    """The first release made a contact of each way to write a number."""
    twinned = or_(*(Address.address.startswith(code) for code in TWINNED_CODES))
    _entries(session, list(zip(session.scalars(select(Address.address).where(twinned)))))


def _first_state(message: Inbound) -> State:
    return State.CLOSED if message.origin == Origin.IMPORTED else State.ANSWERED


def _entries(session: Session, given: Iterable[Person]) -> _Entries:
    """Afterwards, each person's addresses all lead to one contact."""
    people = sorted((*person, *twins_of(person[0])) for person in given)
    addresses = set(chain.from_iterable(people))
    entries = _find(session, addresses)
    strangers, taken = [], set(entries.senders)
    for person in people:
        if taken.isdisjoint(person):
            strangers.append(person)
            taken.update(person)
    ids = run_batch(session, _INSERT_CONTACTS, [(_pseudonym(),) for _ in strangers])
    owners = {address: number for (number,), person in zip(ids, strangers, strict=True) for address in person}
    entries.senders.update(_add_addresses(session, owners))

    scattered = [person for person in people if len(person) > 1 and _is_scattered(person, entries)]
    for person in scattered:
        known = _find(session, person).senders
        contact_id = merge(session, {sender.contact_id for sender in known.values()})
        _add_addresses(session, {address: contact_id for address in person if address not in known})
    return _entries(session, people) if scattered else entries


def _is_scattered(person: Person, entries: _Entries) -> bool:
    senders = map(entries.senders.get, person)
    return len({sender and sender.contact_id for sender in senders}) > 1


def _find(session: Session, addresses: Collection[str]) -> _Entries:
    entries = _Entries({}, {})
    for address, *sender, number, channel, line in run_batch(session, _FIND, zip(addresses)):
        entries.senders[address] = known = KnownSender(*sender)
        entries.conversations[known.contact_id, channel, line] = number
    return entries


def _add_addresses(session: Session, owners: dict[str, int]) -> dict[str, KnownSender]:
    """Someone who was erased comes back as a new contact, whose earlier consent still holds."""
    opted_out = {
        owners[address]
        for address, tombstone in tombstones_at(session, owners).items()
        if _inherit(session, owners[address], tombstone)
    }
    added = run_batch(session, _INSERT_ADDRESSES, [(owner, address) for address, owner in owners.items()])
    return {address: KnownSender(number, owner, owner in opted_out) for address, number, owner in added}


def _inherit(session: Session, contact_id: int, tombstone: Row[Any]) -> bool:
    if tombstone.withdrawn:
        contact = session.get_one(Contact, contact_id)
        contact.withdrawn, contact.withdrawal_asked_at = True, None
        session.flush()
    if tombstone.opted_out:
        consent.record(session, contact_id, Intent.STOP, "", _BEFORE_ERASURE, tombstone.created_at)
    return bool(tombstone.opted_out)


def _pseudonym() -> str:
    """Twelve random letters: a million contacts have about three chances in a million of one clash."""
    letters = "".join(_PSEUDONYM_LETTERS[byte % len(_PSEUDONYM_LETTERS)] for byte in secrets.token_bytes(12))
    return f"{letters[:4]}-{letters[4:8]}-{letters[8:]}"
