"""Smoothed word trigrams for several tables of text, in one sorted array.

A key packs a table's number and three word ids. A shorter n-gram has NOTHING in its first places, and
NOTHING in the last place stands for the share that a context leaves to the next shorter one.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from services.language.prediction.vocabulary import Vocabulary

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]
WORD_BITS = 18
MAX_WORDS = 1 << WORD_BITS
MAX_TABLES = 1 << (63 - 3 * WORD_BITS)
WORD_MASK = MAX_WORDS - 1
_LEVELS_PER_NAT = 8
_SHARE_AT_LEVEL = np.exp(-np.arange(256, dtype=np.float32) / _LEVELS_PER_NAT)
_UNSEEN = np.float32(2e-7)


def key(table: ArrayLike, first: ArrayLike, second: ArrayLike, word: ArrayLike) -> Ids:
    packed = np.asarray(table, np.int64)
    for part in (first, second, word):
        packed = packed << WORD_BITS | np.asarray(part, np.int64)
    return packed


def levels_of(shares: NDArray[np.float64]) -> NDArray[np.uint8]:
    return np.asarray(np.clip(np.round(-np.log(shares) * _LEVELS_PER_NAT), 0, 255), np.uint8)


class Ngrams:
    def __init__(self, vocabulary: Vocabulary, tables: int, keys: Ids, levels: NDArray[np.uint8]) -> None:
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
        vocabulary = Vocabulary.from_array(arrays[f"{name}_words"])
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
        """The chance of every word after these two, with the tables blended by `weights`."""
        chances = np.zeros(len(self.vocabulary), np.float32)
        tables = np.flatnonzero(weights)
        contexts = key(tables[:, np.newaxis], [first, 0, 0], [second, second, 0], 0).tolist()
        for left, longest_first in zip(weights[tables].tolist(), contexts, strict=True):
            for context in longest_first:
                left = self._add_followers(chances, context, left)
        return chances

    def chances(self, tables: Ids, first: Ids, second: Ids, word: Ids) -> Floats:
        """For each table (a row), the chance of each word after its two."""
        column = tables[:, np.newaxis]
        chances: Floats = self._shares(key(column, 0, 0, word), 0) + _UNSEEN
        for context in (key(column, 0, second, 0), key(column, first, second, 0)):
            chances = self._shares(context | word, 0) + self._shares(context, 1) * chances
        return chances

    def _shares(self, keys: Ids, missing: float) -> Floats:
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, _SHARE_AT_LEVEL[self._levels[places]], missing)

    def _add_followers(self, chances: Floats, context: int, weight: float) -> float:
        """Adds the words seen after a context, and returns the weight that is left for a shorter one."""
        start, end = self._keys.searchsorted((context, context + WORD_MASK))
        if start == end:
            return weight
        shares = (weight * _SHARE_AT_LEVEL).take(self._levels[start:end])
        np.add.at(chances, self._keys[start + 1 : end] - context, shares[1:])
        return float(shares[0])
