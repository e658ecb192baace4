"""Rules for a word that no table lists. A rule's guess counts only if it is a known word."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product

from services.language.spelling.sounds import DIGIT_SOUNDS, SWAHILI, VOWELS, is_cry, is_malformed, stem
from services.language.spelling.swahili import Shortenings
from services.language.spelling.typos import Typos
from services.language.text.profanity import is_offensive, is_slur
from services.language.varieties import ENGLISH, UNDETERMINED

MAX_WORD_LENGTH = 40
_MAX_CHOICE_POINTS = 4
_SHORTEST_STEM = 4
# Commonness is the log of uses per billion words. Rarer words than these are poor guesses.
_PLAUSIBLE = 7
FAMILIAR = 9
_COMMON = 11
_EVERYDAY = 12
_PER_LETTER = 3.5  # so that "toooo" is "too", although "to" is commoner

_STRETCHED = re.compile(r"([a-z])\1(?:\1|$)")
_RUN = re.compile(r"([a-z])\1+")
_SPOKEN_DIGIT = re.compile(r"[a-z]*[1248][a-z]*")
_MEASURE = re.compile(r"\d(?:st|nd|rd|th|[ap]m|[a-z]{1,2}|hrs?|yrs?|mins?|[a-z]+s)")
_ENGLISH_ENDINGS = (
    ("in", "ing", _PLAUSIBLE),
    ("z", "s", 1),
    ("n", "ing", FAMILIAR),
    ("en", "ing", FAMILIAR),
    ("a", "er", _EVERYDAY),
)
"""An ending as it sounds, as it is spelt, and how common the resulting word must be."""
_CLUE = r"[1248]|'nt$|([a-z])\1(?:\1|$)"
_CLUES = {ENGLISH: "^[a-z0-9]", UNDETERMINED: f"{_CLUE}|in$|z$", SWAHILI: "^[a-z0-9]"}


def may_become(word: str, standard: str) -> bool:
    """Normalising never spells out a slur, and never makes a mild word coarse."""
    parts = standard.split()
    return not any(map(is_offensive, parts)) or (is_offensive(word) and not any(map(is_slur, parts)))


class Repairer:
    """The rules of one language. `english` and `own` give the commonness of each known word."""

    def __init__(
        self, language: str, variants: Mapping[str, str], english: dict[str, int], own: dict[str, int]
    ) -> None:
        self._language = language
        self._variants = variants
        self._english = english
        self._own = own
        self._swahili = language == SWAHILI
        self._digits = DIGIT_SOUNDS.get(language, {})
        self._clue = re.compile(_CLUES.get(language, _CLUE))

    def knows(self, word: str) -> bool:
        return word in self._english or word in self._own

    def is_inflection(self, word: str) -> bool:
        """Whether a word is a known Swahili stem under other prefixes."""
        return not word.startswith(stem(word, SWAHILI)) and self._with_known_stem([word]) is not None

    def everyday_words(self) -> set[str]:
        return {word for word, level in self._own.items() if level >= _EVERYDAY}

    def suspects(self, words: set[str]) -> Iterable[str]:
        """The few lower-case words that `repaired` might change, found in bulk."""
        unknown = words.difference(self._english).difference(self._own)  # as one call, it would walk `own`
        return filter(self._clue.search, unknown)

    def repaired(self, word: str, *, capitalised: bool) -> str:
        """The standard form of a lower-case word. One that was capitalised may be a name."""
        if self.knows(word) or len(word) > MAX_WORD_LENGTH or not word.isascii():
            return word
        if word.isalpha():
            guess = self._guess(word, capitalised)
        elif word.endswith("'nt"):
            guess = self._commonest([word.removesuffix("'nt") + "n't"])
        else:
            guess = self._spoken_digit(word)
        standard = guess and self._variants.get(guess, guess)
        return standard if standard and may_become(word, standard) and not is_cry(word) else word

    def _guess(self, word: str, capitalised: bool) -> str | None:
        stretch = _STRETCHED.search(word)
        if stretch and len(stretch[0]) > 2:
            return self._unstretched(word, _PLAUSIBLE)
        may_respell = not capitalised and len(word) >= _SHORTEST_STEM
        least = _COMMON if len(word) > _SHORTEST_STEM + 1 else _EVERYDAY  # many names end in a double letter
        if stretch and may_respell and (guess := self._unstretched(word, least)):
            return guess
        if self._swahili:
            return self._swahili_word(word, capitalised)
        is_english = self._language in (ENGLISH, UNDETERMINED)
        return self._english_word(word) if is_english and may_respell and not stretch else None

    def _is_variant(self, word: str) -> bool:
        return self._variants.get(word, word) != word

    def _commonness(self, word: str) -> int:
        return self._own.get(word) or self._english.get(word, 0)

    def _commonest(self, guesses: Iterable[str], least: int = _PLAUSIBLE) -> str | None:
        best = max(guesses, key=self._commonness, default="")
        return best if self._commonness(best) >= least else None

    def _unstretched(self, word: str, least: int) -> str | None:
        parts = _RUN.split(word)
        choices = [(part * 2, part) if n % 2 else (part,) for n, part in enumerate(parts)]
        scores = {
            guess: level + _PER_LETTER * len(guess)
            for guess in _joined(choices)
            for level in [self._commonness(guess) or _PLAUSIBLE * self._is_variant(guess)]
            if self._is_variant(guess) or level >= max(least, _COMMON * (len(guess) <= _SHORTEST_STEM))
            if len(set(guess)) > 1
        }
        return max(scores, key=scores.__getitem__, default=None)

    def _spoken_digit(self, word: str) -> str | None:
        if len(word) < 3 or not _SPOKEN_DIGIT.fullmatch(word):
            return None
        digit = next(filter(str.isdigit, word))
        if _MEASURE.fullmatch(word) or word.strip(digit) in self._english:  # 2kg, 4days, form4
            sounds = self._digits.get(digit, ()) if self._swahili and word[1:] not in self._english else ()
        else:
            sounds = self._digits.get(digit, ()) + DIGIT_SOUNDS[ENGLISH][digit]
        guesses = [word.replace(digit, sound) for sound in sounds]
        return self._commonest(guesses, FAMILIAR) or self._with_known_stem(guesses)

    def _swahili_word(self, word: str, capitalised: bool) -> str | None:
        """Phones put a capital on the first word. One like "Nko", which Swahili cannot spell, is no name."""
        may_be_name = capitalised and (word[-1] not in VOWELS or not is_malformed(word, SWAHILI))
        return None if may_be_name or len(word) < _SHORTEST_STEM - 1 else self._shortenings.meant(word)

    def _with_known_stem(self, guesses: list[str]) -> str | None:
        """Swahili has too many inflections to list, so a guess counts if a relative of it is known."""
        roots = ((guess, stem(guess, SWAHILI)) for guess in guesses if self._swahili)
        return next((guess for guess, root in roots if len(root) > 2 and root in self._stems), None)

    def _english_word(self, word: str) -> str | None:
        surely_english = self._language == ENGLISH
        for typed, standard, least in _ENGLISH_ENDINGS[: None if surely_english else 2]:
            if word.endswith(typed) and len(word) > _SHORTEST_STEM:
                guess = word.removesuffix(typed) + standard
                if self._english.get(guess, 0) >= least:
                    return guess
        if not surely_english:
            return None
        undoubled = _RUN.sub(r"\1", word)  # shorthand is mistyped too
        if len(undoubled) > _SHORTEST_STEM and self._is_variant(undoubled):
            return undoubled
        return self._typos.meant(word)

    @cached_property
    def _stems(self) -> set[str]:
        return {stem(word, SWAHILI) for word in self._own}

    @cached_property
    def _shortenings(self) -> Shortenings:
        return Shortenings(self._own, self._english)

    @cached_property
    def _typos(self) -> Typos:
        return Typos(self._english)


def _joined(choices: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if sum(len(choice) > 1 for choice in choices) <= _MAX_CHOICE_POINTS:
        yield from map("".join, product(*choices))
