"""What is being coded: one question, in one episode or outside them all."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select
from sqlalchemy.orm import Session

from models.insights import Episode
from models.learning import Answer, Task, TaskState
from models.log import Message, latest_message_id
from models.views import message_log
from services.core.errors import NotFound
from services.questions.catalogue import Question, custom_question
from services.questions.samples import usable

NO_EPISODE = ""
LATEST_OUTSIDE_EPISODES = 50_000
"""Messages that are in no episode are looked for among this many of the line's latest."""

COPY_KEY = func.rtrim(func.lower(Message.text), " .!\n")
"""Messages that share it are copies. It is SQL, so that a search for copies does not hold Python's lock."""


@dataclass(frozen=True)
class Scope:
    question: Question
    episode: str
    among: ColumnElement[bool]

    def messages(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        return usable(*columns).where(self.among)


def episodes_of(session: Session, question: Question) -> list[str]:
    """Newest first. A question about the whole log ends with NO_EPISODE."""
    names = session.scalars(select(Episode.name).order_by(Episode.starts_at.desc(), Episode.id.desc()))
    return (
        [name for name in names if name in question.episodes] if question.episodes else [*names, NO_EPISODE]
    )


def scope_of(session: Session, question: Question, episode: str) -> Scope:
    if episode not in episodes_of(session, question):
        raise NotFound("This question is not asked of that episode, or the episode has been removed.")
    log = message_log.alias().c
    belongs: ColumnElement[bool]
    if episode == NO_EPISODE:
        window = Message.id > latest_message_id(session) - LATEST_OUTSIDE_EPISODES
        belongs = log.episode.is_(None)
    else:
        row = session.scalars(select(Episode).where(Episode.name == episode)).one()
        window = and_(Message.created_at >= row.starts_at, Message.created_at < row.ends_at)
        belongs = log.episode == episode
    return Scope(question, episode, window & select(log.id).where(log.id == Message.id, belongs).exists())


def find_scope(session: Session, key: str, episode: str) -> Scope:
    return scope_of(session, custom_question(session, key), episode)


def coded(question: Question, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Select from the messages that people have coded, in any episode, with their `Task` and `Answer`."""
    return (
        usable(*columns)
        .join(Task, Task.message_id == Message.id)
        .join(Answer, (Answer.message_id == Task.message_id) & (Answer.question == Task.question))
        .where(Task.state.in_(TaskState), Task.question == question.key)  # the index begins with the state
        .where(Answer.corrected.is_not(None))
    )
