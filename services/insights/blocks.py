"""Keeping the blocks of facts current.

Counting a million messages in SQL takes seconds. So each full run of ids is packed once, and again only when
something in it changes. The last run, which is still filling, is packed whenever it is asked for.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from sqlalchemy import delete, exists, func, or_, select
from sqlalchemy.orm import Session

from models.database import Database
from models.insights import BLOCK_SIZE, Block, StaleMark
from models.log import Message, Pending
from services.insights.columns import episode_windows, overlapping, pack_block

MOST_PACKED_ON_REQUEST = 8
_LOADED_AT_ONCE = 12
_MARKS_AT_ONCE = 10_000

_its_ids = Message.id.between(Block.number * BLOCK_SIZE, (Block.number + 1) * BLOCK_SIZE - 1)
_changed = or_(
    exists().where(StaleMark.block == Block.number),
    ~Block.analysed & ~exists().where(Message.pending.in_(list(Pending)), _its_ids),
)
_STORED = select(
    Block.number,
    Block.earliest,
    Block.latest,
    Block.episodes,
    Block.whole,
    _changed.label("changed"),
)
_PACKED = "SELECT CAST(layout AS text), columns FROM fact_blocks WHERE number IN ({})"
_ID_RANGE = select(*(select(end(Message.id)).scalar_subquery() for end in (func.min, func.max)))

Packed = tuple[dict[str, Any], bytes]
"""A block's layout and columns."""


class Survey(NamedTuple):
    full: range
    stored: dict[int, tuple[datetime | None, datetime | None]]  # the times that each block spans
    outdated: list[int]  # oldest first
    unconfirmed: list[int]  # on PostgreSQL, those with a gap that a slow transaction may yet fill


def survey(session: Session) -> Survey:
    first, last = session.execute(_ID_RANGE).one()
    full = range((first or 0) // BLOCK_SIZE, (last or 0) // BLOCK_SIZE)
    windows, stored = episode_windows(session), session.execute(_STORED).all()
    sound = {
        row.number: row.whole
        for row in stored
        if not row.changed and row.episodes == overlapping(windows, row.earliest, row.latest)
    }
    return Survey(
        full,
        stored={row.number: (row.earliest, row.latest) for row in stored},
        outdated=[number for number in full if number not in sound],
        unconfirmed=[number for number in full if sound.get(number) is False],
    )


class Blocks:
    """Every block, for one request. After a large change, older ones lag for some seconds."""

    def __init__(self, session: Session) -> None:
        found = survey(session)
        fresh = [*found.outdated[-MOST_PACKED_ON_REQUEST:], found.full.stop]
        self._session = session
        self._stored = {n: found.stored[n] for n in found.full if n in found.stored and n not in fresh}
        self._fresh = [pack_block(session, number) for number in fresh]
        self.most_rows = BLOCK_SIZE * (len(self._stored) + len(fresh))
        self.up_to_date = len(found.outdated) <= MOST_PACKED_ON_REQUEST

    def batches(self, between: tuple[datetime, datetime] | None = None) -> Iterator[Sequence[Packed]]:
        """A few at a time, and none is kept: they take 20 bytes for each message of the log."""
        numbers = [
            number
            for number, (earliest, latest) in self._stored.items()
            if not between or (earliest and latest and earliest <= between[1] and between[0] <= latest)
        ]
        for start in range(0, len(numbers), _LOADED_AT_ONCE):
            if batch := self._loaded(numbers[start : start + _LOADED_AT_ONCE]):
                yield batch
        yield [(block.layout, block.columns) for block in self._fresh]

    def _loaded(self, numbers: list[int]) -> list[Packed]:
        """Through the driver, since SQLAlchemy has PostgreSQL spell bytes out, which takes twice as long."""
        connection = self._session.connection()
        driver: Any = connection.connection.driver_connection
        options = {"binary": True} if connection.dialect.name == "postgresql" else {}
        rows = driver.execute(_PACKED.format(", ".join(map(str, numbers))), **options).fetchall()
        return [(orjson.loads(layout), columns) for layout, columns in rows]


def work_to_do(database: Database) -> list[int]:
    """The blocks to pack, newest first. Those whose messages are all gone are dropped here."""
    with database.reading() as session:
        found = survey(session)
    if gone := [number for number in found.stored if number not in found.full]:
        with database.writing() as session:
            session.execute(delete(Block).where(Block.number.in_(gone)))
            session.execute(delete(StaleMark).where(StaleMark.block < found.full.start))
    return sorted([*found.outdated, *found.unconfirmed], reverse=True)


def repack(database: Database, number: int) -> None:
    # The marks are read first, so that a change made during the packing leaves its own.
    with database.reading() as session:
        marks = session.scalars(
            select(StaleMark.stamp).where(StaleMark.block == number).limit(_MARKS_AT_ONCE)
        ).all()
        block = pack_block(session, number)

    def replace(session: Session) -> None:
        packed_before = session.scalar(delete(Block).where(Block.number == number).returning(Block.number))
        block.whole |= packed_before is not None
        session.merge(block)
        session.execute(delete(StaleMark).where(StaleMark.block == number, StaleMark.stamp.in_(marks)))

    database.transact(replace)


def refresh(database: Database) -> None:
    for number in work_to_do(database):
        repack(database, number)
