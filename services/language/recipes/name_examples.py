"""Examples for the name recogniser: made-up people, addresses and workplaces spliced into public text."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from services.language.masking.words import COMMON, LetterCase, Listed, Usage, case_of, word_form, words_of
from services.language.recipes.corpora import Row
from services.language.recipes.name_lists import NameLists

PLAIN, UNKNOWN = "O", "-"
_SLOT = re.compile(r"\{(\w+)\}")
_LONGEST_BACKGROUND = 24
_TAGGED_SHARE = 0.25
_UNLISTED_SHARE = 0.5  # most of a line's people and villages are on no list
_UNSEEN_SHARE = 0.25
_INVENTED_SHARE = 0.2
_FOREIGN_SHARE = 0.35
_MOSTLY = 3  # the band of `Usage.capitalised` and `Usage.beside_names` that marks a name


class Known(IntEnum):
    """A line's words are less familiar than those of the public text, so some are passed off as new."""

    FULLY = 0
    UNLISTED = 1
    UNSEEN = 2


class TaggedWord(NamedTuple):
    text: str
    label: str = PLAIN
    known: Known = Known.FULLY


class Examples:
    def __init__(
        self,
        lists: Mapping[str, NameLists],
        usages: Mapping[str, Usage],
        tagged: Sequence[Row],
        backgrounds: Mapping[str, Sequence[str]],
    ) -> None:
        self._lists, self._usages, self._tagged, self._backgrounds = lists, usages, tagged, backgrounds
        self._random = random.Random(1)
        self._varieties = sorted(lists)
        self._next_letters = {
            variety: _letter_model(own.given + own.family) for variety, own in lists.items()
        }

    def __iter__(self) -> Iterator[list[TaggedWord]]:
        sizes = [len(self._backgrounds[variety]) ** 0.35 for variety in self._varieties]
        while True:
            [change] = self._random.choices((str, str.lower, str.upper, str.capitalize), (56, 38, 4, 2))
            if self._chance(_TAGGED_SHARE):
                words = self._from_tagged(self._random.choice(self._tagged))
            else:
                words = self._spliced(self._random.choices(self._varieties, sizes)[0], change is str)
            if words:
                yield self._recased(words, change)

    def _from_tagged(self, row: Row) -> list[TaggedWord]:
        words: list[TaggedWord] = []
        swapped, before = self._chance(0.4), ""
        for token, tag in zip(row["tokens"], row["tags"], strict=True):
            is_name = tag == "person" and token[:1].isalpha()
            if not (is_name and swapped):
                words += [TaggedWord(word, "name" if is_name else PLAIN) for word in words_of(token)]
            elif before != "person":
                words += self._person(self._random.choice(self._varieties))
            before = tag
        return words

    def _spliced(self, variety: str, has_capitals: bool) -> list[TaggedWord]:
        """Without capitals, a strange word with nothing to introduce it is seldom a name."""
        choice = self._random.choice
        runs = [[word] for word in self._background(variety)]
        if self._chance(0.12):
            runs = []
        for _ in range(choice((0, 1, 1, 1, 2, 2)) or not runs):
            bare = self._chance(0.55 if has_capitals else 0.15)
            frame = choice(self._lists[variety].slots["bare"]) if bare else self._frame(variety)
            place = choice((0, len(runs), self._random.randint(0, len(runs))))
            runs.insert(place, self._filled(frame + choice(("", "", "", " ,", " .")), variety))
        return [word for run in runs for word in run]

    def _frame(self, variety: str) -> str:
        return self._random.choice(self._lists["eng" if self._chance(0.2) else variety].frames)

    def _background(self, variety: str) -> list[TaggedWord]:
        """Public text has names that nobody tagged, so its doubtful words teach nothing either way."""
        texts = words_of(self._random.choice(self._backgrounds[variety]))[:_LONGEST_BACKGROUND]
        usages = [self._usages.get(word_form(text), Usage()) for text in texts]
        names = [*map(_is_surely_a_name, usages)]
        words = []
        for place, (text, usage) in enumerate(zip(texts, usages, strict=True)):
            if names[place]:
                words += self._person(variety) if self._chance(0.4) else [TaggedWord(text, "name")]
            elif _is_doubtful(text, usage, place == 0, any(names[max(place - 1, 0) : place + 2])):
                words.append(TaggedWord(text, UNKNOWN))
            else:
                words.append(self._ordinary(text, usage))
        return words

    def _ordinary(self, text: str, usage: Usage) -> TaggedWord:
        if usage.frequency <= COMMON and text.islower() and len(text) > 4 and self._chance(_UNSEEN_SHARE):
            return TaggedWord(text, known=Known.UNSEEN)
        stressed = usage.frequency >= COMMON - 1 and not usage.listed and self._chance(0.025)
        return TaggedWord(text.capitalize() if stressed else text)

    def _filled(self, frame: str, variety: str) -> list[TaggedWord]:
        words = []
        for number, part in enumerate(_SLOT.split(frame)):
            words += self._slot(part, variety) if number % 2 else [*map(TaggedWord, words_of(part))]
        return words

    def _slot(self, slot: str, variety: str) -> list[TaggedWord]:
        lists, choice = self._lists[variety], self._random.choice
        match slot:
            case "name":
                return self._person(variety)
            case "family":
                return self._named(choice(self._lists[self._origin(variety)].family), "name")
            case "place":
                return self._named(choice(lists.places), PLAIN, unlisted=0.04)
            case "town":
                return (
                    [TaggedWord(self._invented(variety))]
                    if self._chance(0.5)
                    else self._slot("place", variety)
                )
            case "product":
                return (
                    [TaggedWord(self._invented("eng"))] if self._chance(0.4) else self._slot("brand", variety)
                )
            case "number":
                return [TaggedWord(str(self._random.randint(1, 300)) + choice(("", "", "", "", "b")))]
            case "letters":
                return [TaggedWord("".join(self._random.choices("ABCDEFGIKMNPRSTU", k=choice((3, 3, 4)))))]
        words = self._filled(choice(lists.slots[slot]), variety)
        return [word._replace(label=slot) for word in words] if slot in ("address", "workplace") else words

    def _person(self, variety: str) -> list[TaggedWord]:
        variety = self._origin(variety)
        given, family = self._lists[variety].given, self._lists[variety].family
        first = self._lists["eng"].given if self._chance(0.15) else given
        shapes = ([first], [family], [first, family], [first, given, family], [family, given])
        words: list[TaggedWord] = []
        for names in self._random.choices(shapes, (25, 15, 45, 10, 5))[0]:
            name = self._invented(variety) if self._chance(_INVENTED_SHARE) else self._random.choice(names)
            if words and self._chance(0.04):
                name = self._word_as_name(variety) or name
            if self._chance(0.025):
                name += f"-{self._random.choice(family)}"
            words += self._named(name, "name")
        if len(words) > 1 and self._chance(0.04):
            words[0] = TaggedWord("<name>", "name")
        return words

    def _origin(self, variety: str) -> str:
        if self._chance(_FOREIGN_SHARE):
            return "eng" if self._chance(0.4) else self._random.choice(self._varieties)
        return variety

    def _named(self, name: str, label: str, unlisted: float = _UNLISTED_SHARE) -> list[TaggedWord]:
        return [TaggedWord(word, label, Known(self._chance(unlisted))) for word in words_of(name)]

    def _word_as_name(self, variety: str) -> str | None:
        word = self._random.choice(self._random.choice(self._backgrounds[variety]).split())
        usage = self._usages.get(word_form(word), Usage())
        return word.title() if word.isalpha() and usage.frequency <= COMMON + 1 and not usage.listed else None

    def _invented(self, variety: str) -> str:
        name = "  "
        while (letter := self._random.choice(self._next_letters[variety][name[-2:]])) != " ":
            name += letter
        return name.strip().title() if 6 <= len(name) <= 14 else self._invented(variety)

    def _recased(self, words: list[TaggedWord], change: Callable[[str], str]) -> list[TaggedWord]:
        words = [word._replace(text=change(word.text)) if word.text[0] != "<" else word for word in words]
        if change is str.upper or self._chance(0.85 if change is str.lower else 0.35):
            return words
        starts = {0} | {place + 1 for place, word in enumerate(words) if word.text in ".!?"}
        return [
            word._replace(text=word.text[0].upper() + word.text[1:]) if place in starts else word
            for place, word in enumerate(words)
        ]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _is_surely_a_name(usage: Usage) -> bool:
    return usage.listed == Listed.PERSON and not usage.is_seldom_capitalised and usage.beside_names >= _MOSTLY


def _is_doubtful(text: str, usage: Usage, is_first: bool, beside_a_name: bool) -> bool:
    if not text[0].isalpha() or usage.listed > Listed.PERSON:
        return False
    if usage.capitalised >= _MOSTLY or usage.beside_names >= _MOSTLY:
        return True
    if usage.listed:
        return not usage.is_seldom_capitalised and usage.frequency <= COMMON + 1
    has_a_capital = case_of(text) == LetterCase.TITLE and not is_first
    return not usage.is_seldom_capitalised and usage.frequency <= COMMON and (beside_a_name or has_a_capital)


def _letter_model(names: Sequence[str]) -> dict[str, list[str]]:
    """The letters that follow each pair of letters in these names."""
    following = defaultdict(list)
    for name in filter(str.isalpha, names):
        padded = f"  {name.lower()} "
        for place in range(len(name) + 1):
            following[padded[place : place + 2]].append(padded[place + 2])
    return following
