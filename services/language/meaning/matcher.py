"""Ranking saved replies by what a message means.

A message is explained as a blend of the examples nearest to it (kernel ridge regression), and a reply scores
its examples' share of the blend. Nothing is trained beforehand, so a new example counts at once.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from threading import Lock

import numpy as np

from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon
from services.language.meaning.neighbours import MOST_IN_AN_INDEX, Index, Points, nearest
from services.language.ml.terms import Bags, forms_of

_NEIGHBOURS = 64
_NOISE = 0.3
_CHOICE_WEIGHT = 2
"""A moderator's choice counts as this many examples."""
_FITS = 0.355
_PLENTY_OF_EXAMPLES = 8
_MOST_COUNTED = 20
_USUAL_REPLIES = 30
_LENGTH_ALLOWANCE = 0.3
_WORTH_A_LOOK = 0.1
"""Once one reply fits, others are offered down to this share of its score."""
_STORED = np.dtype("<u4")


def features(text: str) -> bytes:
    """What `Matcher.learn` needs of a message: hashes, in no order, that are the same under every pack."""
    return Bags.of([forms_of(text)]).terms.astype(_STORED).tobytes()


class Matcher:
    """Safe to share between threads."""

    def __init__(self, examples: Iterable[tuple[int, str]], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._lock = Lock()
        # An example that several replies share counts in full for each of them.
        answers: defaultdict[str, set[int]] = defaultdict(set)
        for reply, text in examples:
            answers[text.strip()].add(reply)
        answers.pop("", None)
        texts = list(answers)
        # These two go by the number of the example or choice.
        self._replies = [tuple(sorted(replies)) for replies in answers.values()]
        self._weights = [1] * len(texts)
        self._examples_of = Counter(chain.from_iterable(self._replies))
        self._counted = sum(min(count, _MOST_COUNTED) for count in self._examples_of.values())
        self._choices: dict[int, int] = {}
        self._unindexed: list[Bags] = []
        self._indexes: list[Index] = []
        for start in range(0, len(texts), MOST_IN_AN_INDEX):
            self._index(lexicon.bags(texts[start : start + MOST_IN_AN_INDEX]))

    def learn(self, reply: int, features: bytes) -> None:
        """A message with these `features` was answered with this reply."""
        if not features:
            return
        terms = np.frombuffer(features, _STORED)
        with self._lock:
            number = self._choices.setdefault(hash((reply, features)), len(self._replies))
            if number == len(self._replies):
                self._replies.append((reply,))
                self._weights.append(0)
                self._unindexed.append(Bags.sized(terms, np.array([len(terms)])))
                self._counted += self._examples_of[reply] < _MOST_COUNTED
                self._examples_of[reply] += 1
            self._weights[number] += _CHOICE_WEIGHT
            if len(self._unindexed) == TEXTS_AT_ONCE:
                self._index_choices()

    def predict(self, text: str, limit: int = 3) -> list[tuple[int, float]]:
        """Replies and their scores, from 0 to 1 and best first. Empty when nothing fits."""
        ranked = sorted(self._scores(text).items(), key=lambda pair: -pair[1])
        if not ranked or ranked[0][1] < self._bar(ranked[0][0]):
            return []
        lowest = _WORTH_A_LOOK * ranked[0][1]
        return [(reply, round(min(score, 1), 3)) for reply, score in ranked[:limit] if score >= lowest]

    def _scores(self, text: str) -> dict[int, float]:
        with self._lock:
            self._index_choices()
            indexes = self._indexes
        message = Points.of(self._lexicon.bags([text]), self._lexicon)
        if not indexes or not len(message.bags.terms):
            return {}
        examples = nearest(message, indexes, self._lexicon, _NEIGHBOURS)
        numbers = examples.numbers.tolist()
        similarities = Points.joined([message, examples]).similarities(self._lexicon)
        noise = np.diag([_NOISE / self._weights[number] for number in numbers])
        blend = np.linalg.solve(similarities[1:, 1:] + noise, similarities[0, 1:])
        # A short example can explain only so much of a long message, and says too much about a shorter one.
        typical = np.exp(np.average(np.log(examples.sizes), weights=blend.clip(1e-9)))
        blend *= (message.sizes[0] / typical) ** _LENGTH_ALLOWANCE
        scores: defaultdict[int, float] = defaultdict(float)
        for number, share in zip(numbers, blend.tolist(), strict=True):
            for reply in self._replies[number]:
                scores[reply] += share
        return scores

    def _bar(self, reply: int) -> float:
        """The score that fits. Few examples explain less, and few replies match less by chance."""
        replies = len(self._examples_of)
        examples = (self._counted / replies) ** 0.75 * min(self._examples_of[reply], _MOST_COUNTED) ** 0.25
        bar = _FITS * math.pow(min(examples / _PLENTY_OF_EXAMPLES, 1), 0.35)
        return bar + 0.015 * math.log(replies / _USUAL_REPLIES)

    def _index_choices(self) -> None:
        if self._unindexed:
            self._index(Bags.joined(self._unindexed))
            self._unindexed = []

    def _index(self, bags: Bags) -> None:
        """Small indexes are merged as they grow, so there are few to search and none is rebuilt often."""
        indexes = list(self._indexes)
        points = Points.of(bags, self._lexicon, sum(len(index.points) for index in indexes))
        while indexes and len(indexes[-1].points) <= min(2 * len(points), MOST_IN_AN_INDEX - len(points)):
            points = Points.joined([indexes.pop().points, points])
        self._indexes = [*indexes, Index(points)]
