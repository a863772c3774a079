"""Queries for regions. A stored region was seen small and in surroundings, so a query is best seen that way too."""

import cv2
import numpy as np

from regionseek.boxes import Box, clipped
from regionseek.features.objects.whitening import whitened
from regionseek.models import Tokens
from regionseek.models.base import unit

QUERY_CONTEXT = 3.0
# Every token takes in some of the whole view. This much of the surroundings is taken out of a part again.
SURROUNDINGS_WEIGHT = 0.35
STAGE_SIDE = 168
STAGED_SIDE = 90


def context_box(box: Box, size: tuple[int, int], factor: float) -> Box:
    """The box grown about its centre, a thin one more across than along, within an image of this size."""
    x, y, width, height = box
    middle = (width * height) ** 0.5
    across, down = (round((factor * max(side, middle) - side) / 2) for side in (width, height))
    return clipped((x - across, y - down, width + 2 * across, height + 2 * down), *size)


def coverage(box: Box, context: Box, side: int) -> np.ndarray:
    """(side * side,): the share of each of the context's patches that lies in the box."""
    shares = []
    for axis in (1, 0):
        edges = context[axis] + np.linspace(0, context[axis + 2], side + 1)
        shares.append(np.diff(edges.clip(box[axis], box[axis] + box[axis + 2])) / np.diff(edges))
    return np.outer(*shares).ravel().astype(np.float32)


def part_vector(tokens: Tokens, box: Box, context: Box) -> np.ndarray:
    """What is in the box and not around it, from the tokens of the context."""
    inside = coverage(box, context, tokens.side)
    vector = whitened(inside @ tokens.patches)
    if inside.mean() > 0.99:
        return vector
    # A thin rim of surroundings is mostly the thing itself.
    weight = SURROUNDINGS_WEIGHT * min(1.0, 2 * (1 - inside.mean()))
    return vector - weight * whitened((1 - inside) @ tokens.patches)


def staged(pixels: np.ndarray) -> tuple[np.ndarray, Box]:
    """The image, small, amid blotches of colour; and where it is. It stands in for a thing in a scene."""
    height, width = pixels.shape[:2]
    scale = min(STAGED_SIDE / (width * height) ** 0.5, STAGE_SIDE / max(width, height))
    width, height = max(1, int(width * scale)), max(1, int(height * scale))
    x, y = (STAGE_SIDE - width) // 2, (STAGE_SIDE - height) // 2
    blotches = np.random.default_rng(0).integers(40, 200, (24, 24, 3), np.uint8)
    stage = cv2.resize(blotches, (STAGE_SIDE, STAGE_SIDE), interpolation=cv2.INTER_CUBIC)
    stage[y : y + height, x : x + width] = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    return stage, (x, y, width, height)


def thing_vector(tokens: Tokens, stage_tokens: Tokens, place: Box) -> np.ndarray:
    """What a whole image is of, without its backdrop: from its own tokens, and from those of `staged`."""
    distinctness = 1 - tokens.patches @ unit(tokens.patches.mean(axis=0))
    overlooked = (tokens.attention <= np.median(tokens.attention)).astype(np.float32)
    inside = coverage(place, (0, 0, STAGE_SIDE, STAGE_SIDE), stage_tokens.side)
    views = (
        (0.6, (tokens.attention * distinctness**2) @ tokens.patches),
        (0.3, tokens.whole),
        (-0.2, overlooked @ tokens.patches),
        (1.0, (stage_tokens.attention * inside) @ stage_tokens.patches),
        (-0.3, (1 - inside) @ stage_tokens.patches),
    )
    return np.sum([weight * whitened(vector) for weight, vector in views], axis=0)
