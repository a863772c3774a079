"""The formats whose pixels Pillow's own plug-ins decode."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import BinaryIO, NamedTuple

from PIL import Image, ImageFile

from ...errors import RegionseekError
from ..colour import declared_space
from ..containers import MemoryFile, check_boxes, file_size, read_at
from ..failures import cut_off, require_memory
from ..metadata import metadata_of
from ..raster import Raster
from ..request import Request
from .stored_image import StoredImage


class _Plugin(NamedTuple):
    name: str
    bytes_per_pixel: int  # at the peak
    animated: bool = False
    library: str = "Image"


_PLUGINS = {
    "PNG": _Plugin("Png", 4, animated=True),
    "GIF": _Plugin("Gif", 4, animated=True),
    "WEBP": _Plugin("WebP", 18, animated=True, library="_webp"),
    "AVIF": _Plugin("Avif", 18, animated=True, library="_avif"),
    "JPEG2000": _Plugin("Jpeg2K", 28),
    "BMP": _Plugin("Bmp", 4),
    "PPM": _Plugin("Ppm", 12),
    "PSD": _Plugin("Psd", 16),
    "ICO": _Plugin("Ico", 8),
    "TGA": _Plugin("Tga", 8),
    "QOI": _Plugin("Qoi", 12),
    "DDS": _Plugin("Dds", 12),
    "SGI": _Plugin("Sgi", 12),
    "PCX": _Plugin("Pcx", 4),
}


class _Stream(MemoryFile):
    """Notes whether a decoder asked for bytes that the file does not have."""

    ran_out = False

    def read(self, size: int | None = -1, /) -> bytes:
        block = super().read(size)
        self.ran_out |= not block and self.tell() >= len(self.getvalue())  # Pillow may ask only for what is left
        return block


class PluginImage(StoredImage):
    """A subclass reads the headers itself where the plug-in would miss something, or take memory for pixels."""

    def __init__(self, file: BinaryIO, format: str) -> None:
        self.file = file
        self.format = format
        self._file_size = file_size(file)
        self.read_headers()

    def read_headers(self) -> None:
        if self.format in ("AVIF", "JPEG2000"):
            check_boxes(self.file, self.format)
        self.size = self.image.size
        self.metadata = metadata_of(self.image)
        profile = None if self.image.mode == "LAB" else self.image.info.get("icc_profile")
        self.colour_space = declared_space(profile, self.metadata.named_space)
        self.transparent = self.image.has_transparency_data

    def bytes_for_plugin(self) -> bytes:
        return read_at(self.file, 0)

    @cached_property
    def _stream(self) -> _Stream:
        return _Stream(self.bytes_for_plugin())

    @cached_property
    def image(self) -> Image.Image:
        """`Image.open` would try other formats and impose Pillow's own pixel limit."""
        plugin = _PLUGINS[self.format]
        # A plug-in that once fails to load its library, for lack of memory say, never tries again.
        import_module(f"PIL.{plugin.library}")
        module = import_module(f"PIL.{plugin.name}ImagePlugin")
        with self._noticing_cuts():
            if self.format == "ICO":  # its largest size; the plug-in's own class would decode it at once
                return module.IcoFile(self._stream).frame(0)
            return getattr(module, f"{plugin.name}ImageFile")(self._stream)

    def decoder_bytes(self, request: Request) -> int:
        return 2 * self._file_size + _PLUGINS[self.format].bytes_per_pixel * self.size[0] * self.size[1]

    def read(self, request: Request) -> Raster:
        require_memory(self.decoder_bytes(request))  # Some plug-ins crash when an allocation fails.
        image = self.image
        request.check_pixels(*image.size)
        with self._noticing_cuts():
            image.load()
        # A host program may have told Pillow to pad cut-off files, and older versions always pad DDS.
        if self._stream.ran_out and (ImageFile.LOAD_TRUNCATED_IMAGES or self.format == "DDS"):
            raise cut_off(self.format)
        return self.raster(image, size=image.size, white=white_of(image))

    def count_frames(self) -> int:
        return getattr(self.image, "n_frames", 1) if _PLUGINS[self.format].animated else 1

    def later_frames(self, request: Request) -> Iterator[Raster]:
        # Counting moves a GIF's plug-in to its end and back, so it gets one of its own.
        for number in range(1, type(self)(self.file, self.format).count_frames()):
            self.image.seek(number)
            yield self.read(request)

    @contextmanager
    def _noticing_cuts(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, RegionseekError):
            raise
        except Exception as error:
            if self._stream.ran_out or "truncated" in str(error).lower():
                raise cut_off(self.format) from error
            raise


def white_of(image: Image.Image) -> int | None:
    """Pillow holds the 16-bit grey of these formats in 32 bits."""
    return 65535 if image.mode == "I" and image.format in ("PNG", "PPM") else None


open_image = PluginImage
