"""What a file tells of how it was made: its compression, and the camera that took it."""

import io
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from .formats import identify

LOSSLESS_FORMATS = ("BMP", "GIF", "PNG", "PPM", "RAW", "TIFF")
_PLUGINS = {"JPEG": "Jpeg", "WEBP": "WebP", "TIFF": "Tiff", "PNG": "Png", "AVIF": "Avif"}
_LONGEST_JPEG_SIDE = 65_500


@dataclass(frozen=True)
class JpegSettings:
    tables: tuple[tuple[int, ...], ...]  # of quantisation: luma first, each 8x8 row by row
    subsampling: int

    def applied_to(self, pixels: np.ndarray) -> np.ndarray:
        """RGB pixels as they come back from a JPEG that is saved with these settings."""
        if max(pixels.shape) > _LONGEST_JPEG_SIDE:
            return pixels
        saved = io.BytesIO()
        Image.fromarray(pixels).save(saved, "JPEG", qtables=list(map(list, self.tables)), subsampling=self.subsampling)
        size = pixels.shape[1], pixels.shape[0]
        return np.asarray(Image.frombytes("RGB", size, saved.getvalue(), "jpeg", "RGB", ""))


@dataclass(frozen=True)
class Provenance:
    lossless: bool
    jpeg: JpegSettings | None = None
    names_camera: bool = False
    has_maker_note: bool = False  # cameras write one, and most editors drop it
    subsecond: str = ""  # the digits after the point in the time taken


def read_provenance(data: bytes) -> Provenance:
    """Of a file that decodes. Metadata that is broken counts as absent."""
    format = identify(data)
    known = Provenance(lossless=format in LOSSLESS_FORMATS or (format == "WEBP" and _webp_picture(data)[0] == b"VP8L"))
    try:
        exif = Image.Exif()
        if format == "HEIF":
            exif.load(import_module("pillow_heif").open_heif(io.BytesIO(data)).info.get("exif") or b"")
        elif format in _PLUGINS:
            plugin = import_module(f"PIL.{_PLUGINS[format]}ImagePlugin")
            image = getattr(plugin, f"{_PLUGINS[format]}ImageFile")(io.BytesIO(data))
            if format == "JPEG":
                tables = tuple(tuple(table) for _, table in sorted(image.quantization.items()))
                known = replace(known, jpeg=JpegSettings(tables, plugin.get_sampling(image)))
            if format == "TIFF" or "exif" in image.info:
                exif = image.getexif()
        capture = exif.get_ifd(IFD.Exif)
        return replace(
            known,
            names_camera=Base.Make in exif or Base.Model in exif,
            has_maker_note=Base.MakerNote in capture,
            subsecond=str(capture.get(Base.SubsecTimeOriginal, "")).strip(" \0"),
        )
    except MemoryError:
        raise
    except Exception:  # Pillow's parsers fail in many ways
        return known


def saved_as_webp(pixels: np.ndarray, like: bytes) -> np.ndarray:
    """RGB pixels as they come back from libwebp, at the quality that gives as many bytes as in another lossy WebP.

    The format does not record the quality, so it is searched for.
    """

    @cache
    def saved(quality: int) -> bytes:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "WEBP", quality=quality)
        return file.getvalue()

    wanted = _webp_picture(like)[1]
    nearest = bisect_left(range(100), wanted, key=lambda quality: _webp_picture(saved(quality))[1])
    # Bytes do not quite rise with the quality.
    around = sorted(range(max(0, nearest - 2), min(nearest + 3, 101)), key=lambda quality: abs(quality - nearest))
    quality = next((quality for quality in around if _webp_picture(saved(quality))[1] == wanted), nearest)
    return np.asarray(Image.open(io.BytesIO(saved(quality))).convert("RGB"))


def _webp_picture(data: bytes) -> tuple[bytes, int]:
    """The kind and length of the chunk that holds the first frame."""
    position = 12
    while (kind := data[position : position + 4]) not in (b"VP8L", b"VP8 ", b""):
        length = int.from_bytes(data[position + 4 : position + 8], "little")
        # A frame of an animation holds chunks of its own, after 16 bytes.
        position += 8 + (16 if kind == b"ANMF" else length + length % 2)
    return kind, int.from_bytes(data[position + 4 : position + 8], "little")
