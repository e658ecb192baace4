"""An answer's words, and what each variety means by them."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import Any

import regex

from services.language.data import written
from services.language.text.characters import folded
from services.language.varieties import ENGLISH, describe

Words = tuple[str, ...]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
DATE = regex.compile(
    rf"""\d\d?[/.-]\d\d?[/.-]\d{{4}} | \d{{4}}-\d\d-\d\d
       | \d\d?(?:st|nd|rd|th)?[ ]{_MONTH},?[ ]\d{{4}} | {_MONTH}[ ]\d\d?(?:st|nd|rd|th)?,?[ ]\d{{4}}""",
    regex.VERBOSE,
)
# Any sign but plain punctuation or a friendly face is a word, which no list holds: "18+", "<20", "😭".
_WORD = regex.compile(
    rf"""(?:{DATE.pattern})(?!\d) | \d{{1,3}}(?:,\d{{3}})+(?!\d) | \d*\.\d+(?<=\d\.\d+) | (?<!\S)-\d+ | \d+
       | [\p{{L}}\p{{M}}]+ | [^\s.,;:!/|_()"“”*&=\-–🙂😊😀😁👍🙏\p{{Emoji_Modifier}}\ufe0f]""",
    regex.VERBOSE,
)
_HOOKED = str.maketrans("ɓɗƙƴ", "bdky", "'ʼ‘`")
_IGBO_IN = regex.compile(r"\bn'(?=[aeiou])")  # n'Awka


class Sense(StrEnum):
    """Most are the names of the lists in `answers.toml`."""

    FILLER = "fillers"
    COURTESY = "courtesies"
    YEARS = "years"
    BORN = "born"
    COUNT = "counts"
    FEMALE = "female"
    MALE = "male"
    OTHER = "other"
    YES = "yes"
    NO = "no"
    SKIP = "skips"
    RELATIVE = "relatives"
    NUMBER = "number"
    DATE = "date"
    PLACE = "place"
    CHOICE = "choice"
    UNKNOWN = "unknown"


def answer_words(text: str) -> Words:
    return tuple(_WORD.findall(_IGBO_IN.sub("n ", folded(text)).translate(_HOOKED)))


class AnswerLexicon:
    """One variety's phrases, with those of the standard languages that its speakers mix in."""

    def __init__(self, files: Iterable[dict[str, Any]]) -> None:
        self.senses: dict[Words, set[Sense]] = defaultdict(set)
        self.numbers: dict[Words, int] = {}
        self.addresses: set[Words] = set()
        self.misleading: set[Words] = set()
        joiners: set[Words] = {()}
        for file in files:
            for sense in Sense:
                for phrase in _phrases(file, sense):
                    self.senses[phrase].add(sense)
            for number in file.get("numbers", ()):
                self.numbers |= dict.fromkeys(_phrases(file["numbers"], number), int(number))
            self.addresses.update(_phrases(file, "addresses"))
            self.misleading.update(_phrases(file, "misleading"))
            joiners.update(_phrases(file, "joiners"))
        self.numbers = _compounds(self.numbers, joiners) | self.numbers
        for phrase in self.numbers:
            self.senses[phrase].add(Sense.NUMBER)
        self.longest = max(map(len, self.senses))


def _phrases(file: dict[str, Any], name: str) -> list[Words]:
    return [tuple(phrase.split()) for phrase in file.get(name, ())]


def _compounds(numbers: dict[Words, int], joiners: set[Words]) -> dict[Words, int]:
    """Such as "twenty one", "twentyone" and "kumi na tisa"."""
    tens = [(words, number) for words, number in numbers.items() if number and number % 10 == 0]
    units = [(words, number) for words, number in numbers.items() if 0 < number < 10]
    spaced = {(*a, *joiner, *b): ten + unit for a, ten in tens for b, unit in units for joiner in joiners}
    return spaced | {("".join(words),): number for words, number in spaced.items()}


@cache
def lexicons() -> dict[str, AnswerLexicon]:
    files = written("answers.toml")
    return {
        code: AnswerLexicon(files[each] for each in dict.fromkeys((ENGLISH, *describe(code).standards, code)))
        for code in files
    }
