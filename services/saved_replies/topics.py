"""What several people have lately written about, in words that none of them wrote alone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from models.log import Contact, Conversation, Message
from services.language.meaning.lexicon import Lexicon
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.tokens import words
from services.questions.samples import usable

_GAP = "…"
_LATEST_MESSAGES = 2000
_FEWEST_WORDS, _MOST_WORDS = 3, 40
_SAME_TOPIC = 0.6
"""The cosine of two messages' vectors."""
_MOST_TOPICS = 40
_TYPICAL = 5
_SAMPLES = 3
_READABLE = 0.6
"""The share of a message's words that must be left for it to be shown."""


class Topic(NamedTuple):
    contacts: int
    samples: list[str]
    """Masked messages, with a gap for each word that fewer than five contacts have written."""
    typical: list[int]
    """The ids of the messages nearest to its middle."""

    @property
    def examples(self) -> list[str]:
        """To begin a saved reply with."""
        return [" ".join(sample.replace(_GAP, "").split()) for sample in self.samples]


class _Asked(NamedTuple):
    id: int
    contact_id: int
    text: str


def lately_asked(session: Session, lexicon: Lexicon) -> list[Topic]:
    """The largest first. Each has five contacts or more."""
    asked = _latest(session)
    vectors = lexicon.meanings(lexicon.bags([message.text for message in asked])).vectors
    near, common = vectors @ vectors.T >= _SAME_TOPIC, _common_words(asked)
    neighbours = near.sum(axis=1)
    topics: list[Topic] = []
    while len(topics) < _MOST_TOPICS and neighbours.max(initial=0) >= FEWEST_PEOPLE:
        members = np.flatnonzero(near[neighbours.argmax()])
        neighbours -= near[:, members].sum(axis=1)
        near[:, members], neighbours[members] = False, 0
        central = members[np.argsort(-vectors[members] @ vectors[members].sum(axis=0), kind="stable")]
        group = [asked[n] for n in central]
        contacts, samples = len({message.contact_id for message in group}), _samples(group, common)
        if contacts >= FEWEST_PEOPLE and samples:
            topics.append(Topic(contacts, samples, [message.id for message in group[:_TYPICAL]]))
    return sorted(topics, key=lambda topic: -topic.contacts)


def _latest(session: Session) -> list[_Asked]:
    rows = session.execute(
        usable(Message.id, Contact.id, Message.text)
        .where(Message.pending.is_(None), Message.danger.is_(None), ~Conversation.urgent)
        .order_by(Message.id.desc())
        .limit(_LATEST_MESSAGES)
    )
    return [_Asked(*row) for row in rows if _FEWEST_WORDS <= len(row.text.split()) <= _MOST_WORDS]


def _common_words(asked: Sequence[_Asked]) -> set[str]:
    writers = defaultdict(set)
    for message in asked:
        for word in words(message.text):
            writers[word].add(message.contact_id)
    return {word for word, contacts in writers.items() if len(contacts) >= FEWEST_PEOPLE}


def _samples(group: Sequence[_Asked], common: Collection[str]) -> list[str]:
    blanked = ([word if word in common else _GAP for word in words(message.text)] for message in group)
    readable = (" ".join(each) for each in blanked if each and 1 - each.count(_GAP) / len(each) >= _READABLE)
    return sorted(dict.fromkeys(readable), key=lambda text: text.count(_GAP))[:_SAMPLES]
