"""What there is to learn from: what people wrote and how people labelled it. Never a model's answers."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import func, select, true
from sqlalchemy.orm import Session

from models.learning import Label, Task, VarietyExample
from models.log import Conversation, Message, Origin
from services.analysis.remasking import PublicFigures
from services.language.masking.rules import masked
from services.language.text.characters import folded
from services.language.varieties import UNDETERMINED
from services.questions.catalogue import VARIETY, Question
from services.questions.samples import (
    HELD_OUT,
    HELD_OUT_SHARE,
    VARIETY_OF_MESSAGE,
    consenting,
    for_testing,
    for_training,
    labelled,
    usable,
)

MOST_LABELS = 100_000
RECENT_MESSAGES = 50_000
_STOCK_PHRASE_WORDS = 3


class Labelled(NamedTuple):
    text: str
    label: str
    variety: str


class Utterance(NamedTuple):
    text: str
    variety: str
    contact: str


@dataclass(frozen=True)
class LabelledSplit:
    training: list[Labelled]
    audit: list[Labelled]
    examples: list[Labelled] = field(default_factory=list)
    """Held out from the files that varieties were added from. They are not the line's own messages."""

    @property
    def held_out(self) -> list[Labelled]:
        return self.audit + self.examples

    def without(self, label: str) -> "LabelledSplit":
        parts = (self.training, self.audit, self.examples)
        return LabelledSplit(*([one for one in part if one.label != label] for part in parts))


def labelled_split(session: Session, question: Question) -> LabelledSplit:
    variety = Task.label if question.key == VARIETY else func.coalesce(VARIETY_OF_MESSAGE, UNDETERMINED)
    offered = Task.label.in_(question.options) if question.built_in else true()
    queries = (
        source(question.key, Message.text, Task.label, variety).where(offered).order_by(Task.id.desc())
        for source in (for_training, for_testing)
    )
    training, audit = (
        [
            Labelled(text, label, code)
            for text, stored, code in session.execute(query.limit(MOST_LABELS))
            if (label := question.current(stored))
        ]
        for query in queries
    )
    if not question.built_in:
        training = _without_copies(session, question, training)
    examples: list[Labelled] = []
    if question.key == VARIETY:
        for text, code in _examples(session):
            (examples if _is_held_out(text) else training).append(Labelled(text, code, code))
    # A text that was forwarded by many would otherwise test only the model's memory.
    learned = {folded(one.text) for one in training if len(one.text.split()) > _STOCK_PHRASE_WORDS}
    unseen = ([one for one in tests if folded(one.text) not in learned] for tests in (audit, examples))
    return LabelledSplit(training, *unseen)


def _without_copies(session: Session, question: Question, training: list[Labelled]) -> list[Labelled]:
    """A text counts once, however many sent it. A copy from the blind sample would give its answer away."""

    def key(text: str) -> str:
        return folded(text).strip(" .!?")

    blind = for_testing(question.key, Message.text).join(Label, Label.task_id == Task.id).where(Label.blind)
    hidden = set(map(key, session.scalars(blind)))
    distinct = {(key(one.text), one.label): one for one in training}
    return [one for (text, _), one in distinct.items() if text not in hidden]


def unnamed_varieties(session: Session) -> dict[int, str]:
    """The texts whose variety was settled as "None of these", by task, as the variety model reads them."""
    query = labelled(VARIETY, Task.id, Message.screened_text).where(Task.label == UNDETERMINED)
    return dict(session.execute(query.order_by(Task.id.desc()).limit(MOST_LABELS)).all())


def _examples(session: Session) -> list[tuple[str, str]]:
    examples = select(VarietyExample.text, VarietyExample.variety).order_by(VarietyExample.id)
    return [(text, code) for text, code in session.execute(examples)]


def _is_held_out(text: str) -> bool:
    """A variety's examples have no contacts, so each is held out or not by its own text."""
    return zlib.crc32(text.encode()) < HELD_OUT_SHARE * 2**32


def recent_traffic(session: Session, *, with_held_out: bool = False) -> list[Utterance]:
    """`with_held_out` takes in the audited contacts too, which no model may learn from."""
    query = usable(Message.text, VARIETY_OF_MESSAGE, Conversation.contact_id)
    query = query.where(Message.variety.is_not(None), *(() if with_held_out else (~HELD_OUT,)))
    rows = session.execute(query.order_by(Message.id.desc()).limit(RECENT_MESSAGES))
    return [Utterance(text, variety, str(contact)) for text, variety, contact in rows]


def recent_replies(session: Session) -> list[Utterance]:
    query = consenting(Message.text, Conversation.variety, Conversation.contact_id)
    query = query.where(Message.origin == Origin.PERSON, ~HELD_OUT)
    rows = session.execute(query.order_by(Message.id.desc()).limit(RECENT_MESSAGES))
    return [Utterance(text, variety, str(contact)) for text, variety, contact in rows]


def variety_examples(session: Session) -> list[Utterance]:
    """For the word lists, so with their names hidden. Each example counts as a person of its own."""
    if not (examples := [example for example in _examples(session) if not _is_held_out(example[0])]):
        return []
    from services.language.masking.names import starter_recogniser

    figures = PublicFigures.load(session).names
    hidden = starter_recogniser().masked([masked(text) for text, _ in examples], figures)
    return [Utterance(text, code, text) for text, (_, code) in zip(hidden, examples, strict=True)]


def by_variety(utterances: list[Utterance]) -> dict[str, list[tuple[str, str | None]]]:
    grouped: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
    for text, variety, contact in utterances:
        grouped[variety].append((text, contact))
    return grouped
