"""How negative and how positive a word is, judged from its vector.

So a word that few labelled messages use takes after those that mean the same, in any variety. The answers are
stored, and sentiment never loads the vectors.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from services.language.meaning import word_vectors
from services.language.ml.features import Floats, Indices, Lookup, Spelt, form_of
from services.language.ml.terms import term_of
from services.language.pack import Pack
from services.language.spelling import speller

_STEP = 1 / 16
"""Coarse numbers keep the pack small."""


class WordMeanings:
    def __init__(self, pack: Pack, forms: Sequence[str], uses: Any, groups: Indices) -> None:
        """`uses` has a row for each message, and a column for each of `forms`."""
        spelling = pack.part(speller.PART)
        known = (
            word for language in spelling.data["words"] for word in speller.known_words(spelling, language)
        )
        words = [*forms, *sorted({*map(form_of, known)} - {*forms})]
        self._hashes = Spelt.of(words).words
        self._found, self._vectors = _vectors(words, word_vectors.WordVectors(pack.part(word_vectors.PART)))
        self._messages = np.hstack(
            [uses @ self._vectors[: len(forms)], np.eye(groups.max() + 1, dtype="f4")[groups]]
        )

    def polarities(self, kept: Indices, labels: Indices, sample_weights: Floats) -> Lookup:
        """Learned from the `kept` messages alone."""
        model = LogisticRegression(max_iter=300).fit(self._messages[kept], labels[kept], sample_weights[kept])
        negative, neutral, positive = model.coef_[:, : word_vectors.DIMENSIONS]
        scores = self._vectors[self._found] @ np.column_stack([negative - neutral, positive - neutral])
        return Lookup.of(self._hashes[self._found], (_STEP * (scores / _STEP).round()).astype(np.float16))


def _vectors(words: Sequence[str], table: word_vectors.WordVectors) -> tuple[Any, Floats]:
    """The pack shortens common words' vectors, but some of those carry a mood. Half of that is undone."""
    lenders = ([*table.stand_in(word), word or "."][0] for word in words)
    found, vectors = table.find(np.array([*map(term_of, lenders)], np.uint32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9) ** 0.5
    return found, vectors / np.linalg.norm(vectors[found], axis=1).mean()
