"""The dashboard's column store: the countable facts of the log, packed in blocks of message ids.

Counting a million messages in SQL takes seconds. So each full block is packed once, and again only when a
trigger marks it stale. The last block, which is still filling, is packed whenever it is asked for.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Select, case, delete, exists, func, or_, select
from sqlalchemy.orm import Session

from models.batch import columns_of
from models.database import Database
from models.insights import BLOCK_SIZE, Block, Episode, StaleMark
from models.learning import BETWEEN_CODES, Answer, CustomQuestion
from models.log import MaskingTurn, Message, Origin, Pending
from models.outbox import Reply
from models.saved_replies import SuggestionUse
from models.views import message_log
from services.insights.selection import (
    DIMENSIONS,
    HAS_TEXT,
    OWNER_IDS,
    REPLY_DIMENSIONS,
    MessageSelection,
    log,
    seconds_waited,
    selected,
    unix_time,
)
from services.questions.catalogue import SENTIMENT, VARIETY

BY_PERSON, BY_MODEL, OF_NO_TEXT = "p", "m", "e"
"""The first letter of each answer in a block. No share counts an answer about an empty text."""
UNDATED = 0
NO_WAIT = 2**32 - 1
MOST_PACKED_ON_REQUEST = 8
_LOADED_AT_ONCE = 12
_MARKS_AT_ONCE = 10_000
_NUMBERS = (*OWNER_IDS, "at", "waited")  # every other column is dictionary-encoded

_its_ids = Message.id.between(Block.number * BLOCK_SIZE, (Block.number + 1) * BLOCK_SIZE - 1)
_unmasked = Message.masking.in_([turn for turn in MaskingTurn if turn != MaskingTurn.FAILED])
_changed = or_(
    exists().where(StaleMark.block == Block.number),
    ~Block.analysed
    & ~exists().where(Message.pending.in_(list(Pending)), _its_ids)
    & ~exists().where(_unmasked, _its_ids),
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
_WINDOWS = select(Episode.id, Episode.starts_at, Episode.ends_at).order_by(Episode.id)
_ID_RANGE = select(*(select(end(Message.id)).scalar_subquery() for end in (func.min, func.max)))

Packed = tuple[dict[str, Any], bytes]
"""A block's layout and columns."""
Columns = dict[str, list[Any]]


class _Inventory(NamedTuple):
    full: range
    stored: dict[int, tuple[datetime | None, datetime | None]]  # the times that each block spans
    outdated: list[int]  # oldest first
    unconfirmed: list[int]  # on PostgreSQL, those with a gap that a slow transaction may yet fill


def _inventory(session: Session) -> _Inventory:
    first, last = session.execute(_ID_RANGE).one()
    full = range((first or 0) // BLOCK_SIZE, (last or 0) // BLOCK_SIZE)
    windows, stored = session.execute(_WINDOWS).all(), session.execute(_STORED).all()
    sound = {
        row.number: row.whole
        for row in stored
        if not row.changed and row.episodes == _overlapping(windows, row.earliest, row.latest)
    }
    return _Inventory(
        full,
        stored={row.number: (row.earliest, row.latest) for row in stored},
        outdated=[number for number in full if number not in sound],
        unconfirmed=[number for number in full if sound.get(number) is False],
    )


class Blocks:
    """Every block, for one request. After a large change, older ones lag for some seconds."""

    def __init__(self, session: Session) -> None:
        found = _inventory(session)
        fresh = [*found.outdated[-MOST_PACKED_ON_REQUEST:], found.full.stop]
        self._session = session
        self._stored = {n: found.stored[n] for n in found.full if n in found.stored and n not in fresh}
        self._fresh = [_pack(session, number) for number in fresh]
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
        found = _inventory(session)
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
        block = _pack(session, number)

    def replace(session: Session) -> None:
        packed_before = session.scalar(delete(Block).where(Block.number == number).returning(Block.number))
        block.whole |= packed_before is not None
        session.merge(block)
        session.execute(delete(StaleMark).where(StaleMark.block == number, StaleMark.stamp.in_(marks)))

    database.transact(replace)


def refresh(database: Database) -> None:
    for number in work_to_do(database):
        repack(database, number)


def answers_column(question: str) -> str:
    return f"answer {question}"


def code_columns(question: str) -> tuple[str, str]:
    """Where a message may have several codes: how many each has, and all of them end to end.

    Its answers column then holds only the source. Whole labels could be as many as the messages.
    """
    return f"count {question}", f"codes {question}"


def _overlapping(windows: Sequence[Any], earliest: datetime | None, latest: datetime | None) -> list[int]:
    if not earliest or not latest:
        return []
    return [number for number, start, end in windows if start <= latest and earliest < end]


def _pack(session: Session, number: int) -> Block:
    windows = session.execute(_WINDOWS).all()
    ids = (number * BLOCK_SIZE, (number + 1) * BLOCK_SIZE - 1)
    stored, waiting = session.execute(
        select(func.count(), func.count().filter(Message.pending.is_not(None) | _unmasked)).where(
            Message.id.between(*ids)
        )
    ).one()
    incoming = _incoming(session, ids)
    incoming |= _custom_answers(session, ids, incoming["id"])
    layout, packed = {}, bytearray()
    for table, columns in {"incoming": incoming, "replies": _replies(session, ids)}.items():
        for name, values in columns.items():
            names = None if name in _NUMBERS else sorted(set(values), key=str)
            numbers = array("I", values) if names is None else _coded(values, names)
            layout[f"{table} {name}"] = [numbers.typecode, len(packed), len(numbers), names]
            packed += numbers.tobytes()
    dated = list(filter(None, incoming["at"]))
    earliest = datetime.fromtimestamp(min(dated), UTC) if dated else None
    latest = datetime.fromtimestamp(max(dated) + 1, UTC) if dated else None
    return Block(
        number=number,
        earliest=earliest,
        latest=latest,
        episodes=_overlapping(windows, earliest, latest),
        analysed=not waiting,
        whole=stored == BLOCK_SIZE or session.get_bind().dialect.name == "sqlite",
        layout=layout,
        columns=bytes(packed),
    )


def _coded(values: list[Any], names: list[Any]) -> "array[int]":
    codes = {name: code for code, name in enumerate(names)}
    return array("B" if len(names) <= 256 else "H", map(codes.__getitem__, values))


def _incoming(session: Session, ids: tuple[int, int]) -> Columns:
    variety, sentiment = (
        case((HAS_TEXT, func.substr(log[f"{question}_source"], 1, 1)), else_=OF_NO_TEXT).concat(log[question])
        for question in (VARIETY, SENTIMENT)
    )
    dimensions = [name for name in DIMENSIONS if name != VARIETY]  # it is packed once, as a question
    query = _messages(session, MessageSelection(counted=True), ids, dimensions).add_columns(
        log.id,
        variety.label(answers_column(VARIETY)),
        sentiment.label(answers_column(SENTIMENT)),
    )
    return columns_of(session, query)


def _custom_answers(session: Session, ids: tuple[int, int], counted: Sequence[int]) -> Columns:
    answer = func.coalesce(BY_PERSON + Answer.corrected, BY_MODEL + Answer.predicted).label("answer")
    query = select(Answer.question, Answer.message_id, answer).where(Answer.message_id.between(*ids))
    query = query.join(message_log, log.id == Answer.message_id).where(HAS_TEXT)
    by_question: dict[str, dict[int, str]] = {}
    for question, number, given in zip(*columns_of(session, query).values(), strict=True):
        by_question.setdefault(question, {})[number] = given
    several = set(session.scalars(select(CustomQuestion.key).where(CustomQuestion.several)))
    columns: Columns = {}
    for key, of_each in by_question.items():
        answers = list(map(of_each.get, counted))
        if key in several:
            codes = [answer[1:].split(BETWEEN_CODES) if answer else [] for answer in answers]
            counts, all_codes = code_columns(key)
            columns[counts], columns[all_codes] = list(map(len, codes)), list(chain.from_iterable(codes))
            answers = [answer and answer[0] for answer in answers]
        columns[answers_column(key)] = answers
    return columns


def _replies(session: Session, ids: tuple[int, int]) -> Columns:
    waited = case((seconds_waited(session) < 0, 0), else_=func.coalesce(seconds_waited(session), NO_WAIT))
    query = (
        _messages(session, MessageSelection(), ids, REPLY_DIMENSIONS)
        .add_columns(waited.label("waited"), SuggestionUse.outcome.label("suggestion"))
        .join(Reply, Reply.message_id == log.id)
        .outerjoin(SuggestionUse, SuggestionUse.message_id == log.id)
    )
    return columns_of(session, query.where(log.origin == Origin.PERSON, Reply.message_id.between(*ids)))


def _messages(
    session: Session, selection: MessageSelection, ids: tuple[int, int], dimensions: Iterable[str]
) -> Select[*tuple[Any, ...]]:
    at = func.coalesce(unix_time(session, log.created_at), UNDATED)
    owners = [OWNER_IDS[owner].label(owner) for owner in ("contact", "conversation")]
    values = [log[name] for name in dimensions if DIMENSIONS[name].owner_id is None]
    return selected(session, selection, at.label("at"), *owners, *values).where(log.id.between(*ids))
