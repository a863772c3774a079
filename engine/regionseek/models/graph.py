"""Writes a transformer as an ONNX graph, straight from its weights, already fused and with int8 products."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regionseek.models.extra import require

# Without VNNI, x86 adds pairs of uint8 * int8 products in 16 bits. Seven-bit weights cannot saturate that sum.
WEIGHT_LIMIT = 64
FUSED = "com.microsoft"

Shape = tuple[int | str, ...]


class Norm(NamedTuple):
    gain: np.ndarray
    shift: np.ndarray


class Linear(NamedTuple):
    matrix: np.ndarray  # (inputs, outputs)
    bias: np.ndarray

    def scaled(self, gain: np.ndarray) -> "Linear":
        return Linear(self.matrix * gain, self.bias * gain)


class Layer(NamedTuple):
    """An encoder layer that normalises before attention and before its feed-forward step."""

    attention_norm: Norm
    query: Linear
    key: Linear
    value: Linear
    attention_output: Linear
    feed_forward_norm: Norm
    widen: Linear
    narrow: Linear


class LayerOutput(NamedTuple):
    """Names of values in the graph."""

    tokens: str
    query: str
    key: str


def quantise_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 codes and one step a column, whose product approximates the matrix."""
    steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_LIMIT
    return np.rint(matrix / steps).astype(np.int8), steps


class GraphBuilder:
    """Collects nodes. An operand is the name of an input or earlier value, or an array to store as a constant."""

    def __init__(self, quantised: bool = True, by_token: bool = False) -> None:
        """`by_token` rounds each token in its own range. Else the few with huge values set the step for all."""
        self._onnx = require("onnx")
        self._quantised = quantised
        self._by_token = by_token
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        return self._node_with_outputs(1, operator, *operands, **attributes)[0]

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, np.array(shape, np.int64))

    def normalise(self, value: str, norm: Norm) -> str:
        return self.node("LayerNormalization", value, norm.gain, norm.shift, epsilon=1e-6)

    def linear(self, value: str, linear: Linear) -> str:
        if not self._quantised:
            return self.node("Add", self.node("MatMul", value, linear.matrix), linear.bias)
        codes, steps = quantise_columns(linear.matrix)
        if not self._by_token:
            return self.node("DynamicQuantizeMatMul", value, codes, steps, "", linear.bias, domain=FUSED)
        largest = self.node("Max", self.node("ReduceMax", self.node("Abs", value), axes=[-1]), np.array(1e-12))
        product = self.node("DynamicQuantizeMatMul", self.node("Div", value, largest), codes, steps, domain=FUSED)
        return self.node("Add", self.node("Mul", product, largest), linear.bias)

    def normalised_linear(self, value: str, norm: Norm, linear: Linear) -> str:
        """Layer norm, then a linear map. The gain is shared evenly between them, so neither has outliers to round."""
        moved = np.sqrt(np.maximum(np.abs(norm.gain), 1e-3))
        normalised = self.normalise(value, Norm(norm.gain / moved, np.zeros_like(norm.shift)))
        bias = linear.bias + (norm.shift[:, None] * linear.matrix).sum(0, np.float64)
        return self.linear(normalised, Linear(linear.matrix * moved[:, None], bias))

    def encoder_layer(self, tokens: str, layer: Layer, heads: int, activation: str) -> LayerOutput:
        """`activation` is one of the runtime's fused operators: Gelu, or FastGelu for the tanh approximation."""
        parts = layer.query, layer.key, layer.value
        joined = Linear(np.hstack([part.matrix for part in parts]), np.hstack([part.bias for part in parts]))
        projected = self.normalised_linear(tokens, layer.attention_norm, joined)
        query, key, value = self._node_with_outputs(3, "Split", projected, axis=2)
        mixed = self.node("MultiHeadAttention", query, key, value, num_heads=heads, domain=FUSED)
        tokens = self.node("Add", tokens, self.linear(mixed, layer.attention_output))

        tokens = self.feed_forward(tokens, layer.feed_forward_norm, layer.widen, layer.narrow, activation)
        return LayerOutput(tokens, query, key)

    def feed_forward(self, tokens: str, norm: Norm, widen: Linear, narrow: Linear, activation: str) -> str:
        activated = self.node(activation, self.normalised_linear(tokens, norm, widen), domain=FUSED)
        return self.node("Add", tokens, self.linear(activated, narrow))

    def serialise(self, name: str, inputs: Mapping[str, Shape], outputs: Mapping[str, tuple[str, Shape]]) -> bytes:
        """Inputs and outputs are float32. Each output has a public name, the value that it gives out, and a shape."""
        helper = self._onnx.helper

        def floats(public: str, shape: Shape) -> Any:
            return helper.make_tensor_value_info(public, self._onnx.TensorProto.FLOAT, shape)

        naming = [helper.make_node("Identity", [value], [public]) for public, (value, _) in outputs.items()]
        graph = helper.make_graph(
            self._nodes + naming,
            name,
            [floats(public, shape) for public, shape in inputs.items()],
            [floats(public, shape) for public, (_, shape) in outputs.items()],
            self._constants,
        )
        # The onnx package defaults to versions that may be newer than the installed runtime reads.
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(self._onnx.numpy_helper.from_array(stored, name))
        return name

    def _node_with_outputs(
        self, count: int, operator: str, *operands: str | np.ndarray, **attributes: Any
    ) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        names = [f"{operator}{len(self._nodes)}.{output}" for output in range(count)]
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, names, **attributes))
        return names
