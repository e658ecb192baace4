"""Arithmetic on rows of vectors."""

import numpy as np

from services.language.ml.features import Floats


def unit(vectors: Floats) -> Floats:
    """Each row at length one. A row of zeros stays so."""
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled
