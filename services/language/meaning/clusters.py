"""Grouping vectors with no labels, by spectral clustering on the graph of nearest neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from services.language.ml.features import Floats, Indices, unit

MOST_CHOSEN = 30
_LINKS = 10
_ROWS_FOR_A_LINK = 3
_ROWS_FOR_A_CLUSTER = 12
_ROWS_FOR_FINE_CLUSTERS = 400
"""With this many, modularity's resolution is 2. At 1 it lumps together topics that people tell apart."""
_ROUNDS = 15
_SHRINKAGE = 5


class Centring:
    """Takes off each variety's mean vector, which tells how people write and not what they say."""

    def __init__(self, vectors: Floats, varieties: Sequence[str]) -> None:
        self._overall, named = vectors.mean(axis=0), np.array(varieties)
        self._means = {}
        for variety in set(varieties):
            own = vectors[named == variety] - self._overall
            self._means[variety] = self._overall + own.sum(axis=0) / (len(own) + _SHRINKAGE)

    def __call__(self, vectors: Floats, varieties: Sequence[str]) -> Floats:
        return unit(vectors - [self._means.get(variety, self._overall) for variety in varieties])


def clusters(vectors: Floats, count: int | None = None) -> Indices:
    """Each row's cluster, from 0. With no `count`, it is chosen. The time grows as the cube of the rows."""
    from scipy.linalg import eigh

    rows = len(vectors)
    most = count or min(rows // _ROWS_FOR_A_CLUSTER, MOST_CHOSEN)
    if most < 2 or rows <= most:
        return np.arange(rows) if most > 1 else np.zeros(rows, np.intp)
    links = _links(vectors)
    scale = links.sum(axis=1) ** -0.5
    dense = (links * scale * scale[:, None]).toarray()
    axes = eigh(dense, subset_by_index=[rows - most, rows - 1], overwrite_a=True)[1][:, ::-1]
    tried = (_assigned(axes[:, :size]) for size in range(count or 2, most + 1))
    return max(tried, key=lambda found: _modularity(links, found))


def centres_of(vectors: Floats, found: Indices) -> Floats:
    return unit(_membership(found).T @ vectors)


def _membership(found: Indices) -> Floats:
    members: Floats = np.eye(found.max() + 1, dtype=np.float32)[found]
    return members


def _links(vectors: Floats) -> Any:
    from scipy.sparse import csr_array

    each = int(np.clip(len(vectors) // _ROWS_FOR_A_LINK, 2, _LINKS))
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -1)
    nearest = np.array([np.argpartition(row, -each)[-each:].copy() for row in likeness])
    weights = np.take_along_axis(likeness, nearest, axis=1).clip(0.01) ** 2
    links = csr_array((weights.ravel(), nearest.ravel(), range(0, weights.size + 1, each)), likeness.shape)
    return links + links.T


def _assigned(axes: Floats) -> Indices:
    """K-means, begun from the rows that a pivoted QR picks, so that nothing is left to chance."""
    from scipy.linalg import qr

    places = unit(axes)
    centres = places[qr(axes.T, mode="r", pivoting=True)[1][: axes.shape[1]]]
    for _ in range(_ROUNDS):
        found: Indices = (places @ centres.T).argmax(axis=1)
        centres = centres_of(places, found)
    return found


def _modularity(links: Any, found: Indices) -> float:
    members = _membership(found)
    between = members.T @ (links @ members) / links.sum()
    resolution = 1 + min(len(found) / _ROWS_FOR_FINE_CLUSTERS, 1)
    return float(between.trace() - resolution * (between.sum(axis=1) ** 2).sum())
