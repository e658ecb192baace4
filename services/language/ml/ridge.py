"""Ridge regression for many labels at once, solved for a coefficient on each example.

With few examples, one inverse of their kernel gives the weights and every fold's held-out scores, so 200
labels cost little more than two. With more, conjugate gradients take a few labels at a time.
scikit-learn's takes 30 to 60 MB more, which puts a line that is training past 700 MB.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from services.language.ml.features import Floats, Indices

_SHRINKAGE = 2
_MOST_INVERTED = 5000
"""Their kernel takes 100 MB."""
_SQUARED_EXAMPLES_PER_LABEL = 500_000
"""Below this the inverse is the quicker."""
_COMMON = 0.03
"""A term in this share of the examples is multiplied faster as a dense column."""
_ROWS_AT_ONCE, _LABELS_AT_ONCE = 500, 32
_SKETCH = 192
_TOLERANCE, _MOST_STEPS = 3e-3, 200


@dataclass(frozen=True)
class Design:
    """A row for each example: the columns of a SciPy CSR array, then dense ones."""

    sparse: Any
    dense: Floats

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Any) -> "Design":
        return Design(self.sparse[rows], self.dense[rows])

    def __matmul__(self, weights: Floats) -> Floats:
        of_sparse, of_dense = np.split(weights, [self.sparse.shape[1]])
        scores: Floats = self.sparse @ of_sparse + self.dense @ of_dense
        return scores

    @property
    def width(self) -> int:
        return int(self.sparse.shape[1] + self.dense.shape[1])

    def combined(self, coefficients: Floats) -> Floats:
        """The sum of its rows, under each column of coefficients."""
        return np.vstack([self.sparse.T @ coefficients, self.dense.T @ coefficients])


class RidgeFit(NamedTuple):
    weights: Floats
    bias: Floats
    held_out: Floats
    """For the tested folds' rows, the scores of a model that did not see that fold."""


def fit_ridge(
    design: Design, targets: Floats, sample_weights: Floats, folds: Indices, tested: Iterable[int]
) -> RidgeFit:
    held_out, parts = np.zeros_like(targets), [folds == fold for fold in tested]
    if len(design) <= _MOST_INVERTED and len(design) ** 2 <= _SQUARED_EXAMPLES_PER_LABEL * targets.shape[1]:
        inverse = _inverse_kernel(design, sample_weights)
        coefficients = inverse @ targets
        for rows in parts:
            held_out[rows] = targets[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
        del inverse
    else:
        for rows in parts:
            unseen = sample_weights * ~rows
            trial = _iterated(design, targets, unseen)
            for some in _slices(targets.shape[1], _LABELS_AT_ONCE):
                scores = design @ design.combined(trial[:, some])
                held_out[rows, some] = scores[rows] + _mean(targets[:, some] - scores, unseen)
        coefficients = _iterated(design, targets, sample_weights)
    weights = np.empty((design.width, targets.shape[1]), np.float32)
    for some in _slices(targets.shape[1], _LABELS_AT_ONCE):
        weights[:, some] = design.combined(coefficients[:, some])
    return RidgeFit(weights, _mean(targets - design @ weights, sample_weights), held_out)


def _inverse_kernel(design: Design, sample_weights: Floats) -> Floats:
    """What turns targets into coefficients. These sum to 0, which leaves the bias unshrunk."""
    from scipy.linalg import inv

    common = np.bincount(design.sparse.indices, minlength=design.sparse.shape[1]) > _COMMON * len(design)
    dense, rare = np.hstack([design.sparse[:, common].toarray(), design.dense]), design.sparse[:, ~common]
    kernel, by_term = dense @ dense.T, rare.T.tocsr()
    for rows in _slices(len(design), _ROWS_AT_ONCE):
        kernel[rows] += (rare[rows] @ by_term).toarray()
    kernel[np.diag_indices_from(kernel)] += _SHRINKAGE / sample_weights
    inverse: Floats = inv(kernel.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    sums = inverse.sum(axis=0)
    for rows in _slices(len(design), _ROWS_AT_ONCE):
        inverse[rows] -= np.outer(sums[rows], sums / sums.sum())
    return inverse


def _iterated(design: Design, targets: Floats, sample_weights: Floats) -> Floats:
    """The same coefficients. An example that weighs nothing is left out."""
    from scipy.sparse.linalg import LinearOperator, cg

    roots = np.sqrt(sample_weights)[:, None]

    def errors_of(scores: Floats) -> Any:
        return roots * (scores - _mean(scores, sample_weights))

    def coefficients_of(columns: Floats) -> Any:
        found = roots * columns
        return found - np.outer(sample_weights / sample_weights.sum(), found.sum(axis=0))

    def kernel_times(columns: Floats) -> Any:
        return np.hstack(
            [
                errors_of(design @ design.combined(coefficients_of(columns[:, some])))
                for some in _slices(columns.shape[1], _LABELS_AT_ONCE)
            ]
        )

    sketched = _SKETCH if targets.shape[1] > _LABELS_AT_ONCE // 2 else 0
    directions, damping = _strongest_directions(kernel_times, len(design), sketched)

    def solved(wanted: Floats) -> Any:
        def operator(times: Callable[[Floats], Floats]) -> Any:
            shape = (wanted.size, wanted.size)
            return LinearOperator(shape, lambda flat: times(flat.reshape(wanted.shape)), dtype=np.float32)

        equations = operator(lambda columns: (kernel_times(columns) + _SHRINKAGE * columns).ravel())
        damped = operator(
            lambda columns: (columns - directions @ (damping * (directions.T @ columns))).ravel()
        )
        flat, _ = cg(equations, wanted.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=damped)
        return coefficients_of(flat.reshape(wanted.shape))

    return np.hstack(
        [solved(errors_of(targets[:, some])) for some in _slices(targets.shape[1], _LABELS_AT_ONCE)]
    )


def _strongest_directions(
    kernel_times: Callable[[Floats], Floats], size: int, count: int
) -> tuple[Floats, Floats]:
    """Those of the kernel, and how much to damp each: a Nyström preconditioner, which saves most steps."""
    if not 0 < count < size:
        return np.zeros((size, 0), np.float32), np.zeros((0, 1), np.float32)
    probes = kernel_times(np.random.default_rng(0).standard_normal((size, count), np.float32))
    probes = probes @ _whitening(probes.T @ probes)[0]
    images = kernel_times(probes)
    images = images @ _whitening(probes.T @ images)[0]
    rotation, strengths = _whitening(images.T @ images)
    return images @ rotation, (1 - (strengths[:1] + _SHRINKAGE) / (strengths + _SHRINKAGE))[:, None]


def _whitening(gram: Floats) -> tuple[Floats, Floats]:
    """What turns the matrix into the identity, and its eigenvalues, rising. Tiny ones are left out."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-5 * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept]), values[kept]


def _mean(rows: Floats, sample_weights: Floats) -> Floats:
    mean: Floats = sample_weights @ rows / sample_weights.sum()
    return mean


def _slices(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))
