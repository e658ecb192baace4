"""What the classifiers are made of: linear models over hashed features, and a small network on top."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import NOWHERE, Arrays, Batch, Floats, Hashes, Spelt, buckets, run_sums
from services.language.pack import Part

Probabilities = NDArray[np.float64]

_LARGEST_WEIGHT = 127
MIN_PROBABILITY = 1e-3


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    powers: NDArray[Any] = np.exp(scores - scores.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def gram_weights(spelt: Spelt) -> Floats:
    """What each of a word's n-grams counts for, so that long words do not drown short ones."""
    return np.sqrt(1 / spelt.lengths, dtype=np.float32)


def length_weights(batch: Batch) -> Floats:
    return np.sqrt(1 / batch.lengths, dtype=np.float32)[:, None]


class Linear(NamedTuple):
    """A row of one-byte weights for each bucket. N-grams, words and pairs of words share the buckets."""

    table: NDArray[np.int8]
    """Rows are padded to a power of two, at which NumPy fetches them three times as fast."""
    step: Floats

    @classmethod
    def rounded(cls, weights: Floats, step: float) -> Self:
        """A coarse step turns most weights into 0, which is what keeps a pack small."""
        steps = np.maximum(step, np.abs(weights).max(axis=0) / _LARGEST_WEIGHT).astype(np.float32)
        table = np.round(weights / steps).astype(np.int8)
        table[NOWHERE] = 0
        return cls(np.pad(table, ((0, 0), (0, 2 ** (len(steps) - 1).bit_length() - len(steps)))), steps)

    @classmethod
    def load(cls, arrays: Arrays, name: str) -> Self:
        return cls(arrays[f"{name}_table"], arrays[f"{name}_step"])

    def saved(self, name: str) -> Arrays:
        return {f"{name}_table": self.table, f"{name}_step": self.step}

    def of_hashes(self, hashes: Hashes) -> Floats:
        return self._scaled(self._rows(hashes))

    def of_messages(self, batch: Batch, hashes: Hashes) -> Floats:
        """Sums a feature of each token. Two bytes hold the sum, as only a message's opening is read."""
        return self._scaled(np.add.reduceat(self._rows(hashes), batch.starts, dtype=np.int16))

    def of_grams(self, spelt: Spelt, orders: slice) -> Floats:
        by_character = self._rows(spelt.grams[orders]).sum(axis=0, dtype=np.int16)
        return self._scaled(run_sums(by_character, spelt.starts, spelt.lengths))

    def of_words(self, spelt: Spelt) -> Floats:
        grams = self.of_grams(spelt, slice(1, None))
        return grams * gram_weights(spelt)[:, None] + self.of_hashes(spelt.words)

    def weights(self) -> Floats:
        return self._scaled(self.table)

    def _scaled(self, rows: NDArray[Any]) -> Floats:
        weights: Floats = rows[..., : len(self.step)] * self.step
        return weights

    def _rows(self, hashes: Hashes) -> NDArray[np.int8]:
        return self.table.take(buckets(hashes, len(self.table)), axis=0)


class Stacker(NamedTuple):
    """One hidden layer that weighs the base models' scores for a message, and calibrates them."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(*(arrays[f"judge_{name}"] for name in cls._fields))

    def saved(self) -> Arrays:
        return {f"judge_{name}": array for name, array in zip(self._fields, self, strict=True)}

    def predict(self, meta_features: Floats) -> Probabilities:
        # In single precision, the last digit of a confidence would depend on the size of the batch.
        hidden = np.maximum(meta_features.astype(np.float64) @ self.hidden + self.hidden_bias, 0)
        return softmax(hidden @ self.output + self.output_bias)


@dataclass(frozen=True)
class FineTuning:
    """What a team's labels add to a starter model. Packs store it under `kinship` and `lessons`."""

    labels: list[str]
    label_map: Floats
    """How the stacker's answers are shared among `labels`. A new label starts from those like it."""
    linear: Linear

    @classmethod
    def load(cls, part: Part) -> Self | None:
        if "kinship" not in part.arrays:
            return None
        return cls(part.data["taught_labels"], part.arrays["kinship"], Linear.load(part.arrays, "lessons"))

    @staticmethod
    def removed(part: Part) -> Part:
        return replace(part, arrays={name: array for name, array in part.arrays.items() if name != "kinship"})

    def added_to(self, starter: Part, **data: object) -> Part:
        arrays = {**starter.arrays, "kinship": self.label_map, **self.linear.saved("lessons")}
        return Part(arrays, {**starter.data, **data, "taught_labels": self.labels}, starter.sources)

    def applied(self, probabilities: Probabilities, scores: Floats) -> Probabilities:
        return softmax(log_priors(probabilities, self.label_map) + scores)


def log_priors(probabilities: Probabilities, label_map: Floats) -> Probabilities:
    """The scores that fine-tuning adds to. No answer is so sure that it cannot be overturned."""
    return np.log(probabilities @ label_map + MIN_PROBABILITY)


class Features(NamedTuple):
    """Messages as a linear model sees them. The batch's rows number the words that are spelt."""

    batch: Batch
    spelt: Spelt
    pairs: Hashes
