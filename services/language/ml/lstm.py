"""Running a trained LSTM with NumPy.

All of Oletalk's networks have one shape. Each step reads a few ids, and adds up their rows of an
embedding table. The LSTM's output is projected back to that width, and compared with the table's
first rows, which are the classes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from services.language.ml.features import Arrays, Floats, Ids
from services.language.ml.linear import softmax

_LARGEST_BYTE = 127
_LEAST_WEIGHT = 1e-9  # a row that training never reached is all zeros


class CellState(NamedTuple):
    output: Floats
    memory: Floats


class Cell:
    """One direction of a Keras LSTM layer, whose gates are in the order: input, forget, cell, output."""

    def __init__(self, weights: Mapping[str, Floats], direction: str) -> None:
        size = len(weights[f"{direction}_recurrent"])
        # sigmoid(x) is (1 + tanh(x / 2)) / 2, so one tanh serves all four gates and cannot overflow.
        self._scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), size)
        self._shift = 1 - self._scale
        self._kernel, self._recurrent, self._bias = (
            weights[f"{direction}_{name}"] * self._scale for name in ("kernel", "recurrent", "bias")
        )
        self._gates = [slice(gate * size, (gate + 1) * size) for gate in range(4)]
        self.at_rest = CellState(np.zeros(size, np.float32), np.zeros(size, np.float32))

    def run(self, inputs: Floats, state: CellState) -> list[CellState]:
        """The state after each step. Inputs are steps by width, or steps by batch by width."""
        states = []
        for driven in inputs @ self._kernel + self._bias:
            gates = np.tanh(driven + state.output @ self._recurrent) * self._scale + self._shift
            admit, keep, new, show = (gates[..., gate] for gate in self._gates)
            memory = keep * state.memory + admit * new
            state = CellState(show * np.tanh(memory), memory)
            states.append(state)
        return states


class Network:
    def __init__(self, arrays: Arrays) -> None:
        weights = expanded(arrays)
        self._embedding = weights["embedding"]
        self._projection = weights["projection"]
        self._class_bias = weights["class_bias"]
        self._forward = Cell(weights, "forward")
        self._backward = Cell(weights, "backward") if "backward_kernel" in weights else None
        self.at_rest = self._forward.at_rest

    def states(self, features: Ids, state: CellState) -> list[CellState]:
        """The state after each step, reading left to right."""
        return self._forward.run(self._embedding[features].sum(-2), state)

    def probabilities(self, output: Floats) -> Floats:
        scores = output @ self._projection @ self._embedding[: len(self._class_bias)].T + self._class_bias
        return softmax(scores)

    def output_layer(self, classes: Ids) -> dict[str, Floats]:
        """The weights that score these classes. One that is named twice shares its probability."""
        bias = self._class_bias[classes] - np.log(np.bincount(classes)[classes], dtype=np.float32)
        return {"projection": self._projection, "embedding": self._embedding[classes], "class_bias": bias}

    def predict(self, features: Ids) -> Floats:
        """Each class's probability at every step of a whole sequence."""
        inputs = self._embedding[features].sum(-2)
        passes = [self._forward.run(inputs, self.at_rest)]
        if self._backward:
            passes.append(self._backward.run(inputs[::-1], self.at_rest)[::-1])
        return self.probabilities(
            np.concatenate([[state.output for state in states] for states in passes], -1)
        )


def quantised(weights: Mapping[str, Floats]) -> dict[str, NDArray[Any]]:
    """Each matrix as one byte a weight, with a scale for each row."""
    arrays: dict[str, NDArray[Any]] = dict(weights)
    for name, matrix in weights.items():
        if matrix.ndim == 2:
            scale = np.abs(matrix).max(1, keepdims=True).clip(_LEAST_WEIGHT) / _LARGEST_BYTE
            arrays[name] = np.round(matrix / scale).astype(np.int8)
            arrays[f"{name}_scale"] = scale
    return arrays


def expanded(arrays: Arrays) -> dict[str, Floats]:
    return {
        name: array * arrays[f"{name}_scale"] if array.dtype == np.int8 else array
        for name, array in arrays.items()
    }
