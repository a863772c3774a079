"""Camera RAW, developed by LibRaw through the extra `formats`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

from ...errors import UnreadableImage
from ..containers import file_size
from ..failures import cut_off, import_optional
from ..metadata import read_metadata
from ..raster import Raster
from ..request import Request
from .stored_image import StoredImage

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


class RawImage(StoredImage):
    def __init__(self, file: BinaryIO, format: str) -> None:
        self.format, self._file, self._file_bytes = format, file, file_size(file)
        with self._opened() as raw:
            sizes, recorded = raw.sizes, raw.other.timestamp
        self._sensor_pixels = sizes.raw_width * sizes.raw_height
        # LibRaw stretches one side until the pixels are square.
        self.pixel_aspect = aspect = sizes.pixel_aspect
        self.size = int(sizes.width * max(aspect, 1) + 0.5), int(sizes.height / min(aspect, 1) + 0.5)
        metadata = read_metadata(file)
        # LibRaw also knows the dates of formats that are not TIFF inside, but it settles for the last edit's.
        taken = metadata.taken or (recorded if recorded and recorded.timestamp() > 0 else None)
        self.metadata = replace(metadata, orientation=_ORIENTATION_OF_FLIP[sizes.flip & 7], taken=taken)

    def decoder_bytes(self, request: Request) -> int:
        return self._file_bytes + 24 * self._sensor_pixels

    def read(self, request: Request) -> Raster:
        # Half size takes one pixel from each cell of the colour filter, and so skips demosaicing.
        half_size = self.spare_resolution(request) >= 2
        with self._opened() as raw:
            return self.raster(
                raw.postprocess(half_size=half_size, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92))
            )

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        rawpy = import_optional("rawpy", "camera RAW")
        with rawpy.RawPy() as raw:
            try:
                if isinstance(self._file, io.BufferedReader) and isinstance(self._file.name, str | bytes):
                    raw.open_file(os.fsdecode(self._file.name))  # which reads only the headers
                else:
                    self._file.seek(0)
                    raw.open_buffer(self._file)
                yield raw
            except rawpy.LibRawFileUnsupportedError as error:
                raise UnreadableImage("RAW file that is damaged or from a camera that LibRaw does not know") from error
            except rawpy.LibRawIOError as error:
                raise cut_off("RAW") from error


open_image = RawImage
