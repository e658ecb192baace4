"""Which rows of a file the line already has.

A row is known if a message has its id, or has its text and agrees in person or minute without differing in
the other; each message stands for one row only. Rows that have neither to go by are compared only with an
earlier import of the same name or the same texts.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice, product
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.database import Database
from models.insights import Import, ImportedMessage, ImportState
from models.log import Contact, Conversation, Direction, Message, Origin
from models.private import Address, Original
from services.contacts.addresses import twins_of
from services.contacts.aliases import KEPT_APART, kept_apart
from services.core.preferences import Identity
from services.transfer.entries import UNNAMED
from services.transfer.records import STANDARD_INPUT
from services.transfer.staging import Staging, texts_digest

MADE_UP = "import-"  # before the id of a row that had none
_MINUTE, _HOUR = 60, 3600
_AT_ONCE = 2000
_STRANGER = -1
_WORDS_ALONE = "said >> 1"  # without its direction, which the very same file may now be read to give

_SCHEMA = """
    DROP TABLE IF EXISTS pairs; DROP TABLE IF EXISTS known; DROP TABLE IF EXISTS people;
    CREATE TABLE pairs (number INTEGER PRIMARY KEY, message UNIQUE, correctable);
    CREATE TABLE known (message INTEGER PRIMARY KEY, said, contact, at, has_id, same_file, unchanged);
    CREATE TABLE people (contact INTEGER PRIMARY KEY, person);
    DROP TABLE IF EXISTS senders; CREATE TABLE senders (sender PRIMARY KEY, person) WITHOUT ROWID;
"""
_FREE_ROWS = f"""
    SELECT number AS id, said, iif(sender IS NULL, NULL, coalesce(person, {_STRANGER})) AS person, at,
           provider_id IS NOT NULL AS has_id
    FROM rows LEFT JOIN senders USING (sender)
    WHERE said IS NOT NULL AND number NOT IN (SELECT number FROM pairs)"""
_FREE_MESSAGES = """
    SELECT message AS id, said, coalesce(person, contact) AS person, at, has_id, same_file, unchanged
    FROM known LEFT JOIN people USING (contact)
    WHERE NOT EXISTS (SELECT 1 FROM pairs WHERE pairs.message = known.message)"""

_MESSAGES = (
    select(
        Message.id, Original.text, Message.direction, Conversation.contact_id, Address.address,
        Message.created_at, Message.dated, Message.origin, Message.provider_id,
    )
    .join_from(Message, Original)
    .join(Conversation)
    .outerjoin(Address, Address.id == Conversation.address_id)
)  # fmt: skip
_ids = batch_of(Message.id.label("number"), Message.provider_id, Message.id, Contact.pseudonym)  # type: ignore[arg-type]
_BY_ID = select(_ids.c.number, Message.id).join_from(_ids, Message, Message.provider_id == _ids.c.provider_id)
# A reply that was never sent has no provider's id, so this line's own export is known by its numbers.
_EXPORTED_FROM_HERE = (
    select(_ids.c.number, Message.id)
    .join_from(_ids, Message, Message.id == _ids.c.id)
    .join(Conversation, Conversation.id == Message.conversation_id)
    .join(Contact, Contact.id == Conversation.contact_id)
    .where(Contact.pseudonym == _ids.c.pseudonym)
    .where(Message.origin != Origin.BROADCAST)  # or a preview would tell an analyst who got one
)
_addresses = batch_of(Address.address)
_CONTACTS = select(Address.address, Address.contact_id).join(
    _addresses, _addresses.c.address == Address.address
)


class _Presence(NamedTuple):
    """In SQL, whether a row and a message have a person, or a time."""

    in_row: str
    in_message: str


_IN_BOTH = _Presence("IS NOT NULL", "IS NOT NULL")
_NOT_IN_THE_ROW = _Presence("IS NULL", "IS NOT NULL OR true")
_ONLY_IN_THE_ROW = _Presence("IS NOT NULL", "IS NULL")


class EarlierImport(NamedTuple):
    """An import of the same file."""

    record: Import
    unchanged: bool
    same_texts: bool


def earlier_imports(session: Session, staging: Staging, record: Import) -> list[EarlierImport]:
    """The latest first."""
    ours, found = record.fingerprint or {}, []
    stored = select(Import).where(Import.file_key.is_not(None), Import.id != (record.id or 0))
    for other in session.scalars(stored.order_by(Import.id.desc())).all():
        same_name = other.name == record.name != STANDARD_INPUT
        if theirs := other.fingerprint:
            same_texts, unchanged = theirs["texts"] == ours["texts"], theirs["bytes"] == ours["bytes"]
        else:  # the first release kept neither
            same_texts = (
                other.added <= record.rows and _stored_texts(session, staging, other) == ours["texts"]
            )
            unchanged = same_texts and same_name
        if same_name or unchanged or (same_texts and ours["texts"] != texts_digest(0)):
            found.append(EarlierImport(other, unchanged, same_texts))
    return found


def file_key(earlier: Iterable[EarlierImport]) -> str:
    return next((str(each.record.file_key) for each in earlier), secrets.token_hex(4))


def unfinished(earlier: Iterable[EarlierImport], user_id: int | None) -> Import | None:
    """The import to carry on with, so that one undo takes back both parts."""
    for record, unchanged, _ in earlier:
        if unchanged and record.state == ImportState.FAILED and record.user_id == user_id:
            return record
    return None


def _stored_texts(session: Session, staging: Staging, record: Import) -> str:
    its = select(ImportedMessage.message_id).where(ImportedMessage.import_id == record.id)
    texts = select(Original.text).where(Original.message_id.in_(its)).execution_options(yield_per=_AT_ONCE)
    return texts_digest(
        sum(staging.said(text, False) >> 1 for text in session.scalars(texts) if text.strip())
    )


class RowMatcher:
    """Fills the table `pairs` beside the staged rows."""

    def __init__(
        self, database: Database, staging: Staging, keep_apart: bool, tick: Callable[[], None]
    ) -> None:
        self._database, self._staging, self._keep_apart, self._tick = database, staging, keep_apart, tick
        self._scratch = staging.scratch
        self._scratch.executescript(_SCHEMA)

    def by_id(self) -> None:
        numbered = """SELECT number, provider_id, exported_id, sender FROM rows
                      WHERE said IS NOT NULL AND (provider_id IS NOT NULL OR exported_id IS NOT NULL)"""
        for rows in self._batches(numbered):
            with self._database.reading() as session:
                found = [*run_batch(session, _EXPORTED_FROM_HERE, rows), *run_batch(session, _BY_ID, rows)]
            self._pair(map(tuple, found))

    def by_content(self, earlier: Iterable[EarlierImport]) -> None:
        self._gather(earlier)
        if not self._any("known"):
            return
        self._find_people()
        cases = product((_IN_BOTH, _NOT_IN_THE_ROW, _ONLY_IN_THE_ROW), repeat=2)
        for person, time in sorted(cases, key=lambda case: -case.count(_IN_BOTH)):  # the surest first
            rows = f"(person {person.in_row}) AND (at {time.in_row})"
            messages = f"(person {person.in_message}) AND (at {time.in_message})"
            if _IN_BOTH not in (person, time):
                messages += " AND same_file"
            self._merge(rows, messages, by_person=person == _IN_BOTH, by_time=time == _IN_BOTH)
        for said in ("said", _WORDS_ALONE):
            self._merge("true", "unchanged", by_person=False, by_time=False, said=said)

    def mark_correctable(self) -> None:
        unchanged = "SELECT message FROM known WHERE unchanged"
        self._scratch.execute(f"UPDATE pairs SET correctable = true WHERE message IN ({unchanged})")

    def found_in_the_same_file(self) -> bool:
        return self._any("pairs JOIN known USING (message) WHERE same_file")

    def left_some_of_the_same_file(self) -> bool:
        return self._any(f"({_FREE_ROWS})") and self._any(f"({_FREE_MESSAGES}) WHERE same_file")

    def _gather(self, earlier: Iterable[EarlierImport]) -> None:
        """Copy out the messages that any row might be."""
        for record, unchanged, _ in sorted(earlier, key=lambda each: not each.unchanged):
            its = select(ImportedMessage.message_id).where(ImportedMessage.import_id == record.id)
            self._copy(Message.id.in_(its), same_file=True, unchanged=unchanged)
        for start, end in self._periods():
            self._copy(Message.dated & Message.created_at.between(start, end))
        if self._any("rows WHERE sender IS NOT NULL AND at IS NOT NULL AND said IS NOT NULL"):
            self._copy(~Message.dated)
        undated = (
            "SELECT DISTINCT sender FROM rows WHERE sender IS NOT NULL AND at IS NULL AND said IS NOT NULL"
        )
        for senders in self._batches(undated):
            if contacts := {each for _, found in self._contacts(senders) for each in found}:
                self._copy(Conversation.contact_id.in_(contacts))

    def _periods(self) -> list[tuple[datetime, datetime]]:
        hours = f"""SELECT DISTINCT CAST(at / {_HOUR} AS INTEGER) * {_HOUR} FROM rows
                    WHERE at IS NOT NULL AND said IS NOT NULL ORDER BY 1"""
        periods: list[list[int]] = []
        for (start,) in self._scratch.execute(hours):
            if not periods or start - periods[-1][1] > 24 * _HOUR:
                periods.append([start - _MINUTE, 0])
            periods[-1][1] = start + _HOUR + _MINUTE
        return [
            (datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)) for start, end in periods
        ]

    def _copy(self, among: ColumnElement[bool], same_file: bool = False, unchanged: bool = False) -> None:
        if self._keep_apart and not unchanged:
            # Otherwise an analyst could test guesses at a live message's number, or at its hidden words.
            made_up = Address.address.startswith(UNNAMED) | Address.address.startswith(KEPT_APART)
            among &= (Message.origin == Origin.IMPORTED) & made_up

        def rows(session: Session) -> Iterator[tuple[Any, ...]]:
            query = _MESSAGES.where(among).execution_options(yield_per=_AT_ONCE)
            for part in session.connection().execute(query).partitions():
                self._tick()
                for number, text, direction, contact, address, at, dated, origin, provider_id in part:
                    yield (
                        number,
                        self._staging.said(text, direction == Direction.OUT),
                        None if address and address.startswith(UNNAMED) else contact,
                        at.timestamp() if dated else None,
                        origin == Origin.IMPORTED and not str(provider_id).startswith(MADE_UP),
                        same_file,
                        unchanged,
                    )

        with self._database.reading() as session:
            self._staging.insert("INSERT OR IGNORE INTO known VALUES (?, ?, ?, ?, ?, ?, ?)", rows(session))

    def _find_people(self) -> None:
        for senders in self._batches("SELECT DISTINCT sender FROM rows WHERE sender IS NOT NULL"):
            found = self._contacts(senders)
            self._staging.insert("INSERT INTO senders VALUES (?, ?)", [(s, min(ids)) for s, ids in found])
            selves = [(contact, min(ids)) for _, ids in found for contact in ids]
            self._staging.insert("INSERT OR IGNORE INTO people VALUES (?, ?)", selves)

    def _contacts(self, senders: list[tuple[str]]) -> list[tuple[str, set[int]]]:
        """An analyst's upload may have made a second contact of the same person."""
        contacts: dict[str, set[int]] = {}
        with self._database.reading() as session:
            identity = Identity.load(session)
            spellings = {
                address: sender
                for (sender,) in senders
                for address in (sender, kept_apart(identity, sender), *twins_of(sender))
            }
            for address, contact in run_batch(session, _CONTACTS, zip(spellings)):
                contacts.setdefault(spellings[address], set()).add(contact)
        return list(contacts.items())

    def _merge(self, rows: str, messages: str, by_person: bool, by_time: bool, said: str = "said") -> None:
        """Walk both in one order, so that 300,000 rows of “yes” need no more memory than one."""
        order = f"{said}, person" if by_person else said
        columns = f"{said}, {'person' if by_person else 0}, {'at' if by_time else 0}, id, has_id"
        sides = f"({_FREE_ROWS}) WHERE {rows}", f"({_FREE_MESSAGES}) WHERE {messages}"
        if all(map(self._any, reversed(sides))):
            ours, theirs = (
                self._scratch.execute(f"SELECT {columns} FROM {side} ORDER BY {order}, at, id")
                for side in sides
            )
            self._pair(_alike(ours, theirs))

    def _pair(self, pairs: Iterable[tuple[Any, ...]]) -> None:
        self._staging.insert("INSERT OR IGNORE INTO pairs VALUES (?, ?, false)", pairs)
        self._tick()

    def _any(self, source: str) -> bool:
        return bool(self._scratch.execute(f"SELECT 1 FROM {source} LIMIT 1").fetchone())

    def _batches(self, query: str) -> Iterator[list[Any]]:
        cursor = self._scratch.execute(query)
        while batch := list(islice(cursor, _AT_ONCE)):
            yield batch
            self._tick()


def _alike(rows: Iterator[Any], messages: Iterator[Any]) -> Iterator[tuple[int, int]]:
    """Each is (said, person, time, number, whether it has an id of its own). Two such ids differ."""
    message = next(messages, None)
    for said, person, at, number, has_id in rows:
        while message and message[:3] <= (said, person, at - _MINUTE):
            message = next(messages, None)
        if not message:
            return
        if message[:3] < (said, person, at + _MINUTE) and not (has_id and message[4]):
            yield number, message[3]
            message = next(messages, None)
