"""Which messages to ask people about. Both draws start from random ids, so a large log costs no more."""

import random
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, select
from sqlalchemy.orm import Session

from models.learning import Answer, Task, TaskReason
from models.log import Message
from services.language.text.characters import folded
from services.questions.catalogue import SENTIMENT, VARIETY, Question
from services.questions.samples import (
    FIT_FOR_PLAYERS,
    HELD_OUT,
    VARIETY_OF_MESSAGE,
    episode_ids,
    id_range,
    in_episodes,
    usable,
)

TASKS_AT_ONCE = 10
POOL = 200
"""The doubtful messages are the least sure of about this many."""
_IDS_AT_ONCE = 1000
_MOST_DRAWS = 6
_FEWEST_WORDS = 3  # the model is unsure of "ok" too, and no label will change that


class Candidate(NamedTuple):
    id: int
    text: str
    confidence: float | None


def most_doubtful(candidates: Iterable[Candidate], count: int = TASKS_AT_ONCE) -> list[Candidate]:
    """Until there is a model, every confidence is None and the order stays random."""
    distinct = {folded(candidate.text): candidate for candidate in candidates}.values()
    return sorted(distinct, key=lambda one: (len(one.text.split()) < _FEWEST_WORDS, one.confidence or 0))[
        :count
    ]


def draw(session: Session, question: Question, reason: TaskReason, varieties: Collection[str]) -> list[int]:
    """Messages in these varieties that deserve a new task."""
    taken = select(Task.id).where(Task.message_id == Message.id, Task.question == question.key)
    query = usable(Message.id, Message.text, _confidence(question.key)).where(
        FIT_FOR_PLAYERS, VARIETY_OF_MESSAGE.in_(varieties), in_episodes(question)
    )
    ids = episode_ids(session, question) if question.episodes else None
    if reason == TaskReason.AUDIT:
        # Leaving out corrected messages would leave out the model's mistakes.
        query = query.where(HELD_OUT, ~taken.where(Task.reason != TaskReason.CORRECTION).exists())
        return [row.id for row in random_rows(session, query, TASKS_AT_ONCE, ids)]
    pool = random_rows(session, query.where(~HELD_OUT, ~taken.exists()), POOL, ids)
    return [candidate.id for candidate in most_doubtful(Candidate(*row) for row in pool)]


def random_rows(
    session: Session, query: Select[*tuple[Any, ...]], wanted: int, ids: Sequence[int] | None = None
) -> list[Row[*tuple[Any, ...]]]:
    """A uniform sample of the messages that the query selects. It may fall short where they are rare."""
    ids = id_range(session) if ids is None else ids
    tried = random.sample(ids, min(len(ids), _IDS_AT_ONCE * _MOST_DRAWS))
    rows: list[Row[*tuple[Any, ...]]] = []
    for start in range(0, len(tried), _IDS_AT_ONCE):
        rows += session.execute(query.where(Message.id.in_(tried[start : start + _IDS_AT_ONCE])))
        if len(rows) >= wanted:
            break
    return random.sample(rows, min(wanted, len(rows)))


def _confidence(question: str) -> Any:
    if question in (VARIETY, SENTIMENT):
        return Message.variety_confidence if question == VARIETY else Message.sentiment_confidence
    of_message = select(Answer.confidence).where(Answer.message_id == Message.id, Answer.question == question)
    return of_message.scalar_subquery()
