"""Chooses each word's marks. A two-way LSTM scores the syllables, and trigrams score the marked words."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from services.language.diacritics.syllables import (
    MARKINGS,
    SyllableFeatures,
    looks_yoruba,
    marked,
    marking_of,
    possible_markings,
    syllables_of,
)
from services.language.ml.features import Floats, Ids
from services.language.ml.lstm import Network
from services.language.ml.ngrams import END, FIRST_WORD, MARKERS, MESSAGE, NUMBER, START, UNKNOWN_ID, Ngrams
from services.language.pack import Pack
from services.language.text.characters import folded, normal_form
from services.language.text.tokens import is_word, pieces

NGRAM_PART, LSTM_PART = "diacritics", "diacritics_lstm"
_LONGEST_WORD = 40
_MOST_TOKENS_AT_ONCE = 200
_NAME_WEIGHT = 0.3
_TONED_SHARE = 0.5
_TRIGRAM_WEIGHT = 0.8
_NEW_WORD_PENALTY = 3.0
_CHOICES = 4


class MarkedWord(NamedTuple):
    markings: tuple[int, ...]
    word_id: int
    score: float


def read_as(token: str) -> str:
    """A token as the LSTM reads it: a bare word, or one sign for anything else."""
    if not token[0].isalnum():
        return folded(token[0])[:1].strip() or NUMBER
    is_spelt = len(token) <= _LONGEST_WORD and is_word(token) and not any(map(str.isdigit, token))
    return folded(token) if is_spelt else NUMBER


def marker_for(bare: str) -> str | None:
    """What the trigrams see in place of something that is no word."""
    return None if bare[0].isalpha() else NUMBER if bare == NUMBER else END


class Restorer:
    """Safe to share between threads."""

    def __init__(self, pack: Pack) -> None:
        counts, lstm = pack.part(NGRAM_PART), pack.part(LSTM_PART)
        self._ngrams = Ngrams.from_arrays(counts.arrays, NGRAM_PART)
        self._table_weights = counts.arrays["weights"]
        self._english = frozenset(counts.data["english"])
        self._network = Network(lstm.arrays)
        self._features = SyllableFeatures(lstm.data["words"])
        self._words = self._ngrams.vocabulary.words
        self._by_letters = array("i", sorted(range(FIRST_WORD, len(self._words)), key=self._letters_of))

    def restore(self, text: str) -> str:
        """The text with marks added, and nothing else changed."""
        return "".join(token for sentence in _sentences(text) for token in self._restored(sentence))

    def _letters_of(self, number: int) -> str:
        return folded(self._words[number])

    def _forms_of(self, bare: str) -> Sequence[int]:
        start, end = (
            find(self._by_letters, bare, key=self._letters_of) for find in (bisect_left, bisect_right)
        )
        return self._by_letters[start:end]

    def _restored(self, sentence: list[str]) -> list[str]:
        places = [n for n, token in enumerate(sentence) if not token.isspace()]
        tokens = [sentence[n] for n in places]
        bare = [read_as(token) for token in tokens]
        if not self._is_yoruba(tokens, bare):
            return sentence
        steps = [
            self._features.steps(word, token[0].isupper()) for word, token in zip(bare, tokens, strict=True)
        ]
        scores = np.log(self._network.predict(np.concatenate(steps)) + np.finfo(np.float32).tiny)
        by_word = np.split(scores, np.cumsum([len(word) for word in steps[:-1]], dtype=np.int64))
        toned = sum(map(_has_tone, tokens)) >= _TONED_SHARE * sum(word[0].isalpha() for word in bare)
        choices = [self._choices(*word, toned) for word in zip(tokens, bare, by_word, strict=True)]
        restored = list(sentence)
        for place, choice in zip(places, self._best_path(choices), strict=True):
            restored[place] = _written(sentence[place], choice.markings)
        return restored

    def _is_yoruba(self, tokens: list[str], bare: list[str]) -> bool:
        """So that `to`, `be` and `so` in an English sentence stay as they are. Names count for less."""
        balance = 0.0
        for token, word in zip(tokens, bare, strict=True):
            if looks_yoruba(word) and word not in self._english:
                balance += len(word)
            elif word[0].isalpha():
                balance -= len(word) * (1 if token.islower() else _NAME_WEIGHT)
        return balance > 0

    def _choices(self, token: str, bare: str, scores: Floats, toned: bool) -> list[MarkedWord]:
        """The word's known forms that keep its marks, and the LSTM's own guess."""
        if marker := marker_for(bare):
            return [MarkedWord((), MARKERS.index(marker), 0)]
        syllables = syllables_of(token)
        known = {self._markings_of(number): number for number in self._forms_of(bare)}
        as_typed = tuple(map(marking_of, syllables))
        # Someone who types tones has left the mid tones unmarked on purpose.
        finished = (toned or _has_tone(token)) and as_typed in known
        if finished or len(syllables) != len(scores) or not (known or looks_yoruba(bare)):
            return [MarkedWord((), known.get(as_typed, UNKNOWN_ID), 0)]
        possible = [possible_markings(syllable) for syllable in syllables]
        guess = tuple(
            max(markings, key=row.__getitem__) for markings, row in zip(possible, scores, strict=True)
        )
        fitting = [
            form
            for form in known
            if len(form) == len(possible) and all(map(tuple.__contains__, possible, form))
        ]
        choices = [
            MarkedWord(
                form,
                known.get(form, UNKNOWN_ID),
                scores[range(len(form)), form].sum() - _NEW_WORD_PENALTY * (form not in known),
            )
            for form in dict.fromkeys([*fitting, guess])
        ]
        return sorted(choices, key=lambda choice: -choice.score)[:_CHOICES]

    def _markings_of(self, word_id: int) -> tuple[int, ...]:
        return tuple(map(marking_of, syllables_of(self._words[word_id])))

    def _best_path(self, choices: list[list[MarkedWord]]) -> list[MarkedWord]:
        """Viterbi's algorithm, over pairs of neighbouring choices."""
        best = np.zeros((1, 1))
        trail = []
        for options, trigram_scores in zip(choices, self._trigram_scores(choices), strict=True):
            totals = best[..., np.newaxis] + trigram_scores.reshape(*best.shape, -1)
            trail.append(totals.argmax(0))
            best = totals.max(0) + [choice.score for choice in options]
        before, last = np.unravel_index(best.argmax(), best.shape)
        path = []
        for options, pointers in zip(reversed(choices), reversed(trail), strict=True):
            path.append(options[last])
            before, last = pointers[before, last], before
        return path[::-1]

    def _trigram_scores(self, choices: list[list[MarkedWord]]) -> Sequence[Floats]:
        ids = [[MARKERS.index(MESSAGE)], [MARKERS.index(START)]]
        ids += ([choice.word_id for choice in options] for options in choices)
        trigrams = [list(product(*ids[n : n + 3])) for n in range(len(choices))]
        first, second, word = np.array([trigram for group in trigrams for trigram in group]).T
        tables: Ids = np.arange(len(self._table_weights))
        probabilities = self._table_weights @ self._ngrams.probabilities(tables, first, second, word)
        return np.split(
            _TRIGRAM_WEIGHT * np.log(probabilities),
            np.cumsum([len(group) for group in trigrams[:-1]], dtype=np.int64),
        )


def _sentences(text: str) -> Iterator[list[str]]:
    """Tokens and the white space between them, a sentence at a time."""
    sentence: list[str] = []
    for chunk in re.findall(r"\s+|\S+", text):
        for token in [chunk] if chunk.isspace() else pieces(chunk):
            sentence.append(token)
            if token[0] in ".!?" or "\n" in token or len(sentence) >= _MOST_TOKENS_AT_ONCE:
                yield sentence
                sentence = []
    yield sentence


def _has_tone(token: str) -> bool:
    return not token.isascii() and any(
        MARKINGS[marking_of(syllable)].tone for syllable in syllables_of(token)
    )


def _written(token: str, markings: tuple[int, ...]) -> str:
    if not markings:
        return token
    syllables = syllables_of(token)
    written = list(map(marked, syllables, markings))
    return token if written == syllables else normal_form("NFC", "".join(written))
