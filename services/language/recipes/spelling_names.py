"""Names, which many people type in lower case, and the other words that no rule may respell."""

from collections.abc import Collection, Iterable, Mapping
from importlib import import_module

import numpy as np

from services.language.errors import Refusal
from services.language.spelling.usage import Usage
from services.language.text.characters import folded
from services.language.varieties import ENGLISH

SOURCE = "faker"
_LOCALES = ("en_GB", "en_IN", "en_KE", "en_NG", "en_PK", "en_US", "ha_NG", "ig_NG", "sw", "yo_NG")
_LEAST_CAPITALS = 2
_COMMON_USES = 10
_NEARLY_ALWAYS = 3
_LONGEST_ACRONYM = 4


class Names:
    def __init__(self, usages: Mapping[str, Usage]) -> None:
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
