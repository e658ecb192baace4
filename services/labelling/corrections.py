"""Labels that need no vote: a moderator's correction, and those in an imported file."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import func, insert, literal, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.learning import Answer, Label, Reason, Task, TaskState
from models.log import Conversation, Direction, Message
from services.accounts.credentials import Actor
from services.core.errors import NotFound
from services.language.varieties import UNDETERMINED
from services.language.variety import evidence
from services.questions.catalogue import SENTIMENT, VARIETY, find_question
from services.questions.samples import WRITTEN_BY_THE_AUDIENCE, usable

_labels = batch_of(Task.message_id, Task.question, Task.label)
_CORRECTED = {VARIETY: Message.corrected_variety, SENTIMENT: Message.corrected_sentiment}
_SHOW_BUILT_IN = {
    question: update(Message).where(Message.id == _labels.c.message_id).values({column: _labels.c.label})
    for question, column in _CORRECTED.items()
}
_its_answer = (Answer.message_id == _labels.c.message_id, Answer.question == _labels.c.question)
_SHOW_CUSTOM = (
    update(Answer).where(*_its_answer).values(corrected=_labels.c.label),
    insert(Answer).from_select(
        ["message_id", "question", "corrected"],
        select(_labels).where(~select(Answer.message_id).where(*_its_answer).exists()),
    ),
)
_its_task = (Task.message_id == _labels.c.message_id, Task.question == _labels.c.question)
_KEEP_IMPORTED = (
    update(Task)
    .where(*_its_task, Task.reason == Reason.IMPORT)
    .values(label=_labels.c.label, state=TaskState.RULED),
    insert(Task).from_select(
        ["message_id", "question", "label", "reason", "state"],
        select(_labels, literal(Reason.IMPORT.value), literal(TaskState.RULED.value)).where(
            ~select(Task.id).where(*_its_task).exists()
        ),
    ),
)
_IMPORTED = select(_labels).join(Task, _its_task[0] & _its_task[1]).where(Task.label == _labels.c.label)


def correct(session: Session, message_id: int, question: str, label: str, actor: Actor | None) -> None:
    """Put a person's answer in the place of the model's, and keep it to learn from."""
    label = find_question(session, question).option(label)
    message = session.get(Message, message_id, with_for_update={"key_share": True})
    if not message:
        raise NotFound("There is no such message. It may have been erased.")
    show_labels(session, question, [(message_id, label)])
    session.expire(message, [column.key for column in _CORRECTED.values()])
    if message.direction == Direction.IN:
        _carry_to_conversation(session, message, question, label)
    if not session.scalar(usable(Message.id).where(Message.id == message_id)):
        return
    task = session.scalar(select(Task).where(Task.message_id == message_id, Task.question == question))
    if not task:
        task = Task(message_id=message_id, question=question, reason=Reason.CORRECTION, state=TaskState.RULED)
        session.add(task)
    # People correct only mistakes, so a correction must not be what brings a message into the audit.
    if task.reason != Reason.AUDIT or task.label:
        task.state, task.label, task.confidence = TaskState.RULED, label, None
    session.flush()
    note_ruling(session, task, label, actor)


def note_ruling(session: Session, task: Task, label: str, actor: Actor | None) -> None:
    who = {"task_id": task.id, "user_id": actor.id if actor else None, "played": False}
    if earlier := session.scalar(select(Label).filter_by(**who)):
        earlier.label = label
    else:
        session.add(Label(**who, label=label))
    session.flush()


def _carry_to_conversation(session: Session, message: Message, question: str, label: str) -> None:
    conversation = session.get_one(Conversation, message.conversation_id)
    if question == VARIETY and label != UNDETERMINED:
        conversation.evidence = evidence.corrected(conversation.evidence or {}, label)
        conversation.variety = evidence.likeliest(conversation.evidence)
    elif question == SENTIMENT:
        theirs = (Message.conversation_id == conversation.id, WRITTEN_BY_THE_AUDIENCE)
        if message.id == session.scalar(select(func.max(Message.id)).where(*theirs)):
            conversation.sentiment = label


def store_imported(session: Session, labels: Iterable[tuple[int, str, str]]) -> None:
    """Keep (message id, question, option) rows, a few hundred at a time. It is safe to repeat.

    `Question.option` turns a file's cell into an option. What people decided on the line itself stands.
    """
    rows = [(*task, label) for task, label in {(number, key): label for number, key, label in labels}.items()]
    for statement in _KEEP_IMPORTED:
        run_batch(session, statement, rows)
    kept = defaultdict(list)
    for row in run_batch(session, _IMPORTED, rows):
        kept[row.question].append((row.message_id, row.label))
    for question, answers in kept.items():
        show_labels(session, question, answers)


def show_labels(session: Session, question: str, labels: Iterable[tuple[int, str | None]]) -> None:
    """Make people's answers the ones that the log shows. None gives the model's back."""
    rows = [(message_id, question, label) for message_id, label in labels]
    for statement in [_SHOW_BUILT_IN[question]] if question in _SHOW_BUILT_IN else _SHOW_CUSTOM:
        run_batch(session, statement, rows)
