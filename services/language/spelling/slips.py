"""Guesses at how else a word may have been typed, for search. Most are no word at all, and find nothing."""

import re
from collections.abc import Container, Iterator

from services.language.spelling.sounds import VOWELS

_SHORTEST, _SHORTEST_FOR_VOWELS = 4, 6
_ALIKE = (("ck", "k"), ("k", "ck"), ("c", "k"), ("k", "c"), ("ph", "f"), ("ie", "ei"), ("ei", "ie"))


def slips(word: str, english: Container[str]) -> list[str]:
    """The likeliest come first. One English word is never taken for another: `hoping` is not `hopping`."""
    if len(word) < _SHORTEST or not word.isalpha() or not word.isascii():
        return []
    guesses = [guess for guess in _by_consonants(word) if len(guess) >= _SHORTEST]
    # In Swahili a vowel changes the meaning, so one of the two must be English.
    guesses += (guess for guess in _by_vowels(word) if word in english or guess in english)
    kept = (guess for guess in dict.fromkeys(guesses) if word not in english or guess not in english)
    return sorted(kept, key=lambda guess: guess not in english)


def _by_consonants(word: str) -> Iterator[str]:
    for one, other in _ALIKE:
        yield from (word[: found.start()] + other + word[found.end() :] for found in re.finditer(one, word))
    for run in re.finditer(r"(?<=.)(.)\1*", word):
        yield word[: run.start()] + run[1] * (2 if len(run[0]) == 1 else 1) + word[run.end() :]


def _by_vowels(word: str) -> Iterator[str]:
    """Those near the end come first, as they are seldom stressed."""
    if len(word) >= _SHORTEST_FOR_VOWELS:
        for place in (n for n in range(len(word) - 2, 1, -1) if word[n] in VOWELS):
            yield from (word[:place] + vowel + word[place + 1 :] for vowel in VOWELS if vowel != word[place])
