"""What stays of a person who is gone: keyed hashes, which keep their texts out and their consent in force."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from models.base import now
from models.batch import batch_of, run_batch
from models.log import Contact
from models.private import Tombstone
from services.core.preferences import Identity

_keys = batch_of(Tombstone.key)
_FIND = select(Tombstone).join(_keys, _keys.c.key == Tombstone.key)


def message_tombstone(identity: Identity, provider_id: str) -> str:
    return identity.hashed("message", provider_id)


def address_tombstone(identity: Identity, address: str) -> str:
    return identity.hashed("address", address)


def tombstones_at(session: Session, addresses: Iterable[str]) -> dict[str, Row[Any]]:
    identity = Identity.load(session)
    keyed = {address_tombstone(identity, address): address for address in addresses}
    return {keyed[row.key]: row for row in run_batch(session, _FIND, zip(keyed))}


def remember_consent(session: Session, contact: Contact, addresses: Iterable[str]) -> None:
    """Whoever next appears at these has the contact's consent, and nothing earlier is taken from them."""
    identity, opted_out = Identity.load(session), contact.opted_out_at is not None
    for address in addresses:
        key = address_tombstone(identity, address)
        session.merge(Tombstone(key=key, created_at=now(), opted_out=opted_out, withdrawn=contact.withdrawn))
