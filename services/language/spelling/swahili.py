"""SMS Swahili and Sheng, written out in full.

Texters put c for si and x for s or sh, leave out vowels and an opening h, and mix up l and r. A verb has
too many forms to list, so its prefixes and its stem are each restored on their own.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, product

from services.language.spelling.sounds import SWAHILI, VOWELS, is_malformed

Guess = tuple[float, str]
"""A spelling after its score: the log of its uses per billion words, less the cost of what was left out."""

_LETTERS = {"xh": ("sh",), "x": ("s", "sh"), "ci": ("si",), "c": ("si",)}
_RESPELT = re.compile("(xh|x|ci|c(?![haou]))")
_MOST_RESPELLINGS = 16
_VOWEL_BYTES = VOWELS.encode()
_VOWEL_COSTS = {"i": 1.0, "u": 1.5, "a": 2.5, "e": 2.5, "o": 2.5}
_LAST_VOWEL_COST = 0.2
_UNLISTED_FORM_COST = 2.0
_OTHER_ENDING_COST = 1.5
_NEVER = float("inf")
# Short words are often initials or names, so their guesses must be commoner.
_SURE, _PER_LETTER, _SURE_WHEN_LONG = 16.0, 1.8, 5.5
_MISHEARD = 16.0
_SHORTEST_STEM = 3
_EVERYDAY_ENGLISH = 9
_REMEMBERED_OPENINGS = 4000

_SUBJECTS = "ni u a tu m wa i zi ki li ya vi"
_DENYING_SUBJECTS = "si hu hau ha hatu ham hawa hai hazi haki hali haya"
_OBJECTS = ("", "ni", "ku", "m", "mw", "tu", "wa", "ji", "i", "ki")
_TENSES = {
    _SUBJECTS: "na me li ta ki ka sha mesha nge lipo napo navyo si",
    _DENYING_SUBJECTS: "ja ku ta",
}
_WITHOUT_A_SUBJECT = ("na", "ku")
_PREFIXES = {
    opening + object_
    for opening in (
        *_WITHOUT_A_SUBJECT,
        *(s + t for subjects, tenses in _TENSES.items() for s in subjects.split() for t in tenses.split()),
    )
    for object_ in _OBJECTS
}
_OTHER_ENDINGS = {"i": _DENYING_SUBJECTS, "e": f"{_SUBJECTS} nika uka aka tuka usi"}
"""A verb's last a becomes i in a denial (sitaki) and e in a wish (nikapime), after these prefixes."""
_CLEAR_OPENING = re.compile(r"^(?:n(?=me|li)|s(?=ja))")


class _ByConsonants:
    """Finds the words that some letters could be, with their vowels put back."""

    def __init__(self, scores: Mapping[str, float]) -> None:
        self._words: defaultdict[bytes, list[Guess]] = defaultdict(list)
        for word, score in scores.items():
            self._words[_consonants(word)].append((score, word))

    def guesses(self, typed: str) -> list[Guess]:
        alike = self._words.get(_consonants(typed), ())
        return [(score - cost, word) for score, word in alike if (cost := _cost(typed, word)) < _NEVER]


def _consonants(word: str) -> bytes:
    return word.encode().translate(None, _VOWEL_BYTES)  # several times as fast as on a string


def _cost(typed: str, word: str) -> float:
    """Of leaving vowels out of a word, to give what was typed. Nobody leaves out its first letter."""
    cost, matched = 0.0, 0
    for place, letter in enumerate(word):
        if typed[matched : matched + 1] == letter:
            matched += 1
        elif letter in VOWELS and place:
            cost += _LAST_VOWEL_COST if place == len(word) - 1 else _VOWEL_COSTS[letter]
        else:
            return _NEVER
    return cost if matched == len(typed) else _NEVER


class Shortenings:
    """`own` and `english` give the commonness of each known word."""

    def __init__(self, own: Mapping[str, int], english: Mapping[str, int]) -> None:
        self._own = own
        self._english = english
        self._words = _ByConsonants(own)
        stems = _verb_stems(own)
        self._prefixes = _ByConsonants(dict.fromkeys(sorted(_PREFIXES), 0))
        self._verbs = [(self._prefixes, _ByConsonants(stems))]
        self._openings = lru_cache(_REMEMBERED_OPENINGS)(self._openings_like)
        for ending, openings in _OTHER_ENDINGS.items():
            prefixes = {opening + object_: 0 for opening in openings.split() for object_ in _OBJECTS}
            changed = {stem[:-1] + ending: level - _OTHER_ENDING_COST for stem, level in stems.items()}
            self._verbs.append((_ByConsonants(prefixes), _ByConsonants(changed)))

    def meant(self, word: str) -> str | None:
        """The full spelling of a word in lower case, if it is shortened and the guess is a safe one."""
        if not is_malformed(word, SWAHILI):
            return self._misheard(word)
        choices = (_LETTERS[part] if n % 2 else (part,) for n, part in enumerate(_RESPELT.split(word)))
        spellings = [*map("".join, islice(product(*choices), _MOST_RESPELLINGS))]
        least = max(_SURE - _PER_LETTER * len(spellings[0]), _SURE_WHEN_LONG)
        guesses = (
            guess
            for typed in spellings
            for guess in (*self._words.guesses(typed), *self._verb_forms(typed))
            if guess[1] != word
        )
        found = (
            self._with_english_stem(word, _SHORTEST_STEM + 1)
            or _best(guesses, least)
            or self._with_english_stem(word, _SHORTEST_STEM)
            or _with_clear_opening(spellings[0])
        )
        if not found or found == word:
            return None
        return found if found in self._own else self._misheard(found) or found

    def _misheard(self, word: str) -> str | None:
        swaps = (
            word[:n] + "lr".replace(letter, "") + word[n + 1 :]
            for n, letter in enumerate(word)
            if letter in "lr"
        )
        guesses = [*swaps, f"h{word}", word.replace("z", "dh")]
        known = ((self._own[guess], guess) for guess in guesses if guess in self._own and guess != word)
        return _best(known, _MISHEARD - len(word))

    def _verb_forms(self, typed: str) -> Iterator[Guess]:
        for head, tail in _splits(typed):
            for lost, prefix, stems in self._openings(head):
                for score, stem in stems.guesses(tail):
                    if not is_malformed(prefix + stem, SWAHILI):
                        yield score + lost - _UNLISTED_FORM_COST, prefix + stem

    def _openings_like(self, head: str) -> list[tuple[float, str, _ByConsonants]]:
        """The prefixes that some letters could be, each with the stems that may follow it."""
        return [(*guess, stems) for prefixes, stems in self._verbs for guess in prefixes.guesses(head)]

    def _with_english_stem(self, word: str, shortest: int) -> str | None:
        """Sheng gives English verbs Swahili prefixes, as in "nimepost". The verb stays as it is."""
        opening = "si" + word[1:] if word[0] == "c" and word[1] != "h" else word
        guesses = (
            (lost, prefix + tail)
            for head, tail in _splits(opening)
            if len(tail) >= shortest and self._english.get(tail, 0) >= _EVERYDAY_ENGLISH
            for lost, prefix in self._prefixes.guesses(head)
            if prefix in (head, f"ni{head[1:]}") and (len(tail) > _SHORTEST_STEM or prefix == head)
        )
        return _best(guesses, -_NEVER)


def _verb_stems(own: Mapping[str, int]) -> dict[str, int]:
    stems: dict[str, int] = {}
    for word, level in own.items():
        if word.endswith("a") and not is_malformed(word, SWAHILI):
            for head, tail in _splits(word):
                if head in _PREFIXES and len(tail) >= _SHORTEST_STEM + (head != "ku"):
                    stems[tail] = max(level, stems.get(tail, 0))
    return stems


def _splits(word: str) -> Iterator[tuple[str, str]]:
    return ((word[:n], word[n:]) for n in range(1, len(word) - _SHORTEST_STEM + 1))


def _with_clear_opening(word: str) -> str | None:
    """No word or name begins with nme, nli or sja, so these are mended even where the verb is unknown."""
    mended = _CLEAR_OPENING.sub(r"\g<0>i", word)
    return (
        mended if mended.startswith(("nime", "nili", "sija")) and not is_malformed(mended, SWAHILI) else None
    )


def _best(guesses: Iterable[Guess], least: float) -> str | None:
    score, word = max(guesses, default=(-_NEVER, None))
    return word if score >= least else None
