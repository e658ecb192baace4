"""The one tokeniser: a single rule, which spaCy applies within each run of text between spaces.

Importing spaCy costs 1.5 s and 90 MB, so the server and the commands get the same tokens from `pieces`,
which applies the rule directly.
"""

from collections.abc import Container, Iterable

import regex

from services.language.text.characters import folded

TOKEN = regex.compile(
    r"""
      (?i:https?://|www\.) .* [^.,;:!?)"'”’]                           # link
    | <[a-z]{2,12}>                                                    # placeholder, such as <phone>
    | [\w.+-]{1,64}+ @ [\w-]{1,63}+ (?:\.[\w-]+)+                      # e-mail address
    | (?:[\w-]{1,63}+\.){1,4} (?:com|org|net|gov|ke|ng|tt|jm|tz|uk|[a-z]{2}(?=/))
      (?:/\S*[\w/]|\b)                                                 # bare link: wa.me/123, nhs.uk
    | [@\#] \w+                                                        # handle or tag
    | \d++ (?:[.,:/-]\d++)+ \w*                                        # 4:15pm, 1,000
    | [\p{L}\p{N}] [\w\p{N}]* (?:['’] [\p{L}\p{N}] [\w\p{N}]*)*        # don't, 2day, ng'ombe
    | (?:[:;=] ['-]? (?:\)+|\(+|[DPp/]) | </?3) (?!\w)                 # emoticon
    | [!?]+ | \.+ | \p{Regional_Indicator}{1,2}                        # \X is quadratic on a run of flags
    | \X                                                               # a whole emoji, or any other sign
    """,
    regex.VERBOSE | regex.DOTALL,
)
_LONGEST_COMPOUND = 7  # tokens
_STOPS = frozenset(",.!?:;")
# It looks behind for a link's ending, because going back dot by dot is quadratic.
_NOT_A_WORD = regex.compile(r"(?i:https?://|www\.)|[^@]++@|[\w.-]++(?<=.\.[a-z]{2,3})(?:/|$)")


def pieces(chunk: str) -> list[str]:
    """The tokens of a run of text that holds no white space. Joined, they give it back."""
    if chunk.isalpha():
        return [chunk]
    if chunk[-1:] in _STOPS and chunk[:-1].isalpha():  # the rule would say the same, more slowly
        return [chunk[:-1], chunk[-1]]
    return TOKEN.findall(chunk)


def tokens_of(text: str) -> list[str]:
    return [token for chunk in text.split() for token in pieces(chunk)]


def joined(tokens: list[str], compounds: Container[str]) -> list[str]:
    """The tokens, with each run that spells one of these folded words made one."""
    found, start = [], 0
    while start < len(tokens):
        ends = range(min(start + _LONGEST_COMPOUND, len(tokens)), start + 1, -1)
        end = next((end for end in ends if folded("".join(tokens[start:end])) in compounds), start + 1)
        found.append("".join(tokens[start:end]))
        start = end
    return found


def token_ends(text: str, tokens: Iterable[str]) -> list[int]:
    """The offset at which each of a text's tokens ends."""
    end = 0
    return [end := text.index(token, end) + len(token) for token in tokens]


def is_word(token: str) -> bool:
    """Words and numbers, as opposed to punctuation, emoji, links, handles, tags and placeholders."""
    return token.isalnum() or (token[:1].isalnum() and not _NOT_A_WORD.match(token))


def words(text: str) -> list[str]:
    """The words and numbers of a text, in lower case and without marks."""
    return [folded(token) for chunk in text.split() for token in pieces(chunk) if is_word(token)]
