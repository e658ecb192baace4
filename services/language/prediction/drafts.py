"""Text as the predictor reads it: one stream of words, with marks where sentences start and end."""

import re
from functools import lru_cache

from services.language.text.characters import folded
from services.language.text.profanity import is_offensive
from services.language.text.tokens import is_word, pieces

# These sort before every word, so they have the same ids in any sorted vocabulary.
MARKERS = NOTHING, END, NUMBER, MESSAGE, START, UNKNOWN = "", "!", "#", "$", "%", "&"
LONGEST_WORD = 24

_LETTERS_READ = 300
_IN_ADDRESS = frozenset("@#<{")
_SENTENCE_ENDS = (".", "!", "?", "…")
_PLACEHOLDER = re.compile(r"\{+\w+\}+")
_STRETCHED = re.compile(r"(.)\1\1\1|([^aeiou])\2\2")
# A digit that stands for a sound (2day, b4, l8r), and not an amount, a time or a rank.
_SHORTHAND = re.compile(
    r"(?![248](?:[ap]m|nd|th|[kmgt]b?|kg|km|[hy]rs?|mins?|days|[dhpsx])$)"
    r"(?:[248][a-z]+|[a-z]+[248][a-z]+|b4|(?:g|l|m|w|h|st?r?)8|(?:some?|sum|any|ne|every)1)"
)


@lru_cache(maxsize=5000)
def _key(word: str) -> str:
    key = folded(word)
    if not key.replace("'", "").isalpha() and not _SHORTHAND.fullmatch(key):
        return NUMBER
    return UNKNOWN if is_offensive(key) or _STRETCHED.search(key) else key


def key_of(word: str) -> str:
    """The word as it is counted. What may never be offered is never learned: it becomes a marker."""
    if word in MARKERS:
        return word
    return _key(word) if len(word) <= LONGEST_WORD else UNKNOWN


def typed_stream(text: str) -> list[str]:
    """The words as typed, between markers, up to where the next word would go."""
    stream = [MESSAGE, START]
    for chunk in _PLACEHOLDER.sub(" ", text).replace("\n", " . ").split():
        for token in pieces(chunk):
            if is_word(token):
                stream.append(token)
            elif token.startswith(_SENTENCE_ENDS) and stream[-1] != START:
                stream += (END, START)
    return stream


def typed_message(text: str) -> list[str]:
    """The stream of a message that is finished."""
    return typed_stream(f"{text} .")[:-1]


def split_draft(text: str) -> tuple[str, str | None]:
    """The end of a draft: what is finished, and the word being typed.

    That word is empty between words, and None inside a link, a handle, a number or the like.
    """
    if len(text) > _LETTERS_READ:
        text = text[(len(text) - _LETTERS_READ) // _LETTERS_READ * _LETTERS_READ :]
    if not text or text[-1].isspace():
        return text, ""
    *earlier, last = pieces(text.rsplit(maxsplit=1)[-1])
    if last in ("'", "’") and earlier and is_word(earlier[-1]):
        last = earlier.pop() + last
    if is_word(last):
        in_address = not _IN_ADDRESS.isdisjoint(earlier)
        return text[: -len(last)], None if in_address or len(last) > LONGEST_WORD or last.isdigit() else last
    return text, None if last in _IN_ADDRESS or any(map(str.isalnum, last)) else ""
