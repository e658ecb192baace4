"""What each source of words expects next: the thread, and a part's n-grams blended with the word LSTM."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import Floats
from services.language.ml.ngrams import FIRST_WORD, MARKERS, START, UNKNOWN_ID, Ngrams, SortedVocabulary
from services.language.pack import Part
from services.language.prediction.lstms import CounsellingLstm, WordLstm
from services.language.varieties import ENGLISH

_FEW_WORDS = 20
_TINY = float(np.finfo(np.float32).tiny)
# What each earlier use adds to a word's probability: anywhere, and after the word just typed.
_RECENT_WORD = 0.08
_RECENT_PAIR = 0.08
_SHORT_THREAD = 30

COUNSELLING = "counselling"
STARTER = "starter"
_PRIOR_WORDS = 4
_EVIDENCE_FADES = 0.85
_ENGLISH_FIRST = 10
_NEGLIGIBLE = 0.01
_RARE_WORD_WEIGHT = 0.55
_UNLISTED = 1e-7


class Distribution(NamedTuple):
    vocabulary: SortedVocabulary
    probabilities: Floats
    forms: Mapping[str, str]
    """How a word is written, where that is with capitals or marks."""

    def of(self, word: str) -> float:
        number = self.vocabulary.id_of(word)
        return 0.0 if number == UNKNOWN_ID else float(self.probabilities[number])

    def total(self, prefix: str) -> float:
        return float(
            self.probabilities[self.vocabulary.beginning_with(prefix) if prefix else slice(None)].sum()
        )

    def best(self, prefix: str, limit: int) -> list[str]:
        span = self.vocabulary.beginning_with(prefix)
        probabilities = self.probabilities[span]
        floor = 0.0
        if len(probabilities) > _FEW_WORDS * limit:
            # Each of `limit` equal runs holds a word at least this likely, so the rest need no sorting.
            floor = probabilities[: len(probabilities) // limit * limit].reshape(limit, -1).max(1).min()
        places = (probabilities >= max(floor, _TINY)).nonzero()[0]
        best = places[(-probabilities[places]).argsort(kind="stable")[:limit]]
        return [self.vocabulary.words[span.start + place] for place in best.tolist()]


def recent_distribution(keys: Sequence[str], typed: Sequence[str]) -> Distribution:
    """People repeat the words of their conversation. `keys` ends with the draft."""
    uses = Counter(key for key in keys if key not in MARKERS)
    followers = Counter(keys[n + 1] for n, key in enumerate(keys[:-1]) if key == keys[-1] and key in uses)
    vocabulary = SortedVocabulary(uses)
    per_use = _RECENT_WORD / (uses.total() + _SHORT_THREAD)
    per_pair = _RECENT_PAIR / max(1, followers.total())
    probabilities = [uses[word] * per_use + followers[word] * per_pair for word in vocabulary.words]
    forms = {
        key: word
        for before, key, word in zip(keys, keys[1:], typed[1:], strict=False)
        if before != START and key in uses and not word.isupper()
    }
    return Distribution(vocabulary, np.array(probabilities, np.float32), forms)


class Blend:
    def __init__(self, part: Part, lstm: WordLstm | CounsellingLstm | None) -> None:
        self._ngrams = Ngrams.from_arrays(part.arrays, STARTER)
        self.vocabulary = self._ngrams.vocabulary
        self.varieties: list[str] = part.data["varieties"]
        self._forms = part.data["forms"]
        self._prior_weights = part.arrays["weights"]
        self._lstm = lstm
        if lstm:
            self._lstm_ids = self.vocabulary.ids_of(lstm.vocabulary.words[FIRST_WORD:])

    def likeliest_variety(self, stream: Sequence[str]) -> str:
        probabilities = self._prior_weights @ self._evidence(np.arange(self._prior_weights.shape[1]), stream)
        prior = [_ENGLISH_FIRST if name == ENGLISH else 1 for name in self.varieties]
        return self.varieties[int((np.log(probabilities).sum(1) + np.log(prior)).argmax())]

    def distribution(self, stream: Sequence[str], variety: str, weight: float) -> Distribution:
        first, second = map(self.vocabulary.id_of, stream[-2:])
        probabilities = self._ngrams.next_word(self._weights(stream, variety), first, second)
        if self._lstm and variety in self._lstm.varieties:
            self._add_lstm(probabilities, self._lstm.next_word(stream, variety))
        probabilities *= weight
        return Distribution(self.vocabulary, probabilities, self._forms[variety])

    def likelihoods(self, stream: Sequence[str], variety: str) -> NDArray[np.float64]:
        """How likely the variety's tables found each word of the stream."""
        weights = self._prior_weights[self.varieties.index(variety)]
        tables = np.flatnonzero(weights)
        listed = np.array([word in self.vocabulary for word in stream[2:] if word not in MARKERS], bool)
        likelihoods = np.full(len(listed), _UNLISTED)
        likelihoods[listed] = weights[tables] @ self._evidence(tables, stream)
        return likelihoods

    def _add_lstm(self, probabilities: Floats, by_lstm: Floats) -> None:
        """A geometric mean, so a word that the variety's tables have never seen stays out.

        For words outside its own list, the LSTM says how likely a rare word is and the n-grams say which.
        """
        words = probabilities[FIRST_WORD:]
        counted, total = probabilities[self._lstm_ids], float(words.sum())
        rare = max(total + float(probabilities[UNKNOWN_ID] - counted.sum()), _NEGLIGIBLE)
        words *= _RARE_WORD_WEIGHT * math.sqrt(by_lstm[UNKNOWN_ID] / rare)
        probabilities[self._lstm_ids] = np.sqrt(counted * by_lstm[FIRST_WORD:])
        words *= total / float(words.sum())

    def _weights(self, stream: Sequence[str], variety: str) -> NDArray[np.float64]:
        """The variety's usual blend, moved toward the tables that best predicted the last few words."""
        weights: NDArray[np.float64] = self._prior_weights[self.varieties.index(variety)].copy()
        tables = np.flatnonzero(weights)
        joint = weights[tables, np.newaxis] * self._evidence(tables, stream)
        freshness = _EVIDENCE_FADES ** np.arange(joint.shape[1])[::-1]
        weights[tables] = _PRIOR_WORDS * weights[tables] + joint / joint.sum(0) @ freshness
        weights /= weights.sum()
        return weights

    def _evidence(self, tables: NDArray[np.int64], stream: Sequence[str]) -> Floats:
        ids = self.vocabulary.ids_of(stream)
        words = np.flatnonzero(ids[2:] >= FIRST_WORD)
        return self._ngrams.probabilities(tables, ids[words], ids[words + 1], ids[words + 2])
