"""The examples that are most like a message, in spelling and in meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from services.language.meaning.lexicon import Lexicon
from services.language.ml.features import Floats, Indices, owners, runs
from services.language.ml.terms import Bags

MOST_IN_AN_INDEX = 4096
_MOST_POSTINGS = 30_000


@dataclass(frozen=True)
class Points:
    """Texts that can be compared. Similarity runs from 0 to 1, and is a kernel."""

    numbers: Indices
    bags: Bags
    sizes: Floats
    """How much each text says: the length of its vector of rarities."""
    spelling: Floats
    """What scales each text's rarities, so that they fill the share of similarity that meaning leaves."""
    meaning: Floats
    """Each text's vector, scaled to its share of similarity."""

    @classmethod
    def of(cls, bags: Bags, vectors: Floats, share: Floats, lexicon: Lexicon, first_number: int = 0) -> Self:
        """`share` is how much of each text's similarity to others is meaning, and not spelling."""
        sizes = np.sqrt(bags.sums(lexicon.rarity(bags.terms) ** 2)).clip(1)
        numbers = first_number + np.arange(len(sizes))
        return cls(numbers, bags, sizes, np.sqrt(1 - share) / sizes, vectors * share[:, None] ** 0.25)

    @classmethod
    def joined(cls, several: Sequence["Points"]) -> Self:
        return cls(
            np.concatenate([points.numbers for points in several]),
            Bags.joined([points.bags for points in several]),
            np.concatenate([points.sizes for points in several]),
            np.concatenate([points.spelling for points in several]),
            np.concatenate([points.meaning for points in several]),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def only(self, rows: Indices) -> "Points":
        bags = self.bags.only(rows)
        return Points(self.numbers[rows], bags, self.sizes[rows], self.spelling[rows], self.meaning[rows])

    def similarities(self, lexicon: Lexicon) -> Floats:
        """Of each text to each other."""
        keys = np.sort(self.bags.terms.astype(np.int64) << 32 | owners(self.bags.lengths))
        repeats = np.diff(keys >> 32) == 0
        keys = keys[np.append(repeats, False) | np.append(False, repeats)]  # most terms are in one text only
        terms, rows = (keys >> 32).astype(np.uint32), keys.astype(np.uint32)
        columns = np.cumsum(np.diff(terms, prepend=terms[:1]) != 0)
        spelt = np.zeros((len(self), columns.max(initial=0) + 1), np.float32)
        spelt[rows, columns] = lexicon.rarity(terms) * self.spelling[rows]
        similarities = _similarity(spelt @ spelt.T, self.meaning @ self.meaning.T)
        np.fill_diagonal(similarities, 1)
        return similarities


class Index:
    """It never changes once built, so threads may share it."""

    def __init__(self, points: Points) -> None:
        self.points = points
        order = np.argsort(points.bags.terms)
        self._rows = np.repeat(np.arange(len(points), dtype=np.uint16), points.bags.lengths)[order]
        terms = points.bags.terms[order]
        starts = np.flatnonzero(np.diff(terms, prepend=~terms[:1]))
        self._terms, self._starts = terms[starts], np.append(starts, len(terms))

    def similarity_to(self, message: Points, lexicon: Lexicon) -> Floats:
        """Of each text. A long message's commonest terms are passed over, which bounds the work."""
        terms = message.bags.terms
        starts, ends = (self._starts[np.searchsorted(self._terms, terms, side)] for side in ("left", "right"))
        order = np.argsort(ends - starts)
        order = order[np.cumsum((ends - starts)[order]) <= _MOST_POSTINGS]
        starts, lengths = starts[order], (ends - starts)[order]
        weights = np.repeat(lexicon.rarity(terms[order]) ** 2 * message.spelling, lengths)
        shared = np.bincount(self._rows[runs(starts, lengths)], weights, len(self.points))
        return _similarity(shared * self.points.spelling, self.points.meaning @ message.meaning[0])


def nearest(
    message: Points, indexes: Sequence[Index], lexicon: Lexicon, count: int, least: float = 0
) -> Points | None:
    """None if even the nearest is less similar than `least`."""
    similarity = np.concatenate([index.similarity_to(message, lexicon) for index in indexes])
    if similarity.max() < least:
        return None
    best = np.sort(np.argpartition(-similarity, min(count, len(similarity) - 1))[:count])
    firsts = np.cumsum([0, *(len(index.points) for index in indexes)])
    shares = np.split(best, np.searchsorted(best, firsts[1:-1]))
    found = zip(indexes, shares, firsts, strict=False)
    return Points.joined([index.points.only(rows - first) for index, rows, first in found if len(rows)])


def _similarity(spelling: Floats, meaning: Floats) -> Floats:
    # Squaring leaves little of the faint similarity that any two sentences have.
    similarity: Floats = spelling + meaning.clip(0) ** 2
    return similarity
