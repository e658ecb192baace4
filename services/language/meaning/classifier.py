"""A classifier for a team's own question, from a few hundred labels.

It is ridge regression on a message's terms, meaning and sentiment. Probabilities are calibrated on examples
that were held out.
"""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from services.language.errors import Refusal
from services.language.meaning.lexicon import Lexicon, in_batches
from services.language.ml.features import Floats, Indices, Lookup, owners
from services.language.ml.linear import softmax
from services.language.ml.terms import Bags, TermKind, as_hashes, kinds
from services.language.pack import Part

MAX_LABELS = 100
MAX_EXAMPLES = 100_000
_MOST_CHARACTERS = 30_000_000
_MOST_TERMS = 100_000
# How much each counts for, beside 1 for the letters and words.
_SIGNS, _MEANING, _MOOD = 0.33, 0.55, 0.33
_SHRINKAGE = 1.5
_TOLERANCE, _MOST_STEPS = 1e-3, 200
_FOLDS = 5
_ENOUGH_FOR_ONE_FOLD = 5000
_USUAL_SCALE = 5.0
_FAIRNESS = 0.5
"""At 0 the likeliest label is given. At 1 a rare label is given as readily as a common one."""
_MOST_SURE = 0.99


def train(texts: Sequence[str], labels: Sequence[str], lexicon: Lexicon) -> Part:
    from scipy import sparse

    names, answers, counts = np.unique(np.array(labels, object), return_inverse=True, return_counts=True)
    _check_size(texts, len(names))
    batches = [(some, lexicon.bags(some)) for some in in_batches(texts)]
    terms, uses = np.unique(np.concatenate([bags.terms for _, bags in batches]), return_counts=True)
    if not len(terms):
        raise Refusal("The examples hold no text. Check that the text column is the right one.")
    terms = terms[np.sort(np.argsort(-uses, kind="stable")[:_MOST_TERMS])]

    def rows_of(some: Sequence[str], bags: Bags) -> Any:
        columns = np.searchsorted(terms, bags.terms).clip(max=len(terms) - 1).astype(np.int32)
        ends = np.append(bags.starts, len(columns)).astype(np.int32)
        values = _term_values(bags, lexicon) * (terms[columns] == bags.terms)
        spelt = sparse.csr_array((values, columns, ends), (len(some), len(terms)))
        return sparse.hstack([spelt, sparse.csr_array(_dense_features(some, bags, lexicon))], format="csr")

    design = sparse.vstack([*starmap(rows_of, batches)], format="csr")
    weights, bias = _fitted(design, answers, counts)
    by_term = Lookup(terms, weights[: len(terms)])
    arrays = {**by_term.saved("terms"), "gist": weights[len(terms) :], "bias": bias}
    return Part(arrays, {"labels": names.tolist(), "counts": counts.tolist(), "lexicon": lexicon.edition})


class Classifier:
    """Safe to share between threads."""

    def __init__(self, part: Part, lexicon: Lexicon) -> None:
        self.labels: list[str] = part.data["labels"]
        self._counts = np.array(part.data["counts"])
        self._terms = Lookup.load(part.arrays, "terms")
        self._bias = part.arrays["bias"]
        # Weights for one set of word vectors mean nothing for another, so after an upgrade they are unused.
        self._dense_weights = part.arrays["gist"] if part.data["lexicon"] == lexicon.edition else None
        self._lexicon = lexicon

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row for each text, and a column for each of `labels`."""
        return softmax(np.vstack([*map(self._scores, in_batches(texts))]))

    def predict(self, texts: Sequence[str]) -> list[tuple[str, float]]:
        """Each text's label, and the probability that it is right."""
        probabilities = self.probabilities(texts)
        best = (probabilities / self._counts**_FAIRNESS).argmax(axis=1)
        confidences = probabilities[np.arange(len(best)), best].clip(max=_MOST_SURE).round(3).tolist()
        return list(zip(map(self.labels.__getitem__, best.tolist()), confidences, strict=True))

    def _scores(self, texts: Sequence[str]) -> NDArray[Any]:
        bags = self._lexicon.bags(texts)
        _, weights = self._terms.find(as_hashes(bags.terms))
        scores: NDArray[Any] = bags.sums(weights * _term_values(bags, self._lexicon)[:, None]) + self._bias
        if self._dense_weights is not None:
            scores = scores + _dense_features(texts, bags, self._lexicon) @ self._dense_weights
        return scores


def _check_size(texts: Sequence[str], labels: int) -> None:
    if labels < 2:
        raise Refusal("The examples need at least two different labels. Label some more messages.")
    if labels > MAX_LABELS:
        raise Refusal(
            f"The examples hold {labels:,} different labels, and the limit is {MAX_LABELS}. "
            "Check that the label column is the right one."
        )
    if len(texts) > MAX_EXAMPLES or sum(map(len, texts)) > _MOST_CHARACTERS:
        raise Refusal(
            f"The limit is {MAX_EXAMPLES:,} examples or {_MOST_CHARACTERS:,} characters. Use a sample."
        )


def _term_values(bags: Bags, lexicon: Lexicon) -> Floats:
    """Signs are scaled apart from the letters, or one emoji would be lost among a hundred other terms."""
    is_sign = kinds(bags.terms) == TermKind.SIGN
    groups = 2 * owners(bags.lengths) + is_sign
    rarities = np.where(is_sign, 1, lexicon.rarity(bags.terms))
    shares = rarities / np.bincount(groups, rarities)[groups]
    values: Floats = (np.sqrt(shares) * np.where(is_sign, _SIGNS, 1)).astype(np.float32)
    return values


def _dense_features(texts: Sequence[str], bags: Bags, lexicon: Lexicon) -> Floats:
    vectors, known = lexicon.english_meanings(bags)
    return np.hstack([vectors * (_MEANING * known)[:, None], _MOOD * lexicon.moods(texts)])


def _fitted(design: Any, answers: Indices, counts: Indices) -> tuple[Floats, Floats]:
    """Weights and biases, scaled so that their softmax is as sure as held-out examples warrant."""
    targets = np.eye(len(counts), dtype=np.float32)[answers]
    sample_weights = (len(answers) / len(counts) / counts)[answers].astype(np.float32)
    folds = np.argsort(np.argsort(answers, kind="stable")) % _FOLDS
    tested = (folds == 0) | (len(answers) < _ENOUGH_FOR_ONE_FOLD)
    held_out = np.empty_like(targets)
    for fold in np.unique(folds[tested]):
        weights, bias = _ridge(*(rows[folds != fold] for rows in (design, targets, sample_weights)))
        held_out[folds == fold] = design[folds == fold] @ weights + bias
    scale, offsets = _calibrated(held_out[tested], answers[tested], counts)
    weights, bias = _ridge(design, targets, sample_weights)
    return (scale * weights).astype(np.float32), scale * bias + offsets


def _ridge(design: Any, targets: Floats, sample_weights: Floats) -> tuple[Floats, Floats]:
    """scikit-learn's takes 30 to 60 MB more, which puts a line that is training past 700 MB."""
    from scipy.sparse.linalg import LinearOperator, cg

    shares = sample_weights / sample_weights.sum()
    centre, usual, shape = design.T @ shares, shares @ targets, (design.shape[1], targets.shape[1])

    def gathered(errors: Floats) -> Any:
        errors = sample_weights[:, None] * errors
        return (design.T @ errors - np.outer(centre, errors.sum(axis=0))).ravel()

    def applied(flat: Floats) -> Any:
        weights = flat.reshape(shape)
        return gathered(design @ weights - centre @ weights) + _SHRINKAGE * flat

    wanted = gathered(targets - usual)
    equations = LinearOperator((len(wanted), len(wanted)), applied, dtype=np.float32)
    weights = cg(equations, wanted, rtol=_TOLERANCE, maxiter=_MOST_STEPS)[0].reshape(shape)
    return weights, usual - centre @ weights


def _calibrated(scores: Floats, answers: Indices, counts: Indices) -> tuple[float, Floats]:
    """What to multiply scores by and add to them. With few examples these stay near their usual values."""
    from scipy.optimize import minimize

    targets = np.eye(len(counts))[answers]
    learnable = counts[answers] > 1  # a model that never saw a label cannot give it
    usual = np.append(_USUAL_SCALE, np.log(counts))
    penalties = np.append(0.3, np.ones(len(counts)))

    def loss(point: Any) -> tuple[float, Any]:
        probabilities = softmax(point[0] * scores + point[1:])
        errors, pull = (probabilities - targets)[learnable], penalties * (point - usual)
        cross_entropy = -np.log((probabilities * targets).sum(axis=1)[learnable]).sum()
        gradient = np.append((errors * scores[learnable]).sum(), errors.sum(axis=0)) + pull
        return cross_entropy + pull @ (point - usual) / 2, gradient

    best = minimize(loss, usual, jac=True, bounds=[(0.1, 50)] + [(None, None)] * len(counts)).x
    return float(best[0]), best[1:]
