"""A boxed part of an image, seen with its surroundings. The model knows a thing far better with them than cut out."""

import numpy as np

from regionseek.boxes import Box, clipped
from regionseek.features.objects.whitening import whitened
from regionseek.models import Tokens

QUERY_CONTEXT = 3.0
# Every token takes in some of the whole view. This much of the surroundings is taken out of a part again.
SURROUNDINGS_WEIGHT = 0.35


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
