"""Text as the predictor reads it, in one stream of words and markers, and as it writes each word back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from services.language.ml.ngrams import END, MARKERS, MESSAGE, NUMBER, START, UNKNOWN
from services.language.text.characters import folded, normal_form, unmarked
from services.language.text.profanity import is_offensive
from services.language.text.tokens import is_word, pieces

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

_MOSTLY = 0.75
_PLAIN_KEYBOARD = 0.1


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


def usual_forms(messages: Iterable[Sequence[str]]) -> dict[str, str]:
    """The usual form of each word, where that differs from its key. Messages are streams as typed."""
    marks: dict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    cases: dict[str, Counter[str]] = defaultdict(Counter)
    for message in messages:
        text = "".join(message)
        # Someone who types no marks at all says little about which ones a word has.
        weight = 1 if unmarked(text) != text else _PLAIN_KEYBOARD
        shouting = text.isupper()
        for before, word in pairwise(message):
            if (key := key_of(word)) not in MARKERS:
                marks[key][word.lower().replace("’", "'")] += weight
                if before != START and not shouting:
                    cases[key]["upper" if word.isupper() else "title" if word[0].isupper() else "lower"] += 1
    forms = {}
    for key, spellings in marks.items():
        form = max(spellings, key=spellings.__getitem__)
        case = cases[key]
        if case["upper"] + case["title"] > max(1, _MOSTLY * case.total()):
            form = form.upper() if case["upper"] > case["title"] else form.capitalize()
        if form != key and folded(form) == key:
            forms[key] = form
    return forms


def suited(form: str, typed: str, before: Sequence[str]) -> str:
    """A word in the case that suits the letters typed of it, and the stream before them."""
    if typed != unmarked(typed) and folded(form).startswith(key := folded(typed)):
        rest = rest_of(form, key)
        if not _signs(typed) <= _signs(form.removesuffix(rest)):
            form = typed + rest
    written = "".join(before[-2:]) + typed
    if (typed.isupper() and len(typed) > 1) or (written.isupper() and len(written) > len("I'M A")):
        return form.upper()
    if typed[:1].isupper() or (not typed and before[-1] == START):
        return form[0].upper() + form[1:]
    return form


def _signs(text: str) -> set[str]:
    return set(normal_form("NFD", text.lower()))


def rest_of(form: str, prefix: str) -> str:
    """What is left of a word after the letters of a folded prefix, and their marks."""
    ends = [end for end in range(len(form) + 1) if folded(form[:end]) == prefix]
    return form[ends[-1] :] if ends else ""
