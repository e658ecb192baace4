"""A team's list of places or choices, each with its other names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA

from services.language.answers.words import Words, answer_words

_DOUBLED = re.compile(r"(\D)\1+")
_SHORTEST_RESPELT = 6  # letters. Shorter names are too like other words: "na i" is not Nai
_SHORTEST_MISTYPED = 7  # Kiambiu is one letter from Kiambu, and in another county


class ChoiceList:
    """Build it once for many answers."""

    def __init__(self, names: Mapping[str, Iterable[str]] | Iterable[str] = ()) -> None:
        """Each choice's name, with its other names if it has any."""
        others = names if isinstance(names, Mapping) else dict.fromkeys(names, ())
        self._exact: dict[Words, set[str]] = defaultdict(set)
        self._respelt: dict[str, set[str]] = defaultdict(set)
        for name, other_names in others.items():
            for words in filter(None, map(answer_words, other_names)):
                self._add(words, name)
        own = {words: name for name in others if (words := answer_words(name))}
        for words in own:
            self._exact.pop(words, None)  # a name means its own choice, whoever else lists it
        for name in others:
            if words := answer_words(name):
                self._add(words, name)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for letters in self._respelt:
            self._by_initial[letters[0]].append(letters)
        self.longest = max(map(len, self._exact), default=0) + 1

    def _add(self, words: Words, name: str) -> None:
        self._exact[words].add(name)
        if letters := _letters(words):
            self._respelt[letters].add(name)

    def named(self, words: Words) -> frozenset[str]:
        """Every choice that has this name, whatever its spaces and doubled letters."""
        return frozenset(self._exact.get(words) or self._respelt.get(_letters(words), set()))

    def mistyped(self, word: str) -> frozenset[str]:
        """Every choice that is one slip away: a letter wrong in a long name, or two letters swapped."""
        letters = _letters((word,))
        near = process.extract(
            letters, self._by_initial.get(letters[:1], ()), scorer=OSA.distance, score_cutoff=1, limit=None
        )
        if not any(len(name) >= _SHORTEST_MISTYPED or sorted(name) == sorted(letters) for name, *_ in near):
            return frozenset()
        return frozenset(choice for name, *_ in near for choice in self._respelt[name])


def _letters(words: Words) -> str:
    joined = "".join(words)
    return _DOUBLED.sub(r"\1", joined) if len(joined) >= _SHORTEST_RESPELT and joined.isalpha() else ""
