"""People's codes on messages. Each coder's own are kept, and the log shows the latest."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from models.learning import Answer, CustomQuestion, Label, Task, TaskReason, TaskState
from models.log import Message
from services.accounts.credentials import Actor
from services.language.errors import Refusal
from services.questions.answers import show_labels
from services.questions.catalogue import Question, held_question
from services.questions.samples import usable

MOST_AT_ONCE = 200
"""More would hold up the line's other writers."""

Codes = tuple[str, ...]


class MessageCodes(NamedTuple):
    """None is not coded. An empty tuple is "none of these"."""

    people: Codes | None = None
    model: Codes | None = None
    confidence: float | None = None


class CoderLabel(NamedTuple):
    message_id: int
    user_id: int | None
    codes: Codes
    blind: bool
    created_at: datetime


def set_codes(
    session: Session,
    key: str,
    codes: Mapping[int, Iterable[str]],
    actor: Actor | None,
    *,
    blind: bool = False,
) -> list[int]:
    """Give each message these codes and no others. With no codes, the answer is "none of these".

    `blind` says that the messages were drawn at random and shown with no suggestions. Such a label is kept
    apart from whatever the same coder says later, and its task counts in the audit.
    Returns the messages that were coded: some may have been erased or withdrawn meanwhile.
    """
    _check_size(codes)
    question = held_question(session, key)
    present = usable(Message.id).where(Message.id.in_(codes)).order_by(Message.id)
    ids = list(session.scalars(present.with_for_update(key_share=True, of=Message)))
    labels = {number: question.label_of(codes[number]) for number in ids}
    _count_as_new(session, key, ids)
    tasks = _tasks(session, key, ids)
    for number, label in labels.items():
        task = tasks.setdefault(number, Task(message_id=number, question=key, reason=TaskReason.CODING))
        # What was coded with the suggestions in view must not be what settles the audit.
        if blind or task.reason != TaskReason.AUDIT or task.label:
            task.state, task.label, task.confidence = TaskState.RULED, label, None
        if blind:
            task.reason = TaskReason.AUDIT
    session.add_all(tasks.values())
    session.flush()
    _take_back(session, tasks.values(), actor, blind)
    session.add_all(
        Label(task_id=tasks[number].id, user_id=actor and actor.id, played=False, blind=blind, label=label)
        for number, label in labels.items()
    )
    session.flush()
    show_labels(session, key, labels.items())
    return ids


def clear_codes(
    session: Session, key: str, message_ids: Collection[int], actor: Actor | None, *, blind: bool = False
) -> None:
    """Take back what this person said of these messages. What was said before it stands again."""
    _check_size(message_ids)
    question = held_question(session, key)
    tasks = {task.id: task for task in _tasks(session, key, message_ids).values()}
    cleared = _take_back(session, tasks.values(), actor, blind)
    others = select(Label).where(Label.task_id.in_(cleared), Label.label.is_not(None))
    latest = {one.task_id: one.label for one in session.scalars(others.order_by(~Label.played, Label.id))}
    labels = {}
    for task in map(tasks.__getitem__, cleared):
        assert task.message_id
        labels[task.message_id] = task.label = question.current(latest.get(task.id))
        if not task.label and task.reason == TaskReason.AUDIT:
            task.state = TaskState.OPEN
        elif not task.label:
            session.delete(task)
    session.flush()
    show_labels(session, key, labels.items())


def codes_of(session: Session, question: Question, message_ids: Collection[int]) -> dict[int, MessageCodes]:
    """What the log holds for each of these messages."""
    rows = select(Answer.message_id, Answer.corrected, Answer.predicted, Answer.confidence).where(
        Answer.question == question.key, Answer.message_id.in_(message_ids)
    )
    found = defaultdict[int, MessageCodes](MessageCodes)
    for number, people, model, confidence in session.execute(rows):
        found[number] = MessageCodes(_codes(question, people), _codes(question, model), confidence)
    return {number: found[number] for number in message_ids}


def coder_labels(session: Session, question: Question, *, only_blind: bool = False) -> list[CoderLabel]:
    """What each person said outside the game, oldest first, under the codes' present names."""
    rows = (
        usable(Message.id, Label.user_id, Label.label, Label.blind, Label.created_at)
        .join(Task, Task.message_id == Message.id)
        .join(Label, Label.task_id == Task.id)
        .where(Task.question == question.key, ~Label.played)
        .order_by(Label.id)
    )
    return [
        CoderLabel(number, user_id, codes, blind, at)
        for number, user_id, label, blind, at in session.execute(
            rows.where(Label.blind) if only_blind else rows
        )
        if (codes := _codes(question, label)) is not None
    ]


def _codes(question: Question, stored: str | None) -> Codes | None:
    label = question.current(stored)
    return question.codes_in(label) if label else None


def _check_size(messages: Collection[int]) -> None:
    if len(messages) > MOST_AT_ONCE:
        raise Refusal(f"At most {MOST_AT_ONCE} messages can be coded at once.")


def _count_as_new(session: Session, key: str, message_ids: Collection[int]) -> None:
    """A label that is replaced brings the next training nearer, as a new one does."""
    labelled = select(func.count(Task.label)).where(Task.question == key, Task.message_id.in_(message_ids))
    if replaced := session.scalar(labelled):
        tried = CustomQuestion.labels_tried
        session.execute(update(CustomQuestion).filter_by(key=key).values(labels_tried=tried - replaced))


def _tasks(session: Session, key: str, message_ids: Collection[int]) -> dict[int | None, Task]:
    among = select(Task).where(Task.question == key, Task.message_id.in_(message_ids)).order_by(Task.id)
    return {task.message_id: task for task in session.scalars(among.with_for_update(key_share=True))}


def _take_back(session: Session, tasks: Iterable[Task], actor: Actor | None, blind: bool) -> set[int]:
    """Returns the tasks that this person had labelled."""
    theirs = delete(Label).filter_by(user_id=actor and actor.id, played=False, blind=blind)
    among = Label.task_id.in_([task.id for task in tasks])
    return set(session.scalars(theirs.where(among).returning(Label.task_id)))
