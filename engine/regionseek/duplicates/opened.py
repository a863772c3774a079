"""A file, decoded at its full size, with what a picture on a screen does not show: transparency and further bits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import xxhash

from regionseek.catalog.loading import ADMITTED_PIXELS
from regionseek.duplicates.contents import Content
from regionseek.imaging import Picture, count_frames, decode_frames
from regionseek.imaging.orientation import turn_upright
from regionseek.imaging.provenance import Provenance, read_provenance
from regionseek.imaging.raster import Raster

FULL_SIZE = 2**31
BAND_ROWS = 512


@dataclass(frozen=True, eq=False)
class Layers:
    """One frame, upright."""

    pixels: np.ndarray  # uint8 RGB, on a backdrop
    alpha: np.ndarray | None  # uint8; None if it is opaque
    deep: bool  # eight bits do not hold its samples
    digest: bytes  # of the pixels, the alpha and any further bits


class Opened:
    """Only the first frame is kept. Raises UnreadableImage or MissingExtra."""

    def __init__(self, content: Content, data: bytes) -> None:
        self.content = content
        self.data = data
        self._frame_count = count_frames(data)
        self.layers = _layers(next(self._pictures()))

    @cached_property
    def provenance(self) -> Provenance:
        return read_provenance(self.data)

    @cached_property
    def digest(self) -> bytes:
        """Equal for files whose pixels are equal in every frame."""
        return xxhash.xxh3_128_digest(self.layers.digest + b"".join(frame.digest for frame in self.later_frames()))

    def later_frames(self) -> Iterator[Layers]:
        return map(_layers, islice(self._pictures(), 1, None) if self._frame_count > 1 else ())

    def _pictures(self) -> Iterator[Picture]:
        return decode_frames(self.data, side=FULL_SIZE, max_pixels=ADMITTED_PIXELS)


def _layers(picture: Picture) -> Layers:
    assert picture.raster is not None
    digest = xxhash.xxh3_128(repr(picture.pixels.shape).encode())
    digest.update(picture.pixels.data)
    alpha, deep_digest = _unseen(picture.raster)
    if alpha is not None:
        digest.update(alpha.data)
    digest.update(deep_digest)
    return Layers(picture.pixels, alpha, bool(deep_digest), digest.digest())


def _unseen(raster: Raster) -> tuple[np.ndarray | None, bytes]:
    """The alpha, and a digest of the samples if they need more than eight bits."""
    corner, (columns, rows) = raster.rectangle(0, 0, 1, 1), raster.grid
    has_alpha = corner.ndim == 3 and corner.shape[2] in (2, 4) and not raster.cmyk
    if corner.dtype == np.uint8 and not has_alpha:
        return None, b""
    alpha = np.full((rows, columns), 255, np.uint8)
    samples, deep = xxhash.xxh3_128(), False
    for top in range(0, rows, BAND_ROWS):
        band = raster.rectangle(0, top, columns, min(top + BAND_ROWS, rows))
        if has_alpha:
            opaque = 1 if band.dtype.kind == "f" else np.iinfo(band.dtype).max
            alpha[top : top + BAND_ROWS] = np.rint(band[..., -1] * np.float32(255 / opaque)).clip(0, 255)
        if band.dtype != np.uint8:
            # Eight bits that were widened to sixteen are all multiples of 257.
            deep = deep or band.dtype != np.uint16 or bool((band % 257).any())
            samples.update(np.ascontiguousarray(band).data)
    upright = None if alpha.min() == 255 else np.ascontiguousarray(turn_upright(alpha, raster.orientation))
    return upright, samples.digest() if deep else b""
