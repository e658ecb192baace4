"""Which variety a message is written in.

A stacker weighs the scores of two base models. One is linear, over spellings and pairs of words, so it
sees grammar ("does help"). The other asks how likely each variety is to use each word, which matters
most in short messages, and shows when no variety fits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from services.language.dictionary import DictionaryEntry
from services.language.ml.features import (
    Arrays,
    Batch,
    Floats,
    Hashes,
    Indices,
    Lookup,
    Spelt,
    form_of,
    paired,
)
from services.language.ml.linear import (
    MIN_PROBABILITY,
    Features,
    FineTuning,
    Linear,
    Probabilities,
    Stacker,
    length_weights,
    softmax,
)
from services.language.ml.vocabulary import Vocabulary
from services.language.pack import Part
from services.language.varieties import ENGLISH, UNDETERMINED

PART = "variety"
LETTER_ORDERS = 4
DISCOUNT = 0.6
"""Taken from each word's count, and kept for words that a variety has not been seen to use."""

_BORROWED = 0.002
"""Any variety may borrow any word, so no single word can rule one out."""
_DICTIONARY_BONUS = 18
_WORD, _KNOWN, _SURPRISAL, _LETTERS = range(4)
_TALLIES = 4
_SAID_BY_ALL = {"ok", "okk", "okay", "k", "kk", "hi", "hello", "hey", "yes", "no", "lol", "haha", "stop"}
_LAST_LATIN = "\u02ff"


@dataclass(frozen=True)
class UnigramModel:
    """How often each variety uses each word, backed by a model of the letters in its words."""

    counts: Lookup
    """Square roots, to fit a byte."""
    totals: Floats
    unseen: Floats
    letters: Linear

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        counts = Lookup(arrays["words"], arrays["counts"])
        return cls(counts, arrays["totals"], arrays["unseen"], Linear.load(arrays, "letters"))

    def saved(self) -> Arrays:
        arrays = {"words": self.counts.keys, "counts": self.counts.values}
        return {**arrays, "totals": self.totals, "unseen": self.unseen, **self.letters.saved("letters")}

    def of_words(self, spelt: Spelt) -> Floats:
        """The tallies, then each variety's share of each word, then the log of that share."""
        known, roots = self.counts.find(spelt.words)
        seen = np.maximum(np.square(roots, dtype=np.float32) - DISCOUNT, 0) / self.totals
        spelling = self.letters.of_grams(spelt, slice(LETTER_ORDERS)).clip(-80, 0)
        likelihood = seen + self.unseen * np.exp(spelling)
        total = likelihood.sum(axis=1, keepdims=True)
        shares = likelihood / total
        tallies = [np.ones_like(total), known[:, None], -np.log(total), spelt.lengths[:, None]]
        scores = np.hstack([*tallies, shares, np.log(shares + _BORROWED)], dtype=np.float32)
        scores[~spelt.lettered] = 0
        return scores


def word_pairs(batch: Batch, hashes: Hashes) -> Hashes:
    return paired(batch.before(hashes), hashes)


def features(vocabulary: Vocabulary, tokens: Batch) -> tuple[Features, list[str]]:
    """What training needs of these messages, with the forms that are spelt."""
    numbers, rows = np.unique(vocabulary.forms(tokens.rows), return_inverse=True)
    forms = vocabulary.strings(numbers)
    batch, spelt = tokens.with_rows(rows), Spelt.of(forms)
    return Features(batch, spelt, word_pairs(batch, spelt.words[rows])), forms


def meta_features(linear: Floats, unigrams: Floats) -> Floats:
    """The stacker's input, from the linear scores and the sums of `UnigramModel.of_words`."""
    words = np.maximum(unigrams[:, [_WORD]], 1)
    shares, logs = np.hsplit(unigrams[:, _TALLIES:], 2)
    best = logs.max(axis=1, keepdims=True)
    surprisal = (unigrams[:, [_SURPRISAL]] - best) / np.maximum(unigrams[:, [_LETTERS]], 1)
    lead = linear.max(axis=1, keepdims=True)
    summary = [np.log(words), unigrams[:, [_KNOWN]] / words, surprisal, best / words, lead / 4]
    return np.hstack([(linear - lead) / 4, (logs - best) / np.sqrt(words) / 5, 3 * shares / words, *summary])


class VarietyModel:
    def __init__(
        self, part: Part, vocabulary: Vocabulary, dictionary: Sequence[DictionaryEntry] = ()
    ) -> None:
        self._linear = Linear.load(part.arrays, "linear")
        self._unigrams = UnigramModel.load(part.arrays)
        self._stacker = Stacker.load(part.arrays)
        self._tuning = FineTuning.load(part)
        self._starters: list[str] = part.data["labels"]
        self.labels = self._tuning.labels if self._tuning else self._starters
        self._claims: Mapping[str, int] = {
            form_of(word): self.labels.index(entry.variety)
            for entry in dictionary
            if entry.variety in self.labels
            for word in (entry.word, entry.standard)
            if word
        }
        self._vocabulary = vocabulary
        self._scores = vocabulary.cached(self._of_words)

    def predict(self, tokens: Batch) -> tuple[Probabilities, Floats]:
        """Each message's probability of each label, and how many words that rests on."""
        batch = tokens.with_rows(self._vocabulary.forms(tokens.rows))
        pairs, weights = word_pairs(batch, self._vocabulary.hashes(batch.rows)), length_weights(batch)
        sums, width = self._scores.sums(batch), len(self._starters)
        informative, latin = sums[:, :2].T
        linear, unigrams, tuned = np.hsplit(sums[:, 2:], [width, 3 * width + _TALLIES])
        linear += self._linear.of_messages(batch, pairs)
        probabilities = self._stacker.predict(meta_features(linear * weights, unigrams))
        probabilities[latin < unigrams[:, _WORD] / 2] = np.equal(self._starters, UNDETERMINED)
        if self._tuning:
            tuned += self._tuning.linear.of_messages(batch, pairs)
            probabilities = self._tuning.applied(probabilities, tuned * weights)
        elif self._claims:
            floors = np.where(tuned > 0, MIN_PROBABILITY, 1e-30)
            probabilities = softmax(np.log(probabilities + floors) + tuned * weights)
        probabilities[informative == 0] = np.equal(self.labels, UNDETERMINED)
        return probabilities, unigrams[:, _WORD]

    def _of_words(self, numbers: Indices) -> Floats:
        """Whether a word tells anything, and is in Latin letters; then linear, unigram and tuned scores."""
        forms = self._vocabulary.strings(numbers)
        spelt = Spelt.of(forms)
        shared = np.fromiter(map(_SAID_BY_ALL.__contains__, forms), bool, len(forms))
        latin = np.fromiter(map(_LAST_LATIN.__gt__, forms), bool, len(forms))
        kinds = np.column_stack([~shared, latin]) & spelt.lettered[:, None]
        columns = [kinds, self._linear.of_words(spelt), self._unigrams.of_words(spelt)]
        if self._tuning or self._claims:
            tuned = self._claimed(forms, spelt)
            columns.append(tuned + self._tuning.linear.of_words(spelt) if self._tuning else tuned)
        return np.hstack(columns, dtype=np.float32)

    def _claimed(self, forms: Sequence[str], spelt: Spelt) -> Floats:
        """A dictionary word speaks for its variety, unless English uses it too ("yard", "lime")."""
        bonus = np.zeros((len(forms), len(self.labels)), np.float32)
        in_english = self._unigrams.counts.find(spelt.words)[1][:, self.labels.index(ENGLISH)]
        for row, form in enumerate(forms):
            if form in self._claims and not in_english[row]:
                bonus[row, self._claims[form]] = _DICTIONARY_BONUS
        return bonus
