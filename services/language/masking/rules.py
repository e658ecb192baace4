"""Taking out of a text what would name its writer. Names other than a plain self-introduction remain."""

import re
from functools import cache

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
# These introduce a name only if the next word has a capital: "I am Amani", but not "I am pregnant".
_BEFORE_A_CAPITAL = r"i\ am|i['’]?m|this\ is|mimi\ ni"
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
_HANDLE = r"(?P<handle> (?<!\w)(?:@[^\W\d][\w.]*\w)++ )"
_NUMBER = r"""
      (?P<date> (?<![\d.,/-])(?:\d\d?[./-]\d\d?[./-](?:19|20)?\d\d|(?:19|20)\d\d-\d\d-\d\d)
                (?![./-]?\d|\ \d++(?![:a-z])) )
    | (?P<id> \b(?=(?:[a-z]*+\d){3})
              (?=[a-z]*+\d++[a-z]++\d|[a-z]{1,3}\d{6,}+[a-z]*+\b|\d{7,}+[a-z]\b)
              [a-z\d]{8,}+\b(?![\ .-]?\d) )
    | (?P<phone> [+(]{0,2}\d(?:[\s().\-–]{0,3}\d){6,}+ )
"""
_OWN_NAME = rf"""
      \b(?:{_INTRODUCTIONS})[\ :]*+(?<=[\ :])(?P<name>{_NAME})(?:\ {_CAPITALISED}){{0,2}}
    | \b(?:{_BEFORE_A_CAPITAL})\ (?P<name>{_CAPITALISED})(?:\ {_CAPITALISED}){{0,2}}
"""
# Each pattern is slow, so it is tried only on a text that has its sign, in lower case.
_SIGNS = {
    _LINK: re.compile(r"\.(?:com|org|net|co\.|[a-z]+/|(?<=www\.))|://").search,
    _EMAIL: re.compile(r"@ ?[\w-]+\.").search,
    _HANDLE: re.compile("@").search,
    _NUMBER: re.compile(r"\d\D{0,30}\d\D{0,30}\d").search,
    _OWN_NAME: re.compile(
        r"nam|naam|itwa|jina|call|mi ni|nana|aha m|rele|m se|n se|i am|i['’]?m |this is"
    ).search,
}


def masked(text: str) -> str:
    """Masked text is its own mask, so an export can be imported again unchanged."""
    # A placeholder can uncover a detail that was joined to the one it replaced.
    for _ in range(_PASSES):
        lower = text.lower()
        patterns = tuple([pattern for pattern, has_sign in _SIGNS.items() if has_sign(lower)])
        if not patterns or text == (text := _any_of(patterns).sub(_placeholder, text)):
            break
    return text


@cache
def _any_of(patterns: tuple[str, ...]) -> regex.Pattern[str]:
    return regex.compile("|".join(patterns), regex.VERBOSE | regex.IGNORECASE)


def _placeholder(found: regex.Match[str]) -> str:
    if found.lastgroup != "name":
        return found[0] if found.lastgroup == "date" else f"<{found.lastgroup}>"
    if folded(found["name"]) in _NOT_NAMES:
        return found[0]
    return f"{found[0][: found.start('name') - found.start()]}<name>"
