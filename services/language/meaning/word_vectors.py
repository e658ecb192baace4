"""The pack's word vectors. Their sum over a message comes near to the encoder's vector for it."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import Floats, Lookup
from services.language.ml.terms import Terms, as_hashes, term_of
from services.language.pack import Part
from services.language.text.characters import unhooked

PART = "vectors"
MIDDLE_LEVEL = 7.5
"""Each number is stored in half a byte, as a level from 0 to 15."""
DIMENSIONS = 256
_SHORTEST_ENDING = 5
_SHORTEST_STEM = 3
_SHORTEST_OPENING = 5
_SHORTEST_OUTLINE = 4
_SKIPPED = re.compile(r"(?<=.)[aeiou']|(.)(?=\1)")


def outline(word: str) -> str | None:
    """What is left when a texter drops the vowels: `condoms` and `condms` give `-CNDMS`."""
    letters = _SKIPPED.sub("", word)
    return f"-{letters.upper()}" if len(letters) >= _SHORTEST_OUTLINE else None


def endings(word: str, shortest: int = _SHORTEST_ENDING) -> list[str]:
    """Longest first. Swahili and Igbo inflect at the front, so the meaning is at the back."""
    return [f"-{word[start:]}" for start in range(len(word) - shortest + 1)]


class WordVectors:
    """Words are held as hashes, so a stored choice has a meaning too. Threads may share it."""

    def __init__(self, part: Part) -> None:
        self._rows = Lookup.load(part.arrays, "rows")
        self._levels, self._scales = part.arrays["levels"], part.arrays["scales"]

    def find(self, terms: Terms) -> tuple[NDArray[np.bool_], Floats]:
        """Which terms are here, and their vectors; zeros for the others."""
        found, rows = self._rows.find(as_hashes(terms))
        packed = self._levels[rows[:, 0]]
        levels = np.hstack([packed >> 4, packed & 15]).astype(np.float32) - MIDDLE_LEVEL
        return found, levels * self._scales[rows] * found[:, None]

    def stand_in(self, form: str) -> list[str]:
        """The form that lends its vector to a word that has none, if there is such a form."""
        if not form.isalpha():
            return []
        forms = [form, *_relatives(unhooked(form))]
        found, _ = self._rows.find(as_hashes(np.array([*map(term_of, forms)], np.uint32)))
        return [forms[first]] if (first := int(found.argmax())) else []


def _relatives(word: str) -> Iterator[str]:
    """The surest come first."""
    yield word
    yield from endings(word)[:3]
    yield from filter(None, [outline(word)])
    yield from endings(word, _SHORTEST_STEM)
    yield from (word[:end] for end in range(len(word) - 1, _SHORTEST_OPENING - 1, -1))
