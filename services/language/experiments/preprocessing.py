"""What an experiment may strip from messages, and finding the names that give their labels away."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import regex

from services.language.errors import Refusal
from services.language.text.characters import folded
from services.language.text.tokens import is_word, tokens_of

_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]|.\ufe0f?\u20e3|[:;=]..?|</?3")
_TAG_OR_FLAG = regex.compile(r"[@#]\w|\p{Regional_Indicator}{2}")
_MIN_MESSAGES = 3
_MIN_CAPITALISED = 0.5
_LOPSIDED = 0.6
"""How far a name's label must go, from its share of the file toward being the only label."""
_SHORTEST_STEM = 4


class Strip(StrEnum):
    PUNCTUATION = "punctuation"
    STOP_WORDS = "stop-words"
    EMOJI = "emoji"
    GIVE_AWAYS = "give-aways"


EXPERIMENTS: list[list[Strip]] = [
    [],
    *([strip] for strip in Strip),
    [Strip.GIVE_AWAYS, Strip.EMOJI, Strip.PUNCTUATION],
]


def strips_named(names: str) -> list[Strip]:
    try:
        return [] if names == "nothing" else [Strip(name.strip()) for name in names.split(",")]
    except ValueError:
        raise Refusal(f"{names!r} cannot be stripped. Choose from: {', '.join(Strip)}, nothing.") from None


class GiveAway(NamedTuple):
    term: str
    label: str
    messages: int
    share: float
    """Of those messages, the percentage that have the label."""


def find_give_aways(texts: Sequence[str], labels: Sequence[str]) -> list[GiveAway]:
    """Names, tags and flags that go mostly with one label, commonest first."""
    messages = [tokens_of(text) for text in texts]
    names = _names(messages)
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for tokens, label in zip(messages, labels, strict=True):
        for term in names.intersection(map(_term, tokens)):
            uses[term][label] += 1
    sizes = Counter(labels)
    found = []
    for term, counts in uses.items():
        [(label, count)] = counts.most_common(1)
        share, usual = count / counts.total(), sizes[label] / len(labels)
        if counts.total() >= _MIN_MESSAGES and share - usual >= _LOPSIDED * (1 - usual):
            found.append(GiveAway(term, label, counts.total(), round(100 * share, 1)))
    return sorted(found, key=lambda give_away: (-give_away.messages, give_away.term))


def _names(messages: Sequence[Sequence[str]]) -> set[str]:
    """A name is a word that is mostly capitalised where a sentence does not call for it."""
    votes: dict[str, list[bool]] = defaultdict(list)
    for tokens in messages:
        if any(token.islower() for token in tokens):
            for before, token in pairwise(tokens):
                if before[0] not in ".!?" and len(token) > 2 and is_word(token) and not token.isupper():
                    votes[_term(token)].append(token[0].isupper())
    names = {
        term
        for term, found in votes.items()
        if sum(found) >= max(2, _MIN_CAPITALISED * len(found)) and len(term) > 1
    }
    return names | {_term(token) for tokens in messages for token in tokens if _TAG_OR_FLAG.match(token)}


def _term(token: str) -> str:
    return folded(token).partition("'")[0]


def stripped(texts: Sequence[str], strips: Collection[Strip], give_aways: Collection[str]) -> list[str]:
    if not strips:
        return list(texts)
    tests = [_test(strip, give_aways) for strip in strips]
    messages = [tokens_of(text) for text in texts]
    gone = {token for token in set().union(*messages) if any(test(token) for test in tests)}
    return [" ".join(token for token in tokens if token not in gone) for tokens in messages]


def _test(strip: Strip, give_aways: Collection[str]) -> Callable[[str], object]:
    match strip:
        case Strip.EMOJI:
            return _EMOJI.match
        case Strip.PUNCTUATION:
            return lambda token: not (any(map(str.isalnum, token)) or _EMOJI.match(token))
        case Strip.STOP_WORDS:
            from spacy.lang.en.stop_words import STOP_WORDS

            return lambda token: folded(token) in STOP_WORDS
        case Strip.GIVE_AWAYS:
            # "Trini" takes "Trinis" and "#trinidad" with it.
            terms = {_term(word) for name in give_aways for word in tokens_of(name)}
            stems = tuple(term for term in terms if len(term) >= _SHORTEST_STEM)
            return lambda token: _term(token) in terms or _term(token).lstrip("#@").startswith(stems)
