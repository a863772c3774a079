"""SigLIP 2, base, at 224 pixels (Tschannen et al., 2025): images and words in one space.

The image graph takes `patches`, (1, 196, 768), RGB values of 0..255 with each patch's pixels row by row. It gives
`vectors`, (1, 197, 768), and `attention`, (196,). The model's head pools the patches by one step of attention, which
makes the first vector. The others are what the head gives when it may see one patch alone, so they too compare with
words.

The text graph takes `embeddings`, (1, 64, 768), rows of the token table, and gives `vector`, (1, 768).
"""

import zlib
from functools import partial

import numpy as np
from PIL import Image

from regionseek.models.base import GRAPH, Model, Tensors, Tokens, Weights, unit
from regionseek.models.graph import GraphBuilder, Layer, Linear, Norm

DIMENSIONS = 768
PATCH = 16
SIDE = 14
LAYERS = 12
HEADS = 12
ACTIVATION = "FastGelu"
TEXT_TOKENS = 64
# The model was trained so that sigmoid(LOGIT_SCALE * cosine + LOGIT_BIAS) is the chance that a caption is an image's.
LOGIT_SCALE = 112.66890
LOGIT_BIAS = -16.771725

TEXT_GRAPH = "text.onnx"
TOKEN_TABLE = "tokens"
# The table is half of the weights and a query reads a few rows, so each has its own checksum.
TOKEN_ROW = np.dtype([("embedding", "<f2", (DIMENSIONS,)), ("checksum", "<u4")])

_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"


class Siglip2(Model):
    name = "google/siglip2-base-patch16-224"
    weights = Weights(name, _REVISION, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b")
    vocabulary = Weights(
        name, _REVISION, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2", "tokenizer.model"
    )
    graph_version = 1
    dimensions = DIMENSIONS
    sizes = (PATCH * SIDE,)
    default_size = PATCH * SIDE
    switch = "text"
    parts = (GRAPH, TEXT_GRAPH, TOKEN_TABLE)

    def build_part(self, part: str, tensors: Tensors) -> bytes:
        return {GRAPH: self.build_graph, TEXT_GRAPH: _text_graph, TOKEN_TABLE: _token_table}[part](tensors)

    def build_graph(self, tensors: Tensors) -> bytes:
        graph = GraphBuilder(by_token=True)
        tokens = _encode(graph, _embed_patches(graph, tensors), tensors, "vision_model")
        vectors, attention = _pool(
            graph, graph.normalise(tokens, _norm(tensors, "vision_model.post_layernorm")), tensors
        )
        return graph.serialise(
            "siglip2-images",
            inputs={"patches": (1, SIDE**2, 3 * PATCH**2)},
            outputs={"vectors": (vectors, (1, 1 + SIDE**2, DIMENSIONS)), "attention": (attention, (SIDE**2,))},
        )

    def inputs(self, pixels: np.ndarray, size: int) -> Tensors:
        square = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR))
        patches = square.reshape(SIDE, PATCH, SIDE, 3 * PATCH).swapaxes(1, 2).reshape(1, SIDE**2, -1)
        return {"patches": patches.astype(np.float32)}

    def tokens(self, outputs: Tensors) -> Tokens:
        vectors = unit(outputs["vectors"][0])
        return Tokens(whole=vectors[0], patches=vectors[1:], attention=outputs["attention"])


SIGLIP2 = Siglip2()


def row_checksum(token: int, embedding: np.ndarray) -> int:
    return zlib.crc32(embedding.tobytes(), token)


def _norm(tensors: Tensors, name: str) -> Norm:
    return Norm(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def _linear(tensors: Tensors, name: str) -> Linear:
    return Linear(tensors[f"{name}.weight"].T, tensors[f"{name}.bias"])


def _encode(graph: GraphBuilder, tokens: str, tensors: Tensors, tower: str) -> str:
    norm, linear = partial(_norm, tensors), partial(_linear, tensors)
    for number in range(LAYERS):
        prefix = f"{tower}.encoder.layers.{number}"
        layer = Layer(
            attention_norm=norm(f"{prefix}.layer_norm1"),
            query=linear(f"{prefix}.self_attn.q_proj"),
            key=linear(f"{prefix}.self_attn.k_proj"),
            value=linear(f"{prefix}.self_attn.v_proj"),
            attention_output=linear(f"{prefix}.self_attn.out_proj"),
            feed_forward_norm=norm(f"{prefix}.layer_norm2"),
            widen=linear(f"{prefix}.mlp.fc1"),
            narrow=linear(f"{prefix}.mlp.fc2"),
        )
        tokens = graph.encoder_layer(tokens, layer, HEADS, ACTIVATION).tokens
    return tokens


def _embed_patches(graph: GraphBuilder, tensors: Tensors) -> str:
    """The patch projection, in floats, with the pixels' scaling to -1..1 folded in; then the positions."""
    prefix = "vision_model.embeddings"
    kernel = tensors[f"{prefix}.patch_embedding.weight"].transpose(2, 3, 1, 0).reshape(-1, DIMENSIONS)
    bias = tensors[f"{prefix}.patch_embedding.bias"] - kernel.sum(axis=0, dtype=np.float64)
    projected = graph.node("MatMul", "patches", kernel / 127.5)
    return graph.node("Add", projected, bias + tensors[f"{prefix}.position_embedding.weight"])


def _pool(graph: GraphBuilder, tokens: str, tensors: Tensors) -> tuple[str, str]:
    """The head's vectors for all patches together and for each alone, and its attention, averaged over the heads."""
    prefix, head_size = "vision_model.head", DIMENSIONS // HEADS
    query, key, value = map(
        Linear,
        np.hsplit(tensors[f"{prefix}.attention.in_proj_weight"].T, 3),
        np.split(tensors[f"{prefix}.attention.in_proj_bias"], 3),
    )
    # The query is a constant, so it is folded into the keys. Their bias is the same for all patches, and drops out.
    probe = (tensors[f"{prefix}.probe"].reshape(-1, 1) * query.matrix).sum(axis=0, dtype=np.float64) + query.bias
    scoring = (key.matrix * probe).reshape(DIMENSIONS, HEADS, head_size).sum(axis=2) / head_size**0.5
    attention = graph.node("Softmax", graph.node("MatMul", tokens, scoring), axis=1)

    values = graph.linear(tokens, value)
    weighted = graph.node("Mul", graph.reshape(values, -1, HEADS, head_size), graph.reshape(attention, -1, HEADS, 1))
    pooled = graph.reshape(graph.node("ReduceSum", weighted, np.array([0], np.int64)), 1, 1, DIMENSIONS)
    mixed = graph.linear(graph.node("Concat", pooled, values, axis=1), _linear(tensors, f"{prefix}.attention.out_proj"))
    widen, narrow = _linear(tensors, f"{prefix}.mlp.fc1"), _linear(tensors, f"{prefix}.mlp.fc2")
    vectors = graph.feed_forward(mixed, _norm(tensors, f"{prefix}.layernorm"), widen, narrow, ACTIVATION)
    return vectors, graph.node("ReduceMean", attention, axes=[0, 2], keepdims=0)


def _text_graph(tensors: Tensors) -> bytes:
    """Every token sees all others, padding too, and the last one stands for the text."""
    graph = GraphBuilder(by_token=True)
    tokens = graph.node("Add", "embeddings", tensors["text_model.embeddings.position_embedding.weight"])
    last = graph.node("Gather", _encode(graph, tokens, tensors, "text_model"), np.array(-1, np.int64), axis=1)
    head = _linear(tensors, "text_model.head")
    normalised = graph.normalise(last, _norm(tensors, "text_model.final_layer_norm"))
    return graph.serialise(
        "siglip2-text",
        inputs={"embeddings": (1, TEXT_TOKENS, DIMENSIONS)},
        outputs={
            "vector": (graph.node("Add", graph.node("MatMul", normalised, head.matrix), head.bias), (1, DIMENSIONS))
        },
    )


def _token_table(tensors: Tensors) -> bytes:
    embeddings = tensors["text_model.embeddings.token_embedding.weight"].astype(np.float16)
    table = np.empty(len(embeddings), TOKEN_ROW)
    table["embedding"] = embeddings
    table["checksum"] = [row_checksum(token, embedding) for token, embedding in enumerate(table["embedding"])]
    return table.tobytes()
