"""The space in which the encoder's vectors and the pack's can be compared, and a vector as it is stored."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from services.language.meaning.location import EDITION
from services.language.ml.features import Floats, unit
from services.language.pack import Part

DIMENSIONS = 512
"""The pack's vectors have only the first of these, which tell the most."""
_PACK_SHARE = 0.3
_LEVELS = 127


class Space:
    """It plays down what all messages share, such as their length and their language."""

    def __init__(self, part: Part) -> None:
        self._centre, self._axes = part.arrays["centre"], part.arrays["axes"].astype(np.float32)
        self.version = f"{EDITION}-{hashlib.sha256(self._axes.tobytes()).hexdigest()[:8]}"
        """Stored vectors of another version must be made again."""

    def placed(self, encoded: Floats) -> Floats:
        """From what `Encoder.encode` gives."""
        return unit((encoded - self._centre) @ self._axes)

    def unwhitened(self, vectors: Floats) -> Floats:
        """With the encoder's own emphasis back. Whitening helps to tell topics apart, but hides attitudes."""
        return unit(vectors @ self._unwhitening)

    @cached_property
    def _unwhitening(self) -> Floats:
        stretches, directions = np.linalg.eigh(self._axes.T @ self._axes)
        return np.asarray((directions * stretches**-0.5) @ directions.T, np.float32)


def joined(from_pack: Floats, from_encoder: Floats) -> Floats:
    """Both kinds of vector as one. Where the encoder's is zeros, the pack's stands in for it."""
    widened = np.pad(from_pack, [(0, 0), (0, DIMENSIONS - from_pack.shape[1])])
    return unit(from_encoder + _PACK_SHARE * widened)


def stacked(vectors: Sequence[Floats | None]) -> Floats:
    """With a row of zeros for each that is missing."""
    rows = np.zeros((len(vectors), DIMENSIONS), np.float32)
    for row, vector in zip(rows, vectors, strict=True):
        if vector is not None:
            row[:] = vector
    return rows


def to_bytes(vector: Floats) -> bytes:
    levels = vector * (_LEVELS / np.abs(vector).max().clip(1e-9))
    return bytes(levels.round().astype(np.int8))


def from_bytes(stored: Sequence[bytes]) -> Floats:
    return unit(np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS).astype(np.float32))
