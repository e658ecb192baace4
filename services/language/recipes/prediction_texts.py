"""The messages that the n-grams and the LSTMs learn from, read once and without repeats."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from services.language.prediction.drafts import END, START, key_of, typed_message
from services.language.recipes.corpora import Corpora, Row

FILES = ("typing/train", "sentiment/train", "variety/train")
# Each variety's nearest thing to a text message. Its other sources are read aloud, formal or on one topic.
CONVERSATIONAL = {
    "afrisenti", "brighter", "guylingo", "haiti-sms", "jampatoisnli", "nus-sms", "sentimix", "tec", "ud-nsc",
}  # fmt: skip
# Written in linguists' spelling, which nobody types.
_LEFT_OUT = {"apics"}
# What scraping leaves behind: retweet marks, broken links, escapes, and words cut short.
_DEBRIS = re.compile(r"\bRT\b|\bhtt\S*|&?\bamp\b;?|&[lg]t;|\b\w+(?= ?…\s*(?:<url>)?$)")
_COPIED_RUN = 8
_STOCK_PHRASE = 3


class Collection(NamedTuple):
    variety: str
    source: str
    typed: list[list[str]]
    keys: list[list[str]]


@cache
def collections(corpora: Corpora) -> list[Collection]:
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in {row["text"]: row for name in FILES for row in corpora.rows(name)}.values():
        if row["source"] not in _LEFT_OUT:
            rows[row["variety"], row["source"]].append(row)
    return [
        Collection(*name, *map(list, zip(*originals(row["text"] for row in rows[name]), strict=True)))
        for name in sorted(rows)
    ]


def originals(texts: Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each message as typed and as keys, unless it repeats a run of words from an earlier one.

    Forwards and retweets would otherwise make one person's words look common, and escape the pruning.
    """
    seen: set[int] = set()
    for text in texts:
        typed = typed_message(_DEBRIS.sub(" ", text))
        keys = [key_of(word) for word in typed]
        words = tuple(key for key in keys[2:] if key not in (START, END))
        runs = {hash(words[n : n + _COPIED_RUN]) for n in range(max(1, len(words) - _COPIED_RUN + 1))}
        if words and (len(words) <= _STOCK_PHRASE or seen.isdisjoint(runs)):
            seen |= runs
            yield typed, keys
