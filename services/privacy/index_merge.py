"""Merging SQLite's full-text index into one segment, which is the only way to be rid of deleted words."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

from sqlalchemy import text
from sqlalchemy.orm import Session

from models.database import Database

_PAGES_AT_ONCE = 100
_MOST_LEVELS = 64  # what SQLite itself keeps to, from 3.41
_LOW_LEVELS = 32  # left as they are, for new segments to grow through

_COMMAND = text("INSERT INTO search_index (search_index, rank) VALUES (:command, :value)")
# The "structure record" of sqlite.org/fts5.html: four bytes, then variable-length numbers.
_READ_STRUCTURE = text("SELECT block FROM search_index_data WHERE id = 10")
_WRITE_STRUCTURE = text("UPDATE search_index_data SET block = :block WHERE id = 10")
_COOKIE_BYTES = 4
_VARINT = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")
_NUMBERS_PER_SEGMENT = 3


class Level(NamedTuple):
    merging: int
    segments: int
    encoded: bytes


class Structure(NamedTuple):
    cookie: bytes
    totals: bytes
    levels: list[Level]


def steps(database: Database) -> Iterator[None]:
    """Each step is a short transaction. What is indexed meanwhile is not waited for."""
    database.transact(_drop_empty_levels)
    database.engine.dispose()  # a connection does not notice its own change to the structure
    database.transact(_begin)
    while database.transact(_go_on):
        yield


def _begin(session: Session) -> None:
    # Otherwise two or three new segments on a low level would keep the merge from going on.
    session.execute(_COMMAND, {"command": "usermerge", "value": 2})
    # A negative number gathers every segment on one level, and begins to merge them into a new top level.
    session.execute(_COMMAND, {"command": "merge", "value": -_PAGES_AT_ONCE})


def _go_on(session: Session) -> bool:
    unfinished = any(level.merging for level in _structure(session).levels[-2:])
    if unfinished:
        session.execute(_COMMAND, {"command": "merge", "value": _PAGES_AT_ONCE})
    return unfinished


def _drop_empty_levels(session: Session) -> None:
    """Before SQLite 3.41 each whole merge adds levels, and past 2,000 the index reads as corrupt."""
    cookie, totals, levels = _structure(session)
    if len(levels) > _MOST_LEVELS:
        kept = [level.encoded for rank, level in enumerate(levels) if rank < _LOW_LEVELS or level.segments]
        session.execute(_WRITE_STRUCTURE, {"block": b"".join([cookie, bytes([len(kept)]), totals, *kept])})


def _structure(session: Session) -> Structure:
    record = session.scalars(_READ_STRUCTURE).one()
    numbers = iter(_VARINT.findall(record, _COOKIE_BYTES))
    level_count, *totals = islice(numbers, 3)
    levels = []
    for _ in range(_value(level_count)):
        merging, segments = islice(numbers, 2)
        encoded = b"".join([merging, segments, *islice(numbers, _NUMBERS_PER_SEGMENT * _value(segments))])
        levels.append(Level(_value(merging), _value(segments), encoded))
    return Structure(record[:_COOKIE_BYTES], b"".join(totals), levels)


def _value(varint: bytes) -> int:
    return reduce(lambda value, byte: value << 7 | byte & 0x7F, varint, 0)
