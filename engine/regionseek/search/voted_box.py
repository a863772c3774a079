"""A hit's box from two families: objects know where things end, and text helps to tell which is meant."""

import numpy as np

from regionseek.boxes import Box
from regionseek.features.family import VECTOR_FIELD
from regionseek.features.objects import regions as objects
from regionseek.features.objects.extents import overlaps, pixel_boxes
from regionseek.features.objects.parts import coverage
from regionseek.features.text import regions as text
from regionseek.regions import BOX_FIELD
from regionseek.search.region_ranking import squared_distances

TEXT_WEIGHT = 3.0
VOTE_SPREAD = 0.08  # a region that is so much further has 1 / e of the vote
SAME_THING_OVERLAP = 0.5


def voted_box(
    object_rows: np.ndarray,
    object_query: np.ndarray,
    text_rows: np.ndarray,
    text_query: np.ndarray,
    size: tuple[int, int],
) -> Box:
    """A region votes by its distance and by the text's cosine in its box. Boxes like the winner are averaged."""
    boxes = pixel_boxes(object_rows[BOX_FIELD], size)
    cosines = 1 - squared_distances(text_rows[VECTOR_FIELD], text_query) / (2 * text.SCALE**2)
    [heat] = text.score_maps(text_rows[None], cosines[None])
    inside = np.array([coverage(box, (0, 0, *size), len(heat)) for box in boxes.tolist()])
    costs = np.sqrt(squared_distances(object_rows[VECTOR_FIELD], object_query)) / objects.SCALE
    costs -= TEXT_WEIGHT * (inside @ heat.ravel()) / inside.sum(axis=1)

    votes = np.exp((costs.min() - costs) / VOTE_SPREAD)
    shared = np.array([overlaps(boxes, box) for box in boxes])
    votes *= shared[(shared @ votes).argmax()] >= SAME_THING_OVERLAP
    return tuple(pixel_boxes(np.average(object_rows[BOX_FIELD], axis=0, weights=votes), size).tolist())
