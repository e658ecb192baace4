"""When a task has had enough votes, and what they come to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.accounts import Role, User
from models.database import Database
from models.learning import Label, Player, Task, TaskReason, TaskState
from services.questions.answers import show_labels
from services.questions.catalogue import question_of

SURE = 0.9
FEWEST_VOTES = 2
DISPUTED_AT = 3
"""Or at once if they differ, since a team may have only two players."""
MOST_VOTES = 5
SKIPS_TO_DROP = 3
USUAL_SKILL = 0.7
"""Two strangers who agree are sure enough, and two against one are not."""
_HIGHEST_SKILL = 0.95
_EXPERTS = (Role.ANALYST, Role.ADMIN)
_TASKS_AT_ONCE = 10

# Turns, lowest first. A task with votes comes before a fresh one, so that few are left half done.
_STARTED, FRESH, RESTING = -1, 0, 1


class Vote(NamedTuple):
    label: str
    skill: float | None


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
    disputed = len(votes) >= DISPUTED_AT or any(vote.label != label for vote in votes)
    return TaskState.DISPUTED if disputed else TaskState.OPEN, None, None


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
    question = question_of(session, task)
    # A correction counts no longer once its codes have been removed.
    corrected = any(not row.played and (not row.label or question.current(row.label)) for row in labels)
    if task.state == TaskState.DROPPED and corrected:  # an analyst set it aside
        return
    cast = [(label, row) for row in played if (label := question.current(row.label))]
    votes = [Vote(label, row.skill) for label, row in cast]
    before = task.label
    if by_experts := [label for label, row in cast if row.role in _EXPERTS]:
        task.state, task.label, task.confidence = TaskState.AGREED, by_experts[-1], None
    else:
        task.state, task.label, task.confidence = verdict(votes, len(question.options) + question.several)
    if task.state == TaskState.OPEN and len(played) - len(votes) >= SKIPS_TO_DROP:
        task.state = TaskState.DROPPED
    task.turn = RESTING if len(votes) >= MOST_VOTES else _STARTED if votes else FRESH
    if task.message_id and task.label != before and not corrected:
        show_labels(session, task.question, [(task.message_id, task.label)])
    session.flush()


def reopen_all(database: Database, task_ids: Sequence[int], label: str) -> None:
    for start in range(0, len(task_ids), _TASKS_AT_ONCE):
        with database.writing() as session:
            reopen(session, task_ids[start : start + _TASKS_AT_ONCE], label)


def reopen(session: Session, task_ids: Sequence[int], label: str | None) -> None:
    """Take this answer back wherever it was given to these tasks, so that they are asked again."""
    among = select(Task).where(Task.id.in_(task_ids)).order_by(Task.id).with_for_update(key_share=True)
    for task in session.scalars(among).all():
        given = Label.label == label
        if task.label == label:
            given |= ~Label.played
            task.state = TaskState.OPEN
            if task.reason != TaskReason.AUDIT:
                task.reason = TaskReason.DOUBT  # the game deals no other kind
        session.execute(delete(Label).where(Label.task_id == task.id, given))
        settle(session, task.id)
