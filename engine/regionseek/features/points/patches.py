"""What surrounds a point: its direction, and the gradients of a patch turned that way.

The description is a kernel descriptor (Mukundan et al., 2019): SIFT's histograms with Fourier terms for bins. A light
spot is described as its negative, so negatives match as they are. A mirror image only changes the sign of the terms
that `ODD` marks.
"""

import cv2
import numpy as np

from regionseek.features.points.detection import LEVELS, Extrema

BINS = 36
RIVAL_DIRECTION = 0.6  # of the highest peak
DIRECTION_SIDE, DIRECTION_STEP, DIRECTION_SPREAD = 9, 1.0, 2.0  # samples, and scales
PATCH_SIDE, PATCH_STEP = 16, 1.05
HARMONICS = 3
WAVES = 6


def _grid(side: int) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.mgrid[:side, :side].reshape(2, -1).astype(np.float32) - (side - 1) / 2
    return x, y


def _pooling() -> np.ndarray:
    """(samples, WAVES²): cosine waves under a round window."""
    waves = np.cos(np.pi * np.outer(np.arange(PATCH_SIDE) + 0.5, np.arange(WAVES)) / PATCH_SIDE)
    waves /= np.linalg.norm(waves, axis=0)
    window = np.exp(-(np.hypot(*_grid(PATCH_SIDE)) ** 2) / (2 * (0.36 * PATCH_SIDE) ** 2))
    return (np.kron(waves, waves) * window[:, None]).astype(np.float32)


_POOLING = _pooling()
_DIRECTION_WINDOW = np.exp(-((np.hypot(*_grid(DIRECTION_SIDE)) * DIRECTION_STEP / DIRECTION_SPREAD) ** 2) / 2)
_BIN_GAPS = (np.arange(BINS)[:, None] - np.arange(BINS) + BINS // 2) % BINS - BINS // 2
_SMOOTHING = np.exp(-((_BIN_GAPS / 1.5) ** 2) / 2)
_IS_SINE = np.array([False, *[False, True] * HARMONICS])
ODD = (_IS_SINE[:, None] ^ (np.arange(WAVES**2) // WAVES % 2 == 1)).ravel()


def _gradients(
    octaves: list[np.ndarray], points: Extrema, angles: np.ndarray, side: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients along and across each point's angle, float32 (points, side²), `step` scales apart."""
    shrink = 0.5**points.octave
    along, across = (turn(angles) * points.scale * shrink * step for turn in (np.cos, np.sin))
    grid = np.stack([*_grid(side + 2), np.ones((side + 2) ** 2, np.float32)])
    source = points.octave * (LEVELS + 1) + points.level
    order = np.argsort(source, kind="stable")
    x = np.stack([along, -across, points.x * shrink], axis=1).astype(np.float32)[order] @ grid
    y = np.stack([across, along, points.y * shrink], axis=1).astype(np.float32)[order] @ grid
    patches = np.empty_like(x)
    sources, starts = np.unique(source[order], return_index=True)
    for number, start, stop in zip(sources, starts, [*starts[1:], len(order)], strict=True):
        image = octaves[number // (LEVELS + 1)][number % (LEVELS + 1) - 1]
        rows = slice(start, stop)
        patches[order[rows]] = cv2.remap(image, x[rows], y[rows], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    patches *= np.sign(points.contrast)[:, None]
    patches = patches.reshape(-1, side + 2, side + 2)
    return (
        (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(-1, side * side),
        (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(-1, side * side),
    )


def directions(octaves: list[np.ndarray], points: Extrema, rivals: bool) -> tuple[np.ndarray, np.ndarray]:
    """Positions in `points` and their angles: the commonest gradient, and with `rivals` those that come close."""
    count = len(points.x)
    length, angle = cv2.cartToPolar(*_gradients(octaves, points, np.zeros(count), DIRECTION_SIDE, DIRECTION_STEP))
    bins = np.minimum((angle * (BINS / (2 * np.pi))).astype(np.intp), BINS - 1) + np.arange(count)[:, None] * BINS
    votes = np.bincount(bins.ravel(), (length * _DIRECTION_WINDOW).ravel(), count * BINS)
    votes = votes.reshape(count, BINS) @ _SMOOTHING
    if rivals:
        peaks = (votes > np.roll(votes, 1, axis=1)) & (votes >= np.roll(votes, -1, axis=1))
        positions, peak = np.nonzero(peaks & (votes >= RIVAL_DIRECTION * votes.max(axis=1, keepdims=True)))
    else:
        positions, peak = np.arange(count), votes.argmax(axis=1)
    before, at, after = (votes[positions, (peak + shift) % BINS] for shift in (-1, 0, 1))
    between = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)
    return positions, (peak + 0.5 + between) * (2 * np.pi / BINS)


def gradient_terms(octaves: list[np.ndarray], points: Extrema, angles: np.ndarray) -> np.ndarray:
    """Unit vectors, float32 (points, len(ODD)). Gradients count by their root, so that no one edge decides."""
    along, across = _gradients(octaves, points, angles, PATCH_SIDE, PATCH_STEP)
    length = np.sqrt(along * along + across * across) + np.float32(1e-6)
    cosine, sine = along / length, across / length
    terms = np.empty((len(_IS_SINE), *length.shape), np.float32)
    np.sqrt(length, out=terms[0])
    np.multiply(terms[0], cosine, out=terms[1])
    np.multiply(terms[0], sine, out=terms[2])
    cosine *= 2
    for term in range(3, len(terms)):  # Chebyshev's recurrence gives the multiples of an angle
        np.multiply(terms[term - 2], cosine, out=terms[term])
        if term != 4:  # sin 0 = 0
            terms[term] -= terms[max(term - 4, 0)]
    pooled = (terms.reshape(-1, PATCH_SIDE**2) @ _POOLING).reshape(len(terms), len(length), -1)
    pooled = pooled.transpose(1, 0, 2).reshape(len(length), -1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
