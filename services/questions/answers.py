"""People's answers as the log shows them, which are written and cleared here alone.

Variety and sentiment have columns on the message, and a custom question has a row in `answers`.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, delete, func, insert, select, update
from sqlalchemy.orm import QueryableAttribute, Session

from models.batch import batch_of, run_batch
from models.database import Database
from models.learning import BETWEEN_CODES, Answer, CustomQuestion, Task
from models.log import Message
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.questions.catalogue import SENTIMENT, VARIETY, Question, custom_row
from services.questions.samples import id_range

_IDS_TO_CLEAR = 1000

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


def show_labels(session: Session, question: str, labels: Iterable[tuple[int, str | None]]) -> None:
    """Make people's answers the ones that the log shows. None gives the model's back."""
    rows = [(message_id, question, label) for message_id, label in labels]
    for statement in [_SHOW_BUILT_IN[question]] if question in _SHOW_BUILT_IN else _SHOW_CUSTOM:
        run_batch(session, statement, rows)


def has_code(label: QueryableAttribute[str | None], question: Question, code: str) -> ColumnElement[bool]:
    """Whether a column of labels, such as `Answer.answer`, holds this code."""
    return among_codes(label, code) if question.several else label == code


def among_codes(label: QueryableAttribute[str | None], code: str) -> ColumnElement[bool]:
    """LIKE rules most labels out quickly, but on SQLite it ignores letter case."""
    padded = BETWEEN_CODES + label + BETWEEN_CODES
    is_whole = func.replace(padded, f"{BETWEEN_CODES}{code}{BETWEEN_CODES}", "") != padded
    return label.contains(code, autoescape=True) & is_whole


def ask_again(session: Session, message_ids: Collection[int]) -> None:
    """These messages were edited, so what people and models said of them no longer holds."""
    if not message_ids:
        return
    # In the order in which `QuestionAnswerer` takes its locks.
    before = min(message_ids) - 1
    session.execute(
        update(CustomQuestion).where(CustomQuestion.answered_to > before).values(answered_to=before)
    )
    session.execute(delete(Task).where(Task.message_id.in_(message_ids)))
    session.execute(delete(Answer).where(Answer.message_id.in_(message_ids)))
    uncorrected = dict.fromkeys(_CORRECTED.values())
    session.execute(update(Message).where(Message.id.in_(message_ids)).values(uncorrected))


async def remove_question(database: Database, key: str, actor: Actor) -> None:
    """Its answers and labels go first, a few at a time, so a removal that is cut off can be repeated."""
    await database.write(_stop_asking, key)
    ids = await database.read(id_range)
    for start in ids[::_IDS_TO_CLEAR]:
        await database.write(_clear, key, start)
    await database.write(_delete_question, key, actor)


def _stop_asking(session: Session, key: str) -> None:
    question = custom_row(session, key)
    question.asked, question.model = False, None


def _clear(session: Session, key: str, start: int) -> None:
    for table in (Answer, Task):
        among = table.message_id.between(start, start + _IDS_TO_CLEAR - 1)
        session.execute(delete(table).where(among, table.question == key))


def _delete_question(session: Session, key: str, actor: Actor) -> None:
    session.delete(custom_row(session, key))
    audit(session, actor, "removed a question", key)
