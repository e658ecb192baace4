"""LaBSE's layers as an ONNX graph with 8-bit weights.

The graph takes the tokens' embeddings, not their numbers, so that the table of embeddings can stay on disk.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from services.language.meaning.encoder import DIMENSIONS, INPUT, MAX_TOKENS
from services.language.ml.features import Floats

_LAYERS = 12
_HEADS = 12
_EPSILON = 1e-12
_LEVELS = 127
_WEIGHT_LEVELS = 64
"""With more, sums of products overflow on x86 processors that lack VNNI."""
_STEP, _ZERO = np.array(1 / _LEVELS, np.float32), np.array(_LEVELS + 1, np.uint8)
_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


def quantised(rows: Floats, levels: int = _LEVELS) -> tuple[NDArray[np.int8], Floats]:
    """Each row as whole numbers, and the scale that restores it."""
    scales = np.abs(rows).max(axis=1).clip(_EPSILON) / levels
    return (rows / scales[:, None]).round().astype(np.int8), scales


def network(weight: Callable[[str], Floats]) -> ModelProto:
    """From the published weights, by name. Texts in one batch must have the same number of tokens."""
    graph = _Graph(weight)
    states = graph.embedded(INPUT)
    for number in range(_LAYERS - 1):
        states = graph.layer(f"encoder.layer.{number}", states, states)
    # Only the first token's state is read, so the last layer works out no other.
    first = graph.node("Gather", states, np.array([0]), axis=1)
    first = graph.layer(f"encoder.layer.{_LAYERS - 1}", first, states)
    return graph.finished(graph.node("Tanh", graph.dense("linear", graph.rounded(first))))


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weight: Callable[[str], Floats]) -> None:
        self._weight = weight
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        self._model = helper.make_model(helper.make_graph([], "LaBSE", [], []), opset_imports=versions)
        self._model.ir_version = 9
        self._graph = self._model.graph

    def finished(self, output: str) -> ModelProto:
        shape: list[str | int] = ["texts", "tokens", DIMENSIONS]
        self._graph.input.append(helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, shape))
        self._graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        return self._model

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"{operator}{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def embedded(self, tokens: str) -> str:
        positions = self._weight("embeddings.position_embeddings.weight")[:MAX_TOKENS]
        positions += self._weight("embeddings.token_type_embeddings.weight")[0]
        used = self.node("Slice", positions, np.array([0]), self.node("Shape", tokens, start=1, end=2))
        return self._normalised("embeddings", self.node("Add", tokens, used))

    def layer(self, name: str, states: str, context: str) -> str:
        heard = self.rounded(context)
        query = self.dense(
            f"{name}.attention.self.query", heard if states == context else self.rounded(states)
        )
        key, value = (self.dense(f"{name}.attention.self.{role}", heard) for role in ("key", "value"))
        attended = self.node("MultiHeadAttention", query, key, value, num_heads=_HEADS, domain=_RUNTIME)
        states = self._output(f"{name}.attention.output", attended, states)
        widened = self.dense(f"{name}.intermediate.dense", self.rounded(states))
        return self._output(f"{name}.output", self.node("Gelu", widened, domain=_RUNTIME), states)

    def rounded(self, states: str) -> tuple[str, str]:
        """Each token has its own scale. A few have huge values, and one scale for all ruins the rest."""
        peaks = self.node("ReduceMax", self.node("Abs", states), np.array([-1]))
        return self.node("QuantizeLinear", self.node("Div", states, peaks), _STEP, _ZERO), peaks

    def dense(self, name: str, rounded: tuple[str, str]) -> str:
        levels, peaks = rounded
        weights, scales = quantised(self._weight(f"{name}.weight"), _WEIGHT_LEVELS)
        product = self.node("MatMulIntegerToFloat", levels, weights.T, _STEP, scales, _ZERO, domain=_RUNTIME)
        return self.node("Add", self.node("Mul", product, peaks), self._weight(f"{name}.bias"))

    def _output(self, name: str, states: str, residual: str) -> str:
        change = self.dense(f"{name}.dense", self.rounded(states))
        return self._normalised(name, self.node("Add", change, residual))

    def _normalised(self, name: str, states: str) -> str:
        scale, bias = (self._weight(f"{name}.LayerNorm.{role}") for role in ("weight", "bias"))
        return self.node("LayerNormalization", states, scale, bias, epsilon=_EPSILON)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name
