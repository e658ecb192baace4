"""What the name recogniser knows of a word: its spelling, its capitals, and how public text uses it."""

import zlib
from array import array
from collections.abc import Iterable, Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import LONGEST_FORM, Arrays, Hashes, Lookup, form_of
from services.language.ml.terms import as_hashes
from services.language.text.memo import Memo
from services.language.text.tokens import tokens_of

ROWS = 12_000
"""The size of the embedding table that every feature is hashed into."""
COMMON = 3
"""From this frequency band up, a word has an embedding of its own. Rarer ones would be learned by heart."""
Features = NDArray[np.uint32]
_POSSESSIVES = ("'s", "’s", "'S", "’S")


class Listed(IntFlag):
    NOWHERE = 0
    PERSON = 1
    PLACE = 2
    TITLE = 4
    PREMISES = 8
    """Such as "street" or "hospital"."""


class Usage(NamedTuple):
    """Each number is a band, and 0 means that too little is known."""

    frequency: int = 0
    capitalised: int = 0
    beside_names: int = 0
    listed: int = Listed.NOWHERE

    @property
    def is_seldom_capitalised(self) -> bool:
        return self.capitalised == 1


class LetterCase(IntEnum):
    NONE = 0
    LOWER = 1
    TITLE = 2
    UPPER = 3


class _Habit(IntEnum):
    """How a passage's words begin."""

    NO_LOWER_CASE = 0
    MOSTLY_CAPITALS = 1
    SOME_CAPITALS = 2
    NO_CAPITALS = 3


class Usages:
    """Words are kept only as hashes."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._shared = Memo[tuple[int, ...], Usage](Usage._make)

    @classmethod
    def of(cls, usages: dict[str, Usage]) -> Self:
        return cls(Lookup.of(_hashes(usages), np.array([*usages.values()], np.uint8)))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(Lookup.load(arrays, "usage"))

    def saved(self) -> Arrays:
        return self._lookup.saved("usage")

    def find(self, forms: Sequence[str]) -> list[Usage]:
        _, rows = self._lookup.find(_hashes(forms))
        return [*map(self._shared.__getitem__, map(tuple, rows.tolist()))]


class Figures:
    """Public figures' names, whatever their letter case, marks and punctuation."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {_forms(words_of(name)) for name in names} - {()}
        self._openings = {name[0] for name in self._names}

    def include(self, words: Sequence[str]) -> bool:
        return _forms(words) in self._names

    def are_named_in(self, text: str) -> bool:
        forms = _forms(words_of(text))
        starts = (place for place, form in enumerate(forms) if form in self._openings)
        return any(forms[start : start + len(name)] == name for start in starts for name in self._names)


def _forms(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word_form(word) for word in words if word[0].isalnum())


def words_of(text: str) -> list[str]:
    """The usual tokens, but with a possessive apart from its name."""
    tokens = tokens_of(text)
    if "'" not in text and "’" not in text:
        return tokens
    return [
        part
        for token in tokens
        for part in ((token[:-2], token[-2:]) if token[2:].endswith(_POSSESSIVES) else (token,))
    ]


def word_form(word: str) -> str:
    """A name that the rules hid is told from other placeholders, as the rest of it may follow."""
    return word if word == "<name>" else form_of(word[: 2 * LONGEST_FORM])


def case_of(word: str) -> LetterCase:
    if word[0].isupper():
        return LetterCase.UPPER if word.isupper() and len(word) > 1 else LetterCase.TITLE
    return LetterCase.LOWER if word[0].islower() else LetterCase.NONE


def word_features(form: str, case: LetterCase, usage: Usage) -> bytes:
    """Rows of the embedding table, two bytes each. The last is the case, which `in_context` refines."""
    frequency, capitalised, beside_names, listed = usage
    own = form if frequency >= COMMON or listed >= Listed.TITLE else ""
    features = (
        f"word {own}",
        f"again {own}",  # two rows, so that words which share one can still be told apart
        f"start {form[:2]}",
        f"start {form[:3]}.",
        f"end {form[-2:]}",
        f"end .{form[-3:]}",
        f"stem {form[2:5]}",
        f"size {min(len(form), 12)} {frequency}",
        f"use {frequency} {capitalised} {listed}",
        f"company {beside_names} {listed} {min(frequency, COMMON)}",
        f"case {case:d} {capitalised} {min(frequency, COMMON)}",
    )
    return array("H", [*(_hash(feature) % ROWS for feature in features), case]).tobytes()


def in_context(words: Sequence[bytes]) -> Features:
    """A capital means little in a headline, and its lack means nothing from someone who types none."""
    features = np.frombuffer(b"".join(words), np.uint16).reshape(len(words), -1).astype(np.uint32)
    features[:, -1] += _habit(features[:, -1].tolist()) * len(LetterCase)
    return features


def _habit(cases: list[int]) -> _Habit:
    capitals, lower = cases[1:].count(LetterCase.TITLE), cases.count(LetterCase.LOWER)
    if not lower:
        return _Habit.NO_LOWER_CASE
    if capitals > lower:
        return _Habit.MOSTLY_CAPITALS
    return _Habit.SOME_CAPITALS if capitals else _Habit.NO_CAPITALS


def _hashes(forms: Iterable[str]) -> Hashes:
    return as_hashes(np.array([*map(_hash, forms)], np.uint32))


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))
