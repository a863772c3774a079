"""From pixels to stored vectors: runs the graph on one image and pools its tokens."""

import threading
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from regionseek.errors import InvalidOption
from regionseek.features.neural.extra import require
from regionseek.features.neural.graph import DIMENSIONS, PATCH, TRAINED_PATCHES
from regionseek.features.neural.model_files import load_graph

# Each block holds a whole number of patches, and images arrive with at most 384 pixels a side.
SIZES = tuple(3 * PATCH * patches for patches in range(3, 10))
DEFAULT_SIZE = 210
ZERO = 128
SCALE = 256.0  # a byte spans -0.5..0.5, which the components of these unit vectors almost never leave

_session_lock = threading.Lock()


def check_size(size: int) -> None:
    if not isinstance(size, int | np.integer) or size not in SIZES:
        raise InvalidOption(f"The neural size cannot be {size!r}: choose one of {', '.join(map(str, SIZES))}")


def embed(pixels: np.ndarray, size: int) -> np.ndarray:
    """uint8 (10, 384) from uint8 (h, w, 3) RGB: the class token, then the patch tokens pooled over each block.

    A patch counts by the attention that it gets and by how unlike the image's mean it is, so that a small
    object is not drowned by the background of its block.
    """
    whole, patches, attention = _infer(pixels, size)
    distinctness = 1 - (patches * _unit(patches.mean(axis=0))).sum(axis=1)
    weighted = patches * (attention * distinctness**2)[:, None]
    block_side = size // PATCH // 3
    blocks = weighted.reshape(3, block_side, 3, block_side, DIMENSIONS).sum(axis=(1, 3)).reshape(-1, DIMENSIONS)
    return _to_bytes(np.vstack([whole, blocks]))


def embed_part(pixels: np.ndarray, size: int) -> np.ndarray:
    """uint8 (384,): a query to compare with windows, halfway between its class token and its attended patches."""
    whole, patches, attention = _infer(pixels, size)
    return _to_bytes(whole + _unit((patches * attention[:, None]).sum(axis=0)))


def open_session(graph: bytes) -> Any:
    runtime = require("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph is written already fused; looking for more only delays start-up.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def graph_inputs(pixels: np.ndarray, size: int) -> dict[str, np.ndarray]:
    """The image is squeezed to a square, not cropped, so that the blocks are those of the other families."""
    side = size // PATCH
    square = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BICUBIC))
    patches = square.reshape(side, PATCH, side, 3 * PATCH).swapaxes(1, 2).reshape(1, side * side, -1)
    return {"patches": patches.astype(np.float32), "resampling": _resampling(side)}


@cache
def _resampling(side: int) -> np.ndarray:
    """float32 (side, 37): bicubic weights as in PyTorch, which is Keys's kernel with a = -0.75 and no antialiasing."""
    centres = (np.arange(side)[:, None] + 0.5) * TRAINED_PATCHES / side - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    offset = np.abs(taps - centres)
    kernel = np.where(offset <= 1, (1.25 * offset - 2.25) * offset**2 + 1, -0.75 * (offset - 1) * (offset - 2) ** 2)
    sources = np.eye(TRAINED_PATCHES)[taps.clip(0, TRAINED_PATCHES - 1)]
    return (kernel[:, :, None] * sources).sum(axis=1).astype(np.float32)


@cache
def _session() -> Any:
    require("onnxruntime")  # before any download
    return open_session(load_graph())


def _infer(pixels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unit class token, the unit patch tokens and the attention on each patch."""
    check_size(size)
    with _session_lock:
        session = _session()
    # One image a run: activations are quantised by their range, which batch mates would change.
    tokens, attention = session.run(["tokens", "attention"], graph_inputs(pixels, size))
    tokens = _unit(tokens[0])
    return tokens[0], tokens[1:], attention[1:]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.finfo(np.float32).tiny)


def _to_bytes(vectors: np.ndarray) -> np.ndarray:
    return np.rint(ZERO + SCALE * _unit(vectors)).clip(0, 255).astype(np.uint8)
