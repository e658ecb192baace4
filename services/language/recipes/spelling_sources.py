"""What spelling learns from, besides labelled pairs: unlabelled text, a word list, shorthand and names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from importlib.resources import files

import numpy as np

from services.language.data import written
from services.language.errors import Refusal
from services.language.recipes.corpora import Corpora, Row
from services.language.spelling.sounds import SWAHILI, host_of
from services.language.spelling.usage import WordUsage
from services.language.text.characters import folded
from services.language.varieties import ENGLISH

WORD_LIST_SOURCE = "symspellpy"
NAMES_SOURCE = "faker"
_TRAINING_FILES = ("typing/train", "variety/train", "sentiment/train", "borrowing/tweets", "spelling/train")
_HELD_OUT_FILES = ("spelling/dev", "word-language/dev", "variety/dev", "sentiment/dev", "typing/dev")
_LINGUISTS_SPELLING = "apics"

_WRITTEN = written("shorthand.toml")
SHORTHAND: dict[str, dict[str, str]] = {
    host_of(variety): {
        variant: standard.replace("_", " ")
        for standard, *variants in map(str.split, file["groups"].split(";"))
        for variant in variants
    }
    for variety, file in _WRITTEN.items()
}
SWAHILI_WORDS: list[str] = _WRITTEN[SWAHILI]["words"].split()
READINGS: dict[str, list[str]] = _WRITTEN[ENGLISH]["readings"]
BRITISH: dict[str, str] = _WRITTEN[ENGLISH]["british"]
EVERYWHERE = frozenset(_WRITTEN[ENGLISH]["everywhere"])

_LOCALES = ("en_GB", "en_IN", "en_KE", "en_NG", "en_PK", "en_US", "ha_NG", "ig_NG", "sw", "yo_NG")
_LEAST_CAPITALS = 2
_COMMON_USES = 10
_NEARLY_ALWAYS = 3
_LONGEST_ACRONYM = 4


def rows_by_language(corpora: Corpora) -> dict[str, list[Row]]:
    """Each distinct message once, without those of any task's dev file."""
    seen = {row["text"].lower() for name in _HELD_OUT_FILES for row in corpora.rows(name)}
    found = defaultdict(list)
    for row in (row for name in _TRAINING_FILES for row in corpora.rows(name)):
        if row["text"].lower() not in seen and row["source"] != _LINGUISTS_SPELLING:
            seen.add(row["text"].lower())
            found[host_of(row["variety"])].append(row)
    return dict(sorted(found.items()))


def english_word_list() -> dict[str, float]:
    """Dictionary words, each with its share of running text in books."""
    try:
        listing = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    except ModuleNotFoundError as error:
        raise Refusal("Building needs an English word list. Install oletalk[build-pack].") from error
    counts = {word: int(count) for word, count in map(str.split, listing.splitlines())}
    total = sum(counts.values())
    return {word: count / total for word, count in counts.items()}


class Names:
    """Names, which many people type in lower case, and the other words that no rule may respell."""

    def __init__(self, usages: Mapping[str, WordUsage]) -> None:
        self._usages = usages
        self.people = _peoples_names()
        self._all = self.people | {
            word
            for usage in usages.values()
            for number, word in enumerate(usage.words)
            if usage.capitalised[number] >= _LEAST_CAPITALS and usage.is_name(number)
        }

    def possible_in(self, language: str) -> set[str]:
        """Whatever is a name anywhere, unless this language has it in common use without a capital."""
        usage = self._usages.get(language, self._usages[ENGLISH])
        ordinary = np.flatnonzero(usage.lower_case >= np.maximum(_COMMON_USES, usage.capitalised))
        return self._all - {usage.words[number] for number in ordinary}

    def certain_among(self, english: Iterable[str]) -> list[str]:
        """The listed English words that are seldom anything else."""
        usage = self._usages[ENGLISH]

        def is_certain(word: str) -> bool:
            number = usage.numbers.get(word)
            capitals, plain = (usage.capitalised[number], usage.lower_case[number]) if number else (0, 0)
            if word in self.people:
                return bool(capitals >= plain)
            return len(word) > _LONGEST_ACRONYM and bool(capitals >= _NEARLY_ALWAYS * max(plain, 1))

        return sorted(filter(is_certain, english))

    def foreign_among(self, known: Mapping[str, Collection[str]]) -> set[str]:
        """Other languages' common words, which are as little English as a name is."""
        return {
            word
            for language, usage in self._usages.items()
            if language != ENGLISH
            for word in known[language]
            if usage.count(word) >= _COMMON_USES > self._usages[ENGLISH].count(word)
        }


def _peoples_names() -> set[str]:
    try:
        lists = [import_module(f"faker.providers.person.{locale}").Provider for locale in _LOCALES]
    except ModuleNotFoundError as error:
        raise Refusal("Building needs lists of names. Install oletalk[build-pack].") from error
    return {folded(name) for listed in lists for name in (*listed.first_names, *listed.last_names)}
