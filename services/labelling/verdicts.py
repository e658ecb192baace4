"""When a task has had enough votes, what they come to, and the disputes that are left for an analyst."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from models.accounts import Role, User
from models.learning import Label, Player, Task, TaskReason, TaskState, Word
from models.log import Message
from services.questions.answers import show_labels
from services.questions.catalogue import Question, question_of
from services.questions.samples import usable

SURE = 0.9
FEWEST_VOTES = 2
DISPUTED_AT = 3
MOST_VOTES = 5
SKIPS_TO_DROP = 3
USUAL_SKILL = 0.7
"""Two strangers who agree are sure enough, and two against one are not."""
_HIGHEST_SKILL = 0.95
_EXPERTS = (Role.ANALYST, Role.ADMIN)
_DISPUTES_SHOWN = 30

# Turns, lowest first. A task with votes comes before a fresh one, so that few are left half done.
_STARTED, FRESH, RESTING = -1, 0, 1


class Vote(NamedTuple):
    label: str
    skill: float | None


class Dispute(NamedTuple):
    task_id: int
    question: Question
    text: str
    votes: Counter[str]


def likeliest_label(votes: Sequence[Vote], options: int) -> tuple[str, float]:
    """With its probability, if each player knows the answer with probability `skill`, or else guesses."""
    odds: dict[str, float] = {}
    for label, given in votes:
        skill = min(USUAL_SKILL if given is None else given, _HIGHEST_SKILL)
        odds[label] = odds.get(label, 1) * (1 + options * skill / (1 - skill))
    best = max(odds, key=odds.__getitem__)
    return best, odds[best] / (math.fsum(odds.values()) + options - len(odds))


def verdict(votes: Sequence[Vote], options: int) -> tuple[TaskState, str | None, float | None]:
    if len(votes) < FEWEST_VOTES:
        return TaskState.OPEN, None, None
    label, confidence = likeliest_label(votes, options)
    if confidence >= SURE:
        return TaskState.AGREED, label, round(confidence, 3)
    return TaskState.DISPUTED if len(votes) >= DISPUTED_AT else TaskState.OPEN, None, None


def settle(session: Session, task_id: int) -> None:
    """Bring a task in line with its votes. An analyst's vote is enough, so one person can label alone."""
    task = session.get(Task, task_id, with_for_update={"key_share": True})
    if not task or task.state == TaskState.RULED:
        return
    labels = session.execute(
        select(Label.label, Label.played, Player.skill, User.role)
        .outerjoin(Player, Player.user_id == Label.user_id)
        .outerjoin(User, User.id == Label.user_id)
        .where(Label.task_id == task_id)
        .order_by(Label.id)
    ).all()
    played = [row for row in labels if row.played]
    votes = [Vote(row.label, row.skill) for row in played if row.label]
    before = task.label
    if by_experts := [row.label for row in played if row.label and row.role in _EXPERTS]:
        task.state, task.label, task.confidence = TaskState.AGREED, by_experts[-1], None
    else:
        task.state, task.label, task.confidence = verdict(votes, len(question_of(session, task).options))
    if task.state == TaskState.OPEN and len(played) - len(votes) >= SKIPS_TO_DROP:
        task.state = TaskState.DROPPED
    task.turn = RESTING if len(votes) >= MOST_VOTES else _STARTED if votes else FRESH
    corrected = len(played) < len(labels)
    if task.message_id and task.label != before and not corrected:
        show_labels(session, task.question, [(task.message_id, task.label)])
    session.flush()


def reopen(session: Session, task_ids: Sequence[int], label: str) -> None:
    """Ask these again, if they still have this label. Those who gave it may answer afresh."""
    among = select(Task).where(Task.id.in_(task_ids), Task.label == label).order_by(Task.id)
    for task in session.scalars(among.with_for_update(key_share=True)).all():
        session.execute(delete(Label).where(Label.task_id == task.id, (Label.label == label) | ~Label.played))
        task.state = TaskState.OPEN
        if task.reason != TaskReason.AUDIT:
            task.reason = TaskReason.DOUBT  # the game deals no other kind
        settle(session, task.id)


def count_disputes(session: Session) -> int:
    return session.scalar(select(func.count()).where(Task.state == TaskState.DISPUTED)) or 0


def disputes(session: Session) -> list[Dispute]:
    text = usable(Message.text).where(Message.id == Task.message_id).correlate(Task).scalar_subquery()
    pair = select(Word.word + "  ·  " + Word.standard).where(Word.id == Task.word_id).scalar_subquery()
    shown = func.coalesce(text, pair)
    waiting = select(Task, shown).where(Task.state == TaskState.DISPUTED, shown.is_not(None))
    return [
        Dispute(task.id, question_of(session, task), text, _votes_on(session, task))
        for task, text in session.execute(waiting.order_by(Task.id).limit(_DISPUTES_SHOWN)).all()
    ]


def _votes_on(session: Session, task: Task) -> Counter[str]:
    labels = session.scalars(select(Label.label).where(Label.task_id == task.id, Label.played))
    return Counter(filter(None, labels))
