"""Plane transforms as 3x3 matrices, acting on places written as x + iy."""

import numpy as np

from regionseek.boxes import Box, Outline

MOST_SLANT = 4.0  # how much more a transform may stretch one way than the other


def moved(transform: np.ndarray, places: np.ndarray) -> np.ndarray:
    x, y, w = transform[:, :2] @ np.stack([places.real, places.imag]) + transform[:, 2:]
    return (x + 1j * y) / np.maximum(w, 1e-6)


def corners(size: complex) -> np.ndarray:
    """Of a rectangle at the origin, clockwise from its top left."""
    return np.array([0, size.real, size, 1j * size.imag])


def inside(places: np.ndarray, size: complex, margin: np.ndarray | float = 0.0) -> np.ndarray:
    across = (places.real >= margin) & (places.real <= size.real - margin)
    return across & (places.imag >= margin) & (places.imag <= size.imag - margin)


def local_parts(transform: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Near each place, a transform takes a small step d to `turn * d + flip * conj(d)`. Returns (turn, flip)."""
    target = moved(transform, places)
    depth = np.maximum(transform[2, 0] * places.real + transform[2, 1] * places.imag + transform[2, 2], 1e-6)
    by_x, by_y = (
        (transform[0, axis] + 1j * transform[1, axis] - target * transform[2, axis]) / depth for axis in (0, 1)
    )
    return (by_x - 1j * by_y) / 2, (by_x + 1j * by_y) / 2


def moved_frames(transform: np.ndarray, places: np.ndarray, frames: np.ndarray, mirrored: bool) -> np.ndarray:
    """A point's direction is that of a gradient, which a slant turns the opposite way to a step."""
    turn, flip = local_parts(transform, places)
    return flip * frames.conj() - turn * frames if mirrored else turn * frames - flip * frames.conj()


def is_plausible(transform: np.ndarray, places: np.ndarray, mirrored: bool) -> bool:
    """Whether a camera could see the places so: not folded, flattened or behind it."""
    turn, flip = (np.abs(part) for part in local_parts(transform, places))
    main, other = (flip, turn) if mirrored else (turn, flip)
    return bool(np.all(main + other < MOST_SLANT * (main - other)) and main.max() < MOST_SLANT * main.min())


def fit_affine(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, mirrored: bool, stiffness: float
) -> np.ndarray:
    """Weighted least squares, drawn towards a similarity by `stiffness`, so that points on a line do not skew it."""
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    steps, goals = source - source_centre, target - target_centre
    if mirrored:
        steps = steps.conj()
    spread, skew = weights @ (steps * steps.conj()).real + 1e-12, weights @ (steps * steps)
    along, against = weights @ (goals * steps.conj()), weights @ (goals * steps)
    stiff = spread * (1 + stiffness)
    determinant = spread * stiff - abs(skew) ** 2
    main = (along * stiff - against * skew.conjugate()) / determinant
    other = (against * spread - along * skew) / determinant
    turn, flip = (other, main) if mirrored else (main, other)
    by_x, by_y = turn + flip, 1j * (turn - flip)
    shift = target_centre - turn * source_centre - flip * source_centre.conjugate()
    return np.array([[by_x.real, by_y.real, shift.real], [by_x.imag, by_y.imag, shift.imag], [0, 0, 1]])


def fit_homography(source: np.ndarray, target: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """Weighted least squares, drawn towards no perspective by `stiffness`."""
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    steps, goals = source - source_centre, target - target_centre
    equations = np.zeros((2, len(source), 8))
    for axis, goal in enumerate((goals.real, goals.imag)):
        equations[axis, :, 3 * axis : 3 * axis + 3] = np.stack([steps.real, steps.imag, np.ones(len(steps))], axis=1)
        equations[axis, :, 6], equations[axis, :, 7] = -goal * steps.real, -goal * steps.imag
    design = equations.reshape(-1, 8)
    weighted = design.T * np.tile(weights, 2)
    normal = weighted @ design + 1e-14 * np.eye(8)
    normal[[6, 7], [6, 7]] *= 1 + stiffness
    centred = np.append(np.linalg.solve(normal, weighted @ np.concatenate([goals.real, goals.imag])), 1).reshape(3, 3)
    return translation(target_centre) @ centred @ translation(-source_centre)


def translation(shift: complex) -> np.ndarray:
    return np.array([[1, 0, shift.real], [0, 1, shift.imag], [0, 0, 1]])


def outline(transform: np.ndarray, size: complex) -> Outline:
    """Where the corners of a rectangle at the origin fall, to the nearest pixel."""
    return tuple((round(corner.real), round(corner.imag)) for corner in moved(transform, corners(size)).tolist())


def visible_box(transform: np.ndarray, size: complex, frame: tuple[int, int]) -> Box | None:
    """Around the part of that rectangle that falls in a frame of that width and height, if any."""
    polygon = moved(transform, corners(size))
    # Sutherland and Hodgman's clipping: cut by each side of the frame, given as a direction and how far it lies.
    for outwards, limit in ((-1, 0), (1, frame[0]), (-1j, 0), (1j, frame[1])):
        room = limit - (polygon / outwards).real
        next_room, crossing = np.roll(room, -1), room * np.roll(room, -1) < 0
        cuts = polygon + (np.roll(polygon, -1) - polygon) * room / np.where(crossing, room - next_room, 1)
        polygon = np.stack([polygon, cuts], axis=1)[np.stack([room >= 0, crossing], axis=1)]
    if not len(polygon):
        return None
    left, top, right, bottom = (round(end(axis)) for end in (min, max) for axis in (polygon.real, polygon.imag))
    return (left, top, right - left, bottom - top) if right > left and bottom > top else None
