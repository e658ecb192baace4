"""A message as a set of hashes: of its words, its signs, and every run of three or four letters.

Lines store these 32-bit hashes, without their text, in custom questions' models and moderators' choices.
So a word is hashed by CRC-32 here, though the models of `features` have a 64-bit hash of their own.
"""

import re
import zlib
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import MAX_TOKENS, Hashes, Ragged, code_points, form_of, gram_hashes
from services.language.text.tokens import pieces

Terms = NDArray[np.uint32]

BREAK = "\n"
"""Stands between forms that are not to be read as neighbours."""
CACHED_CHUNKS = 5000
_MAX_CHARACTERS = 2000
_LONGEST_CHUNK = 100
_WORDS_OF_A_TAG = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")
_SHORT_NUMBER = re.compile(r"[a-zA-Z]{0,3}\d{1,2}")  # a menu choice, an age, P2


class TermKind(IntEnum):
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
    if form[0].isalnum():
        kind = TermKind.WORD
    elif form[0] == "-" and form[1:].isalpha():
        kind = TermKind.STEM
    else:
        kind = TermKind.SIGN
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


class Bags(Ragged):
    """Messages' terms, laid end to end. A message may have none."""

    @property
    def terms(self) -> Terms:
        return self.rows

    @classmethod
    def of(cls, messages: Sequence[Sequence[str]]) -> Self:
        """From each message's forms. Runs of letters cross spaces, so they hold some word order."""
        lines = [f" {' '.join(f for f in forms if f[0].isalnum() or f == BREAK)} \n" for forms in messages]
        codes = code_points("".join(lines))
        numbers = np.arange(len(messages), dtype=np.uint64) << np.uint64(32)
        owners = np.repeat(numbers, [*map(len, lines)])
        named = [[*map(term_of, {*forms} - {BREAK})] for forms in messages]
        found = [np.repeat(numbers, [*map(len, named)]) | np.fromiter(chain.from_iterable(named), np.uint64)]
        places = np.arange(len(codes))
        offsets = places - 1 - np.maximum.accumulate(np.where(codes == ord(BREAK), places, -1))
        grams = gram_hashes(codes, offsets, 4)[2:]
        found.append((owners | grams >> np.uint64(34) << np.uint64(2))[grams != 0])
        keys = np.sort(np.concatenate(found))
        keys = keys[np.diff(keys, prepend=~keys[:1]) != 0]
        return cls.sized(keys.astype(np.uint32), np.diff(np.searchsorted(keys, numbers), append=len(keys)))

    def of_kinds(self, *wanted: TermKind) -> "Bags":
        kept = np.isin(kinds(self.terms), wanted, kind="table")
        return Bags.sized(self.terms[kept], self.sums(kept.astype(np.int32)).astype(np.intp))

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each message's total, given a value or a row for each term."""
        totals = np.zeros((len(self.lengths), *values.shape[1:]), values.dtype)
        totals[self.lengths > 0] = np.add.reduceat(values, self.starts[self.lengths > 0])
        return totals
