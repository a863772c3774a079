"""The query and a match side by side, with a line for each pair of points that agree."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from regionseek.boxes import Box, Outline
from regionseek.render.explained import HIGHLIGHT, View
from regionseek.render.panels import BLANK, INK
from regionseek.search.matchers.base import PointPair

MOST_LINES = 40  # more would hide the pictures; the other pairs get only their dots
TALLEST = 480
GAP = 20
SMOOTHING = 2  # Pillow's lines have jagged edges, so they are drawn larger and shrunk
DOT = 3 * SMOOTHING


def draw_pairs(
    query: View, box: Box | None, match: View, pairs: Sequence[PointPair], outline: Outline | None, width: int
) -> Image.Image:
    """Of the query, only its box is shown. `pairs` come strongest first."""
    left, top, part_width, part_height = box or (0, 0, query.width, query.height)
    room = np.array([(width - GAP) / 2, TALLEST]) * SMOOTHING
    query_zoom, match_zoom = min(room / (part_width, part_height)), min(room / (match.width, match.height))
    first = _photo(query.part if box else query.pixels, part_width * query_zoom, part_height * query_zoom)
    second = _photo(match.pixels, match.width * match_zoom, match.height * match_zoom)
    if outline:
        corners = [(x * match_zoom, y * match_zoom) for x, y in (*outline, *outline[:2])]
        ImageDraw.Draw(second).line(corners, HIGHLIGHT, 3 * SMOOTHING, joint="curve")

    offset = first.width + GAP * SMOOTHING
    figure = Image.new("RGB", (width * SMOOTHING, max(first.height, second.height, SMOOTHING)), "white")
    figure.paste(first)
    figure.paste(second, (offset, 0))
    pen = ImageDraw.Draw(figure)
    for rank, pair in reversed(list(enumerate(pairs))):
        start = (pair.query[0] - left) * query_zoom, (pair.query[1] - top) * query_zoom
        end = offset + pair.match[0] * match_zoom, pair.match[1] * match_zoom
        # By height in the query, so that a pair's ends can be found without following its line.
        color = tuple(round(255 * value) for value in colorsys.hsv_to_rgb(0.85 * start[1] / first.height, 0.8, 1))
        if rank < MOST_LINES:
            pen.line([start, end], color, SMOOTHING)
        for centre in (start, end):
            pen.circle(centre, DOT, color, INK)
    return figure.reduce(SMOOTHING)


def _photo(pixels: np.ndarray | None, width: float, height: float) -> Image.Image:
    size = max(round(width), 1), max(round(height), 1)
    if pixels is None:
        return Image.new("RGB", size, BLANK)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)
