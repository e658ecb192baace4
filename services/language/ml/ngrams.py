"""Word trigrams with Kneser-Ney smoothing, for several tables of text, in one sorted array.

A key packs a table's number and three word ids. A shorter n-gram has NOTHING in its first places, and
NOTHING in the last place stands for the share that a context leaves to the next shorter one.

N-grams that too few documents hold are dropped. A document is whatever must not be read back: a message
of a corpus, or all that one contact of a line said.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from services.language.ml.features import Floats, Ids

# These sort before every word, so they have the same ids in any sorted vocabulary.
MARKERS = NOTHING, END, NUMBER, MESSAGE, START, UNKNOWN = "", "!", "#", "$", "%", "&"
FIRST_WORD = len(MARKERS)
UNKNOWN_ID = MARKERS.index(UNKNOWN)
_LAST_LETTER = "\U0010ffff"

WORD_BITS = 18
MAX_WORDS = 1 << WORD_BITS
MAX_TABLES = 1 << (63 - 3 * WORD_BITS)
WORD_MASK = MAX_WORDS - 1
_LEVELS_PER_NAT = 8
_SHARE_AT_LEVEL = np.exp(-np.arange(256, dtype=np.float32) / _LEVELS_PER_NAT)
_UNSEEN = np.float32(2e-7)
_DISCOUNT_BY_COUNT = np.array([0, 0.8, 1.2, 1.5])


class SortedVocabulary:
    """In sorted order, so that all the words with one beginning have neighbouring ids."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = [*MARKERS, *sorted(word for word in words if word not in MARKERS)]

    @classmethod
    def from_array(cls, array: NDArray[np.uint8]) -> Self:
        return cls(array.tobytes().decode().split("\n"))

    def to_array(self) -> NDArray[np.uint8]:
        return np.frombuffer("\n".join(self.words[FIRST_WORD:]).encode(), np.uint8)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return self.words[self.id_of(word)] == word

    def id_of(self, word: str) -> int:
        place = bisect_left(self.words, word)
        return place if place < len(self.words) and self.words[place] == word else UNKNOWN_ID

    def ids_of(self, words: Iterable[str]) -> NDArray[np.int64]:
        return np.fromiter(map(self.id_of, words), np.int64)

    def beginning_with(self, prefix: str) -> slice:
        start = bisect_left(self.words, prefix, FIRST_WORD)
        return slice(start, bisect_left(self.words, prefix + _LAST_LETTER, start))


def key(table: ArrayLike, first: ArrayLike, second: ArrayLike, word: ArrayLike) -> Ids:
    packed = np.asarray(table, np.int64)
    for part in (first, second, word):
        packed = packed << WORD_BITS | np.asarray(part, np.int64)
    return packed


def levels_of(shares: NDArray[np.float64]) -> NDArray[np.uint8]:
    return np.asarray(np.clip(np.round(-np.log(shares) * _LEVELS_PER_NAT), 0, 255), np.uint8)


class Ngrams:
    def __init__(
        self, vocabulary: SortedVocabulary, tables: int, keys: Ids, levels: NDArray[np.uint8]
    ) -> None:
        self.vocabulary = vocabulary
        self._keys = keys
        self._levels = levels
        self._tables = tables

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        keys = np.zeros(len(arrays[f"{name}_levels"]), np.int64)
        for place in range(4 if len(keys) else 0):
            steps = arrays[f"{name}_place_{place}"].T.copy().view("<u4").ravel()
            restarts = np.flatnonzero(keys[1:] != keys[:-1]) + 1
            # In place, or the temporary arrays would stay in the process's memory. Overflow cancels out.
            steps[restarts] -= np.add.reduceat(steps, np.append(0, restarts), dtype=np.uint32)[:-1]
            keys <<= WORD_BITS
            keys |= np.cumsum(steps, out=steps)
        vocabulary = SortedVocabulary.from_array(arrays[f"{name}_words"])
        return cls(vocabulary, int(arrays[f"{name}_tables"]), keys, arrays[f"{name}_levels"])

    def to_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """Each place of a key is kept as its step from the key before, byte by byte: that compresses well."""
        arrays: dict[str, NDArray[Any]] = {
            f"{name}_words": self.vocabulary.to_array(),
            f"{name}_tables": np.array(self._tables),
            f"{name}_levels": self._levels,
        }
        for place in range(4):
            head = self._keys >> WORD_BITS * (3 - place)
            restarts = np.diff(head >> WORD_BITS, prepend=-1) != 0
            steps = np.where(restarts, head & WORD_MASK, np.diff(head, prepend=0))
            arrays[f"{name}_place_{place}"] = steps.astype("<u4").view(np.uint8).reshape(-1, 4).T.copy()
        return arrays

    def next_word(self, weights: NDArray[Any], first: int, second: int) -> Floats:
        """The probability of every word after these two, with the tables blended by `weights`."""
        probabilities = np.zeros(len(self.vocabulary), np.float32)
        tables = np.flatnonzero(weights)
        contexts = key(tables[:, np.newaxis], [first, 0, 0], [second, second, 0], 0).tolist()
        for left, longest_first in zip(weights[tables].tolist(), contexts, strict=True):
            for context in longest_first:
                left = self._add_followers(probabilities, context, left)
        return probabilities

    def probabilities(self, tables: Ids, first: Ids, second: Ids, word: Ids) -> Floats:
        """For each table (a row), the probability of each word after its two."""
        column = tables[:, np.newaxis]
        probabilities: Floats = self._shares(key(column, 0, 0, word), 0) + _UNSEEN
        for context in (key(column, 0, second, 0), key(column, first, second, 0)):
            probabilities = self._shares(context | word, 0) + self._shares(context, 1) * probabilities
        return probabilities

    def _shares(self, keys: Ids, missing: float) -> Floats:
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, _SHARE_AT_LEVEL[self._levels[places]], missing)

    def _add_followers(self, probabilities: Floats, context: int, weight: float) -> float:
        """Adds the words seen after a context, and returns the weight that is left for a shorter one."""
        start, end = self._keys.searchsorted((context, context + WORD_MASK))
        if start == end:
            return weight
        shares = (weight * _SHARE_AT_LEVEL).take(self._levels[start:end])
        np.add.at(probabilities, self._keys[start + 1 : end] - context, shares[1:])
        return float(shares[0])


class NgramTable(NamedTuple):
    documents: Sequence[Sequence[str]]
    """Each is one stream of keys."""
    least_documents: int
    """For a run of two or three words to be kept."""
    least_word_documents: int = 1
    common_documents: int | None = None
    """Any pair of words that are each in this many documents is kept too: it points to no one message."""


def counted(vocabulary: SortedVocabulary, tables: Sequence[NgramTable]) -> Ngrams:
    ids = {word: n for n, word in enumerate(vocabulary.words)}
    keys, shares = [np.zeros(0, np.int64)], [np.zeros(0)]
    for number, table in enumerate(tables):
        words = np.fromiter(map(ids.get, chain.from_iterable(table.documents), repeat(UNKNOWN_ID)), np.int64)
        for ngrams, their_shares in _smoothed(words, table):
            keys.append(ngrams | key(number, 0, 0, 0))
            shares.append(their_shares)
    every_key = np.concatenate(keys)
    order = every_key.argsort()
    return Ngrams(vocabulary, len(tables), every_key[order], levels_of(np.concatenate(shares)[order]))


def _smoothed(words: Ids, table: NgramTable) -> Iterator[tuple[Ids, NDArray[np.float64]]]:
    documents = np.repeat(np.arange(len(table.documents)), [len(said) for said in table.documents])
    predicted = np.flatnonzero(~np.isin(words, [MARKERS.index(MESSAGE), MARKERS.index(START)]))
    trigrams = key(0, words[predicted - 2], words[predicted - 1], words[predicted])
    word_documents = np.zeros(WORD_MASK, np.int64)
    distinct_words, word_documents[distinct_words] = _documents_of(words, documents)

    counts = np.zeros(0, np.int64)
    for length in (3, 2, 1):
        ngrams, their_documents = _documents_of(_last(length, trigrams), documents[predicted])
        counts = their_documents if length == 3 else counts
        kept = their_documents >= (table.least_documents if length > 1 else table.least_word_documents)
        if length == 2 and table.common_documents:
            rarer = np.minimum(word_documents[ngrams >> WORD_BITS], word_documents[ngrams & WORD_MASK])
            kept |= rarer >= table.common_documents
        yield from _discounted(ngrams, counts, kept)
        # An n-gram that is kept counts once toward the shorter one; one that is dropped hands down all.
        _, shorter = np.unique(_last(length - 1, ngrams), return_inverse=True)
        counts = np.bincount(shorter, np.where(kept, 1, counts)).astype(np.int64)


def _last(length: int, ngrams: Ids) -> Ids:
    return ngrams & (1 << WORD_BITS * length) - 1


def _documents_of(ngrams: Ids, documents: Ids) -> tuple[Ids, Ids]:
    """The distinct n-grams, and how many documents hold each."""
    order = ngrams.argsort(kind="stable")
    ngrams, documents = ngrams[order], documents[order]
    fresh = (np.diff(ngrams, prepend=-1) != 0) | (np.diff(documents, prepend=-1) != 0)
    return np.unique(ngrams[fresh], return_counts=True)


def _discounted(
    ngrams: Ids, counts: Ids, kept: NDArray[np.bool_]
) -> Iterator[tuple[Ids, NDArray[np.float64]]]:
    contexts, context_of = np.unique(ngrams & ~WORD_MASK, return_inverse=True)
    discounts = _DISCOUNT_BY_COUNT[np.minimum(counts, len(_DISCOUNT_BY_COUNT) - 1)]
    shares = kept * (counts - discounts) / np.bincount(context_of, counts)[context_of]
    taken = np.asarray(np.bincount(context_of, shares), np.float64)
    yield ngrams[kept], shares[kept]
    yield contexts[taken > 0], 1 - taken[taken > 0]
