"""Fine-tuning the danger model on the flags that a team set and cleared. It needs no corpora."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from services.language.danger.examples import danger_examples
from services.language.danger.model import TUNING, DangerModel
from services.language.danger.passages import Passages, passages_of
from services.language.ml.features import Floats
from services.language.ml.linear import Linear
from services.language.ml.optimisation import DesignMatrix, fit_weights
from services.language.pack import Part

_BUCKETS = 2**19
_RAISED_WEIGHT, _CLEARED_WEIGHT, _REHEARSED_WEIGHT = 12, 6, 4.0
_FARTHEST = 6  # no margin is so wide that rehearsal ignores it


def fine_tuned(part: Part, texts: Sequence[str], urgent: Sequence[bool], usual: Sequence[str] = ()) -> Part:
    """Earlier fine-tuning is dropped, so pass every label. The texts should be masked.

    `usual` is a sample of the line's other messages. They and the written examples keep their answers.
    """
    starter = replace(part, arrays={k: v for k, v in part.arrays.items() if not k.startswith(TUNING)})
    if not texts:
        return starter
    written = danger_examples()
    everything = [*texts, *(example.text for example in written), *usual]
    margins = DangerModel(starter).margins(everything)
    margins[len(texts) :] = margins[len(texts) :].clip(-_FARTHEST, _FARTHEST)
    targets = np.append(urgent, 1 / (1 + np.exp(-margins[len(texts) :])))
    weights = np.full(len(everything), _REHEARSED_WEIGHT)
    weights[: len(texts)] = np.where(urgent, _RAISED_WEIGHT, _CLEARED_WEIGHT)
    passages = passages_of(everything)
    tuning = fitted(passages, targets, weights, margins, shrinkage=0.05)
    return replace(starter, arrays={**starter.arrays, **tuning.saved(TUNING)})


def fitted(
    passages: Passages,
    targets: NDArray[np.floating],
    weights: NDArray[np.floating],
    margins: Floats,
    shrinkage: float,
) -> Linear:
    """Logistic regression, on top of the margins that the messages have. Passages share their weight."""
    owners = passages.owners()
    both = fit_weights(
        DesignMatrix.of(*passages.features(), _BUCKETS),
        np.column_stack([targets, 1 - targets]).astype(np.float32)[owners],
        (weights / np.bincount(owners))[owners],
        shrinkage=shrinkage,
        steps=40,
        contrast=0.5,
        offsets=np.column_stack([margins, np.zeros_like(margins)])[owners],
    )
    return Linear.rounded(both[:, :1] - both[:, 1:], 0.04)
