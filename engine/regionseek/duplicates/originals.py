"""Which of two copies is nearer to what the camera made. More pixels and more bytes do not tell."""

import cv2
import numpy as np

from regionseek.duplicates.opened import Opened
from regionseek.duplicates.resampling import renditions_of

# Cameras and phones write these, and exports are made from them far more often than into them.
CAMERA_FORMATS = ("HEIF", "AVIF")
# A picture is an enlargement if it adds less than this share of the detail that the step below it holds.
ADDED_DETAIL = 0.12
LEAST_DETAIL = 10
# By how much two decoders of one file differ, as a mean square.
DECODER_NOISE = 0.5
# Quick, and near enough to the real filters to rule out most true originals.
_ROUGH_ENLARGEMENTS = cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT


def is_more_original(challenger: Opened, first: Opened) -> bool:
    """For two files that show one picture."""
    if first.content.format == "RAW" or challenger.content.area > first.content.area:
        return False
    if challenger.content.size != first.content.size:
        return _tags(challenger) >= _tags(first) and _is_enlargement(first, challenger)
    ours, theirs = ((*_tags(one), one.content.format in CAMERA_FORMATS) for one in (challenger, first))
    return ours > theirs if ours != theirs else _was_saved_from(first, challenger)


def _tags(opened: Opened) -> tuple[bool, bool, bool]:
    return opened.provenance.names_camera, opened.provenance.has_maker_note, opened.content.taken is not None


def _is_enlargement(large: Opened, small: Opened) -> bool:
    """A true original is richer than its reduction by about as much as that is richer than a further one."""
    pixels, size = small.layers.pixels, small.content.size
    smaller = [max(1, round(side * size[0] / large.content.size[0])) for side in size]
    reduced = cv2.resize(pixels, smaller, interpolation=cv2.INTER_AREA)
    detail = _mean_square(pixels, cv2.resize(reduced, size, interpolation=cv2.INTER_CUBIC))
    rough = (cv2.resize(pixels, large.content.size, interpolation=kind) for kind in _ROUGH_ENLARGEMENTS)
    if detail < LEAST_DETAIL or min(_mean_square(large.layers.pixels, one) for one in rough) > detail / 2:
        return False
    added = _unexplained(large, small)
    return added < ADDED_DETAIL * detail and added < _unexplained(small, large)


def _unexplained(made: Opened, source: Opened) -> float:
    """What is left of one file once it has been made again from the other."""
    again = renditions_of(source.layers.pixels, made.layers.pixels, made.provenance.jpeg)
    return min(_mean_square(made.layers.pixels, rendition) for rendition in again)


def _was_saved_from(copy: Opened, source: Opened) -> bool:
    """Whether the bulkier file differs from the other by no more than its own compression explains."""
    if source.provenance.lossless:
        return False
    if copy.provenance.lossless:
        return _mean_square(copy.layers.pixels, source.layers.pixels) <= DECODER_NOISE
    if copy.provenance.jpeg is None or copy.digest == source.digest:
        return False
    again = copy.provenance.jpeg.applied_to(source.layers.pixels)
    gap = _mean_square(copy.layers.pixels, source.layers.pixels)
    return _mean_square(copy.layers.pixels, again) < gap / 2 and gap <= 2 * _mean_square(source.layers.pixels, again)


def _mean_square(one: np.ndarray, other: np.ndarray) -> float:
    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (one, other)]
    return cv2.norm(*greys, cv2.NORM_L2SQR) / greys[0].size
