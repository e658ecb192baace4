"""Renaming, merging and removing a question's codes, and bringing one back.

A change holds at once for whoever writes a label, since former names are read as present ones. The
labels that are stored follow a few at a time, and after a restart the work goes on.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from models.accounts import User
from models.database import Database
from models.learning import (
    Answer,
    ChangeKind,
    CodeChange,
    CustomQuestion,
    Label,
    LostCode,
    Task,
    TaskReason,
    TaskState,
)
from models.log import latest_message_id
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.labelling.verdicts import settle
from services.language.errors import Refusal
from services.questions.answers import has_code, show_labels
from services.questions.catalogue import Question, custom_row, held_question, question_from
from services.questions.editing import checked_options, claim_name
from services.questions.samples import SETTLED

MESSAGES_AT_ONCE = 200
HISTORY_SHOWN = 200


class HistoryEntry(NamedTuple):
    change: CodeChange
    user: str | None
    reversible: bool


def code_counts(session: Session, question: Question) -> Counter[str]:
    """How many messages people have given each code."""
    labels = select(Task.label, func.count()).where(Task.state.in_(SETTLED), Task.question == question.key)
    counts = Counter[str]()
    for stored, count in session.execute(labels.group_by(Task.label)):
        if label := question.current(stored):
            counts.update(dict.fromkeys(question.codes_in(label), count))
    return counts


def history(session: Session, question: Question) -> list[HistoryEntry]:
    """Newest first."""
    changes = select(CodeChange, User.name, exists().where(LostCode.change_id == CodeChange.id)).outerjoin(
        User
    )
    newest = changes.where(CodeChange.question == question.key).order_by(CodeChange.id.desc())
    return [HistoryEntry(*row) for row in session.execute(newest.limit(HISTORY_SHOWN))]


def rename_code(session: Session, key: str, code: str, name: str, actor: Actor | None) -> None:
    row, name = _row_with(session, key, code), " ".join(name.split())
    if name == code:
        return
    others = [option for option in row.options if option != code]
    if not name or replace(question_from(row), options=tuple(others), former_codes={}).has(name):
        raise Conflict("Give it a name that no other answer has. To join two answers, merge them.")
    checked_options([name], row.several, others)
    claim_name(session, row, name, returning=row.former_codes.get(name) == code)
    options = [name if option == code else option for option in row.options]
    _record(session, row, options, CodeChange(kind=ChangeKind.RENAMED, code=code, successor=name), actor)


def merge_code(session: Session, key: str, code: str, into: str, actor: Actor | None) -> None:
    """Every message that has the code gets the other in its place."""
    row = _row_with(session, key, code, into)
    if code == into:
        raise Refusal("Choose two different answers.")
    _record(
        session,
        row,
        _without(row, code),
        CodeChange(kind=ChangeKind.MERGED, code=code, successor=into),
        actor,
    )


def remove_code(session: Session, key: str, code: str, actor: Actor | None) -> None:
    """A message that has no other code is left uncoded."""
    row = _row_with(session, key, code)
    _record(session, row, _without(row, code), CodeChange(kind=ChangeKind.REMOVED, code=code), actor)


def _row_with(session: Session, key: str, *codes: str) -> CustomQuestion:
    row = custom_row(session, key)
    if missing := [code for code in codes if code not in row.options]:
        raise Conflict(f"“{missing[0][:60]}” is not one of the answers now. A colleague may have changed it.")
    return row


def _without(row: CustomQuestion, code: str) -> list[str]:
    return checked_options([], row.several, [option for option in row.options if option != code])


def _record(
    session: Session, row: CustomQuestion, options: list[str], change: CodeChange, actor: Actor | None
) -> None:
    change.question, change.user_id = row.key, actor.id if actor else None
    change.waiting_to = latest_message_id(session)
    session.add(change)
    former = {old: change.successor if now == change.code else now for old, now in row.former_codes.items()}
    row.options, row.former_codes = options, former | {change.code: change.successor}
    if change.kind != ChangeKind.RENAMED:
        row.labels_tried = 0
    audit(session, actor, f"{change.kind} an answer", f"{row.key}: {change.code}")


async def apply_changes(database: Database, batches: int = sys.maxsize) -> bool:
    """Bring the stored labels up to date, and return whether they are. Several callers may share the work."""
    for _ in range(batches):
        if not (found := await database.read(_next_messages)):
            return True
        await database.write(_apply, *found)
    return False


def _next_messages(session: Session) -> tuple[int, int, list[int]] | None:
    waiting = select(CodeChange).where(CodeChange.waiting_to > 0).order_by(CodeChange.id).limit(1)
    if not (change := session.scalar(waiting)):
        return None
    question = question_from(session.get_one(CustomQuestion, change.question))
    holds = partial(has_code, question=question, code=change.code)
    labelled = exists().where(Label.task_id == Task.id, holds(Label.label))
    ids = set[int | None]()
    for table, condition in (
        (Answer, holds(Answer.predicted) | holds(Answer.corrected)),
        (Task, holds(Task.label) | labelled),
    ):
        among = select(table.message_id).where(table.message_id <= change.waiting_to, condition)
        newest = among.where(table.question == question.key).order_by(table.message_id.desc())
        ids.update(session.scalars(newest.limit(MESSAGES_AT_ONCE)))
    return change.id, change.waiting_to, sorted(filter(None, ids))[-MESSAGES_AT_ONCE:]


def _apply(session: Session, change_id: int, waiting_to: int, message_ids: Sequence[int]) -> None:
    if not (key := session.scalar(select(CodeChange.question).filter_by(id=change_id))):
        return
    question = held_question(session, key)
    change = session.get(CodeChange, change_id, with_for_update={"key_share": True})
    if not change or change.waiting_to != waiting_to:
        return
    change.waiting_to = message_ids[0] - 1 if len(message_ids) == MESSAGES_AT_ONCE else 0
    changed = replace(question, former_codes={change.code: change.successor}).current
    among = select(Task).where(Task.question == key, Task.message_id.in_(message_ids)).order_by(Task.id)
    tasks = {task.id: task for task in session.scalars(among.with_for_update(key_share=True))}
    for task in tasks.values():
        if task.label and change.code in (codes := question.codes_in(task.label)):
            change.messages += 1
            if change.kind != ChangeKind.RENAMED:
                had = change.successor in codes
                session.add(LostCode(change_id=change.id, task_id=task.id, had_successor=had))
            _relabel(task, changed(task.label))
    voted = set()
    # What a coder said stays as they said it, unless only the name changes.
    for given in session.scalars(select(Label).where(Label.task_id.in_(tasks))).all():
        if (given.played or change.kind == ChangeKind.RENAMED) and changed(given.label) != given.label:
            given.label = changed(given.label)
            voted.add(given.task_id)
            if not given.label:
                session.delete(given)
    answers = select(Answer).where(Answer.question == key, Answer.message_id.in_(message_ids))
    for answer in session.scalars(answers.order_by(Answer.message_id).with_for_update()):
        answer.predicted, answer.corrected = changed(answer.predicted), changed(answer.corrected)
    session.flush()
    for task_id in sorted(voted):
        if tasks[task_id].state == TaskState.DISPUTED:  # a merge may have ended the dispute
            settle(session, task_id)


def _relabel(task: Task, label: str | None) -> None:
    task.label = label
    if not label:
        task.state = TaskState.OPEN
        if task.reason != TaskReason.AUDIT:
            task.reason = TaskReason.DOUBT  # the game deals no other kind


async def bring_back(database: Database, key: str, change_id: int, actor: Actor | None) -> None:
    """Undo a merge or a removal. If it is cut off, it can be repeated."""
    await apply_changes(database)
    await database.write(_offer_again, key, change_id, actor)
    while await database.write(_give_back, key, change_id):
        pass


def _offer_again(session: Session, key: str, change_id: int, actor: Actor | None) -> None:
    row = custom_row(session, key)
    lost = exists().where(LostCode.change_id == CodeChange.id)
    if not (change := session.scalar(select(CodeChange).filter_by(id=change_id, question=key).where(lost))):
        raise NotFound("That answer has already been brought back.")
    if change.code not in row.options:
        claim_name(session, row, change.code, returning=True)
        row.former_codes = row.former_codes | dict.fromkeys(_earlier_names(session, row, change), change.code)
        row.options = checked_options([change.code], row.several, row.options)
        restored = CodeChange(
            question=key, user_id=actor and actor.id, kind=ChangeKind.RESTORED, code=change.code
        )
        session.add(restored)
        audit(session, actor, "restored an answer", f"{key}: {change.code}")


def _earlier_names(session: Session, row: CustomQuestion, change: CodeChange) -> set[str]:
    """The former names that meant this change's code when it was made."""
    earlier = select(CodeChange).where(CodeChange.question == row.key, CodeChange.id < change.id)
    names = {change.code}
    for step in session.scalars(earlier.order_by(CodeChange.id.desc())):
        if step.successor in names and step.code in row.former_codes:
            names.add(step.code)
    return names - {change.code}


def _give_back(session: Session, key: str, change_id: int) -> bool:
    """A message that has been given another answer since keeps it."""
    session.execute(update(CustomQuestion).filter_by(key=key).values(labels_tried=0))
    question, change = held_question(session, key), session.get_one(CodeChange, change_id)
    if not question.has(change.code):
        return False
    some = select(Task, LostCode.had_successor).join(LostCode).where(LostCode.change_id == change_id)
    rows = session.execute(
        some.order_by(Task.id).limit(MESSAGES_AT_ONCE).with_for_update(key_share=True)
    ).all()
    successor, labels = question.current(change.successor), {}
    for task, had_successor in rows:
        label = question.current(task.label)
        codes = set(question.codes_in(label)) if label else set()
        if task.message_id and (successor in codes if successor else question.several or not codes):
            kept = codes if had_successor else codes - {successor}
            labels[task.message_id] = task.label = question.label_of({change.code, *kept})
            task.state = TaskState.RULED
    done = LostCode.task_id.in_([task.id for task, _ in rows])
    session.execute(delete(LostCode).where(LostCode.change_id == change_id, done))
    show_labels(session, key, labels.items())
    return bool(rows)
