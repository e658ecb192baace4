"""Text without its tone marks and accents, which phones often cannot type."""

import re
import unicodedata
from typing import Literal

import regex

_MARKS = re.compile("[\u0300-\u036f]")
_STACKING = r"[\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]"  # the five decompose into such marks
_LONG_RUN = regex.compile(rf"{_STACKING}{{30}}(?={_STACKING})")
_GRAPHEME_JOINER = "\u034f"
_HARMLESS_LENGTH = 320

HOOKED = dict(zip("bdky", "ɓɗƙƴ", strict=True))
"""Hausa's hooked letters are letters in their own right, not marks, but few phones can type them."""
_UNHOOK = str.maketrans({hooked: plain for plain, hooked in HOOKED.items()})


def normal_form(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """`unicodedata.normalize` in linear time.

    That sorts each run of marks in quadratic time. So runs longer than any language's are broken up first,
    as in Unicode's stream-safe format (UAX #15).
    """
    if len(text) > _HARMLESS_LENGTH:
        text = _LONG_RUN.sub(rf"\g<0>{_GRAPHEME_JOINER}", text)
    return unicodedata.normalize(form, text)


def unmarked(text: str) -> str:
    if text.isascii():
        return text
    return normal_form("NFC", _MARKS.sub("", normal_form("NFD", text)))


def unhooked(text: str) -> str:
    return text.translate(_UNHOOK)


def folded(text: str) -> str:
    """The form in which text is compared: lower case, no marks, straight apostrophes."""
    return unmarked(text.lower()).replace("’", "'")


# PostgreSQL refuses NUL, and UTF-8 has no way to write half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
