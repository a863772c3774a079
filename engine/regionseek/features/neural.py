"""The neural family: a model's tokens, pooled over the whole image and over each block."""

import numpy as np

from regionseek.features.frame import Frame
from regionseek.models import DINOV2, ModelSpec
from regionseek.models.base import unit

DIMENSIONS = DINOV2.dimensions
ZERO = 128
SCALE = 256.0  # a byte spans -0.5..0.5, which the components of these unit vectors almost never leave


def embed(frame: Frame, spec: ModelSpec) -> np.ndarray:
    """uint8 (10, dimensions): the class token, then the patch tokens pooled over each block.

    A patch counts by the attention that it gets and by how unlike the image's mean it is, so that a small
    object is not drowned by the background of its block.
    """
    tokens = frame.tokens(spec)
    distinctness = 1 - (tokens.patches * unit(tokens.patches.mean(axis=0))).sum(axis=1)
    weighted = tokens.patches * (tokens.attention * distinctness**2)[:, None]
    block_side = tokens.side // 3
    blocks = weighted.reshape(3, block_side, 3, block_side, -1).sum(axis=(1, 3)).reshape(9, -1)
    return _to_bytes(np.vstack([tokens.whole, blocks]))


def embed_part(frame: Frame, spec: ModelSpec) -> np.ndarray:
    """uint8 (1, dimensions): a query to compare with windows, halfway between its class token and attended patches."""
    tokens = frame.tokens(spec)
    return _to_bytes(tokens.whole + unit((tokens.patches * tokens.attention[:, None]).sum(axis=0)))[None]


def _to_bytes(vectors: np.ndarray) -> np.ndarray:
    return np.rint(ZERO + SCALE * unit(vectors)).clip(0, 255).astype(np.uint8)
