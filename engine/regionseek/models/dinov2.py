"""DINOv2-small (Oquab et al., 2023).

The graph's inputs: `patches`, (1, n * n, 588), RGB values of 0..255 with each patch's pixels row by row, and
`resampling`, (n, 37), which takes one axis of the trained position embedding to n patches.
Its outputs: `tokens`, (1, 1 + n * n, 384), the class token and then the patch tokens, and `attention`, (1 + n * n,),
how much the class token attends to each of them in the last layer, averaged over the heads.
"""

from functools import cache

import numpy as np
from PIL import Image

from regionseek.models.base import Model, Tensors, Tokens, Weights, unit
from regionseek.models.graph import GraphBuilder, Layer, LayerOutput, Linear, Norm

DIMENSIONS = 384
PATCH = 14
TRAINED_PATCHES = 37
LAYERS = 12
HEADS = 6
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406])
PIXEL_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])


class Dinov2(Model):
    name = "facebook/dinov2-small"
    weights = Weights(
        repository=name,
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    )
    graph_version = 1
    dimensions = DIMENSIONS
    # Each block holds a whole number of patches, and images arrive with at most 384 pixels a side.
    sizes = tuple(3 * PATCH * patches for patches in range(3, 10))
    default_size = 210

    def build_graph(self, tensors: Tensors, *, quantised: bool = True) -> bytes:
        graph = GraphBuilder(quantised)
        tokens = _embed_patches(graph, tensors)
        for number in range(LAYERS):
            last = graph.encoder_layer(tokens, _layer(tensors, f"encoder.layer.{number}"), HEADS, "Gelu")
            tokens = last.tokens
        tokens = graph.normalise(tokens, Norm(tensors["layernorm.weight"], tensors["layernorm.bias"]))
        return graph.serialise(
            "dinov2-small",
            inputs={"patches": (1, "patch_count", 3 * PATCH**2), "resampling": ("side", TRAINED_PATCHES)},
            outputs={
                "tokens": (tokens, (1, "token_count", DIMENSIONS)),
                "attention": (_class_attention(graph, last), ("token_count",)),
            },
        )

    def inputs(self, pixels: np.ndarray, size: int) -> Tensors:
        """The image is squeezed to a square, not cropped, so that the blocks are those of the other families."""
        side = size // PATCH
        square = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BICUBIC))
        patches = square.reshape(side, PATCH, side, 3 * PATCH).swapaxes(1, 2).reshape(1, side * side, -1)
        return {"patches": patches.astype(np.float32), "resampling": _resampling(side)}

    def tokens(self, outputs: Tensors) -> Tokens:
        tokens = unit(outputs["tokens"][0])
        return Tokens(whole=tokens[0], patches=tokens[1:], attention=outputs["attention"][1:])


DINOV2 = Dinov2()


def _layer(tensors: Tensors, prefix: str) -> Layer:
    def norm(name: str) -> Norm:
        return Norm(tensors[f"{prefix}.{name}.weight"], tensors[f"{prefix}.{name}.bias"])

    def linear(name: str) -> Linear:
        return Linear(tensors[f"{prefix}.{name}.weight"].T, tensors[f"{prefix}.{name}.bias"])

    return Layer(
        attention_norm=norm("norm1"),
        query=linear("attention.attention.query"),
        key=linear("attention.attention.key"),
        value=linear("attention.attention.value"),
        attention_output=linear("attention.output.dense").scaled(tensors[f"{prefix}.layer_scale1.lambda1"]),
        feed_forward_norm=norm("norm2"),
        widen=linear("mlp.fc1"),
        narrow=linear("mlp.fc2").scaled(tensors[f"{prefix}.layer_scale2.lambda1"]),
    )


def _embed_patches(graph: GraphBuilder, tensors: Tensors) -> str:
    """The patch projection, in floats, with the pixel normalisation folded in; then positions and the class token."""
    kernel = tensors["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0) / PIXEL_DEVIATION[:, None]
    bias = tensors["embeddings.patch_embeddings.projection.bias"] - (kernel * PIXEL_MEAN[:, None]).sum(axis=(0, 1, 2))
    projected = graph.node("MatMul", "patches", kernel.reshape(-1, DIMENSIONS))

    trained = tensors["embeddings.position_embeddings"]
    # Resampling weights sum to one, so the bias passes through them unchanged.
    rows = graph.node("MatMul", "resampling", (trained[0, 1:] + bias).reshape(TRAINED_PATCHES, -1))
    positions = graph.node("MatMul", "resampling", graph.reshape(rows, -1, TRAINED_PATCHES, DIMENSIONS))
    patch_tokens = graph.node("Add", projected, graph.reshape(positions, 1, -1, DIMENSIONS))
    return graph.node("Concat", tensors["embeddings.cls_token"] + trained[:, :1], patch_tokens, axis=1)


def _class_attention(graph: GraphBuilder, layer: LayerOutput) -> str:
    """The one row of attention that pooling needs; the fused operator does not give it out."""
    head_size = DIMENSIONS // HEADS
    class_query = graph.node(
        "Mul", graph.node("Gather", layer.query, np.array([0], np.int64), axis=1), np.array(head_size**-0.5)
    )
    products = graph.reshape(graph.node("Mul", layer.key, class_query), -1, HEADS, head_size)
    scores = graph.node("ReduceSum", products, np.array([2], np.int64), keepdims=0)
    return graph.node("ReduceMean", graph.node("Softmax", scores, axis=0), axes=[1], keepdims=0)


@cache
def _resampling(side: int) -> np.ndarray:
    """float32 (side, 37): bicubic weights as in PyTorch, which is Keys's kernel with a = -0.75 and no antialiasing."""
    centres = (np.arange(side)[:, None] + 0.5) * TRAINED_PATCHES / side - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    offset = np.abs(taps - centres)
    kernel = np.where(offset <= 1, (1.25 * offset - 2.25) * offset**2 + 1, -0.75 * (offset - 1) * (offset - 2) ** 2)
    sources = np.eye(TRAINED_PATCHES)[taps.clip(0, TRAINED_PATCHES - 1)]
    return (kernel[:, :, None] * sources).sum(axis=1).astype(np.float32)
