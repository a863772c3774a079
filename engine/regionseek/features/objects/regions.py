"""What the family stores for an image."""

import numpy as np

from regionseek.features.family import RaggedFamily
from regionseek.features.objects.extents import peak_boxes, pixel_boxes
from regionseek.features.objects.whitening import DIMENSIONS, whitened
from regionseek.models import ModelSpec, Tokens

VERSION = 1  # changes whenever the rows do, and so with the whitening
LEAVES = 20
BOX_LEVEL = 0.72
SCALE = 256.0  # a byte spans -0.5..0.5, which the components of these unit vectors almost never leave
# The box is left, top, right and bottom, as shares of the image's width and height.
ROW = np.dtype([("box", "<f4", (4,)), ("vector", "i1", (DIMENSIONS,))])


def family(spec: ModelSpec) -> RaggedFamily:
    return RaggedFamily(
        "objects",
        f"{VERSION}.{spec.version}",
        ROW,
        lambda frame: stored_regions(frame.tokens(spec)),
        scale=SCALE,
        exported=lambda rows, sizes: {"box": pixel_boxes(rows["box"], sizes), "vector": rows["vector"]},
    )


def subject(tokens: Tokens) -> np.ndarray:
    """What an image is mainly of: its patches, by the attention that each gets."""
    return whitened(tokens.attention @ tokens.patches)


def stored_regions(tokens: Tokens) -> np.ndarray:
    """(2 * LEAVES,) rows: the image's subject, then the tree's regions, each with the mean of its patches."""
    from regionseek.features.objects.tree import region_masks

    masks = region_masks(tokens.patches, tokens.side, LEAVES)
    vectors = np.vstack([subject(tokens), whitened(masks.astype(np.float32) @ tokens.patches)])
    masks = np.vstack([np.ones_like(masks[0]), masks])
    # The patches that look like a region fit its thing better than its own, which end wherever a merge did.
    likeness = vectors @ whitened(tokens.patches).T
    peaks = np.where(masks, likeness, -np.inf).argmax(axis=1)

    rows = np.empty(len(masks), ROW)
    rows["vector"] = np.rint(SCALE * vectors).clip(-127, 127)
    rows["box"] = peak_boxes(likeness.reshape(-1, tokens.side, tokens.side), peaks, BOX_LEVEL)
    return rows
