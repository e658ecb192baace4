"""Which messages may be labelled or trained on, and the audit sample that measures the models.

A fixed fifth of the contacts is held out. The audit sample is drawn from their messages, and no pack ever
trains on them, so old and new packs meet it on equal terms.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select, true
from sqlalchemy.orm import QueryableAttribute, Session, aliased

from models.danger import DangerFlag
from models.insights import Episode
from models.learning import Answer, Task, TaskReason, TaskState
from models.log import IS_MASKED, UNCOUNTED_KINDS, Contact, Conversation, Direction, Message
from models.views import message_log
from services.questions.catalogue import SENTIMENT, VARIETY, Question

FEWEST_AUDITED = 20

SETTLED = (TaskState.AGREED, TaskState.RULED)
HELD_OUT_SHARE = 0.2
# Multiplying by the golden ratio spreads ids evenly, whatever order the contacts came in.
_RANGE = 2**32
_GOLDEN = 2_654_435_769

HELD_OUT = Conversation.contact_id * _GOLDEN % _RANGE < int(HELD_OUT_SHARE * _RANGE)
WRITTEN_BY_THE_AUDIENCE = and_(
    Message.direction == Direction.IN, Message.kind.not_in(UNCOUNTED_KINDS), Message.text != ""
)
VARIETY_OF_MESSAGE = func.coalesce(Message.corrected_variety, Message.variety)

_neighbour = aliased(Message)
_flags = (
    select(_neighbour.id)
    .outerjoin(DangerFlag, DangerFlag.message_id == _neighbour.id)
    .where(_neighbour.conversation_id == Conversation.id)
    .where(_neighbour.danger.is_not(None) | DangerFlag.message_id.is_not(None))
)
# Unless it was a false alarm, a thread stays hidden after its flag is cleared: what was said has not changed.
FIT_FOR_PLAYERS = and_(~Conversation.urgent, ~_flags.where(DangerFlag.is_real.is_not(False)).exists())


def consenting(*columns: Any) -> Select[*tuple[Any, ...]]:
    """Select from the masked messages, in and out, of contacts who have not withdrawn."""
    return (
        select(*columns)
        .select_from(Message)
        .join(Conversation, Conversation.id == Message.conversation_id)
        .join(Contact, Contact.id == Conversation.contact_id)
        .where(~Contact.withdrawn, IS_MASKED)
    )


def usable(*columns: Any) -> Select[*tuple[Any, ...]]:
    """Select from the messages that may be labelled and trained on."""
    return consenting(*columns).where(WRITTEN_BY_THE_AUDIENCE)


def in_episodes(question: Question) -> ColumnElement[bool]:
    """Whether the question is asked of `Message`."""
    if not question.episodes:
        return true()
    log = message_log.alias().c
    return select(log.id).where(log.id == Message.id, log.episode.in_(question.episodes)).exists()


def labelled(question: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Select from usable messages and their tasks, where people have settled this question."""
    return (
        usable(*columns)
        .join(Task, Task.message_id == Message.id)
        .where(Task.question == question, Task.state.in_(SETTLED))
    )


def for_training(question: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    return labelled(question, *columns).where(~HELD_OUT)


def for_testing(question: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Corrections and picks are left out, since they are mostly a model's mistakes. Imports are not."""
    return labelled(question, *columns).where(
        HELD_OUT, Task.reason.in_((TaskReason.AUDIT, TaskReason.IMPORT))
    )


def model_answer(question: str) -> ColumnElement[str | None] | QueryableAttribute[str | None]:
    """What the model said about `Message`, whatever people said afterwards."""
    if question in (VARIETY, SENTIMENT):
        return Message.variety if question == VARIETY else Message.sentiment
    of_message = select(Answer.predicted).where(Answer.message_id == Message.id, Answer.question == question)
    return of_message.correlate(Message).scalar_subquery()


def audit_sample(question: str) -> Select[*tuple[Any, ...]]:
    """Rows of (message_id, people, model). It is joined to Conversation and Contact, for further filters."""
    model = model_answer(question)
    columns = (Message.id.label("message_id"), Task.label.label("people"), model.label("model"))
    return for_testing(question, *columns).where(model.is_not(None))


def episode_ids(session: Session, question: Question) -> Sequence[int]:
    """The messages that were sent while the question's episodes ran. `in_episodes` is true of no others."""
    during = and_(Message.created_at >= Episode.starts_at, Message.created_at < Episode.ends_at)
    sent = (
        select(Message.id)
        .select_from(Episode)
        .join(Message, during)
        .where(Episode.name.in_(question.episodes))
    )
    return list(set(session.scalars(sent)))


def id_range(session: Session) -> range:
    # Asked for together, they would make SQLite scan the table.
    first, last = (session.scalar(select(end(Message.id))) for end in (func.min, func.max))
    return range(first or 1, (last or 0) + 1)
