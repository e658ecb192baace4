"""Words that mean much the same in any variety, so that "child" and "fire" learned in one serve them all."""

import zlib
from functools import cache
from itertools import combinations

from services.language.data import written

_SHORTEST_PART = 3
_SIGNS = range(0xF0000, 0xFFFFE)  # private characters, which no word holds

Concepts = int
"""A set of bits, one for each concept. There may be up to 64."""


def concept_of(word: str) -> Concepts:
    bits = _bits()
    if word.isdecimal():
        return bits["twenty"] if len(word) == 2 else 0
    if word in bits:
        return bits[word]
    for size in range(min(len(word), _longest_part()), _SHORTEST_PART - 1, -1):
        if bit := bits.get(f"{word[:size]}*") or bits.get(f"*{word[-size:]}"):
            return bit
    return 0


def as_words(concepts: Concepts) -> list[str]:
    """A made-up word for each concept, and for each pair of them, in whatever order they came."""
    found = [sign for place, sign in enumerate(_in_order()) if concepts >> place & 1]
    return [*found, *map("".join, combinations(found, 2))]


@cache
def _bits() -> dict[str, Concepts]:
    return {word: 1 << _in_order().index(sign) for word, sign in _signs().items()}


@cache
def _longest_part() -> int:
    return max(len(word) - 1 for word in _signs() if "*" in word)


@cache
def _in_order() -> list[str]:
    return sorted({*_signs().values()})


@cache
def _signs() -> dict[str, str]:
    """By word. As in a phrase, a * stands for any start or ending."""
    return {
        word: chr(_SIGNS[zlib.crc32(concept.encode()) % len(_SIGNS)])
        for file in written("danger_concepts.toml").values()
        for concept, words in file.items()
        for word in words.split()
    }
