"""The team's phrases, and finding them in a message."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import groupby
from operator import itemgetter, or_
from typing import NamedTuple

from services.language.danger.kinds import KINDS, Alarm
from services.language.danger.sounds import OWN_LIFE, chunks_in, sound_key, words_in
from services.language.data import written
from services.language.errors import Refusal
from services.language.text.memo import Memo

SYNTAX = (
    ("want to die", "These words in a row, however they are spelt. Small words such as “to” are ignored."),
    ("kill|hurt myself", "Either word."),
    ("swallowed ... pills", "Up to four other words in between."),
    ("suicid*  *jiua  *baka*", "Any word that starts with, ends with or holds these letters."),
    ("-dying of laughter", "An idiom: these words count toward no phrase, and silence the model."),
    ("took # tablets", "Any number from 8 to 199."),
    ("=help please|me|now", "A whole message: the first word, with nothing else but these other words."),
    ("?rape", "A topic. It is flagged, unless the message only gives an opinion."),
    ("~should be", "A sign of an opinion. It is ignored when people write of themselves."),
)
MOST_WORDS = 12
_IDIOM, _WHOLE, _TOPIC, _OPINION = _SIGNS = ("-", "=", "?", "~")
_COUNT, _COUNTS = "#", frozenset(map(str, range(8, 200)))
_GAP = "..."
_GAP_WORDS = 4
_SHORTEST_PART = 3
_TYPO_LENGTH = 7  # from here on, a word with one letter missing or added is still that word
_LONGEST_WORD = 40
_REMEMBERED_BYTES = 8_000_000
_BYTES_OF_AN_ENTRY = 90


Choices = int
"""A set of bits: one for each set of choices, such as `kill|hurt`, that any phrase has for a word."""


class _Phrase(NamedTuple):
    text: str
    sign: str
    steps: tuple[tuple[Choices, int], ...]  # each word, and how many other words may come before it
    needs: Choices


class _Chunk(NamedTuple):
    words: tuple[Choices, ...]
    met: Choices
    phrases: tuple[_Phrase, ...]  # those whose rarest word it holds


_DULL = _Chunk((0,), 0, ())


@cache
def _starter_lists() -> dict[str, dict[str, str]]:
    return written("danger_phrases.toml")


@cache
def starter_phrases() -> dict[str, tuple[str, ...]]:
    return {
        variety: tuple("".join(lists.values()).splitlines()) for variety, lists in _starter_lists().items()
    }


@cache
def _starter_kinds() -> dict[str, str]:
    lists = _starter_lists().values()
    return {phrase: kind for own in lists for kind in KINDS for phrase in own.get(kind, "").splitlines()}


class DangerPhrases:
    """Every variety's phrases are tried on every message, because people mix them."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._bits: dict[str, Choices] = {}
        self._whole: dict[str, Choices] = defaultdict(int)
        self._mistyped: dict[str, Choices] = defaultdict(int)
        self._ends: set[str] = set()  # of long words: one letter too many leaves one end as it was
        self._parts: dict[str, Choices] = defaultdict(int)
        self._by_rarest: dict[Choices, list[_Phrase]] = defaultdict(list)
        for text in phrases:
            self._add(text.strip())
        self._own_life = self._bit([_key(word, OWN_LIFE) for word in OWN_LIFE.split("|")])
        self._has_a_part = re.compile(_any_of(self._parts)).search
        self._chunks, self._bytes = Memo(self._read_chunk), 0
        self._alike = Memo(self._chunk_of)  # thousands of chunks meet the same choices

    def match(self, text: str) -> str | None:
        alarm = self.alarm(text)
        return alarm.phrase if alarm else None

    def alarm(self, text: str) -> Alarm | None:
        """From the first phrase found outside any idiom. A team's own phrase has no kind."""
        words, candidates = self._read(text)
        alarming = [phrase for phrase in candidates if phrase.sign not in (_IDIOM, _OPINION)]
        if not alarming:
            return None
        for place in _places(_IDIOM, candidates, words):
            words[place] = 0
        for phrase in alarming:
            places = next(_found(phrase, words), None)
            if places and not (phrase.sign == _TOPIC and self._is_opinion(candidates, words)):
                typed = [word for chunk in chunks_in(text) for word in words_in(chunk)]
                raised = tuple(dict.fromkeys(typed[place][:_LONGEST_WORD] for place in places))
                return Alarm(_starter_kinds().get(phrase.text), raised, phrase.text)
        return None

    def has_idiom(self, text: str) -> bool:
        words, candidates = self._read(text)
        return bool(_places(_IDIOM, candidates, words))

    def _is_opinion(self, candidates: list[_Phrase], words: list[Choices]) -> bool:
        """The "I" of "I think" is part of the sign, and so tells of nobody's life."""
        signs = _places(_OPINION, candidates, words)
        others = (word for place, word in enumerate(words) if place not in signs)
        return bool(signs) and not any(word & self._own_life for word in others)

    def _read(self, text: str) -> tuple[list[Choices], list[_Phrase]]:
        """The choices that each word meets, and the phrases whose words are all there in some order."""
        chunks = list(map(self._chunks.__getitem__, chunks_in(text)))
        met = 0
        phrases: list[_Phrase] = []
        for chunk in chunks:
            if chunk is not _DULL:
                met |= chunk.met
                phrases += chunk.phrases
        candidates = {p.text: p for p in phrases if p.needs & met == p.needs}
        if not candidates:
            return [], []
        return [word for chunk in chunks for word in chunk.words], [*candidates.values()]

    def _add(self, text: str) -> None:
        steps: list[tuple[Choices, int]] = []
        sizes, gap = [], 0
        sign = text[0] if text.startswith(_SIGNS) else ""
        for choices in chunks_in(text.removeprefix(sign).replace("…", _GAP).replace(_GAP, f" {_GAP} ")):
            if choices == _GAP:
                gap = _GAP_WORDS
            elif keys := [key for choice in choices.split("|") if (key := _key(choice, text))]:
                steps.append((self._bit(keys), gap if steps else 0))
                sizes.append(min(map(len, keys)))
                gap = 0
        if not 0 < len(steps) <= MOST_WORDS:
            raise Refusal(f"“{text[:80]}” needs from 1 to {MOST_WORDS} words, besides small ones like “to”.")
        needed = steps[:1] if sign == _WHOLE else steps
        # The longest word is likely to be the rarest.
        rarest, _ = needed[sizes.index(max(sizes[: len(needed)]))]
        self._by_rarest[rarest].append(_Phrase(text, sign, tuple(steps), sum({bit for bit, _ in needed})))

    def _bit(self, keys: list[str]) -> Choices:
        bit = self._bits.setdefault("|".join(sorted(keys)), 1 << len(self._bits))
        for key in keys:
            if key.startswith(" ") and key.endswith(" "):
                self._whole[key] |= bit
                for shorter in _less_a_letter(key):
                    self._mistyped[shorter] |= bit
                    self._ends |= {key[:4], key[-4:]}
            else:
                self._parts[key] |= bit
        return bit

    def _read_chunk(self, chunk: str) -> _Chunk:
        self._bytes += len(chunk) + _BYTES_OF_AN_ENTRY
        if self._bytes > _REMEMBERED_BYTES:
            self._chunks.clear()
            self._alike.clear()
            self._bytes = 0
        return self._alike[tuple(map(self._choices_met, words_in(chunk)))]

    def _chunk_of(self, words: tuple[Choices, ...]) -> _Chunk:
        if words == _DULL.words:
            return _DULL
        met = left = reduce(or_, words, 0)
        phrases: list[_Phrase] = []
        while left:
            lowest = left & -left
            phrases += self._by_rarest.get(lowest, ())
            left ^= lowest
        return _Chunk(words, met, tuple(phrases))

    def _choices_met(self, word: str) -> Choices:
        key = f" {sound_key(word[:_LONGEST_WORD])} "
        met = self._whole.get(key, 0) | self._mistyped.get(key, 0)
        if word in _COUNTS:
            met |= self._whole.get(f" {_COUNT} ", 0)
        if key[:4] in self._ends or key[-4:] in self._ends:
            for shorter in _less_a_letter(key, spare=1):
                met |= self._whole.get(shorter, 0)
        if self._has_a_part(key):
            for part, bit in self._parts.items():
                if part in key:
                    met |= bit
        return met


@cache
def starter_matcher() -> DangerPhrases:
    return DangerPhrases(phrase for phrases in starter_phrases().values() for phrase in phrases)


def _key(choice: str, phrase: str) -> str:
    """A word's sound, with a space at each end where the word must end too."""
    if choice == _COUNT:
        return f" {_COUNT} "
    found = words_in(choice.strip("*"))
    if len(found) > 1:
        raise Refusal(
            f"In “{phrase[:80]}”, write {choice[:40]} as one word, or as words with spaces between."
        )
    sound = sound_key(found[0]) if found else ""
    key = f"{'' if choice.startswith('*') else ' '}{sound}{'' if choice.endswith('*') else ' '}"
    if "*" in (choice[:1], choice[-1:]) and len(key) < _SHORTEST_PART:
        raise Refusal(f"In “{phrase[:80]}”, a * needs more letters beside it.")
    return sound and key


def _less_a_letter(key: str, spare: int = 0) -> list[str]:
    """The first and last letters stay, as they tell "poisoned" from "poisoner"."""
    if len(key) - 2 < _TYPO_LENGTH + spare:
        return []
    return [key[:n] + key[n + 1 :] for n in range(2, len(key) - 2)]


def _any_of(parts: Iterable[str]) -> str:
    """A pattern that branches letter by letter, which is many times faster than trying each part."""
    parts = sorted(parts)
    if "" in parts:
        return ""
    branches = (
        re.escape(first) + _any_of(part[1:] for part in alike)
        for first, alike in groupby(parts, itemgetter(0))
    )
    return f"(?:{'|'.join(branches)})"


def _places(sign: str, phrases: list[_Phrase], words: list[Choices]) -> set[int]:
    signed = (phrase for phrase in phrases if phrase.sign == sign)
    return {place for phrase in signed for places in _found(phrase, words) for place in places}


def _found(phrase: _Phrase, words: list[Choices]) -> Iterator[tuple[int, ...]]:
    """The places of the phrase's words, wherever it occurs."""
    (first, _), *rest = phrase.steps
    if phrase.sign == _WHOLE:
        allowed = reduce(or_, (choices for choices, _ in phrase.steps))
        return iter([tuple(range(len(words)))] if all(word & allowed for word in words) else [])
    trails: dict[int, tuple[int, ...]] = {place: (place,) for place, word in enumerate(words) if first & word}
    for choices, gap in rest:
        trails = {
            place: (*trail, place)
            for end, trail in trails.items()
            for place in range(end + 1, min(end + gap + 2, len(words)))
            if choices & words[place]
        }
    return iter(trails.values())
