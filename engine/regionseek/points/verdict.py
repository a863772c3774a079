"""Whether two aligned images show the very same thing.

Many agreeing points are not enough: a caption, a watermark or a border agrees with itself on any two photos. So one
image must lie mostly inside the other, and the agreement must reach over the detail that they have there.
"""

import math
from typing import NamedTuple

import numpy as np

from regionseek.features.points.rows import Points
from regionseek.features.points.views import QueryPoints
from regionseek.points import geometry
from regionseek.points.alignment import Alignment, align

LEAST_MATCHES = 7
LEAST_EVIDENCE = 3.5
LEAST_OVERLAP = 0.5
# What software lays over photos is upright and unslanted in both. A camera hardly sees a thing so twice, and what it
# sees agrees less well, through glare, folds and depth.
LEAST_COVERAGE_IF_PASTED, LEAST_COVERAGE = 0.4, 0.3
LEAST_ZONE_COVERAGE = 0.3
BENEFIT_OF_DOUBT = 0.1  # of a cell
PASTING_ERROR = 0.03
TINTED_POINTS, TINT_NOISE = 128, 0.03

CELLS = 12  # a side
REACH_IN_SCALES = 4.0
REACHES = (0.065, 0.14)  # of a side; a patch as large as the image would agree by its border alone
STRENGTH_OF_A_CELL = 0.8
ONE_SIDED_DETAIL = 0.3  # an image keeps only its best points, so detail that the other lacks is a weak objection
_STEPS = (np.arange(CELLS) + 0.5) / CELLS
_CENTRES = (_STEPS + 1j * _STEPS[:, None]).ravel()
_CENTRALITY = np.exp(-((np.abs(_CENTRES - (0.5 + 0.5j)) / 0.33) ** 2) / 2)
_MIDDLE = geometry.inside(_CENTRES, 1 + 1j, margin=0.25)


class Verdict(NamedTuple):
    alignment: Alignment
    same: bool
    evidence: float  # the strengths of the agreeing pairs, summed: up to about 2 by chance, and raised if `same`


class _Side(NamedTuple):
    """One of the two images."""

    size: complex
    places: np.ndarray
    agreeing: Points
    to_other: np.ndarray


def check(query: QueryPoints, image: Points, image_size: complex) -> Verdict | None:
    """None if no three pairs of points agree. Sizes are as `unit_size` gives them."""
    alignment = align(query.points, image)
    if alignment is None:
        return None
    evidence = float(alignment.strengths.sum())
    if evidence < LEAST_EVIDENCE or len(alignment.strengths) < LEAST_MATCHES:
        return Verdict(alignment, False, evidence)
    coverage = _sufficient_coverage(query, image, image_size, alignment)
    if coverage is None:
        return Verdict(alignment, False, evidence)
    # Cartons of one design all pass. The right one agrees over more of its face, and in its colours.
    return Verdict(alignment, True, evidence * (1 + 2 * coverage) * (1 + _colour_agreement(query, image, alignment)))


def _colour_agreement(query: QueryPoints, image: Points, alignment: Alignment) -> float:
    """From 0 to 1: how the tints of the image's points on the query correlate with the query's tints there."""
    places = geometry.moved(np.linalg.inv(alignment.transform), image.place).astype(np.complex64)
    on_query = np.flatnonzero(geometry.inside(places, query.size))[:TINTED_POINTS]
    if not len(on_query):
        return 0
    nearest = np.abs(places[on_query, None] - query.points.place[: query.own]).argmin(axis=1)
    here, there = (tints - tints.mean() for tints in (query.points.tint[nearest], image.tint[on_query]))
    spreads = (np.sum(np.abs(tints) ** 2 + TINT_NOISE**2) for tints in (here, there))
    return max(float(np.vdot(here, there).real / np.sqrt(math.prod(spreads))), 0)


def _sufficient_coverage(query: QueryPoints, image: Points, image_size: complex, alignment: Alignment) -> float | None:
    """How far the agreement reaches, or None if that is too little."""
    transform, own_places = alignment.transform, query.points.place[: query.own]
    inner = _Side(query.size, own_places, query.points.take(alignment.query_points), transform)
    outer = _Side(image_size, image.place, image.take(alignment.image_points), np.linalg.inv(transform))
    pasted = _is_pasted(transform, inner.agreeing.place)
    shared, other_way = _cells_inside(inner, outer), _cells_inside(outer, inner)
    if other_way.sum() > shared.sum():
        inner, outer, shared = outer, inner, other_way
    if shared.mean() < LEAST_OVERLAP:
        return None
    vouched, objected = _cell_votes(inner, outer, alignment.strengths)

    def coverage(weights: np.ndarray) -> float:
        """Of the cells that have detail, the share that agrees. Where next to none have, nothing disagrees."""
        return float(
            (weights * shared @ vouched + BENEFIT_OF_DOUBT)
            / (weights * shared @ (vouched + objected) + BENEFIT_OF_DOUBT)
        )

    overall = coverage(_CENTRALITY)
    if not pasted:
        return overall if overall >= LEAST_COVERAGE else None
    # A border agrees everywhere but in the middle, and a watermark only there.
    everywhere = min(coverage(_MIDDLE), coverage(~_MIDDLE)) >= LEAST_ZONE_COVERAGE
    return overall if overall >= LEAST_COVERAGE_IF_PASTED and everywhere else None


def _is_pasted(transform: np.ndarray, places: np.ndarray) -> bool:
    turn, flip = geometry.local_parts(transform, places.mean(keepdims=True))
    return bool(max(abs(turn[0].imag), abs(flip[0])) < PASTING_ERROR * turn[0].real)


def _cells_inside(side: _Side, other: _Side) -> np.ndarray:
    centres = _CENTRES.real * side.size.real + 1j * _CENTRES.imag * side.size.imag
    return geometry.inside(geometry.moved(side.to_other, centres), other.size)


def _cell_votes(inner: _Side, outer: _Side, strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell of the inner image, up to 1: how far agreeing points vouch for it, and other points object."""

    def in_unit_square(places: np.ndarray) -> np.ndarray:
        return places.real / inner.size.real + 1j * places.imag / inner.size.imag

    def occupied(places: np.ndarray) -> np.ndarray:
        places = in_unit_square(places[geometry.inside(places, inner.size)]) * CELLS
        column, row = (np.minimum(values.astype(int), CELLS - 1) for values in (places.real, places.imag))
        return np.bincount(row * CELLS + column, minlength=CELLS**2) > 0

    # A point vouches for its patch. Where few agree each reaches further, so that only their spread counts.
    scales = np.abs(inner.agreeing.frame) / np.sqrt(inner.size.real * inner.size.imag)
    least, most = np.maximum(REACHES, 0.5 / np.sqrt(len(strengths)))
    reach = np.clip(REACH_IN_SCALES * scales, least, most)
    reached = np.abs(_CENTRES[:, None] - in_unit_square(inner.agreeing.place)) < reach
    vouched = np.minimum(reached @ strengths / STRENGTH_OF_A_CELL, 1)
    here, there = occupied(inner.places), occupied(geometry.moved(outer.to_other, outer.places))
    return vouched, (1 - vouched) * np.where(here & there, 1, ONE_SIDED_DETAIL * (here | there))
