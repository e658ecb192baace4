"""Fitting the models of `linear`. Only training imports this, as SciPy is slow to load."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from services.language.ml.features import NOWHERE, Batch, Floats, Hashes, Indices, Spelt, buckets
from services.language.ml.linear import gram_weights, length_weights, softmax

_REMEMBERED_STEPS = 5
_MAX_BACKTRACKS = 12
_PRIOR_COUNT = 2


def matrix(values: NDArray[Any], rows: Indices, columns: Indices, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((values.astype(np.float32), (rows.astype("i4"), columns.astype("i4"))), shape)


def owners(lengths: Indices) -> Indices:
    """For things laid end to end in runs of these lengths, the run that each belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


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


def telling(counts: Floats, contrast: float) -> Floats:
    """How freely each bucket's weight may move: more if it is rare, and if its labels are lopsided."""
    totals = counts.sum(axis=0) + 1
    uses = counts.sum(axis=1)
    rarity = np.log(uses.max() / (uses + 1)).clip(1) / np.log(uses.max() + 2)
    rates = np.log(counts / totals + _PRIOR_COUNT / totals.sum())
    freedom: Floats = rarity * (1 - contrast + contrast * np.ptp(rates, axis=1)) * (uses > 0)
    freedom[NOWHERE] = 0
    return freedom


def fit_weights(
    design: DesignMatrix,
    targets: Floats,
    importance: Floats,
    *,
    shrinkage: float,
    steps: int,
    contrast: float = 0,
    offsets: Floats | float = 0,
) -> Floats:
    """Softmax regression, shrunk toward `offsets`: the scores that the messages have already."""
    freedom = telling(design.counts(targets), contrast)
    used = np.flatnonzero(freedom)
    scale = sparse.diags_array(freedom[used])
    spellings, pairs = (factor[:, used] @ scale for factor in (design.spellings, design.pairs))
    scaled = DesignMatrix(design.uses, spellings, pairs)
    importance = importance.astype(np.float32)[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        chances = softmax(scaled.scores(weights) + offsets)
        errors = (chances - targets) * importance
        surprise = -(np.log(chances + 1e-30) * targets * importance).sum(dtype=np.float64)
        slope = spellings.T @ (design.uses.T @ errors) + pairs.T @ errors + shrinkage * weights
        return surprise + shrinkage / 2 * float(np.vdot(weights, weights)), slope

    weights = np.zeros((len(freedom), targets.shape[1]), np.float32)
    weights[used] = _minimised(loss, weights[used], steps) * freedom[used, None]
    return weights


def _minimised(loss: Callable[[Floats], tuple[float, Floats]], point: Floats, steps: int) -> Floats:
    """L-BFGS in single precision. SciPy's works in double, and keeps far more copies of the weights."""
    history: deque[tuple[Floats, Floats, np.float32]] = deque(maxlen=_REMEMBERED_STEPS)
    value, slope = loss(point)
    for _ in range(steps):
        move = _direction(slope, history)
        for _ in range(_MAX_BACKTRACKS):
            new_value, new_slope = loss(point + move)
            if new_value < value:
                break
            move /= 3
        else:
            break
        change = new_slope - slope
        if (curvature := np.vdot(move, change)) > 0:
            history.append((move, change, curvature))
        point, value, slope = point + move, new_value, new_slope
    return point


def _direction(slope: Floats, history: deque[tuple[Floats, Floats, np.float32]]) -> Floats:
    direction = -slope
    if not history:
        return direction / np.float32(np.linalg.norm(slope) or 1)
    shares = []
    for move, change, curvature in reversed(history):
        shares.append(np.vdot(move, direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / np.vdot(change, change)
    for (move, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * move
    return direction
