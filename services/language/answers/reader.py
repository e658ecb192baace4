"""An answer is read only if one variety accounts for its every word, and no other reads it differently.

So "my sister is 19" and "2 months" need no rule of their own: "sister" and "months" are in no list.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum
from itertools import pairwise

from services.language.answers.ages import age_from_date, age_from_number
from services.language.answers.choices import ChoiceList
from services.language.answers.phrases import AnswerPhrase, PhraseCutter
from services.language.answers.words import AnswerLexicon, Sense, Words, answer_words, lexicons
from services.language.varieties import ENGLISH, UNDETERMINED

LONGEST_ANSWER = 160  # characters
_NO_CHOICES = ChoiceList()


class AnswerType(StrEnum):
    AGE = "age"
    GENDER = "gender"
    PLACE = "place"
    CHOICE = "choice"
    NUMBER = "number"


class AnswerOutcome(StrEnum):
    READ = "read"
    SKIPPED = "skipped"
    UNCLEAR = "unclear"  # it looks like an answer, which a person must read
    NO_ANSWER = "no answer"  # an ordinary message


Values = dict[AnswerType, int | str]


@dataclass(frozen=True)
class AnswerReading:
    outcome: AnswerOutcome
    values: Values = field(default_factory=dict)
    """What was asked, and any age, gender or place that came with it."""
    year_of_birth: int | None = None
    """If the age was given that way."""


_GENDERS = (Sense.FEMALE, Sense.MALE, Sense.OTHER)
_EMPTY = (Sense.FILLER, Sense.COURTESY)
_OF_AGE = (Sense.NUMBER, Sense.DATE, Sense.YEARS, Sense.BORN)
_ABOUT_ONESELF = (*_OF_AGE, Sense.FEMALE, Sense.MALE, Sense.RELATIVE, *_EMPTY, Sense.PLACE)
_SENSES = {
    AnswerType.AGE: _ABOUT_ONESELF,
    AnswerType.GENDER: (*_GENDERS, *_ABOUT_ONESELF),
    AnswerType.PLACE: (Sense.PLACE, *_ABOUT_ONESELF),
    AnswerType.CHOICE: (Sense.CHOICE, Sense.YES, Sense.NO, Sense.NUMBER, *_EMPTY),
    AnswerType.NUMBER: (Sense.NUMBER, Sense.COUNT, *_EMPTY),
}


def read_answer(
    text: str,
    asked: AnswerType,
    *,
    places: ChoiceList = _NO_CHOICES,
    choices: ChoiceList = _NO_CHOICES,
    wording: str = "",
    variety: str = UNDETERMINED,
    today: date | None = None,
) -> AnswerReading:
    """`wording` is the question as it was sent. If it numbers the choices, a number picks one."""
    if len(text) > LONGEST_ANSWER or not (words := answer_words(text)):
        return AnswerReading(AnswerOutcome.NO_ANSWER)
    own = lexicons().get(variety) or lexicons()[ENGLISH]
    lists = {Sense.CHOICE: choices} if asked == AnswerType.CHOICE else {Sense.PLACE: places}
    cutter = PhraseCutter({} if asked == AnswerType.NUMBER else lists, _SENSES[asked], own.misleading)
    question = _AskedQuestion(asked, cutter, own, wording, today or datetime.now(UTC).date())
    cuts = [cutter.cut(words, lexicon) for lexicon in lexicons().values()]
    readings = [values for phrases in cuts if asked in (values := question.values_in(phrases))]
    if any(phrase.sense == Sense.RELATIVE for phrases in cuts for phrase in phrases):
        return AnswerReading(AnswerOutcome.UNCLEAR if readings else AnswerOutcome.NO_ANSWER)
    if readings and all(values[asked] == readings[0][asked] for values in readings):
        agreed = {
            key: value for key, value in readings[0].items() if all(r.get(key) == value for r in readings)
        }
        age = agreed.get(AnswerType.AGE)
        years = [question.today.year - int(age) - extra for extra in (0, 1)] if age else []
        return AnswerReading(AnswerOutcome.READ, agreed, next((y for y in years if str(y) in words), None))
    if not readings and _declines(words):
        return AnswerReading(AnswerOutcome.SKIPPED)
    is_a_try = "?" not in words[1:] or len(words) <= 2
    return AnswerReading(
        AnswerOutcome.UNCLEAR if is_a_try and any(map(_is_nearly_read, cuts)) else AnswerOutcome.NO_ANSWER
    )


def read_age(text: str, today: date | None = None) -> int | None:
    """From "19", "kumi na tisa" or "born 2006". Each of these functions gives None unless it is sure."""
    age = read_answer(text, AnswerType.AGE, today=today).values.get(AnswerType.AGE)
    return None if age is None else int(age)


def read_gender(text: str, variety: str = UNDETERMINED) -> str | None:
    """The word "female", "male" or "other"."""
    gender = read_answer(text, AnswerType.GENDER, variety=variety).values.get(AnswerType.GENDER)
    return None if gender is None else str(gender)


def read_place(text: str, places: ChoiceList) -> str | None:
    place = read_answer(text, AnswerType.PLACE, places=places).values.get(AnswerType.PLACE)
    return None if place is None else str(place)


def read_choice(text: str, choices: ChoiceList) -> str | None:
    choice = read_answer(text, AnswerType.CHOICE, choices=choices).values.get(AnswerType.CHOICE)
    return None if choice is None else str(choice)


@dataclass(frozen=True)
class _AskedQuestion:
    asked: AnswerType
    cutter: PhraseCutter
    own: AnswerLexicon
    wording: str
    today: date

    def values_in(self, phrases: Sequence[AnswerPhrase]) -> Values:
        """Nothing at all, if any part is in doubt."""
        found: dict[Sense, list[AnswerPhrase]] = defaultdict(list)
        for phrase in phrases:
            is_address = self.asked != AnswerType.GENDER and phrase.words in self.own.addresses
            if phrase.sense not in _EMPTY and not (is_address and phrase.sense in _GENDERS):
                found[phrase.sense].append(phrase)
        numbers = found.get(Sense.NUMBER, [])
        if Sense.UNKNOWN in found or len(numbers) > 1:
            return {}
        if self.asked == AnswerType.NUMBER:
            return {self.asked: numbers[0].number} if numbers else {}

        options: dict[AnswerType, list[frozenset[int | str]]] = defaultdict(list)
        for phrase in (phrase for same in found.values() for phrase in same):
            if meaning := self._meaning(phrase):
                options[meaning[0]].append(meaning[1])
        picked = self._numbered(numbers[0].number) if numbers and self.asked != AnswerType.AGE else None
        if picked is not None:
            options[self.asked].append(picked)
        if any(sense in found for sense in _OF_AGE if picked is None or sense != Sense.NUMBER):
            age = self._age(found)
            options[AnswerType.AGE].append(frozenset([age] if age else []))
        narrowed = {key: frozenset.intersection(*sets) for key, sets in options.items()}
        if any(len(values) != 1 for values in narrowed.values()):
            return {}
        return {key: value for key, (value,) in narrowed.items()}

    def _meaning(self, phrase: AnswerPhrase) -> tuple[AnswerType, frozenset[int | str]] | None:
        if phrase.sense in _GENDERS:
            return AnswerType.GENDER, frozenset([phrase.sense.value])
        if phrase.sense in (Sense.YES, Sense.NO):
            return AnswerType.CHOICE, self.cutter.lists[Sense.CHOICE].named((phrase.sense.value,))
        return (AnswerType(phrase.sense), phrase.names) if phrase.names else None

    def _age(self, found: Mapping[Sense, Sequence[AnswerPhrase]]) -> int | None:
        given = [*found.get(Sense.NUMBER, ()), *found.get(Sense.DATE, ())]
        in_years, born = Sense.YEARS in found, Sense.BORN in found
        is_personal = in_years or born or any(gender in found for gender in _GENDERS)
        if len(given) != 1 or not (self.asked == AnswerType.AGE or is_personal):  # "Delmas 33" is a street
            return None
        if given[0].sense == Sense.DATE:
            return age_from_date(given[0].words[0], self.today)
        return age_from_number(given[0].number, self.today, in_years=in_years, born=born)

    def _numbered(self, number: int) -> frozenset[int | str] | None:
        """What the wording puts after that number, as in "1 Student, 2 Farmer" or "1 for male"."""
        words = tuple(word for word in answer_words(self.wording) if word not in ("for", "if", "kwa"))
        if str(number) not in words:
            return None
        meanings = {
            meaning[1]
            for lexicon in lexicons().values()
            for first, second in pairwise(self.cutter.cut(words, lexicon))
            if first.words == (str(number),)
            and (meaning := self._meaning(second))
            and meaning[0] == self.asked
        }
        first_number = next(index for index, word in enumerate(words) if word.isdecimal())
        follows_its_choice = words[-1].isdecimal() and first_number > 0  # "Student 1, Farmer 2"
        return meanings.pop() if len(meanings) == 1 and not follows_its_choice else None


def _declines(words: Words) -> bool:
    cutter = PhraseCutter({}, (Sense.SKIP, *_EMPTY), ())
    cuts = ({phrase.sense for phrase in cutter.cut(words, lexicon)} for lexicon in lexicons().values())
    return any(Sense.SKIP in senses and Sense.UNKNOWN not in senses for senses in cuts)


def _is_nearly_read(phrases: Sequence[AnswerPhrase]) -> bool:
    unknown = sum(phrase.sense == Sense.UNKNOWN for phrase in phrases)
    has_a_value = any(phrase.sense not in (Sense.UNKNOWN, *_EMPTY) for phrase in phrases)
    return unknown <= (2 if has_a_value else 1)
