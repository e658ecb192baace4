"""What an analyst looks over: the disputes, and the labels that are settled."""

from collections import Counter
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from models.accounts import User
from models.learning import Label, Task, TaskState, Word, WordState
from models.log import Message
from services.questions.answers import has_code
from services.questions.catalogue import Question, question_of
from services.questions.samples import SETTLED, usable

SHOWN = 30

_TEXT = func.coalesce(
    usable(Message.text).where(Message.id == Task.message_id).correlate(Task).scalar_subquery(),
    select(Word.word + "  ·  " + Word.standard)
    .where(Word.id == Task.word_id, Word.state == WordState.PROPOSED)
    .scalar_subquery(),
)
"""Null once its writer has withdrawn, or its spelling has been decided."""
_DISPUTED = (Task.state == TaskState.DISPUTED, _TEXT.is_not(None))


class Case(NamedTuple):
    task: Task
    question: Question
    text: str
    votes: Counter[str]
    decided_by: list[str]


def count_disputes(session: Session) -> int:
    return session.scalar(select(func.count()).select_from(Task).where(*_DISPUTED)) or 0


def disputes(session: Session) -> list[Case]:
    return _cases(session, select(Task, _TEXT).where(*_DISPUTED).order_by(Task.id))


def settled(
    session: Session, question: Question, label: str = "", containing: str = "", before: int | None = None
) -> list[Case]:
    """The newest first, with those that were set aside."""
    ended = Task.state.in_((*SETTLED, TaskState.DROPPED))
    query = select(Task, _TEXT).where(ended, Task.question == question.key, _TEXT.is_not(None))
    if label:
        query = query.where(has_code(Task.label, question, label))
    if containing:
        query = query.where(_TEXT.icontains(containing, autoescape=True))
    if before:
        query = query.where(Task.id < before)
    return _cases(session, query.order_by(Task.id.desc()))


def _cases(session: Session, query: Select[*tuple[Any, ...]]) -> list[Case]:
    cases = {
        task.id: Case(task, question_of(session, task), text, Counter(), [])
        for task, text in session.execute(query.limit(SHOWN)).all()
    }
    labels = select(Label, User.name).outerjoin(User).where(Label.task_id.in_(cases))
    for given, name in session.execute(labels):
        case = cases[given.task_id]
        label = case.question.current(given.label)
        if given.played and label:
            case.votes[label] += 1
        elif not given.played and name and label == case.task.label and name not in case.decided_by:
            case.decided_by.append(name)
    return list(cases.values())
