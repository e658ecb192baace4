"""Carrying erasures, opt-outs and withdrawals from a later copy of a line over to one that was restored."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Any

from sqlalchemy import Engine, Row, Select, delete, insert, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from models.database import Database
from models.log import ConsentChange, Contact
from models.private import Address, Preference, Tombstone
from services.accounts.audit_log import audit
from services.channels import Intent
from services.contacts import consent
from services.contacts.aliases import FORMERLY
from services.contacts.directory import contact_at
from services.contacts.tombstones import address_tombstone, tombstones_at
from services.core.errors import NotFound
from services.core.preferences import Identity
from services.privacy.erasure import erase

_ROWS_AT_ONCE = 1000
_identify = attrgetter("address", "created_at", "intent")

# Only columns that every release has, since the later copy is read as it is.
_IDENTITY = select(Preference.value).where(Preference.name == Identity.key)
_TOMBSTONES = select(Tombstone.key, Tombstone.created_at, Tombstone.opted_out, Tombstone.withdrawn)
_PSEUDONYMS = select(Contact.pseudonym)
_FORMER_PSEUDONYMS = select(Address.address).where(Address.address.startswith(FORMERLY))
_CHANGES = (
    select(
        Address.address,
        ConsentChange.created_at,
        ConsentChange.intent.label("intent"),
        ConsentChange.how,
        Contact.blocked_on,
    )
    .join_from(ConsentChange, Contact)
    .join(Address, Address.contact_id == Contact.id)
    .where(~Address.address.startswith(FORMERLY))
    .order_by(ConsentChange.id)
)


@dataclass(frozen=True)
class LaterRequests:
    tombstones: list[Row[Any]]
    changes: list[Row[Any]]
    remaining: set[str]  # the pseudonyms of those who were not erased
    whole: bool  # false if damage hid some of it


def read_later(later: Engine, line: Identity) -> LaterRequests | None:
    """As much as can be read. None if it is another line, or too damaged to tell."""
    failed = []

    def rows(query: Select[*tuple[Any, ...]]) -> list[Row[Any]]:
        found: list[Row[Any]] = []
        try:
            with later.connect() as connection:
                found.extend(connection.execute(query))  # what came before a damaged page stays
        except DBAPIError:
            failed.append(query)
        return found

    if [Identity.model_validate_json(stored).secret for (stored,) in rows(_IDENTITY)] != [line.secret]:
        return None
    remaining = {name.removeprefix(FORMERLY) for (name,) in rows(_PSEUDONYMS) + rows(_FORMER_PSEUDONYMS)}
    return LaterRequests(rows(_TOMBSTONES), rows(_CHANGES), remaining, whole=not failed)


def reapply(database: Database, later: LaterRequests) -> str:
    """It is safe to repeat. Return a summary."""
    with database.reading() as session:
        known = {row.key: row.created_at for row in session.execute(_TOMBSTONES)}
        new = {
            row.key: row
            for row in later.tombstones
            if row.key not in known or row.created_at > known[row.key]
        }
        erased = _erased_since(session, new, later.remaining)
        recorded = set(map(_identify, session.execute(_CHANGES)))
    for pseudonym, tombstones in erased.items():
        with suppress(NotFound):  # imported history has already gone with its person
            asyncio.run(erase(database, pseudonym, None))
        _store(database, tombstones)  # which hold the time of the first erasure, and their consent by then
    _store(database, new.values())
    changes = sum(_replay(database, change) for change in later.changes if _identify(change) not in recorded)
    summary = f"Contacts erased again: {len(erased):,}. Changes of consent applied again: {changes:,}."
    database.transact(lambda session: audit(session, None, "reapplied erasures and consent", summary))
    return summary if later.whole else f"{summary} The later copy is damaged, so some may be missing."


def _erased_since(
    session: Session, new: dict[str, Row[Any]], remaining: set[str]
) -> dict[str, list[Row[Any]]]:
    """A tombstone alone does not prove an erasure: a withdrawal leaves one on a person's imported history."""
    identity = Identity.load(session)
    erased: dict[str, list[Row[Any]]] = {}
    for pseudonym, address in session.execute(select(Contact.pseudonym, Address.address).join(Address)):
        if pseudonym not in remaining and (tombstone := new.get(address_tombstone(identity, address))):
            erased.setdefault(pseudonym, []).append(tombstone)
    return erased


def _store(database: Database, tombstones: Iterable[Row[Any]]) -> None:
    waiting = iter(tombstones)
    while some := list(islice(waiting, _ROWS_AT_ONCE)):
        with database.writing() as session:
            session.execute(delete(Tombstone).where(Tombstone.key.in_(row.key for row in some)))
            session.execute(insert(Tombstone), [row._asdict() for row in some])


def _replay(database: Database, change: Row[Any]) -> bool:
    with database.writing() as session:
        erasure = tombstones_at(session, [change.address]).get(change.address)
        is_here = session.scalar(select(Address.contact_id).filter_by(address=change.address))
        if not is_here and erasure and erasure.created_at >= change.created_at:
            return False  # it must not bring their address back
        contact = session.get_one(Contact, contact_at(session, change.address))
        if session.scalar(
            select(ConsentChange.id).filter_by(
                contact_id=contact.id, created_at=change.created_at, intent=change.intent
            )
        ):
            return False  # under another of their addresses
        channel = (contact.blocked_on if change.intent == Intent.UNBLOCK else None) or change.blocked_on
        consent.record(
            session, contact.id, Intent(change.intent), channel or "", change.how, change.created_at
        )
        return True
