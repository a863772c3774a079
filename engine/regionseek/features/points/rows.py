"""Points as they are computed with, and as they are stored."""

from dataclasses import dataclass, fields

import numpy as np

from regionseek.features.points import coding

ROW = np.dtype(
    [
        ("x", "<u2"),  # in 65,536ths of the image's longer side
        ("y", "<u2"),
        ("scale", "u1"),  # the top bit marks a light spot; the rest is in twelfths of an octave from FINEST_SCALE
        ("angle", "u1"),  # in 256ths of a turn, clockwise
        ("tint", "i1", (2,)),
        ("code", "u1", (coding.CODE_BYTES,)),
    ]
)
FINEST_SCALE = 2.0**-11
SCALE_STEPS = 12
LIGHT_BIT = 128
TINT_STEPS = 127


@dataclass(frozen=True)
class Points:
    """One entry a point in each array. Lengths are shares of the image's longer side, from its top left corner."""

    place: np.ndarray  # complex64: x + iy
    frame: np.ndarray  # complex64: its length is the point's scale, and its angle the point's direction
    light: np.ndarray  # bool: a light spot on a darker ground
    tint: np.ndarray  # complex64: the colour around it, whatever the brightness; 0 is grey
    descriptors: np.ndarray  # float32 (points, DIMENSIONS)

    def __len__(self) -> int:
        return len(self.place)

    def take(self, positions: np.ndarray | slice) -> "Points":
        return Points(*(getattr(self, field.name)[positions] for field in fields(self)))


def joined(parts: list[Points]) -> Points:
    return Points(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Points)))


def pack(points: Points) -> np.ndarray:
    rows = np.empty(len(points), ROW)
    rows["x"] = np.clip(np.rint(points.place.real * 65536), 0, 65535)
    rows["y"] = np.clip(np.rint(points.place.imag * 65536), 0, 65535)
    steps = np.rint(np.log2(np.abs(points.frame) / FINEST_SCALE) * SCALE_STEPS)
    rows["scale"] = np.clip(steps, 0, LIGHT_BIT - 1) + LIGHT_BIT * points.light
    rows["angle"] = np.rint(np.angle(points.frame) * (128 / np.pi)) % 256
    rows["tint"] = np.rint(np.clip(np.stack([points.tint.real, points.tint.imag], axis=1), -1, 1) * TINT_STEPS)
    rows["code"] = coding.encode(points.descriptors)
    return rows


_SCALES = (FINEST_SCALE * 2 ** (np.arange(256) % LIGHT_BIT / SCALE_STEPS)).astype(np.float32)
_DIRECTIONS = np.exp(1j * np.pi * np.arange(256) / 128).astype(np.complex64)


def frames(scales: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """From the stored bytes."""
    return _SCALES[scales] * _DIRECTIONS[angles]


def unpack(rows: np.ndarray) -> Points:
    return Points(
        place=(rows["x"] + rows["y"] * np.complex64(1j)) / np.float32(65536),
        frame=frames(rows["scale"], rows["angle"]),
        light=rows["scale"] >= LIGHT_BIT,
        tint=(rows["tint"][:, 0] + rows["tint"][:, 1] * np.complex64(1j)) / np.float32(TINT_STEPS),
        descriptors=coding.decode(rows["code"]),
    )


def in_pixels(rows: np.ndarray, image_sizes: np.ndarray) -> dict[str, np.ndarray]:
    """For `export`. The angle is in degrees, clockwise."""
    points, longer_side = unpack(rows), image_sizes.max(axis=1).astype(np.float32)
    return {
        "point": np.column_stack([points.place.real, points.place.imag]) * longer_side[:, None],
        "scale": np.abs(points.frame) * longer_side,
        "angle": rows["angle"] * np.float32(360 / 256),
        "code": rows["code"],
    }
