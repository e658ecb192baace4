"""Greetings and noise, which have no theme."""

from functools import cache
from itertools import groupby, islice

from services.language.data import written
from services.language.meaning.lexicon import Lexicon
from services.language.text.tokens import words

_LONGEST = 60  # characters; hardly any greeting is longer


@cache
def _greetings() -> frozenset[str]:
    files = written("greetings.toml").values()
    return frozenset(_unstretched(word) for file in files for word in file["words"].split())


def _is_greeting(word: str, lexicon: Lexicon) -> bool:
    return any(_unstretched(form) in _greetings() for form in (word, *lexicon.standard(word)))


def _unstretched(word: str) -> str:
    return "".join(letter for letter, _ in groupby(word))


def is_small_talk(text: str, lexicon: Lexicon) -> bool:
    """Whether it holds nothing but greetings, thanks, numbers, signs, and keys pressed by chance."""
    if len(text) > _LONGEST and " " in text.strip() and any(map(str.isalpha, text.split())):
        return False
    lettered = (word for word in words(text) if any(map(str.isalpha, word)))
    others = list(islice((word for word in lettered if not _is_greeting(word, lexicon)), 2))
    # The pack knows few words in other scripts, though the encoder may.
    if len(others) == 1 and others[0].isascii():
        return len(others[0]) == 1 or not lexicon.meanings(lexicon.bags(others)).known[0]
    return not others
