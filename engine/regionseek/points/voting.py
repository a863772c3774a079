"""Which images are worth checking: each query point's neighbours vote for an image, and for where the query lies in it.

Among millions of points most neighbours are chance. Their votes scatter, while true ones meet (Lowe's Hough transform).
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regionseek.features.points import coding, rows
from regionseek.features.points.views import QueryPoints
from regionseek.points import inverted
from regionseek.threads import run_all

# For each descriptor, over all segments: so many points, or in a very large index this share of them.
SCANNED_POINTS, LEAST_SCANNED_SHARE = 16_000, 1 / 10_000
NEIGHBOURS = 48
MOST_NEIGHBOURS = 512  # where filters leave few images, so many are fetched to find some that are allowed
TURN_BINS, OCTAVES_A_BIN, PLACE_BIN = 6, 1.3, 0.4  # the last is a share of the query's longer side
SHIFTS = (0.0, 1 / 3, 2 / 3)  # of all bins at once, so that an edge between two does not part every set of votes
MOST_DIFFERING_BITS = coding.DIMENSIONS // 3


class SegmentIndex(NamedTuple):
    """A segment's inverted index, and which of its images may get votes."""

    index: Any
    allowed: np.ndarray


def count_votes(
    query: QueryPoints, segments: Sequence[SegmentIndex], neighbours: int = NEIGHBOURS, parallel: bool = False
) -> np.ndarray:
    """For the images of all segments in order, the weight of the most votes that meet. Most images get 0."""
    starts = np.cumsum([0, *(len(segment.allowed) for segment in segments)])
    votes = np.zeros(starts[-1])
    if not len(query.points) or not segments:
        return votes
    descriptors = np.concatenate([query.points.descriptors, coding.mirrored(query.points.descriptors)])
    found = _allowed_neighbours(descriptors, segments, starts, neighbours, parallel)
    # A neighbour counts by how much nearer it is than the last, so a point that is like everything has little say.
    last = min(neighbours, found.differing_bits.shape[1]) - 1
    limits = np.minimum(np.partition(found.differing_bits, last, axis=1)[:, last], MOST_DIFFERING_BITS)
    voters, columns = np.nonzero(found.differing_bits <= limits[:, None])
    weights = limits[voters] - found.differing_bits[voters, columns] + 0.5
    ids = found.ids[voters, columns]
    # Repeated detail would vote in bursts: one point for many of an image, or many for one.
    for burst in (ids["image"].astype(np.int64) << 32 | voters % len(query.points), ids.view(np.int64)):
        members = np.unique(burst, return_inverse=True)[1]
        weights *= np.sqrt(weights / np.bincount(members, weights)[members])
    tallies = [partial(_tally, ids["image"], poses, weights) for poses in _pose_bins(query, voters, ids)]
    for images, sums in run_all(tallies, parallel):
        np.maximum.at(votes, images, sums)
    return votes


def _tally(images: np.ndarray, poses: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pose of an image that has votes, the image and their weight."""
    bins, members = np.unique(images.astype(np.int64) << 32 | poses, return_inverse=True)
    return bins >> 32, np.bincount(members, weights)


def _allowed_neighbours(
    descriptors: np.ndarray, segments: Sequence[SegmentIndex], starts: np.ndarray, neighbours: int, parallel: bool
) -> inverted.Neighbours:
    """Images are numbered through all segments. A neighbour that is not allowed differs in every bit."""
    share = max(LEAST_SCANNED_SHARE, SCANNED_POINTS / max(sum(segment.index.ntotal for segment in segments), 1))
    halves = run_all([partial(inverted.Probes, half) for half in np.split(descriptors, 2)], parallel)
    parts = []
    for (index, allowed), start in zip(segments, starts, strict=False):
        count = min(round(neighbours / max(allowed.mean(), 1e-9)), max(neighbours, MOST_NEIGHBOURS))
        tasks = [partial(inverted.nearest, index, half, count, int(share * index.ntotal)) for half in halves]
        bits, ids = (np.concatenate(arrays) for arrays in zip(*run_all(tasks, parallel), strict=True))
        images = ids["image"]
        bits[(images < 0) | (images >= len(allowed)) | ~allowed.take(images, mode="clip")] = coding.DIMENSIONS
        images += start
        parts.append((bits, ids))
    return inverted.Neighbours(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def _pose_bins(query: QueryPoints, voters: np.ndarray, ids: np.ndarray) -> list[np.ndarray]:
    """For each shift, a number under 2**32 for each vote's mirroring, negation, turn, scale and place."""
    points = query.points
    mirrored = voters >= len(points)
    negative = np.tile(points.light, 2)[voters] != (ids["scale"] >= rows.LIGHT_BIT)
    to_centre = (query.size / 2 - points.place) / points.frame
    frames = rows.frames(ids["scale"], ids["angle"])
    turns = frames / np.concatenate([points.frame, points.frame.conj()])[voters]
    centres = (ids["x"] + ids["y"] * np.complex64(1j)) / 256 + np.concatenate([to_centre, to_centre.conj()])[
        voters
    ] * frames
    angles, octaves = np.angle(turns) * (TURN_BINS / (2 * np.pi)), np.log2(np.abs(turns)) / OCTAVES_A_BIN
    poses = []
    for shift in SHIFTS:
        scale_bin = np.floor(octaves + shift + 0.5)
        places = centres / (PLACE_BIN * np.exp2((scale_bin - shift) * OCTAVES_A_BIN))
        pose = mirrored * 2 + negative
        for values, bins in (
            (angles + shift + 0.5, TURN_BINS),
            (scale_bin, 32),
            (places.real + shift, 256),
            (places.imag + shift, 256),
        ):
            pose = pose * bins + np.floor(values).astype(np.int64) % bins
        poses.append(pose)
    return poses
