"""Messages as the danger model reads them: bare words, in overlapping passages."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from services.language.danger.concepts import concepts_in
from services.language.ml.features import LONGEST_FORM, Batch, Floats, Indices, Spelt, paired
from services.language.ml.linear import Features, Linear, length_weights
from services.language.text.characters import folded

_SHORT, _LONG = 24, 80  # words in a passage
_MOST_WORDS = 400  # of a longer message, the start and the end are read
_WORD = re.compile(rf"[^\W\d_]{{1,{LONGEST_FORM}}}|\d+")
_PLACEHOLDER = re.compile(r"<[a-z]+>|@\w+")
# Some sources have a space for an apostrophe, and others nothing. That must not tell them apart.
_SPLIT_CONTRACTION = re.compile(r" (?:(?<=n )t|(?<=\bi )m|(?<=[te] )s|ll|ve|(?<=[uy] )re)\b")
_IN_FULL = {"im": ("i", "am"), "ive": ("i", "have")}


def words_of(text: str) -> list[str]:
    """Letter case and punctuation are not read, and a number is only small, middling or large."""
    plain = _PLACEHOLDER.sub(" ", folded(text)).replace("'", "")
    found = _WORD.findall(_SPLIT_CONTRACTION.sub(lambda ending: ending[0][1:], plain))
    words = [part for word in found for part in _IN_FULL.get(word, (word,))]
    return words if len(words) <= _MOST_WORDS else words[: _MOST_WORDS // 2] + words[-_MOST_WORDS // 2 :]


class Passages(NamedTuple):
    words: list[Sequence[str]]
    features: Features
    firsts: Indices
    """The number of each message's first passage."""

    @classmethod
    def short(cls, messages: Sequence[Sequence[str]]) -> Self:
        """In a longer passage, the rest would drown the sentence that matters."""
        return cls._of(messages, _SHORT, concepts_in)

    @classmethod
    def long(cls, messages: Sequence[Sequence[str]]) -> Self:
        return cls._of(messages, _LONG, lambda _: [])

    @classmethod
    def _of(
        cls, messages: Sequence[Sequence[str]], size: int, extras: Callable[[Sequence[str]], list[str]]
    ) -> Self:
        passages: list[Sequence[str]] = []
        firsts = []
        for words in messages:
            firsts.append(len(passages))
            starts = range(0, max(1, len(words) - size // 2), size // 2)
            passages += [words[start : start + size] for start in starts]
        extended = [("", *passage, *extras(passage)) for passage in passages]
        laid = [*chain.from_iterable(extended)]
        numbers = {word: number for number, word in enumerate(dict.fromkeys(laid))}
        lengths = np.array([*map(len, extended)])
        batch = Batch.sized(np.fromiter(map(numbers.__getitem__, laid), np.intp), lengths)
        spelt = Spelt.of([*map(_form, numbers)])
        hashes = spelt.words[batch.rows]
        return cls(passages, Features(batch, spelt, paired(batch.before(hashes), hashes)), np.array(firsts))

    def owners(self) -> Indices:
        """The message that each passage is from."""
        return np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=len(self.words)))

    def scores(self, linear: Linear) -> Floats:
        batch, spelt, pairs = self.features
        sums = batch.sums(linear.of_words(spelt)[batch.rows] + linear.of_hashes(pairs))
        scores: Floats = sums * length_weights(batch)
        return scores

    def highest(self, linear: Linear) -> Floats:
        """The score of each message's most alarming passage."""
        return np.maximum.reduceat(self.scores(linear)[:, 0], self.firsts)


def _form(word: str) -> str:
    if not word.isdecimal():
        return word
    return "1" if len(word) == 1 else "20" if len(word) == 2 else "500"
