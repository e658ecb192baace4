"""The model behind the suggestions: ridge regression on terms and meaning, fitted after each message.

Unlike the classifier that answers the log, it reads each text once and keeps the features, at half size.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from services.language.meaning import space
from services.language.meaning.classifier import term_values
from services.language.meaning.lexicon import Lexicon
from services.language.ml.features import Floats, Indices
from services.language.ml.ridge import Design, fit_ridge

_TERM_COLUMNS = 2**18 - 5
_MEANING, _ENGLISH = 0.7, 0.55  # how much each counts for, beside 1 for the letters and words
_CHECKED, _UNCHECKED = 0.67, 0.4
_ENOUGH_FOR_A_BIAS = 20
_SUGGESTED_FROM = 0.35
"""A wrong suggestion costs a key, and so does a missing one. Ridge's scores fall short of probabilities."""
_LEAST_WORTH = 1e-3  # so that a text with many copies gets its turn, though it has no code
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class TextFeatures:
    """A row for each text."""

    terms: Any
    meanings: NDArray[np.float16]

    @classmethod
    def of(cls, texts: Sequence[str], encoded: Floats, lexicon: Lexicon) -> "TextFeatures":
        """`encoded` has the encoder's vector for each text, or a row of zeros."""
        bags = lexicon.bags(texts)
        columns = (bags.terms % _TERM_COLUMNS).astype(np.int32)
        ends = np.append(bags.starts, len(columns)).astype(np.int32)
        terms = sparse.csr_array((term_values(bags, lexicon), columns, ends), (len(texts), _TERM_COLUMNS))
        english, anywhere = lexicon.english_meanings(bags), lexicon.meanings(bags)
        meanings = [
            _MEANING * space.joined(anywhere.vectors, encoded),
            english.vectors * (_ENGLISH * english.known)[:, None],
        ]
        return cls(terms, np.hstack(meanings, dtype=np.float16))

    @classmethod
    def stacked(cls, parts: Sequence["TextFeatures"]) -> "TextFeatures":
        terms = sparse.vstack([part.terms for part in parts], format="csr")
        return cls(terms, np.vstack([part.meanings for part in parts]))

    def __len__(self) -> int:
        return len(self.meanings)

    def likeness(self, row: int) -> Floats:
        """Of every text to this one."""
        terms, meaning = self.terms[[row]].toarray()[0], self.meanings[row].astype(np.float32)
        alike = [self.meanings[some].astype(np.float32) @ meaning for some in self._batches()]
        return np.asarray(self.terms @ terms + np.concatenate(alike))

    def scores(self, examples: Indices, targets: Floats, are_checked: NDArray[np.bool_]) -> Floats:
        """Every text's score for each code. An example that no person has checked counts for less."""
        used = np.unique(self.terms[examples].indices)
        design = self._design(examples, used)
        sample_weights = np.where(are_checked, _CHECKED, _UNCHECKED).astype(np.float32)
        weights, bias, _ = fit_ridge(design, targets, sample_weights, folds=examples, tested=())
        scores: Floats = np.vstack([self._design(some, used) @ weights for some in self._batches()])
        # Only people's examples tell how common a code is.
        scores += bias * np.float32(trust := min(1, are_checked.sum() / _ENOUGH_FOR_A_BIAS))
        if trust < 1:  # scores are then low, but a group's typical messages should be offered its code
            own = scores[examples]
            scores[examples] = np.where(targets > 0, own.clip(_SUGGESTED_FROM), own)
        return scores

    def _design(self, rows: Indices | slice, columns: Indices) -> Design:
        return Design(self.terms[rows][:, columns], self.meanings[rows].astype(np.float32))

    def _batches(self) -> list[slice]:
        return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(self), _ROWS_AT_ONCE)]


def targets_for(labels: Sequence[Collection[str]], codes: Sequence[str]) -> Floats:
    columns = {code: column for column, code in enumerate(codes)}
    targets = np.zeros((len(labels), len(codes)), np.float32)
    for row, label in zip(targets, labels, strict=True):
        row[[columns[code] for code in label if code in columns]] = 1
    return targets


def worth(scores: Floats, targets: Floats) -> Floats:
    """What coding each text would bring: the codes that it is likely to have, of which rare ones count most.

    Most messages have few codes or none, so this finds them sooner than the model's doubt does.
    """
    return np.asarray(scores.clip(0, 1) @ (1 / (targets.sum(axis=0) + 1)) + _LEAST_WORTH, np.float32)


def suggested(scores: Floats, codes: Sequence[str], several: bool) -> list[str]:
    """From one text's scores."""
    likely = np.flatnonzero(scores >= (_SUGGESTED_FROM if several else max(_SUGGESTED_FROM, scores.max())))
    return [codes[column] for column in likely[: None if several else 1]]
