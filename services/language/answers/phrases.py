"""Cutting an answer into the phrases that one variety knows, longest first."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from services.language.answers.choices import ChoiceList
from services.language.answers.words import DATE, AnswerLexicon, Sense, Words

_MOST_DIGITS = 9


class AnswerPhrase(NamedTuple):
    words: Words
    sense: Sense
    number: int = 0
    names: frozenset[str] = frozenset()  # the places or choices that it may mean


class PhraseCutter(NamedTuple):
    lists: Mapping[Sense, ChoiceList]
    senses: Sequence[Sense]
    """Those to look for. Where a phrase has several, the first wins: Ogun is a place, and also twenty."""
    misleading: Collection[Words]

    def cut(self, words: Words, lexicon: AnswerLexicon) -> list[AnswerPhrase]:
        longest = max([lexicon.longest, *(each.longest for each in self.lists.values())])
        phrases = []
        while words:
            starts = (words[:length] for length in range(min(longest, len(words)), 0, -1))
            known = next(filter(None, (self._known(start, lexicon) for start in starts)), None)
            phrases.append(known or self._unlisted(words[0], lexicon))
            words = words[len(phrases[-1].words) :]
        return phrases

    def _known(self, words: Words, lexicon: AnswerLexicon) -> AnswerPhrase | None:
        senses = () if words in self.misleading else lexicon.senses.get(words, ())
        digits = words[0].replace(",", "") if len(words) == 1 else ""
        for sense in self.senses:
            if sense in senses:
                return AnswerPhrase(words, sense, lexicon.numbers.get(words, 0))
            if sense in self.lists and (names := self.lists[sense].named(words)):
                return AnswerPhrase(words, sense, names=names)
            if sense == Sense.NUMBER and digits.isdecimal() and len(digits) <= _MOST_DIGITS:
                return AnswerPhrase(words, sense, int(digits))
        return None

    def _unlisted(self, word: str, lexicon: AnswerLexicon) -> AnswerPhrase:
        if DATE.fullmatch(word):
            return AnswerPhrase((word,), Sense.DATE)
        for sense, choices in self.lists.items():
            if (word,) not in lexicon.senses and (names := choices.mistyped(word)):
                return AnswerPhrase((word,), sense, names=names)
        return AnswerPhrase((word,), Sense.UNKNOWN)
