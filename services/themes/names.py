"""The words that tell a group from the others, in English where the glossary has them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import snowballstemmer

from services.language.data import written
from services.language.glosses.glossary import Glossary, WordGloss
from services.language.meaning.lexicon import Lexicon
from services.language.ml.features import form_of
from services.language.ml.terms import term_of
from services.language.spelling import Speller
from services.language.text.tokens import tokens_of
from services.themes.groups import MOST_WORDS, Contribution

_PEOPLE_READ, _FEWEST_READ = 1800, 40  # in all, and in each group
_CHARACTERS_READ = 300
_WITNESSES = 12
_EVERYDAY, _COMMON = 9, 12
"""The log of an English word's uses per billion. “Water” is near the second."""
_LETTERS = range(5, 21)
_LEAST_RARITY = 5.5
_LESSER_WEIGHT = 0.6
_LEAST_RISE = 1.3
_ASIDE = re.compile(r"\(.*?\)")  # such as “(past)”


class TellingWord(NamedTuple):
    word: str
    witnesses: list[int]
    """Messages from different people that hold it. They show, at any later time, how many stand behind it."""


class _Term(NamedTuple):
    stem: str
    word: str
    weight: float


class Namer:
    def __init__(self, lexicon: Lexicon, glossary: Glossary, speller: Speller) -> None:
        self._lexicon, self._glossary, self._english = lexicon, glossary, speller.english
        self._stem = cache(snowballstemmer.stemmer("english").stemWord)
        files = written("function_words.toml").values()
        self._grammar = {word for file in files for word in file["words"].split()}
        self._terms = cache(self._read)

    def telling_words(
        self, groups: Sequence[Sequence[Contribution]], fewest_people: int
    ) -> list[list[TellingWord]]:
        """Each person is judged by their most typical message, and against writers of their own variety."""
        read = [_one_each(group)[: max(_PEOPLE_READ // len(groups), _FEWEST_READ)] for group in groups]
        terms = {message: self._terms_in(message) for group in read for message in group}
        writers = Counter(message.variety for message in terms)
        users: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for message, its_terms in terms.items():
            users[message.variety].update(its_terms.keys())

        def best_of(group: Sequence[Contribution]) -> list[TellingWord]:
            mix, holders = Counter(message.variety for message in group), defaultdict(list)
            for message in group:
                for stem in terms[message]:
                    holders[stem].append(message)
            scored = []
            for stem, some in holders.items():
                if len(some) >= fewest_people:
                    expected = sum(size * users[v][stem] / writers[v] for v, size in mix.items())
                    rise = len(some) / expected if len(groups) > 1 else math.e
                    [(term, _)] = Counter(terms[message][stem] for message in some).most_common(1)
                    if rise >= _LEAST_RISE:
                        found = TellingWord(term.word, [message.id for message in some[:_WITNESSES]])
                        scored.append((-term.weight * len(some) * math.log(rise), found))
            return [found for _, found in sorted(scored)[:MOST_WORDS]]

        return [*map(best_of, read)]

    def _terms_in(self, message: Contribution) -> dict[str, _Term]:
        glosses = self._glossary.gloss(message.text[:_CHARACTERS_READ], message.variety)
        return {term.stem: term for gloss in glosses for term in self._terms(gloss)}

    def _read(self, gloss: WordGloss) -> list[_Term]:
        parts = filter(str.isalpha, map(form_of, tokens_of(_ASIDE.sub("", gloss.english or gloss.text))))
        levels = {part: self._english.get(part, 0) if gloss.english else 0 for part in parts}
        return [
            _Term(self._stem(word), word, 1 if _EVERYDAY <= level <= _COMMON else _LESSER_WEIGHT)
            for word, level in levels.items()
            if word not in self._grammar and (len(word) > 2 if level >= _EVERYDAY else self._is_telling(word))
        ]

    def _is_telling(self, word: str) -> bool:
        """With no English to go by, a short or common word is taken for grammar."""
        return len(word) in _LETTERS and self._lexicon.rarity(np.array([term_of(word)]))[0] > _LEAST_RARITY


def _one_each(group: Sequence[Contribution]) -> list[Contribution]:
    firsts: dict[int, Contribution] = {}
    for message in group:
        firsts.setdefault(message.person, message)
    return [*firsts.values()]
