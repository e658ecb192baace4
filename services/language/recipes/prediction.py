"""Counts the n-gram tables, and learns how each variety blends them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from services.language.pack import Pack, Part
from services.language.prediction.blend import STARTER
from services.language.prediction.counts import Table, counted
from services.language.prediction.drafts import MESSAGE, START, key_of
from services.language.prediction.forms import usual_forms
from services.language.prediction.ngrams import Ngrams
from services.language.prediction.team import PART
from services.language.prediction.vocabulary import FIRST_WORD, Vocabulary
from services.language.recipes.corpora import Corpora
from services.language.recipes.prediction_texts import CONVERSATIONAL, Collection, collections
from services.language.spelling.speller import known_words
from services.language.varieties import ENGLISH, describe

LEAST_MESSAGES = 2
_COMMON_WORD_MESSAGES = 3
_LARGE_SOURCE = 200_000
_HOLD_OUT_ONE_IN = 8
_MOST_HELD_OUT = 600
_RAREST_LEVEL = 6
_DICTIONARY_VOICES = 200
# Without these, English would be judged on Singapore's text messages alone.
_HELD_OUT_FROM = {*CONVERSATIONAL, "hc-twitter"}
_FITTING_ROUNDS = 15
_LEAST_WEIGHT = 0.01


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    return {PART: train(collections(corpora), known_words(pack.part("spelling"), ENGLISH))}


def train(texts: Sequence[Collection], english: Mapping[str, int]) -> Part:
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


def _vocabulary(texts: Sequence[Collection], english: Iterable[str]) -> Vocabulary:
    """A word met once is kept only where text is scarce. In English it would be a slip or a name."""
    messages = Counter(word for text in texts for keys in text.keys for word in set(keys))
    scarce = (text for text in texts if _is_prized(text) and text.variety != ENGLISH)
    words = {word for text in scarce for keys in text.keys for word in keys}
    return Vocabulary(words.union(english, (word for word, count in messages.items() if count > 1)))


def _dictionary_table(levels: Mapping[str, int]) -> Table:
    """Single words only, each said by more voices the commoner it is."""
    voices = [
        [MESSAGE, START, *(word for word, level in levels.items() if level >= least)]
        for least in _RAREST_LEVEL + np.log(np.arange(1, _DICTIONARY_VOICES))
    ]
    return Table(voices, least_voices=_DICTIONARY_VOICES)


def _is_prized(text: Collection) -> bool:
    return text.source in CONVERSATIONAL or sum(map(len, text.keys)) < _LARGE_SOURCE


def _table(text: Collection, messages: Sequence[list[str]]) -> Table:
    return Table(messages, LEAST_MESSAGES, common_voices=_COMMON_WORD_MESSAGES if _is_prized(text) else None)


def _split(text: Collection) -> tuple[list[list[str]], list[list[str]]]:
    held_out = min(_MOST_HELD_OUT, len(text.keys) // _HOLD_OUT_ONE_IN) * (text.source in _HELD_OUT_FROM)
    order = np.random.default_rng(0).permutation(len(text.keys))
    return [text.keys[n] for n in order[held_out:]], [text.keys[n] for n in order[:held_out]]


def _fitted_weights(ngrams: Ngrams, texts: Sequence[Collection], variety: str) -> NDArray[np.float64]:
    """The blend of a variety's tables and its standard languages' that best foresees held-out messages."""
    related = (variety, *describe(variety).standards)
    tables = np.flatnonzero([*(text.variety in related for text in texts), ENGLISH in related])
    held_out = [keys for text in texts if text.variety == variety for keys in _split(text)[1]]
    ids = ngrams.vocabulary.ids_of(chain.from_iterable(held_out))
    words = np.flatnonzero(ids >= FIRST_WORD)
    chances = ngrams.chances(tables, ids[words - 2], ids[words - 1], ids[words])
    weights = np.zeros(len(texts) + 1)
    weights[tables] = 1
    for _ in range(_FITTING_ROUNDS):
        credit = weights[tables, np.newaxis] * chances
        weights[tables] = (credit / credit.sum(0)).sum(1) + 1
    weights = np.where(weights > 0, np.maximum(weights / weights.sum(), _LEAST_WEIGHT), 0)
    return weights / float(weights.sum())


def _forms(texts: Sequence[Collection], variety: str, vocabulary: Vocabulary) -> dict[str, str]:
    forms = usual_forms(typed for text in texts if text.variety == variety for typed in text.typed)
    return {key: form for key, form in sorted(forms.items()) if key in vocabulary}
