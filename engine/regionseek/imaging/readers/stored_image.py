"""What every reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from ..colour import ColourSpace
from ..metadata import Metadata
from ..orientation import upright_size
from ..raster import Raster
from ..request import Request


class StoredImage(ABC):
    """An image whose headers have been read. Making one decodes no pixels and takes no memory for them."""

    format: str
    size: tuple[int, int]  # width and height, before `orientation` is applied
    metadata = Metadata()
    colour_space: ColourSpace = None
    transparent = False  # whether it can hold transparent pixels

    @property
    def orientation(self) -> int:
        return self.metadata.orientation

    @abstractmethod
    def decoder_bytes(self, request: Request) -> int:
        """The most memory that `read` takes, the file's own bytes included."""

    @abstractmethod
    def read(self, request: Request) -> Raster:
        """The first frame. A reader that can skip detail gives no more than the request needs."""

    def count_frames(self) -> int:
        return 1

    def later_frames(self, request: Request) -> Iterator[Raster]:
        """The frames after the first, once that has been read. Each is valid until the next is asked for."""
        return iter(())

    def spare_resolution(self, request: Request) -> float:
        """How many times longer the wanted part is than the result."""
        return max(request.box_within(*upright_size(self.size, self.orientation))[2:]) / request.side

    def peak_bytes(self, request: Request) -> int:
        width, height = self.size
        shrinking_bytes = 16 * width * min(height, request.side)
        return self.decoder_bytes(request) + shrinking_bytes

    def admit(self, request: Request) -> int:
        """Refuse the image if it is over the request's limits; else give the memory that it needs."""
        needed = self.peak_bytes(request)
        request.admit(*self.size, needed)
        return needed

    def raster(self, samples: np.ndarray | Image.Image, **differences: Any) -> Raster:
        """These samples, with what the headers say of them."""
        cmyk = isinstance(samples, Image.Image) and samples.mode == "CMYK"
        stated: dict[str, Any] = {"size": self.size, "orientation": self.orientation, "cmyk": cmyk} | differences
        return Raster(samples, self.format, taken=self.metadata.taken, colour_space=self.colour_space, **stated)
