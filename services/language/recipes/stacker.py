"""What the variety and sentiment recipes share: the model-written messages, and training a stacker."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from services.language.examples import written_examples
from services.language.ml.features import Floats, Indices
from services.language.ml.linear import Stacker
from services.language.recipes.corpora import WRITTEN, Row

_SHRINKAGE = 1e-4
FOLDS = 3
"""A stacker learns from the scores of messages that its base models were not trained on."""


def written_rows() -> list[Row]:
    return [{**example._asdict(), "source": WRITTEN} for example in written_examples()]


def fit_stacker(
    meta_features: Floats, labels: Indices, weights: Floats, width: int, epochs: int, seed: int = 0
) -> Stacker:
    """Ends with slow steps on large batches, so that the last few examples leave no mark."""
    network = MLPClassifier((width,), random_state=seed, warm_start=True, n_iter_no_change=epochs)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, batch_size, passes in ((3e-3, 512, epochs), (3e-4, 2048, epochs // 3)):
            network.set_params(learning_rate_init=rate, batch_size=batch_size, max_iter=passes)
            network.set_params(alpha=_SHRINKAGE * batch_size)
            network.fit(meta_features, labels, (weights / weights.mean()).astype(np.float32))
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return Stacker(hidden, hidden_bias, output, output_bias)


def ensemble(stackers: Sequence[Stacker]) -> Stacker:
    """One wide stacker that averages the scores of several, and so depends less on how each one started."""
    hidden, hidden_bias, output, output_bias = zip(*stackers, strict=True)
    return Stacker(
        np.hstack(hidden),
        np.hstack(hidden_bias),
        np.vstack(output) / len(stackers),
        np.mean(output_bias, axis=0),
    )
