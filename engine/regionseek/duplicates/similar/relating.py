"""Whether a picture is a version of a group's first, or a frame of its burst, and what was done to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import cv2
import numpy as np

from regionseek.catalog.loading import load_bytes, load_picture
from regionseek.duplicates.contents import Content
from regionseek.duplicates.similar import documents, wording
from regionseek.duplicates.similar.layouts import Layouts
from regionseek.duplicates.similar.nominating import StoredPoints
from regionseek.duplicates.similar.overlay import SIDE, Overlay, overlay
from regionseek.duplicates.similar.placing import placings
from regionseek.duplicates.similar.polygons import SQUARE, area, common_part, moved
from regionseek.features.points.rows import Points, unpack
from regionseek.imaging import count_frames
from regionseek.imaging.provenance import read_provenance

LEAST_OVERLAP = 0.6  # of the picture that lies more inside the other
LEAST_CELLS = 10
LEAST_PART = 0.01
CLOSE_SCORE = 0.9
# Where two pictures agree as closely as only one exposure does, a caption may cover much of the rest.
ONE_EXPOSURE = 0.985
LEAST_AGREEMENT, LEAST_LOOSE_AGREEMENT = 0.65, 0.88
BURST_SPAN = timedelta(seconds=10)
LEAST_BURST_AGREEMENT = 0.3
SMALLEST_SIDE = 192


class Shown:
    """A content's points and pixels, each loaded when it is first needed."""

    def __init__(self, rank: int, content: Content, stored: StoredPoints) -> None:
        self.rank = rank
        self.content = content
        self._stored = stored
        self._pixels: dict[int, np.ndarray] = {}

    @cached_property
    def points(self) -> Points:
        return unpack(self._stored.of(self.rank))

    def pixels(self, least_side: float = SMALLEST_SIDE) -> np.ndarray:
        """Raises UnreadableImage or MissingExtra."""
        side, longest = SMALLEST_SIDE, max(self.content.size)
        while side < min(least_side, documents.READING_SIDE, longest):
            side = min(2 * side, documents.READING_SIDE)
        if side in self._pixels:
            return self._pixels[side]
        if side == SMALLEST_SIDE < longest <= 2 * side:  # decoding it whole is hardly slower, and may be needed next
            self._pixels[side] = _halved(self.pixels(longest)) if longest >= 1.6 * side else self.pixels(longest)
        else:
            self._pixels[side] = load_picture(self.content.image, side=side).pixels
        return self._pixels[side]


@dataclass(frozen=True, eq=False)
class Relation:
    words: str
    score: float
    in_member: np.ndarray  # the corners of the common part, in the member's unit square
    in_first: np.ndarray


@dataclass(frozen=True, eq=False)
class _Fit:
    transform: np.ndarray  # from the member's unit square to the first's
    in_member: np.ndarray
    in_first: np.ndarray
    inner: Shown  # whichever lies more inside the other
    outer: Shown
    to_outer: np.ndarray
    overlaid: Overlay


def _halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, [max(1, side // 2) for side in pixels.shape[1::-1]], interpolation=cv2.INTER_AREA)


def relate(first: Shown, member: Shown, layouts: Layouts) -> Relation | None:
    best = None
    for transform in _transforms(first, member, layouts):
        fit = _fit(first, member, transform)
        if fit and (best is None or fit.overlaid.score > best.overlaid.score):
            best = fit
            if best.overlaid.score >= CLOSE_SCORE:
                break
    return None if best is None else _judged(first, member, best)


def _transforms(first: Shown, member: Shown, layouts: Layouts) -> Iterator[np.ndarray]:
    """Guesses, from the member's unit square to the first's."""
    if (whole := layouts.transform(member.rank, first.rank)) is not None:
        yield whole
    # Points are placed in shares of the longer side.
    sizes = first.content.size, member.content.size
    of_first, of_member = (np.diag([*np.divide(size, max(size)), 1]) for size in sizes)
    for transform in placings(member.points, first.points):
        yield np.linalg.inv(of_first) @ transform @ of_member


def _fit(first: Shown, member: Shown, transform: np.ndarray) -> _Fit | None:
    if (SQUARE @ transform[2, :2] + transform[2, 2] <= 0).any():  # a corner lies beyond the horizon
        return None
    in_first = common_part(moved(SQUARE, transform), SQUARE)
    if not area(in_first):
        return None
    inverse = np.linalg.inv(transform)
    in_member = moved(in_first, inverse)
    less, more = sorted([area(in_member), area(in_first)])
    if more < LEAST_OVERLAP or less < LEAST_PART:
        return None
    inner, outer, to_outer = (member, first, transform) if area(in_member) == more else (first, member, inverse)
    overlaid = overlay(inner.pixels(), outer.pixels(0.9 * SIDE / np.sqrt(less)), to_outer)
    if np.count_nonzero(overlaid.agreeing) < LEAST_CELLS:
        return None
    return _Fit(transform, in_member, in_first, inner, outer, to_outer, overlaid)


def _judged(first: Shown, member: Shown, fit: _Fit) -> Relation | None:
    overlaid, shares = fit.overlaid, (area(fit.in_first), area(fit.in_member))
    moves = wording.moves(first.content, member.content, fit.transform)
    turned = "turned" in moves
    changes = wording.changes(overlaid, fit.inner is member, turned)
    words = wording.framing(*shares, turned) + moves + changes
    if overlaid.agreement >= LEAST_BURST_AGREEMENT and min(shares) >= 0.5 and _is_burst(first, member, words):
        words = ["burst"]
    elif overlaid.agreement < (LEAST_AGREEMENT if overlaid.closeness >= ONE_EXPOSURE else LEAST_LOOSE_AGREEMENT):
        return None
    if documents.may_be_document(overlaid):
        inner = fit.inner.pixels(documents.READING_SIDE)
        if documents.is_document(inner, overlaid) and not documents.reads_the_same(
            inner, fit.outer.pixels(documents.READING_SIDE), fit.to_outer
        ):
            return None
    if _has_more_frames(first.content) or _has_more_frames(member.content):
        words.append("first frame only")
    return Relation(", ".join(words) or "nearly the same", overlaid.score, fit.in_member, fit.in_first)


def _has_more_frames(content: Content) -> bool:
    return content.format != "JPEG" and count_frames(load_bytes(content.image)) > 1


def _is_burst(first: Shown, member: Shown, words: list[str]) -> bool:
    """A camera's frames have one size and nearly one time. An edit keeps the time to the fraction of a second."""
    one, other = first.content, member.content
    if not (one.taken and other.taken) or abs(one.taken - other.taken) > BURST_SPAN or one.size != other.size:
        return False
    if one.taken != other.taken:
        return True
    fractions = [read_provenance(load_bytes(content.image)).subsecond for content in (one, other)]
    return fractions[0] != fractions[1] if all(fractions) else not {"mirrored", "grey", "recoloured"} & set(words)
