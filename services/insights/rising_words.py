"""Words that more people have used lately than before."""

import math
from collections import Counter
from itertools import chain
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import regex
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.batch import batch_of, run_batch
from models.log import IS_MASKED, Message
from services.insights.facts import Facts
from services.insights.field_columns import Numbers
from services.insights.figures import RisingWord
from services.language.text.anonymity import FEWEST_PEOPLE

MOST_PEOPLE = 1000
MOST_WORDS = 12
_DRAWN_FIRST = 10 * MOST_PEOPLE
_SHUFFLE = 2_654_435_769  # multiplying by the golden ratio spreads ids evenly
_FALSE_DISCOVERIES = 0.25  # how many of the listed words may be expected to be there by chance
_LEAST_RISE = 1.5

_PLACEHOLDER = regex.compile(r"<\w+>")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}'’]*[\p{L}\p{M}]")
_ids = batch_of(Message.id)
_TEXTS = (
    select(Message.normalised)
    .join(_ids, _ids.c.id == Message.id)
    .where(Message.normalised.is_not(None), IS_MASKED)
)


class WordUse(NamedTuple):
    users: Counter[str]
    people: int


class MessageSample:
    """Messages at random, and the same ones each time."""

    def __init__(self) -> None:
        self._ids = self._contacts = np.zeros(0, np.uint32)

    def add(self, facts: Facts, wanted: Numbers) -> None:
        ids = np.concatenate([self._ids, facts["id"][wanted]])
        contacts = np.concatenate([self._contacts, facts["contact"][wanted]])
        drawn = (ids * np.uint32(_SHUFFLE)).argsort()[:_DRAWN_FIRST]
        self._ids, self._contacts = ids[drawn], contacts[drawn]

    def word_use(self, session: Session) -> WordUse:
        """Each person is judged by one message, so neither talkers nor a longer period swell a word."""
        _, firsts = np.unique(self._contacts, return_index=True)
        ids = np.sort(self._ids[np.sort(firsts)[:MOST_PEOPLE]])
        texts = [text.lower() for (text,) in run_batch(session, _TEXTS, zip(ids.tolist()))]
        return WordUse(Counter(chain.from_iterable(map(_words_in, texts))), len(texts))


def _words_in(text: str) -> set[str]:
    """Splitting is much quicker than matching, and most pieces are whole words already."""
    pieces = set(text.split())
    plain = set(filter(str.isalpha, pieces))
    return plain.union(_WORD.findall(_PLACEHOLDER.sub(" ", " ".join(pieces - plain))))


def rising_words(now: WordUse, before: WordUse) -> list[RisingWord]:
    def z_score(word: str) -> float:
        """With a continuity correction, since with so few people the normal curve overstates it."""
        users, people = now.users[word] + before.users[word], now.people + before.people
        expected = users * now.people / people
        deviation = math.sqrt(expected * (1 - users / people) * before.people / people)
        return (now.users[word] - expected - 0.5) / deviation

    common = [word for word, users in now.users.items() if users >= FEWEST_PEOPLE and len(word) > 1]
    # Any of these could have turned up lately by chance, and not only those that did.
    candidates = sum(users >= FEWEST_PEOPLE for users in (now.users + before.users).values())
    threshold = max(2, NormalDist().inv_cdf(1 - _FALSE_DISCOVERIES / max(candidates, 1)))
    risen = [
        word
        for word in common
        if now.users[word] / now.people >= _LEAST_RISE * before.users[word] / before.people
        and z_score(word) >= threshold
    ]
    best = sorted(risen, key=lambda word: (-z_score(word), word))[:MOST_WORDS]
    return [RisingWord(word=word, people=now.users[word], people_before=before.users[word]) for word in best]
