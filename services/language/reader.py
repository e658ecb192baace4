"""The first steps of analysis: tokens, then the variety, then that variety's standard spellings."""

from collections.abc import Collection, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from services.language.dictionary import DictionaryEntry
from services.language.ml.features import MAX_TOKENS, Batch, Floats, Indices, runs
from services.language.ml.linear import Probabilities
from services.language.ml.vocabulary import Vocabulary
from services.language.pack import Pack, Part
from services.language.spelling import Speller
from services.language.varieties import UNDETERMINED
from services.language.variety.model import PART, VarietyModel

_SURE_ENOUGH = 0.4
_UNEXPECTED = 0.03
_DEPENDS_ON_CONTEXT = -1
_CONTEXT = 2
"""How many tokens on either side the speller looks at."""


class Reading(NamedTuple):
    tokens: Batch
    standards: Batch
    likeliest: Indices
    """The variety that each message is read in, even where it is too doubtful to report."""
    varieties: list[str]
    confidences: Probabilities
    words: Floats


class Reader:
    def __init__(
        self,
        pack: Pack,
        expected: Collection[str] = (),
        dictionary: Sequence[DictionaryEntry] = (),
        model: Part | None = None,
    ) -> None:
        self.vocabulary = Vocabulary(entry.word for entry in dictionary if entry.standard)
        self._model = VarietyModel(model or pack.part(PART), self.vocabulary, dictionary)
        self.labels = self._model.labels
        self._speller = Speller(pack, dictionary)
        expected = set(expected) & set(self.labels) or self.labels
        self._expected = np.array([label in (*expected, UNDETERMINED) for label in self.labels])
        self._reported = np.where(self._expected, self.labels, UNDETERMINED).astype(object)
        self._standards = self.vocabulary.cached(self._out_of_context)

    def tokens(self, texts: Sequence[str]) -> Batch:
        return self.vocabulary.split(self.vocabulary.batch(map(str.split, texts)))

    def read(self, texts: Sequence[str]) -> Reading:
        tokens = self.tokens(texts)
        probabilities, words = self.probabilities(tokens)
        likeliest, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
        sure = confidences >= _SURE_ENOUGH
        varieties = np.where(sure, self._reported[likeliest], UNDETERMINED).tolist()
        confidences = np.where(sure, confidences, 1 - confidences)
        return Reading(tokens, self._normalised(tokens, likeliest), likeliest, varieties, confidences, words)

    def probabilities(self, tokens: Batch) -> tuple[Probabilities, Floats]:
        """Each message's probability of each label, and how many words that rests on."""
        probabilities, words = self._model.predict(tokens.openings(MAX_TOKENS))
        probabilities *= np.where(self._expected, 1, _UNEXPECTED)
        return probabilities / probabilities.sum(axis=1, keepdims=True), words

    def _normalised(self, tokens: Batch, varieties: Indices) -> Batch:
        standards = self._standards(tokens.rows * len(self.labels) + tokens.spread(varieties))
        places = np.flatnonzero(standards == _DEPENDS_ON_CONTEXT)
        owners = np.searchsorted(tokens.starts, places) - 1
        firsts = np.maximum(places - _CONTEXT, tokens.starts[owners] + 1)
        sizes = np.minimum(places + _CONTEXT + 1, (tokens.starts + tokens.lengths)[owners]) - firsts
        strings = iter(self.vocabulary.strings(tokens.rows[runs(firsts, sizes)]))
        windows = (list(islice(strings, size)) for size in sizes.tolist())
        names = map(self.labels.__getitem__, varieties[owners].tolist())
        answers = map(self._speller.in_context, windows, (places - firsts).tolist(), names)
        standards[places] = self.vocabulary.numbers(list(answers))
        return tokens.with_rows(standards)

    def _out_of_context(self, keys: Indices) -> Indices:
        standards, varieties = np.divmod(keys, len(self.labels))
        for variety in set(varieties.tolist()):
            places = np.flatnonzero((varieties == variety) & (standards != 0))
            tokens = self.vocabulary.strings(standards[places])
            changes = self._speller.changes(tokens, self.labels[variety])
            changed = np.fromiter(map(changes.__contains__, tokens), bool, len(tokens))
            numbers = self.vocabulary.numbers([changes[token] or "" for token in compress(tokens, changed)])
            standards[places[changed]] = np.where(numbers, numbers, _DEPENDS_ON_CONTEXT)
        return standards
