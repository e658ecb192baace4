"""Slips of the finger in English words."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel, Prefix

from services.language.spelling.sounds import VOWELS, is_cry

_LEAST_COMMONNESS = 9
_PER_LETTER = 1.5
# A guess is surer the longer and commoner it is. Each threshold is where, in the labelled tweets, that
# kind of slip stops being likelier than a name or a foreign word.
_LOST_LETTER, _SWAP, _NEXT_KEY, _LOST_ENDING, _WRONG_VOWEL = 18.5, 19.5, 20.0, 20.5, 23.0
_LOST_VOWELS = 17.0
_MOSTLY = 0.9
_NO_VOWELS = str.maketrans("", "", VOWELS)
_NEVER = float("inf")
_INFLECTIONS = "ders"

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {key: (row, n + 0.4 * row) for row, keys in enumerate(_KEY_ROWS) for n, key in enumerate(keys)}


class Typos:
    """`commonness` is the log of each known word's uses per billion words."""

    def __init__(self, commonness: Mapping[str, int]) -> None:
        self._commonness = commonness
        self._by_shape: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for word, level in commonness.items():
            if level >= _LEAST_COMMONNESS and not (word[0] == "h" and is_cry(word)):
                self._by_shape[word[0], len(word)].append(word)
        rarest_first = sorted(chain(*self._by_shape.values()), key=commonness.__getitem__)
        self._by_consonants = {_consonants(word): word for word in rarest_first}

    def meant(self, word: str) -> str | None:
        """The word that was meant, if one is a single slip away. First letters are seldom mistyped."""
        leads = {
            guess: self._commonness[guess] + _PER_LETTER * len(word) - _threshold(word, guess)
            for length in range(len(word) - 1, len(word) + 2)
            for guess, *_ in process.extract(
                word, self._by_shape.get((word[0], length), ()), scorer=OSA.distance, score_cutoff=1
            )
        }
        best = max(leads, key=leads.__getitem__, default=None)
        return best if best and leads[best] >= 0 else self._with_vowels(word)

    def _with_vowels(self, word: str) -> str | None:
        """Texters leave vowels out on purpose, as in "prgnnt"."""
        consonants = _consonants(word)
        guess = self._by_consonants.get(consonants)
        if (
            not guess
            or len(consonants) < _MOSTLY * len(word)
            or Indel.distance(word, guess) > len(guess) - len(word)
        ):
            return None
        return guess if self._commonness[guess] + _PER_LETTER * len(word) >= _LOST_VOWELS else None


def _consonants(word: str) -> str:
    return word[0] + word[1:].translate(_NO_VOWELS)


def _threshold(typed: str, meant: str) -> float:
    n = Prefix.similarity(typed, meant)
    if len(typed) < len(meant):
        if n < len(typed):
            return _LOST_LETTER
        return _NEVER if meant[n] == "s" else _LOST_ENDING
    is_last = n == len(typed) - 1
    if len(typed) > len(meant):
        return _WRONG_VOWEL if not is_last and typed[n] in VOWELS + typed[n - 1] else _NEVER
    if typed[n + 1 :] != meant[n + 1 :]:
        return _SWAP
    if is_last and typed[n] in _INFLECTIONS and meant[n] in _INFLECTIONS:
        return _NEVER
    if typed[n] in VOWELS and meant[n] in VOWELS:
        return _NEVER if is_last else _WRONG_VOWEL
    return _NEXT_KEY if _are_adjacent(typed[n], meant[n]) else _NEVER


def _are_adjacent(key: str, other: str) -> bool:
    if key not in _KEYS or other not in _KEYS:
        return False
    return all(abs(a - b) < 1.1 for a, b in zip(_KEYS[key], _KEYS[other], strict=True))
