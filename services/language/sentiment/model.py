"""Whether a message is positive, neutral or negative.

One linear model is shared by all varieties and another is each variety's own; a stacker weighs them with
the message's strongest words, its negations and what its words mean. A variety that has no labelled
messages is read as English, through glosses.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from services.language.dictionary import DictionaryEntry
from services.language.ml.features import (
    MAX_TOKENS,
    Arrays,
    Batch,
    Floats,
    Hashes,
    Indices,
    Lookup,
    Spelt,
    among,
    form_of,
    paired,
    salts_of,
)
from services.language.ml.linear import Features, FineTuning, Linear, Probabilities, Stacker, length_weights
from services.language.ml.vocabulary import Expansion, Vocabulary, replaced
from services.language.pack import Part
from services.language.text.tokens import pieces
from services.language.varieties import ENGLISH

PART = "sentiment"
LABELS = ["negative", "neutral", "positive"]

# The columns of a word's scores. Three more, of naive Bayes on the whole word, lie before _LISTED.
_SHARED, _OWN, _LISTED = slice(3), slice(3, 6), slice(12, 14)
_NEGATION_REACH = 3
_NEGATED = salts_of(["negated"])[0]
_LONGEST_GLOSS = 6
_GLOSS_BY_PART_OF_SPEECH = {"negator": "not", "negation": "not", "name": "<name>", "proper noun": "<name>"}

Glosses = Mapping[str, dict[str, str]]
"""English for a variety's words. Those under "" are for every variety."""


@dataclass(frozen=True)
class Polarity:
    shared: Linear
    own: Linear
    """A variety's own weights, and beside them its naive Bayes counts."""
    listed: Lookup
    """How strongly a word list has the word as negative, and as positive."""
    by_meaning: Lookup | None
    """The same, judged from the word's vector. Older packs have none."""

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        linear = Linear.load(arrays, "shared"), Linear.load(arrays, "own")
        by_meaning = Lookup.load(arrays, "by_meaning") if "by_meaning_keys" in arrays else None
        return cls(*linear, Lookup.load(arrays, "listed"), by_meaning)

    def saved(self) -> Arrays:
        parts = {"shared": self.shared, "own": self.own, "listed": self.listed, "by_meaning": self.by_meaning}
        return {key: array for name, part in parts.items() if part for key, array in part.saved(name).items()}

    def of_words(self, spelt: Spelt, salts: Hashes) -> Floats:
        salted = spelt.salted(salts)
        counted = self.own.of_hashes(salted.words)[:, len(LABELS) :]
        _, listed = self.listed.find(salted.words)
        meant = [self.by_meaning.find(spelt.words)[1]] if self.by_meaning else []
        return np.hstack(
            [self.shared.of_words(spelt), self.own.of_words(salted), 3 * counted, 3 * listed, *meant],
            dtype=np.float32,
        )

    def meta_features(
        self, batch: Batch, scores: Floats, pairs: Hashes, negated: NDArray[np.bool_]
    ) -> Floats:
        """The stacker's input for each message, given each token's `of_words`."""
        strength = scores[:, _SHARED] + scores[:, _OWN]
        denied = np.zeros((len(batch.starts), 5), np.float32)
        owners = np.searchsorted(batch.starts, np.flatnonzero(negated)) - 1
        np.add.at(denied, owners, np.hstack([strength[negated], scores[negated, _LISTED]]))
        sums = np.hstack([batch.sums(scores), denied, self.shared.of_messages(batch, pairs)])
        extremes = (extreme.reduceat(strength, batch.starts) / 6 for extreme in (np.maximum, np.minimum))
        return np.hstack([sums * length_weights(batch), *extremes, np.log(4 * length_weights(batch))])


class Featuriser:
    """Turns tokens into words. A word is the number of a form and of the variety that it is read in."""

    def __init__(
        self, vocabulary: Vocabulary, varieties: Sequence[str], data: Mapping[str, Any], glosses: Glosses
    ) -> None:
        self._vocabulary = vocabulary
        self._count, self._english = len(varieties), varieties.index(ENGLISH)
        labelled: list[str] = data["labelled"]
        read_as = [name if name in labelled else ENGLISH for name in varieties]
        self.groups = np.array([labelled.index(name) for name in read_as])
        """Whose weights each variety is read with: its own if it has labelled messages, or else English."""
        self._group_salts, self._variety_salts = salts_of(read_as), salts_of(varieties)
        self._glosses = [glosses.get("", {}) | glosses.get(name, {}) for name in varieties]
        self._negators = np.sort(Spelt.of(data["negators"]).words)
        self._pauses = np.sort(Spelt.of(["", *".,!?;", "..", "!!", "but"]).words)
        # Packs that were trained without these two do not read them.
        denials = data.get("denials", {})
        self._denials = {
            n: re.compile(denials[name], re.VERBOSE) for n, name in enumerate(varieties) if name in denials
        }
        self._tests, self._results = data.get("tests", ()), data.get("results", {})
        self._as_read = Expansion(vocabulary, self._glossed_with_negators)

    def batch(self, standards: Batch, varieties: Indices) -> Batch:
        tokens = self._vocabulary.split(standards.openings(MAX_TOKENS))
        forms = self._with_results(tokens.with_rows(self._vocabulary.forms(tokens.rows)))
        words = self._as_read(tokens.with_rows(forms * self._count + tokens.spread(varieties)))
        return words.without_repeats().openings(MAX_TOKENS)

    def hashes(self, batch: Batch) -> Hashes:
        return self._vocabulary.hashes(batch.rows // self._count)

    def spelt(self, words: Indices) -> tuple[Spelt, Hashes, Hashes]:
        """The words, with the salts of their groups and of their varieties."""
        forms, varieties = np.divmod(words, self._count)
        spelt = Spelt.of(self._vocabulary.strings(forms))
        return spelt, self._group_salts[varieties], self._variety_salts[varieties]

    def roles(self, spelt: Spelt) -> NDArray[np.bool_]:
        """Whether each word is a negator, and whether it ends a negation."""
        return np.column_stack([among(spelt.words, marks) for marks in (self._negators, self._pauses)])

    def features(self, batch: Batch) -> tuple[Features, NDArray[np.bool_], Hashes]:
        """What training needs: the features, which tokens are negated, and each word's group."""
        words, rows = np.unique(batch.rows, return_inverse=True)
        spelt, salts, _ = self.spelt(words)
        pairs, negated = context(batch, spelt.words[rows], self.roles(spelt)[rows])
        return Features(batch.with_rows(rows), spelt, pairs), negated, salts

    def _with_results(self, forms: Batch) -> Indices:
        """In a message that speaks of a medical test, "positive" and "negative" are its results."""
        is_test = np.isin(forms.rows, self._vocabulary.numbers(self._tests), kind="table")
        places = np.flatnonzero(forms.spread(np.logical_or.reduceat(is_test, forms.starts)))
        written, read = self._vocabulary.strings(forms.rows[places]), forms.rows.copy()
        read[places] = self._vocabulary.numbers([*map(self._results.get, written, written)])
        return read

    def _glossed_with_negators(self, words: Indices) -> tuple[Indices, Indices]:
        glossed = Batch.sized(*self._in_english(words))
        read, counts = self._negator_apart(glossed.rows)
        return read, glossed.sums(counts)

    def _negator_apart(self, words: Indices) -> tuple[Indices, Indices]:
        """Swahili denies with a prefix, as in "sijapata", so such a verb is read after a "not"."""
        forms, varieties = np.divmod(words, self._count)
        denying = np.zeros(len(words), bool)
        for variety, pattern in self._denials.items():
            own = varieties == variety
            denying[own] = [*map(bool, map(pattern.fullmatch, self._vocabulary.strings(forms[own])))]
        negators = self._vocabulary.numbers(["not"]) * self._count + varieties[denying]
        pairs = np.column_stack([negators, words[denying]]).ravel()
        return replaced(words, denying, pairs, [2] * len(negators))

    def _in_english(self, words: Indices) -> tuple[Indices, Indices]:
        forms, varieties = np.divmod(words, self._count)
        tables = map(self._glosses.__getitem__, varieties.tolist())
        glosses = list(map(dict.get, tables, self._vocabulary.strings(forms)))
        found = [
            [form_of(token) for chunk in gloss.split()[:_LONGEST_GLOSS] for token in pieces(chunk)]
            for gloss in filter(None, glosses)
        ]
        english = self._vocabulary.numbers([*chain.from_iterable(found)]) * self._count + self._english
        return replaced(words, np.array(glosses, bool), english, [*map(len, found)])


def context(batch: Batch, hashes: Hashes, roles: NDArray[Any]) -> tuple[Hashes, NDArray[np.bool_]]:
    """Each token paired with what governs it, which is a negation or else the token before."""
    places = np.arange(len(hashes))
    negator, pause = (np.maximum.accumulate(places * (role != 0)) for role in roles.T)
    negated = (negator > pause) & (places > negator) & (places <= negator + _NEGATION_REACH)
    return paired(np.where(negated, _NEGATED, batch.before(hashes)), hashes), negated


def with_groups(meta_features: Floats, groups: Indices, count: int) -> Floats:
    return np.hstack([meta_features, np.eye(count, dtype=np.float32)[groups]])


class SentimentModel:
    def __init__(
        self,
        part: Part,
        vocabulary: Vocabulary,
        varieties: Sequence[str],
        dictionary: Sequence[DictionaryEntry] = (),
    ) -> None:
        self._groups = len(part.data["labelled"])
        self._polarity = Polarity.load(part.arrays)
        self._borrowed = Lookup.load(part.arrays, "borrowed")
        self._stacker = Stacker.load(part.arrays)
        self._tuning = FineTuning.load(part)
        self._tuned = np.array([name in part.data.get("taught_varieties", ()) for name in varieties])
        glosses = _with_dictionary(part.data["glosses"], dictionary)
        self.featuriser = Featuriser(vocabulary, varieties, part.data, glosses)
        self._scores = vocabulary.cached(self._of_words)

    def predict(self, standards: Batch, varieties: Indices) -> Probabilities:
        """Each message's probability of each label."""
        batch = self.featuriser.batch(standards, varieties)
        hashes, rows = self.featuriser.hashes(batch), self._scores(batch.rows)
        roles, scores, taught = np.hsplit(rows, [2, rows.shape[1] - len(LABELS) * bool(self._tuning)])
        pairs, negated = context(batch, hashes, roles)
        meta_features = self._polarity.meta_features(batch, scores, pairs, negated)
        groups = self.featuriser.groups[varieties]
        probabilities = self._stacker.predict(with_groups(meta_features, groups, self._groups))
        if self._tuning:
            tuned = batch.sums(taught) + self._tuning.linear.of_messages(batch, pairs)
            applied = self._tuning.applied(probabilities, tuned * length_weights(batch))
            probabilities = np.where(self._tuned[varieties, None], applied, probabilities)
        probabilities[batch.lengths == 1] = np.equal(LABELS, "neutral")
        return probabilities

    def _of_words(self, words: Indices) -> Floats:
        spelt, group_salts, variety_salts = self.featuriser.spelt(words)
        scores = self._polarity.of_words(spelt, group_salts)
        glossed, borrowed = self._borrowed.find(spelt.words * variety_salts)
        scores[glossed] = borrowed[glossed]
        tuned = [self._tuning.linear.of_words(spelt)] if self._tuning else []
        return np.hstack([self.featuriser.roles(spelt), scores, *tuned], dtype=np.float32)


def _with_dictionary(starter: Glosses, dictionary: Sequence[DictionaryEntry]) -> Glosses:
    glosses = {variety: dict(words) for variety, words in starter.items()}
    glosses.setdefault("", {})
    for entry in sorted(dictionary, key=lambda entry: bool(entry.variety)):
        if gloss := _GLOSS_BY_PART_OF_SPEECH.get(entry.part_of_speech.lower(), entry.gloss.strip()):
            for words in [glosses.setdefault(entry.variety, {})] if entry.variety else glosses.values():
                words.update({form_of(word): gloss for word in (entry.word, entry.standard) if word})
    return glosses
