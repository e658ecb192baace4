"""Labels that need no vote: a moderator's correction, an analyst's ruling, and those in an imported file."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import delete, func, insert, literal, select, update
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.learning import CustomQuestion, Label, Task, TaskReason, TaskState
from models.log import Contact, Conversation, Direction, Message
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound
from services.labelling.verdicts import reopen
from services.language.varieties import UNDETERMINED
from services.language.variety import evidence
from services.questions.answers import show_labels
from services.questions.catalogue import SENTIMENT, VARIETY, held_question, question_of
from services.questions.samples import WRITTEN_BY_THE_AUDIENCE

_labels = batch_of(Task.message_id, Task.question, Task.label)
_its_task = (Task.message_id == _labels.c.message_id, Task.question == _labels.c.question)
_KEEP_IMPORTED = (
    update(Task)
    .where(*_its_task, Task.reason == TaskReason.IMPORT)
    .where(~select(Label.id).where(Label.task_id == Task.id, ~Label.played).exists())
    .values(label=_labels.c.label, state=TaskState.RULED),
    insert(Task).from_select(
        ["message_id", "question", "label", "reason", "state"],
        select(_labels, literal(TaskReason.IMPORT.value), literal(TaskState.RULED.value)).where(
            ~select(Task.id).where(*_its_task).exists()
        ),
    ),
)
_IMPORTED = select(_labels).join(Task, _its_task[0] & _its_task[1]).where(Task.label == _labels.c.label)


def correct(session: Session, message_id: int, question: str, label: str, actor: Actor | None) -> None:
    """Put a person's answer in the place of the model's, and keep it to learn from."""
    label = held_question(session, question).option(label)
    message = session.get(Message, message_id, with_for_update={"key_share": True})
    if not message:
        raise NotFound("There is no such message. It may have been erased.")
    if message.direction == Direction.IN:
        _carry_to_conversation(session, message, question, label)
    # Its names may not be hidden yet. The label is kept, and whatever learns from it waits for that.
    theirs = (
        select(Message.id).join(Conversation).join(Contact).where(WRITTEN_BY_THE_AUDIENCE, ~Contact.withdrawn)
    )
    if session.scalar(theirs.where(Message.id == message_id)):
        about = {"message_id": message_id, "question": question}
        task = session.scalar(select(Task).filter_by(**about)) or Task(**about, reason=TaskReason.CORRECTION)
        # People correct only mistakes, so a correction must not be what brings a message into the audit.
        _record(session, task, label, actor, settles=task.reason != TaskReason.AUDIT or bool(task.label))
    else:
        show_labels(session, question, [(message_id, label)])  # but nothing may learn from it
    session.flush()
    session.expire(message)


def rule(session: Session, task_id: int, label: str | None, actor: Actor) -> None:
    """Settle a task or change its label. With no label, set it aside. The game uses it as a known answer."""
    task = _revised(session, task_id)
    _record(session, task, label and held_question(session, task.question).option(label), actor)


def settle_dispute(session: Session, task_id: int, label: str | None, actor: Actor) -> None:
    """Unless someone else got there first."""
    task = session.get(Task, task_id, with_for_update={"key_share": True})
    if task and task.state not in (TaskState.OPEN, TaskState.DISPUTED):
        answer = question_of(session, task).name_of(task.label) if task.label else "Cannot tell"
        raise Conflict(
            f"This was settled after you opened the page: “{answer}”. You can change that under Labels."
        )
    rule(session, task_id, label, actor)


def ask_players_again(session: Session, task_id: int) -> None:
    task = _revised(session, task_id)
    if task.state not in (TaskState.OPEN, TaskState.DISPUTED):
        session.execute(delete(Label).where(Label.task_id == task_id))
        reopen(session, [task_id], task.label)


def _revised(session: Session, task_id: int) -> Task:
    """A custom question's model may have learned the old label, so it is due to be trained again."""
    of_task = select(Task.question).where(Task.id == task_id, Task.label.is_not(None))
    session.execute(update(CustomQuestion).where(CustomQuestion.key.in_(of_task)).values(labels_tried=0))
    if task := session.get(Task, task_id, with_for_update={"key_share": True}):
        return task
    raise NotFound("That task is gone. Its message may have been erased.")


def _record(
    session: Session, task: Task, label: str | None, actor: Actor | None, *, settles: bool = True
) -> None:
    """Write one person's decision: on the task, among that person's labels, and in the log."""
    if settles:
        task.state, task.label, task.confidence = TaskState.RULED if label else TaskState.DROPPED, label, None
    session.add(task)
    session.flush()
    who = {"task_id": task.id, "user_id": actor.id if actor else None, "played": False, "blind": False}
    theirs = session.scalar(select(Label).filter_by(**who)) or Label(**who)
    theirs.label = label
    session.add(theirs)
    if task.message_id:
        show_labels(session, task.question, [(task.message_id, label)])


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
    """Keep (message id, question, label) rows, a few hundred at a time. It is safe to repeat.

    `Question.read_cell` turns a file's cell into a label. What people decided on the line itself stands.
    """
    latest = {(number, key): label for number, key, label in labels}
    questions = {key: held_question(session, key) for key in sorted({key for _, key in latest})}
    rows = [(*task, now) for task, label in latest.items() if (now := questions[task[1]].current(label))]
    for statement in _KEEP_IMPORTED:
        run_batch(session, statement, rows)
    kept = defaultdict(list)
    for row in run_batch(session, _IMPORTED, rows):
        kept[row.question].append((row.message_id, row.label))
    for question, answers in kept.items():
        show_labels(session, question, answers)
