"""A start for a question's model: the typical messages of the groups that its codes were made from.

No person has checked them. They are for training alone, and are never stored as labels or counted.
"""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.groupings import Grouping, ThemeGroup
from models.learning import Task
from models.log import Message
from services.questions.catalogue import find_question
from services.questions.samples import HELD_OUT, SETTLED, usable

MOST_FOR_A_GROUP = 30
_ids = batch_of(Message.id)


class Seed(NamedTuple):
    message_id: int
    text: str
    code: str


def seeds(session: Session, key: str) -> list[Seed]:
    """From the more typical half of each group. None is held out, and people have coded none."""
    question = find_question(session, key)
    groups = select(ThemeGroup.name, ThemeGroup.members).join(Grouping).where(Grouping.question == key)
    coded = select(Task.id).where(
        Task.message_id == Message.id, Task.question == key, Task.state.in_(SETTLED)
    )
    texts = usable(Message.id, Message.text).where(Message.id.in_(select(_ids)), ~HELD_OUT, ~coded.exists())
    found = []
    for name, members in session.execute(groups.where(ThemeGroup.kept)).all():
        if code := question.current(name):
            typical = members[: min(len(members) // 2 + 1, MOST_FOR_A_GROUP)]
            found += [Seed(number, text, code) for number, text in run_batch(session, texts, zip(typical))]
    return found
