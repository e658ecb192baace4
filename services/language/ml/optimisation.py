"""Fitting the models of `linear`. Only training imports this, as SciPy is slow to load."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from services.language.ml.features import NOWHERE, Batch, Floats, Hashes, Indices, Spelt, buckets, owners
from services.language.ml.linear import gram_weights, length_weights, softmax

_HISTORY = 5
_MAX_BACKTRACKS = 12
_PRIOR_COUNT = 2


def matrix(values: NDArray[Any], rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((values.astype(np.float32), (rows.astype("i4"), columns.astype("i4"))), shape)


def one_hot(labels: Sequence[str], names: Sequence[str]) -> Floats:
    return np.eye(len(names), dtype=np.float32)[[names.index(label) for label in labels]]


@dataclass(frozen=True)
class DesignMatrix:
    """Messages by buckets, kept as two factors so that each word's n-grams are summed only once."""

    uses: Any
    spellings: Any
    pairs: Any

    @classmethod
    def of(cls, batch: Batch, spelt: Spelt, pairs: Hashes, size: int) -> Self:
        messages, words = len(batch.starts), len(spelt.starts)
        message, word = owners(batch.lengths), owners(spelt.lengths)
        weights = length_weights(batch)[message, 0]
        spellings = matrix(np.ones(words), np.arange(words), buckets(spelt.words, size), (words, size))
        for grams in spelt.grams[1:]:
            real = grams != 0
            place = word[real], buckets(grams[real], size)
            spellings += matrix(gram_weights(spelt)[word[real]], *place, (words, size))
        return cls(
            matrix(weights, message, batch.rows, (messages, words)),
            spellings,
            matrix(weights, message, buckets(pairs, size), (messages, size)),
        )

    def only(self, messages: NDArray[Any]) -> "DesignMatrix":
        return DesignMatrix(self.uses[messages], self.spellings, self.pairs[messages])

    def scores(self, weights: Floats) -> Floats:
        scores: Floats = self.uses @ (self.spellings @ weights) + self.pairs @ weights
        return scores

    def counts(self, targets: Floats) -> Floats:
        """How often each bucket is used under each label."""
        by_word = self.uses.sign().T @ targets
        counts: Floats = self.spellings.sign().T @ by_word + self.pairs.sign().T @ targets
        return counts


def feature_scales(counts: Floats, contrast: float) -> Floats:
    """A bucket's scale is larger, so it is shrunk less, if it is rare and if its labels are lopsided."""
    totals = counts.sum(axis=0) + 1
    uses = counts.sum(axis=1)
    rarity = np.log(uses.max() / (uses + 1)).clip(1) / np.log(uses.max() + 2)
    rates = np.log(counts / totals + _PRIOR_COUNT / totals.sum())
    scales: Floats = rarity * (1 - contrast + contrast * np.ptp(rates, axis=1)) * (uses > 0)
    scales[NOWHERE] = 0
    return scales


def fit_weights(
    design: DesignMatrix,
    targets: Floats,
    sample_weights: Floats,
    *,
    shrinkage: float,
    steps: int,
    contrast: float = 0,
    offsets: Floats | float = 0,
) -> Floats:
    """Softmax regression, shrunk toward `offsets`: the scores that the messages have already."""
    scales = feature_scales(design.counts(targets), contrast)
    used = np.flatnonzero(scales)
    scale = sparse.diags_array(scales[used])
    spellings, pairs = (factor[:, used] @ scale for factor in (design.spellings, design.pairs))
    scaled = DesignMatrix(design.uses, spellings, pairs)
    sample_weights = sample_weights.astype(np.float32)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        probabilities = softmax(scaled.scores(weights) + offsets)
        errors = (probabilities - targets) * sample_weights
        cross_entropy = -(np.log(probabilities + 1e-30) * targets * sample_weights).sum(dtype=np.float64)
        gradient = spellings.T @ (design.uses.T @ errors) + pairs.T @ errors + shrinkage * weights
        return cross_entropy + shrinkage / 2 * float(np.vdot(weights, weights)), gradient

    weights = np.zeros((len(scales), targets.shape[1]), np.float32)
    weights[used] = _minimised(loss, weights[used], steps) * scales[used, None]
    return weights


def _minimised(loss: Callable[[Floats], tuple[float, Floats]], point: Floats, steps: int) -> Floats:
    """L-BFGS in single precision: with SciPy's, retraining on 2,000 labels peaks at 580 MB, not 310."""
    history: deque[tuple[Floats, Floats, np.float32]] = deque(maxlen=_HISTORY)
    value, gradient = loss(point)
    for _ in range(steps):
        move = _direction(gradient, history)
        for _ in range(_MAX_BACKTRACKS):
            new_value, new_gradient = loss(point + move)
            if new_value < value:
                break
            move /= 3
        else:
            break
        change = new_gradient - gradient
        if (curvature := np.vdot(move, change)) > 0:
            history.append((move, change, curvature))
        point, value, gradient = point + move, new_value, new_gradient
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, np.float32]]) -> Floats:
    direction = -gradient
    if not history:
        return direction / np.float32(np.linalg.norm(gradient) or 1)
    shares = []
    for move, change, curvature in reversed(history):
        shares.append(np.vdot(move, direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / np.vdot(change, change)
    for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * move
    return direction
