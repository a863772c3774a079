"""A query's points: those of the query itself, and of views that show it at a slant (Morel and Yu's ASIFT).

Storage limits what is kept of an indexed image, but a query can afford to be described several ways.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from regionseek.boxes import Box
from regionseek.features.points.extraction import enlarged, find_points
from regionseek.features.points.rows import Points, joined
from regionseek.threads import run_all

QUERY_SIDE = 1280  # enough to see a photo inside a screenshot
LEAST_PIXELS, MOST_ENLARGEMENT = 50_000, 2.5
PIXELS_A_POINT, FEWEST_POINTS, MOST_POINTS = 600, 250, 1000
VIEW_PIXELS, VIEW_POINTS = 120_000, 100
SLANTS = ((0.63, 1.0), (1.0, 0.63), (0.4, 1.0))  # how much a view narrows the width and the height


class QueryPoints(NamedTuple):
    points: Points  # the query's own come first
    own: int  # how many those are
    size: complex  # width + i height, of which the longer is 1


def query_points(pixels: np.ndarray) -> QueryPoints:
    """For uint8 RGB pixels."""
    pixels = enlarged(pixels, LEAST_PIXELS, MOST_ENLARGEMENT)
    height, width = pixels.shape[:2]
    count = int(np.clip(height * width / PIXELS_A_POINT, FEWEST_POINTS, MOST_POINTS))
    shrink = min(1, np.sqrt(VIEW_PIXELS / (height * width)))
    slanted = [partial(_slanted, pixels, across * shrink, down * shrink) for across, down in SLANTS]
    own, *views = run_all([partial(find_points, pixels, count, rivals=True), *slanted], parallel=True)
    return QueryPoints(joined([own, *views]), len(own), unit_size(width, height))


def stored_query_points(points: Points, size: tuple[int, int], box: Box | None = None) -> QueryPoints:
    """From what an index holds of an image of that width and height: the points in a box, or all of them."""
    left, top, width, height = box or (0, 0, *size)
    zoom = max(size) / max(width, height)
    places = (points.place - np.complex64(complex(left, top) / max(size))) * zoom
    extent = unit_size(width, height)
    within = (places.real >= 0) & (places.real <= extent.real) & (places.imag >= 0) & (places.imag <= extent.imag)
    part = replace(points, place=places, frame=points.frame * zoom).take(np.flatnonzero(within))
    return QueryPoints(part, len(part), extent)


def unit_size(width: float, height: float) -> complex:
    return complex(width, height) / max(width, height)


def _slanted(pixels: np.ndarray, across: float, down: float) -> Points:
    """The points of a squeezed copy, placed back in the query."""
    height, width = pixels.shape[:2]
    size = max(round(width * across), 1), max(round(height * down), 1)
    points = find_points(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), VIEW_POINTS, rivals=True)
    unit = max(size) / max(width, height)
    wider, taller = unit * width / size[0], unit * height / size[1]
    return replace(
        points,
        place=points.place.real * wider + points.place.imag * np.complex64(1j * taller),
        frame=points.frame.real * taller + points.frame.imag * np.complex64(1j * wider),  # gradients turn as normals
    )
