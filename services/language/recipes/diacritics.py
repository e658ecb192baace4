"""Trains the two models that restore Yorùbá marks: an LSTM over syllables, and trigrams of marked words."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from services.language.diacritics.restorer import LSTM_PART, NGRAM_PART, marker_for, read_as
from services.language.diacritics.syllables import (
    MARKINGS,
    SyllableFeatures,
    looks_yoruba,
    marked,
    marking_of,
    syllables_of,
)
from services.language.ml.features import Ids
from services.language.ml.lstm import quantised
from services.language.ml.ngrams import MESSAGE, START, NgramTable, SortedVocabulary, counted
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, sources_of
from services.language.text.characters import normal_form
from services.language.text.tokens import tokens_of, words

_FILES = ("diacritics/train", "typing/train", "sentiment/train", "variety/train")
_SCRIPTURE = "bible"
_ENGLISH_MESSAGES = "nus-sms"
_LEAST_ENGLISH_USES = 60
_TIMES_COMMONER_IN_ENGLISH = 8
# Some writers mark only a few words, and would teach the models to leave marks out.
_LEAST_TONED_SHARE = 0.3
_COMMON_WORDS = 4000
_MODERN_PASSES = 7
_TABLE_WEIGHTS = (0.75, 0.25)


class YorubaTexts(NamedTuple):
    modern: list[list[str]]
    scripture: list[list[str]]
    sources: list[str]
    english: Counter[str]
    """How often English messages use each word."""


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    texts = read_texts(corpora)
    return {NGRAM_PART: count_forms(texts), LSTM_PART: train_lstm(texts)}


def read_texts(corpora: Corpora) -> YorubaTexts:
    rows = [row for name in _FILES for row in corpora.rows(name) if row["variety"] == "yor"]
    english = [row for row in corpora.rows("typing/train") if row["source"] == _ENGLISH_MESSAGES]
    uses = Counter(word for row in english for word in words(row["text"]))
    texts = YorubaTexts([], [], sources_of([*rows, *english]), uses)
    for text, source in {row["text"]: row["source"] for row in rows}.items():
        tokens = tokens_of(text)
        markings = [marking for token in tokens if token[0].isalpha() for marking in _markings(token)]
        if sum(bool(MARKINGS[marking].tone) for marking in markings) > _LEAST_TONED_SHARE * len(markings):
            (texts.scripture if source == _SCRIPTURE else texts.modern).append(tokens)
    return texts


def count_forms(texts: YorubaTexts) -> Part:
    streams = [[[MESSAGE, START, *map(_form, tokens)] for tokens in group] for group in texts[:2]]
    vocabulary = SortedVocabulary({form for group in streams for stream in group for form in stream})
    ngrams = counted(
        vocabulary, [NgramTable(group, least_documents=2, common_documents=3) for group in streams]
    )
    arrays = ngrams.to_arrays(NGRAM_PART) | {"weights": np.array(_TABLE_WEIGHTS)}
    return Part(arrays, {"english": _english_lookalikes(texts)}, texts.sources)


def _english_lookalikes(texts: YorubaTexts) -> list[str]:
    """Words such as `you` and `more`, which are shaped like Yorùbá but are nearly always English."""
    yoruba = Counter(read_as(token) for tokens in texts.modern for token in tokens)
    ratio = _TIMES_COMMONER_IN_ENGLISH * texts.english.total() / yoruba.total()
    return sorted(
        word
        for word, uses in texts.english.items()
        if uses >= max(_LEAST_ENGLISH_USES, ratio * yoruba[word]) and looks_yoruba(word)
    )


def train_lstm(texts: YorubaTexts) -> Part:
    from services.language.ml.lstm_trainer import Hyperparameters, Trainer

    uses = Counter(token for tokens in texts.modern * _MODERN_PASSES + texts.scripture for token in tokens)
    bare_uses: Counter[str] = Counter()
    for token, count in uses.items():
        bare_uses[read_as(token)] += count
    common = [word for word, _ in bare_uses.most_common(_COMMON_WORDS)]
    features = SyllableFeatures(common)
    steps = {token: _labelled_steps(token, features) for token in uses}

    def examples(group: Sequence[list[str]]) -> list[Ids]:
        return [np.concatenate([steps[token] for token in tokens]) for tokens in group]

    trainer = Trainer(
        Hyperparameters(features.rows, len(MARKINGS), width=80, hidden=176, both_ways=True, dropout=0.2)
    )
    trainer.fit(examples(texts.modern) * _MODERN_PASSES + examples(texts.scripture))
    return Part(quantised(trainer.weights()), {"words": common}, texts.sources)


@cache
def _markings(token: str) -> list[int]:
    """One for each syllable of the token as the LSTM reads it."""
    markings = [marking_of(syllable) for syllable in syllables_of(token)]
    length = len(syllables_of(read_as(token)))
    return markings if len(markings) == length else [0] * length


@cache
def _form(token: str) -> str:
    """The marked word in lower case, with each mark written the standard way."""
    bare = read_as(token)
    return marker_for(bare) or normal_form("NFC", "".join(map(marked, syllables_of(bare), _markings(token))))


def _labelled_steps(token: str, features: SyllableFeatures) -> Ids:
    return np.column_stack([features.steps(read_as(token), token[0].isupper()), _markings(token)])
