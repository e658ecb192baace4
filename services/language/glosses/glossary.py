"""Word-for-word English: from the team's dictionary first, then the pack. It is silent where it is unsure."""

import zlib
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from services.language.dictionary import DictionaryEntry
from services.language.glosses.swahili import SwahiliVerbs
from services.language.ml.features import form_of
from services.language.pack import Pack
from services.language.spelling import Speller
from services.language.spelling.sounds import CREOLES, SWAHILI, host_of
from services.language.text.characters import unhooked
from services.language.text.tokens import is_word, tokens_of
from services.language.varieties import ENGLISH, UNDETERMINED

PART = "glosses"
MOST_TOKENS = 1000
GAP = "…"
_RELATIVES = {"sheng": ("swa",), "swa": ("sheng",), "trf": ("jam",), "gyn": ("trf", "jam"), "jam": ("trf",)}
_EVERYDAY_ENGLISH = 8
"""The log of a word's uses per billion. A rarer one may be English only by chance."""
_SHORTEST_LOAN = 4


class GlossSource(StrEnum):
    TEAM = "team"
    PACK = "pack"
    MESSAGE = "message"  # it is English already, or a number or a sign
    NONE = "none"


class WordGloss(NamedTuple):
    text: str
    english: str
    source: GlossSource


def key_of(variety: str, form: str) -> int:
    """The pack finds a word by its hash, and so holds no list of any variety's words."""
    return zlib.crc32(f"{variety} {unhooked(form)}".encode(errors="replace"))


def in_a_line(glosses: Sequence[WordGloss]) -> str:
    """With one gap for each run of words that have no English."""
    runs = groupby((gloss.english for gloss in glosses), bool)
    return " ".join(" ".join(english) if known else GAP for known, english in runs)


class Glossary:
    """Threads may share it."""

    def __init__(self, pack: Pack, dictionary: Sequence[DictionaryEntry] = ()) -> None:
        part = pack.part(PART)
        english = map(part.data["english"].__getitem__, part.arrays["glosses"].tolist())
        self._pack: dict[int, str] = dict(zip(part.arrays["keys"].tolist(), english, strict=True))
        self._varieties: list[str] = part.data["varieties"]
        self._verbs = SwahiliVerbs(part.data["verbs"])
        self._speller = Speller(pack, dictionary)
        self._team: dict[str, dict[str, str]] = {}
        for entry in dictionary:
            if entry.gloss:
                self._team.setdefault(form_of(entry.word), {})[entry.variety] = entry.gloss
                if entry.standard:
                    self._team.setdefault(form_of(entry.standard), {}).setdefault(entry.variety, entry.gloss)

    def gloss(self, text: str, variety: str) -> list[WordGloss]:
        tokens = tokens_of(text)[:MOST_TOKENS]
        return [*self._glosses(tokens, self._likeliest(tokens) if variety == UNDETERMINED else variety)]

    def look_up(self, word: str) -> dict[str, str]:
        """The pack's English for a word, in each variety that has it."""
        found = {variety: self._listed(form_of(word), variety) for variety in self._varieties}
        return {variety: english for variety, english in found.items() if english}

    def _glosses(self, tokens: Sequence[str], variety: str) -> Iterator[WordGloss]:
        forms, n = [*map(form_of, tokens)], 0
        while n < len(tokens):
            pair = forms[n : n + 2]
            is_ours = any(self._from_team(form, variety) for form in pair)
            if len(pair) == 2 and not is_ours and (english := self._from_pack(" ".join(pair), variety)):
                yield WordGloss(" ".join(tokens[n : n + 2]), english, GlossSource.PACK)
                n += 2
            else:
                yield WordGloss(tokens[n], *self._word(tokens, n, variety))
                n += 1

    def _word(self, tokens: Sequence[str], n: int, variety: str) -> tuple[str, GlossSource]:
        token = tokens[n]
        if not is_word(token) or not any(map(str.isalpha, token)):
            return token, GlossSource.MESSAGE
        standard = self._speller.in_context(tokens, n, variety)
        forms = form_of(token), form_of(standard)
        for form in forms:
            if english := self._from_team(form, variety):
                return english, GlossSource.TEAM
        for form in forms:
            if (english := self._from_pack(form, variety)) is not None:
                return english, GlossSource.PACK if english else GlossSource.NONE
        # The speller reads English shorthand into any variety, which is safe only in those close to English.
        spelling = standard if variety in (ENGLISH, *CREOLES) or host_of(variety) != variety else token
        if all(self._is_english(word, variety) for word in spelling.lower().split()):
            return spelling, GlossSource.MESSAGE if spelling == token else GlossSource.PACK
        return "", GlossSource.NONE

    def _from_team(self, form: str, variety: str) -> str | None:
        senses = self._team.get(form, {})
        choices = (variety, *_RELATIVES.get(variety, ()), "", *(senses if variety == UNDETERMINED else ()))
        return next((senses[choice] for choice in choices if choice in senses), None)

    def _from_pack(self, form: str, variety: str) -> str | None:
        """Empty for a word that is known to mean too many things."""
        relatives = _RELATIVES.get(variety, ())
        if variety in CREOLES and self._is_english(form, variety):
            relatives = ()
        found = (self._listed(form, choice) for choice in (variety, *relatives))
        return next((english for english in found if english is not None), None)

    def _listed(self, form: str, variety: str) -> str | None:
        english = self._pack.get(key_of(variety, form))
        return self._verbs.english(form) if english is None and variety == SWAHILI else english

    def _is_english(self, word: str, variety: str) -> bool:
        level = self._speller.english.get(word.replace("’", "'"), 0)
        if variety in (ENGLISH, *CREOLES):
            return level > 0
        is_mixed = host_of(variety) != variety
        return level >= _EVERYDAY_ENGLISH and (
            is_mixed or (len(word) >= _SHORTEST_LOAN and not self._speller.is_common(word, variety))
        )

    def _likeliest(self, tokens: Sequence[str]) -> str:
        """For a message too short to be given a variety: the only one that knows most of its words."""
        forms = [form_of(token) for token in tokens if token.isalpha()]
        foreign = [form for form in forms if self._speller.english.get(form, 0) < _EVERYDAY_ENGLISH]
        if not foreign:
            return ENGLISH
        readings = {v: tuple(self._from_pack(form, v) for form in foreign) for v in self._varieties}
        known = {variety: sum(map(bool, reading)) for variety, reading in readings.items()}
        best = [variety for variety in known if known[variety] == max(known.values())]
        agreed = len({readings[variety] for variety in best}) == 1
        return best[0] if agreed and 2 * known[best[0]] > len(foreign) else UNDETERMINED
