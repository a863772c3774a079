"""The family `points`: an image's most distinct spots, each with its place, scale, direction and descriptor."""

from regionseek.features.family import RaggedFamily
from regionseek.features.points.extraction import DETAIL_SIDE, stored_points
from regionseek.features.points.rows import ROW, in_pixels

FAMILY = RaggedFamily(
    "points", "1", ROW, lambda frame: stored_points(frame.detail), detail_side=DETAIL_SIDE, exported=in_pixels
)
