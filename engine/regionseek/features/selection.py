"""The salient (SROB) blocks of an image, as in section 2.2 of Arifin et al."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from regionseek.errors import InvalidOption
from regionseek.features.grid import ALL_BLOCKS, cell_slices


@dataclass(frozen=True)
class Thresholds:
    alpha: float = 0.2  # a relevant object holds more than this share of all objects' area (Eq. 3)
    beta: float = 0.4  # and comes nearer than this to the centre, with both sides scaled to 1 (Eq. 1)
    tau: float = 0.1  # a selected block holds more than this share of a relevant object (Eq. 4)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not 0 <= value <= 1:
                raise InvalidOption(f"{field.name} must be between 0 and 1, not {value}")


PAPER_THRESHOLDS = Thresholds()


def relevant_objects(mask: np.ndarray, thresholds: Thresholds = PAPER_THRESHOLDS) -> list[np.ndarray]:
    """One uint8 mask for each large, central object of a mask without holes."""
    least_area = thresholds.alpha * cv2.countNonZero(mask)
    objects = []
    # Tracing outlines is several times cheaper than labelling every pixel, and most are too small to fill.
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, _, width, height = cv2.boundingRect(outline)
        if width * height <= least_area:
            continue
        flooded = mask.copy()
        area = cv2.floodFill(flooded, None, outline[0, 0].tolist(), 0, flags=8)[0]
        body = mask ^ flooded
        if area > least_area and _distance_to_centre(body) < thresholds.beta:
            objects.append(body)
    return objects


def _distance_to_centre(body: np.ndarray) -> float:
    height, width = body.shape
    if body[height // 2, width // 2]:
        return 0.0
    outline = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    offsets = (outline[:, 0] + 0.5) / (width, height) - 0.5
    return float(np.hypot(offsets[:, 0], offsets[:, 1]).min())


def block_areas(body: np.ndarray) -> np.ndarray:
    """(9,): the pixels of an object in each block."""
    return np.array([cv2.countNonZero(body[cell]) for cell in cell_slices(*body.shape)])


def salient_blocks(mask: np.ndarray, thresholds: Thresholds = PAPER_THRESHOLDS) -> tuple[int, ...]:
    """The blocks that hold more than tau of a relevant object; empty when there is none."""
    chosen = np.zeros(len(ALL_BLOCKS), bool)
    for body in relevant_objects(mask, thresholds):
        areas = block_areas(body)
        chosen |= areas > thresholds.tau * areas.sum()
    return tuple(block for block in ALL_BLOCKS if chosen[block - 1])
