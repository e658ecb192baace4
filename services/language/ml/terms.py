"""A message as a set of hashes: of its words, its signs, and every run of three or four letters.

The line stores these for what it learns, so changing a hash makes it forget.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import MAX_TOKENS, Hashes, Indices, form_of, runs
from services.language.text.tokens import pieces

Terms = NDArray[np.uint32]

BREAK = "\n"
"""Stands between forms that are not to be read as neighbours."""
CACHED_CHUNKS = 5000
_MAX_CHARACTERS = 2000
_LONGEST_CHUNK = 100
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORDS_OF_A_TAG = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")
_SHORT_NUMBER = re.compile(r"[a-zA-Z]{0,3}\d{1,2}")  # a menu choice, an age, P2


class Kind(IntEnum):
    """A term's two lowest bits."""

    LETTERS = 0
    WORD = 1
    SIGN = 2
    STEM = 3
    """Its form opens with a hyphen. It lends a meaning to a word that has none of its own."""


def kinds(terms: Terms) -> Terms:
    return terms & np.uint32(3)


@lru_cache(CACHED_CHUNKS)
def term_of(form: str) -> int:
    kind = (
        Kind.WORD if form[0].isalnum() else Kind.STEM if form[0] == "-" and form[1:].isalpha() else Kind.SIGN
    )
    return zlib.crc32(form.encode(errors="replace")) & ~3 | kind


def as_hashes(terms: Terms) -> Hashes:
    """For a `Lookup`, which goes by a hash's upper half."""
    return terms.astype(np.uint64) << np.uint64(32)


def chunks_of(text: str) -> list[str]:
    return [chunk[:_LONGEST_CHUNK] for chunk in text.lstrip()[:_MAX_CHARACTERS].split()[:MAX_TOKENS]]


def forms_of(text: str) -> list[str]:
    return [*chain.from_iterable(map(forms_in, chunks_of(text)))]


@lru_cache(CACHED_CHUNKS)
def forms_in(chunk: str) -> tuple[str, ...]:
    """A hashtag is followed by its words. Long numbers, handles and links keep nothing of their own."""
    forms = []
    for token in pieces(chunk):
        forms.append(token.lower() if _SHORT_NUMBER.fullmatch(token) else form_of(token))
        if token[0] == "#":
            forms += map(form_of, _WORDS_OF_A_TAG.findall(token))
    return tuple(filter(None, forms))


@dataclass(frozen=True)
class Bags:
    """Messages' terms, laid end to end. A message may have none."""

    terms: Terms
    lengths: Indices

    @classmethod
    def of(cls, messages: Sequence[Sequence[str]]) -> Self:
        """From each message's forms. Runs of letters cross spaces, so they hold some word order."""
        lines = [f" {' '.join(f for f in forms if f[0].isalnum() or f == BREAK)} \n" for forms in messages]
        codes = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), np.uint32)
        numbers = np.arange(len(messages), dtype=np.uint64) << np.uint64(32)
        owners = np.repeat(numbers, [*map(len, lines)])
        named = [[*map(term_of, {*forms} - {BREAK})] for forms in messages]
        found = [np.repeat(numbers, [*map(len, named)]) | np.fromiter(chain.from_iterable(named), np.uint64)]
        hashes, whole = codes * _MULTIPLIER, codes != ord(BREAK)
        for size in range(2, 5):
            hashes = ((hashes[:-1] >> np.uint64(7)) + codes[size - 1 :]) * _MULTIPLIER
            whole = whole[:-1] & whole[1:]
            if size > 2:
                found.append((owners[size - 1 :] | hashes >> np.uint64(34) << np.uint64(2))[whole])
        keys = np.sort(np.concatenate(found))
        keys = keys[np.diff(keys, prepend=~keys[:1]) != 0]
        return cls(keys.astype(np.uint32), np.diff(np.searchsorted(keys, numbers), append=len(keys)))

    @classmethod
    def joined(cls, several: Sequence["Bags"]) -> Self:
        terms, lengths = zip(*((bags.terms, bags.lengths) for bags in several), strict=True)
        return cls(np.concatenate(terms), np.concatenate(lengths))

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.lengths) - self.lengths

    def owners(self) -> Indices:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def only(self, messages: Indices) -> "Bags":
        return Bags(self.terms[runs(self.starts[messages], self.lengths[messages])], self.lengths[messages])

    def of_kinds(self, *wanted: Kind) -> "Bags":
        kept = np.isin(kinds(self.terms), wanted, kind="table")
        return Bags(self.terms[kept], self.sums(kept.astype(np.int32)).astype(np.intp))

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each message's total, given a value or a row for each term."""
        totals = np.zeros((len(self.lengths), *values.shape[1:]), values.dtype)
        totals[self.lengths > 0] = np.add.reduceat(values, self.starts[self.lengths > 0])
        return totals
