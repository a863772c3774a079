"""From maps of how alike each patch is to something, to the box of that thing."""

import cv2
import numpy as np


def peak_boxes(likeness: np.ndarray, peaks: np.ndarray, level: float) -> np.ndarray:
    """float32 (n, 4): left, top, right and bottom, as shares of the image's sides.

    `likeness` is (n, side, side), and `peaks` has one patch number for each map. A box holds the patches that are
    joined to the peak and reach `level` times its likeness. Its edges lie between patch centres, where the likeness
    falls through that level.
    """
    count, side, _ = likeness.shape
    heights = likeness.reshape(count, -1)[np.arange(count), peaks]
    above = likeness - np.minimum(level * heights, heights)[:, None, None]
    marks = (above >= 0).astype(np.uint8)
    for one_map, peak in zip(marks, peaks.tolist(), strict=True):
        cv2.floodFill(one_map, None, (peak % side, peak // side), 2)
    inside = marks == 2

    left, right = _first_edge(above, inside), 1 - _first_edge(above[..., ::-1], inside[..., ::-1])
    above, inside = above.swapaxes(1, 2), inside.swapaxes(1, 2)
    top, bottom = _first_edge(above, inside), 1 - _first_edge(above[..., ::-1], inside[..., ::-1])
    return np.stack([left, top, right, bottom], axis=1).astype(np.float32)


def _first_edge(above: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Along the last axis, the least place that the inside reaches, from 0 to 1."""
    side = above.shape[-1]
    here, before = above[..., 1:], above[..., :-1]
    reach = (here / np.maximum(here - before, 1e-6)).clip(0, 1)
    places = np.where(inside[..., 1:], np.arange(1.5, side) - reach, side)
    return np.where(inside[..., 0].any(axis=1), 0, places.min(axis=(1, 2))) / side


def pixel_boxes(edges: np.ndarray, sizes: np.ndarray | tuple[int, int]) -> np.ndarray:
    """int32 (..., 4): x, y, width and height, never empty, from edges as `peak_boxes` gives them and image sizes."""
    limits = np.asarray(sizes, np.float64)
    near = np.minimum(np.rint(edges[..., :2] * limits), limits - 1)
    far = np.maximum(np.rint(edges[..., 2:] * limits), near + 1)
    return np.concatenate([near, far - near], axis=-1).astype(np.int32)


def overlaps(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Intersection over union of each of (n, 4) boxes with one, all as x, y, width and height."""
    sides = np.minimum(boxes[:, :2] + boxes[:, 2:], box[:2] + box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = sides.clip(0).prod(axis=1)
    return shared / (boxes[:, 2:].prod(axis=1) + box[2:].prod() - shared)
