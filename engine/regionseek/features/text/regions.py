"""What the family stores for an image."""

import cv2
import numpy as np

from regionseek.features.family import RaggedFamily
from regionseek.features.objects.extents import peak_boxes, pixel_boxes
from regionseek.features.text.grouping import NEIGHBOUR_SHARE, blurred, group_masks
from regionseek.models import ModelSpec, Tokens
from regionseek.models.base import unit
from regionseek.models.siglip2 import DIMENSIONS, SIDE

VERSION = 1  # changes whenever the rows do
REGIONS = 27
SCALE = 512.0  # a byte spans -0.25..0.25, which the components of these vectors, once turned, almost never leave
PATCH_BYTES = 32
# The box is left, top, right and bottom, as shares of the image's sides. `patches` has a bit for each, row by row.
ROW = np.dtype([("box", "<f4", (4,)), ("patches", "u1", (PATCH_BYTES,)), ("vector", "i1", (DIMENSIONS,))])

MAP_BLUR = 0.22
BOX_LEVEL = 0.66  # between a map's lowest and highest value


def family(spec: ModelSpec) -> RaggedFamily:
    return RaggedFamily(
        "text",
        f"{VERSION}.{spec.version}",
        ROW,
        lambda frame: stored_regions(frame.tokens(spec)),
        scale=SCALE,
        exported=lambda rows, sizes: {"box": pixel_boxes(rows["box"], sizes), "vector": rows["vector"]},
        # Words' cosines with regions spread by about 0.02, and a two-bit code of a region is off by 0.2.
        boundable=False,
    )


def turned(vectors: np.ndarray) -> np.ndarray:
    """The orthonormal DCT of (..., dimensions), which keeps distances.

    A few of the model's components are twenty times the rest. Spread over all, they leave bytes a much finer step.
    """
    rows = np.ascontiguousarray(vectors, np.float32).reshape(-1, DIMENSIONS)
    return cv2.dct(rows, flags=cv2.DCT_ROWS).reshape(vectors.shape)


def stored_regions(tokens: Tokens) -> np.ndarray:
    """(1 + REGIONS,) rows: the whole image, then groups of patches that share it out.

    A region's vector is halfway between its own and the whole image's, so that one nearest vector answers both to a
    small thing's name and to a sentence about the scene.
    """
    patches = unit(blurred(tokens.patches.reshape(SIDE, SIDE, -1), NEIGHBOUR_SHARE).reshape(SIDE**2, -1))
    masks = group_masks(patches, REGIONS)
    vectors = np.vstack([tokens.whole, unit(unit(masks.astype(np.float32) @ patches) + tokens.whole)])

    rows = np.zeros(1 + REGIONS, ROW)
    rows["vector"] = np.rint(SCALE * turned(vectors)).clip(-127, 127)
    rows["patches"][1:] = np.packbits(np.pad(masks, ((0, 0), (0, 8 * PATCH_BYTES - SIDE**2))), axis=1)
    rows["box"][0] = 0, 0, 1, 1
    rows["box"][1:] = _boxes_of_highest(masks.reshape(-1, SIDE, SIDE).astype(np.float32), 0.5)
    return rows


def score_maps(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(n, side, side), from n images' rows and how well each row fits a query, both (n, 1 + REGIONS)."""
    masks = np.unpackbits(rows["patches"][:, 1:], axis=-1, count=SIDE**2)
    return np.take_along_axis(scores[:, 1:], masks.argmax(axis=1), axis=1).astype(np.float32).reshape(-1, SIDE, SIDE)


def likeliest_boxes(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(n, 4) edges. A thing often spans several regions, so its box is drawn on the map of all their scores."""
    maps = blurred(score_maps(rows, scores).transpose(1, 2, 0), MAP_BLUR)
    return _boxes_of_highest(maps.transpose(2, 0, 1), BOX_LEVEL)


def _boxes_of_highest(maps: np.ndarray, level: float) -> np.ndarray:
    """For each of (n, side, side) maps, the box of the connected part that has the most above `level` of its range."""
    maps = maps - maps.min(axis=(1, 2), keepdims=True)
    excess = maps - level * maps.max(axis=(1, 2), keepdims=True)
    peaks = np.empty(len(maps), np.int64)
    for number, one in enumerate(excess):
        parts = cv2.connectedComponents((one >= 0).astype(np.uint8), connectivity=4)[1].ravel()
        fullest = 1 + np.bincount(parts, one.ravel())[1:].argmax()
        peaks[number] = np.where(parts == fullest, one.ravel(), -np.inf).argmax()
    # Raised so that each peak stands at 1 and the level at a half.
    heights = np.maximum(excess.reshape(len(maps), -1)[np.arange(len(maps)), peaks], 1e-6)
    return peak_boxes(0.5 + 0.5 * excess / heights[:, None, None], peaks, 0.5)
