"""Reading one run of messages into a block of packed columns. The database does nearly all of the work."""

from array import array
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, Text, case, cast, func, literal_column, select
from sqlalchemy.orm import Session, aliased

from models.insights import BLOCK_SIZE, Block, Episode
from models.learning import Answer
from models.log import UNCOUNTED_KINDS, Contact, Conversation, Direction, Message, Origin
from models.outbox import Reply
from models.saved_replies import SuggestionUse
from models.views import DIALECTS, EPISODE
from services.insights.selection import unix_time
from services.questions.catalogue import SENTIMENT, VARIETY

BY_PERSON, BY_MODEL = "p", "m"
"""The first letter of each answer in a block."""
UNDATED = 0
NO_WAIT = 2**32 - 1

_NUMBERS = ("id", "at", "contact", "conversation", "waited")

m = aliased(Message, name="m")  # as the SQL for a message's episode calls it

Columns = dict[str, list[Any]]
Window = tuple[int, datetime, datetime]


def answers_column(question: str) -> str:
    return f"answer {question}"


def episode_windows(session: Session) -> list[Window]:
    rows = session.execute(select(Episode.id, Episode.starts_at, Episode.ends_at).order_by(Episode.id))
    return [(row.id, row.starts_at, row.ends_at) for row in rows]


def overlapping(windows: list[Window], earliest: datetime | None, latest: datetime | None) -> list[int]:
    if not earliest or not latest:
        return []
    return [number for number, start, end in windows if start <= latest and earliest < end]


def pack_block(session: Session, number: int) -> Block:
    windows = episode_windows(session)
    ids = (number * BLOCK_SIZE, (number + 1) * BLOCK_SIZE - 1)
    stored, waiting = session.execute(
        select(func.count(), func.count(m.pending)).where(m.id.between(*ids))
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
        episodes=overlapping(windows, earliest, latest),
        analysed=not waiting,
        whole=stored == BLOCK_SIZE or session.get_bind().dialect.name == "sqlite",
        layout=layout,
        columns=bytes(packed),
    )


def _coded(values: list[Any], names: list[Any]) -> "array[int]":
    codes = {name: code for code, name in enumerate(names)}
    return array("B" if len(names) <= 256 else "H", map(codes.__getitem__, values))


def _messages(session: Session, ids: tuple[int, int], *columns: Any) -> Select[*tuple[Any, ...]]:
    at = case((m.dated, unix_time(session, m.created_at)), else_=UNDATED)
    contact, conversation = Conversation.contact_id.label("contact"), m.conversation_id.label("conversation")
    return (
        select(at.label("at"), contact, conversation, Conversation.channel, *columns)
        .join_from(m, Conversation, Conversation.id == m.conversation_id)
        .join(Contact, Contact.id == Conversation.contact_id)
        .where(m.id.between(*ids), ~Contact.withdrawn)
    )


def _incoming(session: Session, ids: tuple[int, int]) -> Columns:
    episode = literal_column(EPISODE.format_map(DIALECTS[session.get_bind().dialect.name]), Text)
    sentiment = case((m.text != "", _answer(m.corrected_sentiment, m.sentiment)))
    query = _messages(
        session,
        ids,
        m.id,
        episode.label("episode"),
        _answer(m.corrected_variety, m.variety).label(answers_column(VARIETY)),
        sentiment.label(answers_column(SENTIMENT)),
    )
    return _columns(session, query.where(m.direction == Direction.IN, m.kind.not_in(UNCOUNTED_KINDS)))


def _custom_answers(session: Session, ids: tuple[int, int], counted: Sequence[int]) -> Columns:
    answer = _answer(Answer.corrected, Answer.predicted).label("answer")
    query = select(Answer.question, Answer.message_id, answer).where(Answer.message_id.between(*ids))
    by_question: dict[str, dict[int, str]] = {}
    for question, number, given in zip(*_columns(session, query).values(), strict=True):
        by_question.setdefault(question, {})[number] = given
    return {answers_column(key): list(map(given.get, counted)) for key, given in by_question.items()}


def _replies(session: Session, ids: tuple[int, int]) -> Columns:
    waited = unix_time(session, m.created_at) - unix_time(session, Reply.waiting_since)
    clamped = case((Reply.waiting_since.is_(None), NO_WAIT), (waited < 0, 0), else_=waited)
    query = (
        _messages(session, ids, clamped.label("waited"), SuggestionUse.outcome.label("suggestion"))
        .join(Reply, Reply.message_id == m.id)
        .outerjoin(SuggestionUse, SuggestionUse.message_id == m.id)
    )
    return _columns(session, query.where(m.origin == Origin.PERSON, Reply.message_id.between(*ids)))


def _answer(corrected: Any, predicted: Any) -> ColumnElement[str]:
    return func.coalesce(BY_PERSON + corrected, BY_MODEL + predicted)


def _columns(session: Session, query: Select[*tuple[Any, ...]]) -> Columns:
    """Each column comes as one JSON array, so that Python takes its lock once and not once for each row."""
    rows = query.subquery()
    gather = getattr(func, DIALECTS[session.get_bind().dialect.name]["json_array"])
    arrays = session.connection().execute(select(*(cast(gather(column), Text) for column in rows.c))).one()
    return {name: orjson.loads(values or "[]") for name, values in zip(rows.c.keys(), arrays, strict=True)}
