"""The geometric check: the one transform of the query into an image that most of their like points agree with.

A pair of points gives scale, turn and place by itself (Philbin et al., 2007), so the likeliest pairs are all tried and
nothing is random. The result is a function of the two sets of points alone.
"""

from typing import NamedTuple

import numpy as np

from regionseek.features.points.coding import EVEN
from regionseek.features.points.rows import Points
from regionseek.points import geometry

LIKE = 0.42  # the least inner product of two descriptors that makes them a pair
BURST_POWER = 0.7
MOST_PAIRS = 1500

SEEDS, SEED_VOTERS = 24, 300
SEED_FRAME_CHANGE = 0.72  # how far two pairs' turns and scales may differ, as a share
SEED_DRIFT = 0.35  # how far a pair may lie from where a seed puts it, as a share of their distance

ROUNDS = 5
FRAME_CHANGE = 0.6  # as the length of the logarithm of a complex ratio: about 35 degrees, or a factor of 1.8
TOLERANCE_SCALES, TOLERANCE_SPREAD = 0.8, 0.08  # of a point's scale, plus of the agreeing points' spread
PAIRS_FOR_PERSPECTIVE = 12


class Alignment(NamedTuple):
    transform: np.ndarray  # 3x3, from the query's places to the image's
    mirrored: bool
    negative: bool
    query_points: np.ndarray  # positions of the agreeing pairs; no spot of either image is in two
    image_points: np.ndarray
    strengths: np.ndarray  # of each pair, up to 1: more for descriptors that are close, and like no others


class _Pairs(NamedTuple):
    """Like points, the weightiest first."""

    query_points: np.ndarray
    image_points: np.ndarray
    weights: np.ndarray
    mirrored: np.ndarray
    negative: np.ndarray

    def take(self, positions: np.ndarray | slice) -> "_Pairs":
        return _Pairs(*(values[positions] for values in self))


def align(query: Points, image: Points) -> Alignment | None:
    """None if no three pairs agree."""
    if not len(query) or not len(image):
        return None
    pairs = _like_pairs(query, image)
    if len(pairs.weights) < 3:
        return None
    seed, agreeing = _best_seed(query, image, pairs.take(slice(SEED_VOTERS)))
    if len(agreeing) < 3:
        return None
    mirrored, negative = bool(pairs.mirrored[seed]), bool(pairs.negative[seed])
    of_its_kind = np.flatnonzero((pairs.mirrored == mirrored) & (pairs.negative == negative))
    return _refined(query, image, pairs.take(of_its_kind), np.searchsorted(of_its_kind, agreeing))


def _like_pairs(query: Points, image: Points) -> _Pairs:
    odd = (query.descriptors[:, EVEN:] @ image.descriptors[:, EVEN:].T).ravel()
    likeness = (query.descriptors[:, :EVEN] @ image.descriptors[:, :EVEN].T).ravel()
    likeness += np.abs(odd)  # as they are or mirrored, whichever is more
    found = np.flatnonzero(likeness > LIKE)
    query_points, image_points = np.divmod(found, len(image))
    weights = np.square((likeness[found] - LIKE) / (1 - LIKE))
    # Among the likes of a repeating pattern or of lettering, each pair counts by its share (Jégou et al., 2009).
    rivals = np.bincount(query_points, weights)[query_points] * np.bincount(image_points, weights)[image_points]
    weights *= (weights * weights / rivals) ** BURST_POWER
    order = np.argsort(-weights)[:MOST_PAIRS]
    query_points, image_points = query_points[order], image_points[order]
    negative = query.light[query_points] != image.light[image_points]
    return _Pairs(query_points, image_points, weights[order], odd[found[order]] < 0, negative)


def _best_seed(query: Points, image: Points, pairs: _Pairs) -> tuple[int, np.ndarray]:
    """The pair whose own similarity has the most weight roughly agreeing with it, and those pairs."""
    source, frame = query.place[pairs.query_points], query.frame[pairs.query_points]
    source, frame = np.where(pairs.mirrored, source.conj(), source), np.where(pairs.mirrored, frame.conj(), frame)
    target, target_frame = image.place[pairs.image_points], image.frame[pairs.image_points]
    turns = target_frame / frame
    kinds = pairs.mirrored + 2 * pairs.negative.astype(np.uint8)
    lengths = np.abs(turns)
    alike = np.abs(turns[:SEEDS, None] - turns) < SEED_FRAME_CHANGE * np.minimum(lengths[:SEEDS, None], lengths)
    seeds, voters = np.nonzero(alike & (kinds[:SEEDS, None] == kinds))
    steps = (source[voters] - source[seeds]) * (turns[seeds] + turns[voters]) / 2
    near = np.abs(target[voters] - target[seeds] - steps) < SEED_DRIFT * np.abs(steps) + np.abs(target_frame[voters])
    seeds, voters = seeds[near], voters[near]
    seed = int(np.bincount(seeds, np.sqrt(pairs.weights[voters])).argmax())
    return seed, voters[seeds == seed]


def _refined(query: Points, image: Points, pairs: _Pairs, agreeing: np.ndarray) -> Alignment | None:
    """Fit a transform to the agreeing pairs and gather those that agree with it, in turns."""
    mirrored = bool(pairs.mirrored[0])
    source, target = query.place[pairs.query_points], image.place[pairs.image_points]
    frame, target_frame = query.frame[pairs.query_points], image.frame[pairs.image_points]
    scales = np.abs(target_frame)
    trust = np.sqrt(pairs.weights) / scales
    closeness = np.ones(len(source))
    for round_number in range(ROUNDS):
        known = source[agreeing], target[agreeing], (trust * closeness)[agreeing]
        transform = _fitted(*known, mirrored, perspective=round_number > 0 and len(agreeing) >= PAIRS_FOR_PERSPECTIVE)
        if transform is None:
            return None
        tolerance = TOLERANCE_SCALES * scales + TOLERANCE_SPREAD * known[1].std() * (1 if round_number else 2)
        errors = np.abs(geometry.moved(transform, source) - target) / tolerance
        closeness = 1 / (1 + (4 * errors) ** 2)
        near = np.flatnonzero(errors < 1)
        expected = geometry.moved_frames(transform, source[near], frame[near], mirrored)
        before, agreeing = len(agreeing), near[np.abs(np.log(target_frame[near] / expected)) < FRAME_CHANGE]
        for spots in (target, source):
            agreeing = agreeing[np.sort(np.unique(spots[agreeing], return_index=True)[1])]
        if len(agreeing) < 3:
            return None
        if len(agreeing) <= before and (len(agreeing) < PAIRS_FOR_PERSPECTIVE or round_number >= 2):
            break
    kept = pairs.take(agreeing)
    assert transform is not None
    return Alignment(
        transform, mirrored, bool(kept.negative[0]), kept.query_points, kept.image_points, np.sqrt(kept.weights)
    )


def _fitted(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, mirrored: bool, perspective: bool
) -> np.ndarray | None:
    """The fewer the pairs, the closer it is held to a plain turn and scale. None if it is no view of a thing."""
    stiffness = 2 / len(source) ** 2
    if perspective:
        transform = geometry.fit_homography(source, target, weights, 2 * stiffness)
        if geometry.is_plausible(transform, source, mirrored):
            return transform
    transform = geometry.fit_affine(source, target, weights, mirrored, stiffness)
    return transform if geometry.is_plausible(transform, source[:1], mirrored) else None
