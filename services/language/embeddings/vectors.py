"""Trained vectors, and the words nearest to any one of them."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from gensim import utils
from gensim.models import KeyedVectors
from gensim.models.fasttext import FastTextKeyedVectors
from numpy.typing import NDArray

from services.language.errors import Refusal

Floats = NDArray[np.float32]
MAX_WORDS, MAX_NUMBERS = 5_000_000, 10**9
_COMPARISONS_AT_ONCE = 500_000


class Neighbour(NamedTuple):
    word: str
    similarity: float


class Vectors:
    """The mean is taken off each vector: on a small text they all lean one way, and all look alike."""

    def __init__(self, trained: KeyedVectors) -> None:
        self._trained = trained
        self._mean = trained.vectors.mean(0)
        self._units = _unit(trained.vectors - self._mean)
        self.words: list[str] = trained.index_to_key
        """Commonest first."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            # gensim takes the memory for whatever size the first line claims.
            with utils.open(path.resolve(), "rb") as file:
                words, dimensions = map(int, file.readline(100).split())
            if words > MAX_WORDS or words * dimensions > MAX_NUMBERS:
                raise Refusal(
                    f"{path} claims {words:,} vectors of {dimensions:,} numbers, which is too many. "
                    "Keep its commonest words, and put their number in the first line."
                )
            saved = KeyedVectors.load_word2vec_format(path.resolve())
            if not saved.vectors.size or not np.isfinite(saved.vectors).all():
                raise ValueError("no usable vectors")
            return cls(saved)
        except (OSError, ValueError, EOFError, MemoryError, zlib.error) as error:
            raise Refusal(
                f"{path} cannot be read as vectors in word2vec's text format. Make one with --save."
            ) from error

    def save(self, path: Path) -> None:
        try:
            self._trained.save_word2vec_format(path.resolve())
        except OSError as error:
            raise Refusal(f"{path} cannot be written: {error.strerror}. Choose another path.") from error

    def __contains__(self, word: str) -> bool:
        """Whether the text held the word."""
        return word in self._trained.key_to_index

    def direction(self, phrase: Sequence[str]) -> Floats:
        """Of a word, or of several taken together."""
        return _unit(_unit(self._trained[phrase] - self._mean).sum(0))

    def nearest(
        self, directions: Sequence[Floats], limit: int, excluded: Sequence[Collection[str]]
    ) -> Iterator[list[Neighbour]]:
        """For each direction, the closest words but those excluded for it."""
        step = max(1, _COMPARISONS_AT_ONCE // len(self.words))
        for start in range(0, len(directions), step):
            batch = _unit(np.array(directions[start : start + step])) @ self._units.T
            for similarities, left_out in zip(batch, excluded[start : start + step], strict=True):
                wanted = min(limit + len(left_out), len(self.words))
                best = np.argpartition(similarities, -wanted)[-wanted:]
                ranked = best[np.argsort(-similarities[best])].tolist()
                found = (Neighbour(self.words[n], round(float(similarities[n]), 3)) for n in ranked)
                yield [neighbour for neighbour in found if neighbour.word not in left_out][:limit]

    def neighbours(self, phrase: Sequence[str], limit: int) -> list[Neighbour]:
        """Empty for a word that the text did not hold, unless its letters can place it."""
        spells_out = isinstance(self._trained, FastTextKeyedVectors)
        if not phrase or not (spells_out or all(word in self for word in phrase)):
            return []
        return next(self.nearest([self.direction(phrase)], limit, [phrase]))


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, np.finfo(np.float32).tiny), np.float32)
