"""Counting the words of each variety, and the letters in them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from services.language.ml.features import Floats, Lookup, Spelt, buckets
from services.language.ml.linear import Linear
from services.language.ml.optimisation import matrix, owners
from services.language.recipes.corpora import Row
from services.language.text.tokens import words
from services.language.variety.model import DISCOUNT, LETTER_ORDERS, Usage

_BUCKETS = 2**18
_STEP = 0.25
_MIN_GRAM_COUNT = 1.5
_COMMON_WORDS = 1200
_MIN_MESSAGES = 5


def fit_usage(forms: Sequence[str], counts: Floats) -> Usage:
    """`counts` has a row for each form and a column for each variety."""
    kept = np.flatnonzero(counts.any(axis=1) & np.array([form[:1].isalpha() for form in forms]))
    spelt, counts = Spelt.of([forms[row] for row in kept.tolist()]), counts[kept]
    totals = counts.sum(axis=0) + 1
    roots = np.sqrt(counts).round().clip(max=255).astype(np.uint8)
    unseen = (DISCOUNT * (counts > 0).sum(axis=0, dtype=np.float32) + 1) / totals
    return Usage(Lookup.of(spelt.words, roots), totals, unseen, _letter_model(spelt, np.log1p(counts)))


def _letter_model(spelt: Spelt, word_weights: Floats) -> Linear:
    """A smoothed n-gram model of letters, in a form that is summed like any linear model.

    An n-gram's weight is what its first letter adds to the log chance of its last.
    """
    weights = np.zeros((_BUCKETS, word_weights.shape[1]), np.float32)
    commonest = np.zeros(_BUCKETS)
    word = owners(spelt.lengths)
    shorter = None
    for grams in spelt.grams[:LETTER_ORDERS]:
        hashes, first, which = np.unique(grams, return_index=True, return_inverse=True)
        counts = matrix(np.ones(len(word)), which, word, (len(hashes), len(word_weights))) @ word_weights
        if shorter is None:
            chances = (counts + 0.1) / (counts.sum(axis=0) + 1)
            gain = np.log(chances)
        else:
            shorter_which, shorter_counts, shorter_chances = shorter
            context, fallback = (
                shorter_counts[shorter_which[first - 1]],
                shorter_chances[shorter_which[first]],
            )
            doubt = 3 * np.sqrt(context) + 1
            chances = (counts + doubt * fallback) / (context + doubt)
            gain = np.log(chances / fallback)
        shorter = which, counts, chances

        # Where n-grams share a bucket, the commonest has it.
        uses, places = counts.sum(axis=1), buckets(hashes, _BUCKETS)
        order = np.argsort(uses)
        order = order[(uses > np.maximum(commonest[places], _MIN_GRAM_COUNT))[order] & (hashes[order] != 0)]
        weights[places[order]], commonest[places[order]] = gain[order], uses[order]
    return Linear.rounded(weights, _STEP)


def common_words(rows: Sequence[Row]) -> dict[str, dict[str, int]]:
    """How many messages use each variety's commonest words. Retraining rehearses on these."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[row["variety"]].update(sorted(set(filter(str.isalpha, words(row["text"])))))
    return {
        variety: {word: n for word, n in found.most_common(_COMMON_WORDS) if n >= _MIN_MESSAGES}
        for variety, found in counts.items()
    }
