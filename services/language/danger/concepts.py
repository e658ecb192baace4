"""Words that mean much the same in any variety, so that "child" and "fire" learned in one serve them all."""

import zlib
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations

from services.language.data import written

_SHORTEST_PART = 3
_SIGNS = range(0xF0000, 0xFFFFE)  # private characters, which no word holds


def concepts_in(words: Iterable[str]) -> list[str]:
    """A made-up word for each concept among these words, and for each pair of them, in whatever order."""
    found = sorted(set(filter(None, map(_concept, words))))
    return [*found, *map("".join, combinations(found, 2))]


@lru_cache(maxsize=20_000)
def _concept(word: str) -> str | None:
    if word.isdecimal():
        return _signs()["twenty"] if len(word) == 2 else None
    signs = _signs()
    sizes = range(len(word), _SHORTEST_PART - 1, -1)
    forms = (word, *(form for size in sizes for form in (f"{word[:size]}*", f"*{word[-size:]}")))
    return next(filter(None, map(signs.get, forms)), None)


@cache
def _signs() -> dict[str, str]:
    """By word. As in a phrase, a * stands for any start or ending."""
    return {
        word: chr(_SIGNS[zlib.crc32(concept.encode()) % len(_SIGNS)])
        for file in written("danger_concepts.toml").values()
        for concept, words in file.items()
        for word in words.split()
    }
