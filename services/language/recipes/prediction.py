"""Reads the messages to learn from, counts the n-gram tables, and fits each variety's blend of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.language.ml.ngrams import (
    END,
    FIRST_WORD,
    MESSAGE,
    START,
    Ngrams,
    NgramTable,
    SortedVocabulary,
    counted,
)
from services.language.pack import Pack, Part
from services.language.prediction.distributions import STARTER
from services.language.prediction.drafts import key_of, typed_message, usual_forms
from services.language.prediction.team import PART
from services.language.recipes.corpora import Corpora, Row
from services.language.spelling.speller import known_words
from services.language.varieties import ENGLISH, describe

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

LEAST_MESSAGES = 2
_COMMON_WORD_MESSAGES = 3
_LARGE_SOURCE = 200_000
_HOLD_OUT_ONE_IN = 8
_MOST_HELD_OUT = 600
_RAREST_LEVEL = 6
_DICTIONARY_DOCUMENTS = 200
# Without these, English would be fitted on Singapore's text messages alone.
_HELD_OUT_FROM = {*CONVERSATIONAL, "hc-twitter"}
_FITTING_ROUNDS = 15
_LEAST_WEIGHT = 0.01


class SourceTexts(NamedTuple):
    variety: str
    source: str
    typed: list[list[str]]
    keys: list[list[str]]


@cache
def collections(corpora: Corpora) -> list[SourceTexts]:
    rows: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in {row["text"]: row for name in FILES for row in corpora.rows(name)}.values():
        if row["source"] not in _LEFT_OUT:
            rows[row["variety"], row["source"]].append(row)
    return [
        SourceTexts(*name, *map(list, zip(*originals(row["text"] for row in rows[name]), strict=True)))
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


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    return {PART: train(collections(corpora), known_words(pack.part("spelling"), ENGLISH))}


def train(texts: Sequence[SourceTexts], english: Mapping[str, int]) -> Part:
    """`english` gives the log frequency of dictionary words, which short messages seldom hold."""
    levels = {
        word: level for word, level in english.items() if level >= _RAREST_LEVEL and key_of(word) == word
    }
    vocabulary = _vocabulary(texts, levels)
    dictionary = _dictionary_table(levels)
    ngrams = counted(vocabulary, [*(_table(text, text.keys) for text in texts), dictionary])
    trial = counted(vocabulary, [*(_table(text, _split(text)[0]) for text in texts), dictionary])
    varieties = sorted({text.variety for text in texts})
    weights = np.array([_fitted_weights(trial, texts, variety) for variety in varieties])
    forms = {variety: _forms(texts, variety, vocabulary) for variety in varieties}
    return Part(
        ngrams.to_arrays(STARTER) | {"weights": weights},
        {"varieties": varieties, "forms": forms},
        sorted({text.source for text in texts} | {"symspellpy"}),
    )


def _vocabulary(texts: Sequence[SourceTexts], english: Iterable[str]) -> SortedVocabulary:
    """A word met once is kept only where text is scarce. In English it would be a slip or a name."""
    messages = Counter(word for text in texts for keys in text.keys for word in set(keys))
    scarce = (text for text in texts if _is_prized(text) and text.variety != ENGLISH)
    words = {word for text in scarce for keys in text.keys for word in keys}
    return SortedVocabulary(words.union(english, (word for word, count in messages.items() if count > 1)))


def _dictionary_table(levels: Mapping[str, int]) -> NgramTable:
    """Single words only, each in more documents the commoner it is."""
    documents = [
        [MESSAGE, START, *(word for word, level in levels.items() if level >= least)]
        for least in _RAREST_LEVEL + np.log(np.arange(1, _DICTIONARY_DOCUMENTS))
    ]
    return NgramTable(documents, least_documents=_DICTIONARY_DOCUMENTS)


def _is_prized(text: SourceTexts) -> bool:
    return text.source in CONVERSATIONAL or sum(map(len, text.keys)) < _LARGE_SOURCE


def _table(text: SourceTexts, messages: Sequence[list[str]]) -> NgramTable:
    return NgramTable(
        messages, LEAST_MESSAGES, common_documents=_COMMON_WORD_MESSAGES if _is_prized(text) else None
    )


def _split(text: SourceTexts) -> tuple[list[list[str]], list[list[str]]]:
    held_out = min(_MOST_HELD_OUT, len(text.keys) // _HOLD_OUT_ONE_IN) * (text.source in _HELD_OUT_FROM)
    order = np.random.default_rng(0).permutation(len(text.keys))
    return [text.keys[n] for n in order[held_out:]], [text.keys[n] for n in order[:held_out]]


def _fitted_weights(ngrams: Ngrams, texts: Sequence[SourceTexts], variety: str) -> NDArray[np.float64]:
    """The blend of a variety's tables and its standard languages' that best predicts held-out messages."""
    related = (variety, *describe(variety).standards)
    tables = np.flatnonzero([*(text.variety in related for text in texts), ENGLISH in related])
    held_out = [keys for text in texts if text.variety == variety for keys in _split(text)[1]]
    ids = ngrams.vocabulary.ids_of(chain.from_iterable(held_out))
    words = np.flatnonzero(ids >= FIRST_WORD)
    probabilities = ngrams.probabilities(tables, ids[words - 2], ids[words - 1], ids[words])
    weights = np.zeros(len(texts) + 1)
    weights[tables] = 1
    for _ in range(_FITTING_ROUNDS):
        joint = weights[tables, np.newaxis] * probabilities
        weights[tables] = (joint / joint.sum(0)).sum(1) + 1
    weights = np.where(weights > 0, np.maximum(weights / weights.sum(), _LEAST_WEIGHT), 0)
    return weights / float(weights.sum())


def _forms(texts: Sequence[SourceTexts], variety: str, vocabulary: SortedVocabulary) -> dict[str, str]:
    forms = usual_forms(typed for text in texts if text.variety == variety for typed in text.typed)
    return {key: form for key, form in sorted(forms.items()) if key in vocabulary}
