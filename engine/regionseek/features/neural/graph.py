"""DINOv2-small (Oquab et al., 2023) as an ONNX graph, written straight from its weights.

Inputs: `patches`, float32 (1, n * n, 588), RGB values of 0..255 with each patch's pixels row by row, and
`resampling`, float32 (n, 37), which takes one axis of the trained position embedding to n patches.
Outputs: `tokens`, float32 (1, 1 + n * n, 384), the class token and then the patch tokens, and `attention`,
float32 (1 + n * n,), how much the class token attends to each of them in the last layer, averaged over the heads.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regionseek.features.neural.extra import require

GRAPH_VERSION = 1  # names the cached file, so it changes whenever the graph does
DIMENSIONS = 384
PATCH = 14
TRAINED_PATCHES = 37
LAYERS = 12
HEADS = 6
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406])
PIXEL_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])
# Without VNNI, x86 adds pairs of uint8 * int8 products in 16 bits. Seven-bit weights cannot saturate that sum.
WEIGHT_LIMIT = 64
FUSED = "com.microsoft"


def build_graph(weights: Mapping[str, np.ndarray], *, quantised: bool = True) -> bytes:
    """The serialised graph for the tensors of `model.safetensors`."""
    graph = _Graph(quantised)
    tokens = _embed_patches(graph, weights)
    for layer in range(LAYERS):
        prefix = f"encoder.layer.{layer}."
        own = {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
        query, key, value = _project(graph, tokens, own)
        tokens = graph.node("Add", tokens, _attend(graph, query, key, value, own))
        tokens = graph.node("Add", tokens, _feed_forward(graph, tokens, own))
    tokens = graph.normalise(tokens, weights["layernorm.weight"], weights["layernorm.bias"])
    return graph.serialise(tokens, _class_attention(graph, query, key))


def quantise_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 codes and one step a column, whose product approximates the matrix."""
    steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_LIMIT
    return np.rint(matrix / steps).astype(np.int8), steps


class _Graph:
    """Collects nodes. An operand is the name of an earlier value, or an array to store as a constant."""

    def __init__(self, quantised: bool) -> None:
        self.onnx = require("onnx")
        self.quantised = quantised
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(self.onnx.numpy_helper.from_array(stored, name))
        return name

    def multiple_outputs(
        self, outputs: int, operator: str, *operands: str | np.ndarray, **attributes: Any
    ) -> list[str]:
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        names = [f"{operator}{len(self.nodes)}.{output}" for output in range(outputs)]
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, names, **attributes))
        return names

    def node(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        return self.multiple_outputs(1, operator, *operands, **attributes)[0]

    def reshape(self, value: str, *shape: int) -> str:
        return self.node("Reshape", value, np.array(shape, np.int64))

    def normalise(self, value: str, gain: np.ndarray, bias: np.ndarray) -> str:
        return self.node("LayerNormalization", value, gain, bias, epsilon=1e-6)

    def linear(self, value: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        if not self.quantised:
            return self.node("Add", self.node("MatMul", value, matrix), bias)
        codes, steps = quantise_columns(matrix)
        return self.node("DynamicQuantizeMatMul", value, codes, steps, "", bias, domain=FUSED)

    def normalised_linear(
        self, value: str, gain: np.ndarray, shift: np.ndarray, matrix: np.ndarray, bias: np.ndarray
    ) -> str:
        """Layer norm, then a linear map. The gain is shared evenly between them, so neither has outliers to round."""
        moved = np.sqrt(np.maximum(np.abs(gain), 1e-3))
        normalised = self.normalise(value, gain / moved, np.zeros_like(shift))
        return self.linear(normalised, matrix * moved[:, None], bias + (shift[:, None] * matrix).sum(0, np.float64))

    def serialise(self, tokens: str, attention: str) -> bytes:
        helper = self.onnx.helper

        def floats(name: str, *shape: int | str) -> Any:
            return helper.make_tensor_value_info(name, self.onnx.TensorProto.FLOAT, shape)

        outputs = {"tokens": tokens, "attention": attention}
        graph = helper.make_graph(
            self.nodes + [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()],
            "dinov2-small",
            [floats("patches", 1, "patch_count", 3 * PATCH**2), floats("resampling", "side", TRAINED_PATCHES)],
            [floats("tokens", 1, "token_count", DIMENSIONS), floats("attention", "token_count")],
            self.constants,
        )
        # The onnx package defaults to versions that may be newer than the installed runtime reads.
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString()


def _embed_patches(graph: _Graph, weights: Mapping[str, np.ndarray]) -> str:
    """The patch projection, in floats, with the pixel normalisation folded in; then positions and the class token."""
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0) / PIXEL_DEVIATION[:, None]
    bias = weights["embeddings.patch_embeddings.projection.bias"] - (kernel * PIXEL_MEAN[:, None]).sum(axis=(0, 1, 2))
    projected = graph.node("MatMul", "patches", kernel.reshape(-1, DIMENSIONS))

    trained = weights["embeddings.position_embeddings"]
    # Resampling weights sum to one, so the bias passes through them unchanged.
    rows = graph.node("MatMul", "resampling", (trained[0, 1:] + bias).reshape(TRAINED_PATCHES, -1))
    positions = graph.node("MatMul", "resampling", graph.reshape(rows, -1, TRAINED_PATCHES, DIMENSIONS))
    patch_tokens = graph.node("Add", projected, graph.reshape(positions, 1, -1, DIMENSIONS))
    return graph.node("Concat", weights["embeddings.cls_token"] + trained[:, :1], patch_tokens, axis=1)


def _project(graph: _Graph, tokens: str, layer: Mapping[str, np.ndarray]) -> list[str]:
    """Queries, keys and values, from one product."""
    parts = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    matrix = np.concatenate([layer[f"{part}.weight"] for part in parts]).T
    bias = np.concatenate([layer[f"{part}.bias"] for part in parts])
    projected = graph.normalised_linear(tokens, layer["norm1.weight"], layer["norm1.bias"], matrix, bias)
    return graph.multiple_outputs(3, "Split", projected, axis=2)


def _attend(graph: _Graph, query: str, key: str, value: str, layer: Mapping[str, np.ndarray]) -> str:
    mixed = graph.node("MultiHeadAttention", query, key, value, num_heads=HEADS, domain=FUSED)
    gain = layer["layer_scale1.lambda1"]
    return graph.linear(
        mixed, layer["attention.output.dense.weight"].T * gain, layer["attention.output.dense.bias"] * gain
    )


def _feed_forward(graph: _Graph, tokens: str, layer: Mapping[str, np.ndarray]) -> str:
    hidden = graph.normalised_linear(
        tokens, layer["norm2.weight"], layer["norm2.bias"], layer["mlp.fc1.weight"].T, layer["mlp.fc1.bias"]
    )
    activated = graph.node("Gelu", hidden, domain=FUSED)
    gain = layer["layer_scale2.lambda1"]
    return graph.linear(activated, layer["mlp.fc2.weight"].T * gain, layer["mlp.fc2.bias"] * gain)


def _class_attention(graph: _Graph, query: str, key: str) -> str:
    """The one row of attention that pooling needs; the fused operator does not give it out."""
    head_size = DIMENSIONS // HEADS
    class_query = graph.node(
        "Mul", graph.node("Gather", query, np.array([0], np.int64), axis=1), np.array(head_size**-0.5)
    )
    products = graph.reshape(graph.node("Mul", key, class_query), -1, HEADS, head_size)
    scores = graph.node("ReduceSum", products, np.array([2], np.int64), keepdims=0)
    return graph.node("ReduceMean", graph.node("Softmax", scores, axis=0), axes=[1], keepdims=0)
