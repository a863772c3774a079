"""Whether a file holds nothing that another lacks. People delete what is called a copy, so doubt means no."""

from dataclasses import dataclass
from itertools import zip_longest

import cv2
import numpy as np

from regionseek.duplicates.crowds import same_shape
from regionseek.duplicates.legibility import faintest_digit, is_page
from regionseek.duplicates.opened import Layers, Opened
from regionseek.duplicates.resampling import renditions_of
from regionseek.duplicates.residuals import LEAST_LIMIT, Place, Residual, measure
from regionseek.imaging.provenance import saved_as_webp

SAME_PIXELS = "same pixels"
# In a dark or blank picture, the noise may be all that there is to tell two shots by.
MOST_NOISE_OVER_CONTRAST = 0.4
LEAST_CONTRAST = 5
NARROW_EXCESS = 1.25
# Saving a JPEG again with its own settings changes next to nothing, while two shots differ by their grain.
MOST_NOISE_OF_SAME_SETTINGS = 1.0


@dataclass(frozen=True)
class Verdict:
    relation: str | None  # None unless it is a copy
    score: float = 0.0
    noise: float = 0.0
    place: Place | None = None  # where the first frames differ, if they visibly do
    narrow: bool = False  # it differs by little more than noise may


def confirm(first: Opened, member: Opened) -> Verdict:
    """Compares at the member's own size, so that whatever shows in the member counts."""
    if first.digest == member.digest and member.content.format != "RAW":
        return Verdict(SAME_PIXELS, 1.0)
    same_size = first.content.size == member.content.size
    renditions = renditions_of(first.layers.pixels, member.layers.pixels, member.provenance.jpeg)
    residual = measure(member.layers.pixels, renditions)
    if not same_size and 1 < residual.excess < NARROW_EXCESS:  # the filter may have been mistaken
        renditions = renditions_of(first.layers.pixels, member.layers.pixels, member.provenance.jpeg, residual.place)
        residual = measure(member.layers.pixels, renditions)
    if residual.excess > 1:
        return Verdict(None, place=residual.place, narrow=residual.excess < NARROW_EXCESS)
    if not (
        _could_be_copy(first, member, residual)
        and residual.contrast >= max(LEAST_CONTRAST, residual.noise / MOST_NOISE_OVER_CONTRAST)
        and _would_show_in(member, first.layers.pixels, renditions[0], residual)
        and _same_transparency(first.layers, member.layers)
        and all(_same_frame(*pair) for pair in zip_longest(first.later_frames(), member.later_frames()))
    ):
        return Verdict(None)
    relation = "recompressed" if same_size else "enlarged" if member.content.area > first.content.area else "resized"
    return Verdict(relation, agreement(member.layers.pixels, renditions[0]), residual.noise)


def agreement(one: np.ndarray, other: np.ndarray) -> float:
    """Lin's concordance: 1 for equal pixels, and 0 for unrelated ones."""
    spread = sum(float(np.square(cv2.meanStdDev(pixels)[1]).mean()) for pixels in (one, other))
    return max(0.0, 1 - cv2.norm(one, other, cv2.NORM_L2SQR) / one.size / max(spread, 1))


def _could_be_copy(first: Opened, member: Opened, residual: Residual) -> bool:
    """By how the files were made, given that their pixels are not equal."""
    both = first, member
    if not same_shape(*np.transpose([opened.content.size for opened in both])):
        return False
    # The comparison sees eight bits, and of a RAW file only a rendering.
    if member.content.format == "RAW" or (member.layers.deep and member.provenance.lossless):
        return False
    if first.content.taken and member.content.taken:
        fractions = [opened.provenance.subsecond for opened in both]
        if first.content.taken != member.content.taken or (all(fractions) and fractions[0] != fractions[1]):
            return False
    if first.content.size != member.content.size:
        return True
    if first.provenance.lossless and member.provenance.lossless:
        # No compression would excuse a difference; only rounding to fewer bits would.
        return first.layers.deep or first.content.format == "RAW"
    same_settings = first.provenance.jpeg is not None and first.provenance.jpeg == member.provenance.jpeg
    return not same_settings or residual.typical <= MOST_NOISE_OF_SAME_SETTINGS


def _least_digit(source: np.ndarray, target: np.ndarray) -> float:
    return faintest_digit(source, target.shape[1] / source.shape[1]) if is_page(source) else np.inf


def _would_show_in(member: Opened, source: np.ndarray, resized: np.ndarray, residual: Residual) -> bool:
    """Whether a changed digit would have stood out from the noise."""
    digit = _least_digit(source, resized)
    if (
        LEAST_LIMIT <= digit < residual.sure_to_show
        and member.content.format == "WEBP"
        and not member.provenance.lossless
    ):
        # Making a WebP again is slow, but where it succeeds it leaves no noise.
        residual = measure(member.layers.pixels, [resized, saved_as_webp(resized, like=member.data)])
    return residual.excess <= 1 and digit >= residual.sure_to_show


def _same_transparency(first: Layers, member: Layers) -> bool:
    if first.alpha is None or member.alpha is None:
        return first.alpha is member.alpha
    source, target = (cv2.cvtColor(layers.alpha, cv2.COLOR_GRAY2RGB) for layers in (first, member))
    return measure(target, renditions_of(source, target)).excess <= 1


def _same_frame(first: Layers | None, member: Layers | None) -> bool:
    if first is None or member is None:
        return False
    if first.digest == member.digest:
        return True
    if member.deep or not same_shape(*np.transpose([first.pixels.shape[:2], member.pixels.shape[:2]])):
        return False
    renditions = renditions_of(first.pixels, member.pixels)
    residual = measure(member.pixels, renditions)
    return (
        residual.excess <= 1
        and _least_digit(first.pixels, member.pixels) >= residual.sure_to_show
        and _same_transparency(first, member)
    )
