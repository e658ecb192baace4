"""The rules at intake: numbers, ids, links and plain self-introductions. Other names are left to `names`."""

import re
from functools import cache

import re2
import regex

from services.language.text.characters import folded

# What comes before a name: "my name is", in each variety.
_INTRODUCTIONS = r"""
      (?:my|mi|me|meh|mih|ma|ah?)\ names?\ (?:is|iz|na|be|ah?|a\ )?
    | (?:i\ am|i['’]?m|dem|they|dey)\ (?:called|named|call\ (?:me|mi|meh)|dey\ call\ me)
    | na?itwa | ninaitwa | jina\ (?:langu|yangu)\ (?:ni)?
    | (?:mera|meraa|mere)\ naa?m
    | or[uú]\p{M}*k[oọ]\p{M}*\ mi\ ni
    | sunana\ (?:ne\b)? | aha\ m\ b[uụ]\p{M}* | (?:mwen|m)\ rele | non\ (?:mwen|m)\ se
"""
_PASSES = 4
_NOT_NAMES = frozenset(
    "a about ah am an and at but for from hai hain he i in is it ka ki kya lakini mi missing na naishi nani "
    "nataka ni niko nina no not of on se so sure that the to what wrong fine good ok okay sorry pregnant "
    "scared very".split()
)
_NAME = r"\p{L}[\p{L}\p{M}'’-]*+"
_CAPITALISED = rf"(?-i:(?=\p{{Lu}}\p{{M}}*\p{{Ll}})){_NAME}"
_LINK = r"""
      (?P<link> \b(?:https?://|www\.)\S*[^\s.,;:!?)"'”’]
              | (?<![\w@.-])(?:[a-z\d-]{1,63}+\.){1,4}
                (?:(?:com|org|net|co\.[a-z]{2})\b|[a-z]{2,6}(?=/\S))(?!@)(?:/\S*)? )
"""
_EMAIL = r"""
      (?P<email> (?<![\w.+-])[\w.+-]{1,64}+(?:@|\ ?@\ ?(?=gmail|yahoo|hotmail|outlook))
                 [\w-]{1,63}+(?:\.[\w-]+)+ )
"""
_HANDLE = r"""
      (?P<handle> (?<!\w)(?:@[^\W\d][\w.]*\w)++ )
    | (?P<id> (?<![\w.+-])[\w.+-]{2,64}+@[a-z]{2,20}+\b )                     # a UPI id
"""
_MONTH = r"(?:jan|feb|ma[cry]|apr|mei|ju[nl]|aug|ago|sep|o[ck]t|nov|de[cs])[a-z]{0,6}+"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_AND_MONTH = rf"""
    (?:\d\d?[./-]\d\d?[./-] | (?:{_DAY}(?:\ of)?[\ /-]?{_MONTH}|{_MONTH}\ {_DAY}),?[\ /-])
"""
_BORN = r"born|baa?r?n|birth|birthday|birthdate|bday|d\.?o\.?b|\w{0,6}zaliwa|janam|janm|f[eè]t|haife|bi\ mi"
# A line is seldom told of a day so long ago, unless someone was born on it.
_BIRTH_DATE = rf"""
      (?P<date> (?<![\w.,/-]) (?:
          (?:{_DAY_AND_MONTH}(?:19\d|200)\d | (?:19\d|200)\d-\d\d-\d\d)
        | (?=\d|{_MONTH})(?<=\b(?:{_BORN})\b[^\d<>]{{1,16}})
          (?:{_DAY_AND_MONTH}(?:20)?\d\d | 20\d\d-\d\d-\d\d)
      ) (?![^\w\s]?\d) )
"""
_ID = r"""
      (?P<id> \b (?:
          (?=(?:[a-z]*+\d){3})
          (?=[a-z]*+\d++[a-z]++\d|[a-z]{1,3}\d{6,}+[a-z]*+\b|\d{7,}+[a-z]\b)
          [a-z\d]{8,}+\b(?![\ .-]?\d)
        | [a-z]{5}\d{4}[a-z]\b                                                # a PAN
        | (?=[a-z]{2,9}+\d)(?=[a-z\d]{10}\b)                                  # an M-Pesa code
          (?: (?-i:(?=[A-Z]++\d++[A-Z])[A-Z\d]{10}) | (?=[a-z]++\d++[a-z]++\d)\w{10} | \w{10}(?=\ confirmed)
            | (?<=(?:pesa|code|ref|receipt)(?:\ is|\ ni)?[\ :]{1,2})\w{10} )
      ) )
"""
_DIGIT = r"\d[\p{Cf}\p{M}]*+"  # with any invisible characters that follow it
_SEPARATOR = r"[^\p{L}\p{N}<>]{0,3}+"
_AMOUNT = r"[1-9]\d{0,2}(?:,\d{3}){0,2},\d00"
# Seven digits make a number if they are spaced as numbers usually are, and nine however they are.
_NUMBER = rf"""
      (?P<kept> (?<![\d.,/-])
                (?:\d\d?[./-]\d\d?[./-](?:19|20)?\d\d | (?:19|20)\d\d-\d\d-\d\d
                  | {_AMOUNT}(?:\ ?[-–]\ ?{_AMOUNT}|(?<=000)))
                (?!(?:[^\w\s]|_)?\d|\ \d++(?![:a-z])) )
    | (?P<phone> [+(]{{0,2}}{_DIGIT}
                 (?:(?:{_SEPARATOR}{_DIGIT}){{8,}}+ | (?:[\s().\p{{Pd}}]{{0,3}}+{_DIGIT}){{6,}}+) )
"""
_OWN_NAME = rf"""
      \b(?:{_INTRODUCTIONS})[\ :]*+(?<=[\ :])(?P<name>{_NAME})(?:\ {_CAPITALISED}){{0,2}}
"""
_THREE_DIGITS = r"\pN\PN*\pN\PN*\pN"
# Each pattern is slow, so it is tried only on a text that has its sign, in lower case.
_SIGNS = {
    _LINK: r"\.(?:com|org|net|co\.|[a-z]+/)|www\.|://",
    _EMAIL: r"@ ?[\pL\pN_-]+\.",
    _HANDLE: "@",
    _BIRTH_DATE: _THREE_DIGITS,
    _ID: r"[a-z]\pN|\pN[a-z]",
    _NUMBER: _THREE_DIGITS,
    _OWN_NAME: "nam|naam|itwa|jina|call|mi ni|nana|aha m|rele|m se|n se",
}

_DIGITS = regex.compile(rf"\+?{_DIGIT}(?:{_SEPARATOR}{_DIGIT})*+")
_WHOLE_NUMBER_DIGITS = range(9, 14)
_MOST_BETWEEN_HALVES = 30  # characters, as in "the rest is"

# Twilio's, a keyed hash, a UUID, and the importer's own. Any of them may hold a run of digits by chance.
_RANDOM_ID = re.compile(
    r"(?:[SM]M)?[\da-f]{32}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|import-[\da-f]{8}-[\da-f]{16}-\d+"
)
_ADDRESS_IN_AN_ID = regex.compile(rf"{_DIGIT}(?:{_SEPARATOR}{_DIGIT}){{6}}|@|^wamid\.")  # the last, in base64


def masked(text: str) -> str:
    """Masked text is its own mask, so an export can be imported again unchanged."""
    # A placeholder can uncover a detail that was joined to the one it replaced.
    for _ in range(_PASSES):
        signs = _sign_finder().Match(text.lower().encode(errors="replace"))
        if not signs or text == (text := _any_of(frozenset(signs)).sub(_placeholder, text)):
            break
    return text


def without_split_number(earlier: str, later: str) -> tuple[str, str]:
    """Two texts in a row from one person, less any number that starts in one and ends in the other.

    It needs them as they were sent, and `masked` is still to be run on both.
    """
    starts, end = [*_DIGITS.finditer(earlier)], _DIGITS.search(later)
    if not (starts and end):
        return earlier, later
    start = starts[-1]
    between = earlier[start.end() :] + later[: end.start()]
    first, second = (sum(map(str.isdecimal, half[0])) for half in (start, end))
    is_near = len(between) <= _MOST_BETWEEN_HALVES and start[0][0] in "+0"
    follows = is_near or not any(map(str.isalpha, between))
    if not (
        follows
        and max(first, second) <= _WHOLE_NUMBER_DIGITS.start
        and first + second in _WHOLE_NUMBER_DIGITS
    ):
        return earlier, later
    return (
        f"{earlier[: start.start()]}<phone>{earlier[start.end() :]}",
        f"{later[: end.start()]}<phone>{later[end.end() :]}",
    )


def may_hold_an_address(identifier: str) -> bool:
    """Some products make a message's id from its sender's number or e-mail address."""
    return not _RANDOM_ID.fullmatch(identifier) and bool(_ADDRESS_IN_AN_ID.search(identifier))


@cache
def _sign_finder() -> re2.Set:
    """It finds them all in one pass, and gives their places in `_SIGNS`."""
    finder = re2.Set.SearchSet()
    for sign in _SIGNS.values():
        finder.Add(sign)
    finder.Compile()
    return finder


@cache
def _any_of(signs: frozenset[int]) -> regex.Pattern[str]:
    patterns = (pattern for place, pattern in enumerate(_SIGNS) if place in signs)
    return regex.compile("|".join(patterns), regex.VERBOSE | regex.IGNORECASE)


def _placeholder(found: regex.Match[str]) -> str:
    if found.lastgroup != "name":
        return found[0] if found.lastgroup == "kept" else f"<{found.lastgroup}>"
    if folded(found["name"]) in _NOT_NAMES:
        return found[0]
    return f"{found[0][: found.start('name') - found.start()]}<name>"
