"""A Yorùbá word as syllables, each with one of twelve markings: a tone, a dotted vowel, a dotted s."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from services.language.ml.features import Ids
from services.language.text.characters import normal_form

LOW, HIGH, DOT = "\u0300", "\u0301", "\u0323"
# Older typefaces draw the underdot as a short line or a cedilla.
_DOTS = {DOT, "\u0329", "\u0327"}
_MARK = "[\u0300-\u036f]"
_SYLLABLE = re.compile(rf"(?:(?:gb|[b-df-hj-np-tv-z]|s{_MARK}+)(?=[aeiou]))?.{_MARK}*", re.IGNORECASE)
_YORUBA_SHAPE = re.compile(
    r"(?:(?:gb|[bdfghjklmnprstwy]'?)?[aeiou]'?|n(?![aeiou'])|m(?=[bpf]|$)|(?<=[aeiou])h$)+"
)
_PIECE_ROWS = 4096


class Marking(NamedTuple):
    tone: str
    dotted_vowel: bool
    dotted_s: bool


MARKINGS = [Marking(*choice) for choice in product(("", LOW, HIGH), (False, True), (False, True))]


def syllables_of(word: str) -> list[str]:
    """Each syllable, decomposed. A letter that belongs to none stands alone."""
    return _SYLLABLE.findall(normal_form("NFD", word))


def looks_yoruba(bare_word: str) -> bool:
    return _YORUBA_SHAPE.fullmatch(bare_word) is not None


@lru_cache(maxsize=4096)
def marking_of(syllable: str) -> int:
    dotted = {letter for letter, marks in _letters(syllable.lower()) if not _DOTS.isdisjoint(marks)}
    tone = HIGH if HIGH in syllable else LOW if LOW in syllable else ""
    return MARKINGS.index(Marking(tone, not dotted.isdisjoint("eo"), "s" in dotted))


@lru_cache(maxsize=4096)
def possible_markings(syllable: str) -> tuple[int, ...]:
    """Those that its letters can bear, and that keep the marks it has."""
    return tuple(n for n in range(len(MARKINGS)) if marking_of(marked(syllable, n)) == n)


def marked(syllable: str, marking: int) -> str:
    """The syllable with marks added. None is ever removed or replaced."""
    tone, dotted_vowel, dotted_s = MARKINGS[marking]
    letters = _letters(syllable)
    written = ""
    for place, (letter, marks) in enumerate(letters, 1):
        if _DOTS.isdisjoint(marks) and (dotted_s if letter in "sS" else dotted_vowel and letter in "eoEO"):
            marks = DOT + marks
        if place == len(letters) and letter in "aeioumnAEIOUMN" and _DOTS.issuperset(marks):
            marks += tone
        written += letter + marks
    return written


def _letters(syllable: str) -> list[tuple[str, str]]:
    return re.findall(f"(.)({_MARK}*)", syllable)


class SyllableFeatures:
    """A step reads a syllable, its neighbours in the word and, in a common word, its very place there."""

    def __init__(self, common_words: Sequence[str]) -> None:
        self.rows = len(MARKINGS) + _PIECE_ROWS
        self._first_rows = {}
        for word in common_words:
            self._first_rows[word] = self.rows
            self.rows += len(syllables_of(word))

    def steps(self, bare_word: str, capitalised: bool) -> Ids:
        padded = ["<", *syllables_of(bare_word), ">"]
        first_row = self._first_rows.get(bare_word)
        return np.array(
            [
                (
                    _row(f"{syllable}/{capitalised}"),
                    _row(f"{padded[n]}-{syllable}"),
                    _row(f"{syllable}+{padded[n + 2]}"),
                    first_row + n if first_row else _row(f"{n} of {len(padded)}"),
                )
                for n, syllable in enumerate(padded[1:-1])
            ]
        )


def _row(piece: str) -> int:
    return len(MARKINGS) + zlib.crc32(piece.encode(errors="replace")) % _PIECE_ROWS
