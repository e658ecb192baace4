"""A file's checked rows, in a temporary database, where they are sorted and matched in flat memory."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from services.core.preferences import Identity
from services.language.text.characters import normal_form
from services.transfer.entries import ImportEntry

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = FILE;
    PRAGMA cache_size = -8000;
    CREATE TABLE rows (
        number INTEGER PRIMARY KEY, said, sender, at, provider_id, exported_id, unnamed_key, entry
    );
"""
# A row with no sender and no id gets the same id at each import, so that an erased one stays out.
_IN_ORDER = """
    SELECT entry, message, correctable, coalesce(provider_id, unnamed_key || '-' || above)
    FROM rows LEFT JOIN pairs USING (number) LEFT JOIN unnamed USING (number)
    ORDER BY at, number {direction}
"""
_COUNT_UNNAMED = """
    CREATE TABLE IF NOT EXISTS unnamed (number INTEGER PRIMARY KEY, above);
    INSERT OR IGNORE INTO unnamed
    SELECT number, row_number() OVER (PARTITION BY unnamed_key ORDER BY number) - 1
    FROM rows WHERE unnamed_key IS NOT NULL ORDER BY number;
"""


class StagedRow(NamedTuple):
    entry: ImportEntry
    message_id: int | None  # of the message that the line has for it
    correctable: bool  # whether that came from this very file
    key: str | None  # what knows it at each import: its own id, or else a hash if it names nobody


class Staging:
    def __init__(self, identity: Identity) -> None:
        self.scratch = sqlite3.connect("", isolation_level=None)  # its file has no name, and ends with us
        self.scratch.executescript(_SCHEMA)
        self._key = identity.hashed("imports").encode()
        self._keyed = blake2b(digest_size=8, key=self._key)
        self._sum = self._rising = 0

    def close(self) -> None:
        self.scratch.close()

    def said(self, text: str, is_reply: bool) -> int:
        """The same for a message however its file was saved."""
        plain = " ".join((text if text.isascii() else normal_form("NFC", text)).split())
        return int.from_bytes(self._hashed(plain), signed=True) ^ is_reply

    @property
    def texts_digest(self) -> str:
        return texts_digest(self._sum)

    def fill(self, entries: Iterable[ImportEntry]) -> None:
        self.insert("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", self._rows(entries))
        self.scratch.executescript(_COUNT_UNNAMED)

    def insert(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
        self.scratch.execute("BEGIN")
        self.scratch.executemany(statement, rows)
        self.scratch.execute("COMMIT")

    def first(self, count: int) -> list[ImportEntry]:
        found = self.scratch.execute("SELECT entry FROM rows LIMIT ?", (count,))
        return [ImportEntry._make(marshal.loads(entry)) for (entry,) in found]

    def by_date(self) -> Iterator[StagedRow]:
        """The log is listed in the order in which it was stored. Call it once `matching` has made `pairs`."""
        query = _IN_ORDER.format(direction="DESC" if self._rising < 0 else "ASC")
        for entry, *rest in self.scratch.execute(query):
            yield StagedRow(ImportEntry._make(marshal.loads(entry)), *rest)

    def _rows(self, entries: Iterable[ImportEntry]) -> Iterator[tuple[Any, ...]]:
        last = None
        for entry in entries:
            at, said, key = entry.timestamp, self.said(entry.text, bool(entry.reply_status)), None
            self._sum += said >> 1 if entry.text.strip() else 0
            if at and last:
                self._rising += (at > last) - (at < last)
            last = at or last
            if not entry.sender and not entry.provider_id:
                key = self._hashed(f"{at and int(at // 60)}\0\0{entry.text}").hex()
            yield (
                said if entry.kind else None, entry.sender or None, at, entry.provider_id or None,
                entry.exported_id, key, marshal.dumps(tuple[Any, ...](entry)),
            )  # fmt: skip

    def _hashed(self, text: str) -> bytes:
        keyed = self._keyed.copy()
        keyed.update(text.encode())
        return keyed.digest()


def texts_digest(total: int) -> str:
    """Of the sum of `said >> 1`, which neither the rows' order nor their direction changes."""
    return f"{total % 2**64:016x}"
