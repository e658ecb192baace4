"""Messages as the danger model reads them: bare words, in overlapping passages."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from services.language.danger import concepts
from services.language.ml.features import (
    LONGEST_FORM,
    Batch,
    Floats,
    Hashes,
    Indices,
    Spelt,
    owners,
    paired,
    runs,
)
from services.language.ml.linear import Features, Linear, length_weights
from services.language.ml.vocabulary import Cached, Vocabulary
from services.language.text.characters import folded
from services.language.text.memo import Memo

SHORT, _LONG = 24, 80  # words in a passage
_MOST_WORDS = 400  # of a longer message, the start and the end are read
_WORD = re.compile(rf"[^\W\d_]{{1,{LONGEST_FORM}}}|\d+")
_PLACEHOLDER = re.compile(r"<[a-z]+>|@\w+")
# Some sources have a space for an apostrophe, and others nothing. That must not tell them apart.
_SPLIT_CONTRACTION = re.compile(r" (?:t(?<=n t)|m(?<=\bi m)|s(?<=[te] s)|ll|ve|re(?<=[uy] re))\b")
_IN_FULL = {"im": ("i", "am"), "ive": ("i", "have")}


def words_of(text: str) -> list[str]:
    """Letter case and punctuation are not read, and a number is only small, middling or large."""
    plain = _PLACEHOLDER.sub(" ", folded(text)).replace("'", "")
    words = _WORD.findall(_SPLIT_CONTRACTION.sub(lambda ending: ending[0][1:], plain))
    if not _IN_FULL.keys().isdisjoint(words):
        words = [part for word in words for part in _IN_FULL.get(word, (word,))]
    return words if len(words) <= _MOST_WORDS else words[: _MOST_WORDS // 2] + words[-_MOST_WORDS // 2 :]


def windows(messages: Batch, size: int) -> tuple[Batch, Indices]:
    """Stretches of `size` words that overlap by half, and the number of each message's first."""
    words, step = messages.lengths - 1, size // 2
    counts = np.maximum(1, (words - 1) // step)
    firsts, message = np.cumsum(counts) - counts, owners(counts)
    skipped = (np.arange(len(message)) - firsts[message]) * step
    lengths = np.minimum(size, words[message] - skipped) + 1
    stretches = Batch.sized(messages.rows[runs(messages.starts[message] + skipped, lengths)], lengths)
    stretches.rows[stretches.starts] = 0
    return stretches, firsts


class Passages(NamedTuple):
    reader: "PassageReader"
    batch: Batch
    firsts: Indices
    """The number of each message's first passage."""

    def owners(self) -> Indices:
        """The message that each passage is from."""
        return owners(np.diff(self.firsts, append=len(self.batch.starts)))

    def features(self) -> Features:
        words, rows = np.unique(self.batch.rows, return_inverse=True)
        return Features(self.batch.with_rows(rows), self.reader.spelt(words), self._pairs())

    def scores(self, linear: Linear) -> Floats:
        tokens = self.reader.word_scores(linear)(self.batch.rows) + linear.of_hashes(self._pairs())
        scores: Floats = self.batch.sums(tokens) * length_weights(self.batch)
        return scores

    def highest(self, linear: Linear) -> Floats:
        """The score of each message's most alarming passage."""
        return np.maximum.reduceat(self.scores(linear)[:, 0], self.firsts)

    def _pairs(self) -> Hashes:
        hashes = self.reader.hashes(self.batch.rows)
        return paired(self.batch.before(hashes), hashes)


class PassageReader:
    """It works out each word once, and remembers every word that it meets. It serves one thread."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()
        self.hashes = self.vocabulary.cached(lambda words: self.spelt(words).words)
        self._concepts = self.vocabulary.cached(self._concepts_of)
        self._concept_words = Memo(concepts.as_words)
        self._scores: dict[int, tuple[Linear, Cached]] = {}  # by the model's identity, which it keeps alive

    def read(self, texts: Iterable[str]) -> Batch:
        return self.vocabulary.batch(map(words_of, texts))

    def short(self, messages: Batch) -> Passages:
        """In a longer passage, the rest would drown the sentence that matters."""
        plain, firsts = windows(messages, SHORT)
        held = np.bitwise_or.reduceat(self._concepts(plain.rows), plain.starts)
        added = [*map(self._concept_words.__getitem__, held.tolist())]
        counts = np.fromiter(map(len, added), np.intp, len(added))
        numbers = self.vocabulary.numbers([*chain.from_iterable(added)])
        rows = np.insert(plain.rows, np.repeat(plain.starts + plain.lengths, counts), numbers)
        return Passages(self, Batch.sized(rows, plain.lengths + counts), firsts)

    def long(self, messages: Batch) -> Passages:
        return Passages(self, *windows(messages, _LONG))

    def remembered(self) -> int:
        return self.vocabulary.remembered() + len(self._concept_words)

    def forget(self) -> None:
        self.vocabulary.forget()
        self._concept_words.clear()

    def spelt(self, words: Indices) -> Spelt:
        return Spelt.of([*map(_form, self.vocabulary.strings(words))])

    def word_scores(self, linear: Linear) -> Cached:
        if id(linear) not in self._scores:
            scores = self.vocabulary.cached(lambda words: linear.of_words(self.spelt(words)))
            self._scores[id(linear)] = linear, scores
        return self._scores[id(linear)][1]

    def _concepts_of(self, words: Indices) -> Hashes:
        return np.array([*map(concepts.concept_of, self.vocabulary.strings(words))], np.uint64)


Cutter = Callable[[PassageReader, Batch], Passages]


def passages_of(texts: Iterable[str], cut: Cutter = PassageReader.short) -> Passages:
    """For training, which reads each text once."""
    reader = PassageReader()
    return cut(reader, reader.read(texts))


def _form(word: str) -> str:
    if not word.isdecimal():
        return word
    return "1" if len(word) == 1 else "20" if len(word) == 2 else "500"
