"""The merged image of a Photoshop file."""

import cv2
import numpy as np

from ...errors import UnreadableImage
from ..containers import read_at
from ..raster import Raster
from ..request import Request
from .plugins import PluginImage

_HEADER_BYTES = 26


class PsdImage(PluginImage):
    def read_headers(self) -> None:
        if (depth := int.from_bytes(read_at(self.file, 22, 2))) in (16, 32):
            raise UnreadableImage(f"{depth}-bit PSD is not supported")
        super().read_headers()
        # Pillow takes any fourth channel for transparency. Only a negative count of layers says that it is;
        # otherwise it is a saved selection.
        position = _HEADER_BYTES
        for _ in ("palette", "resources"):
            position += 4 + int.from_bytes(read_at(self.file, position, 4))
        layers = read_at(self.file, position, 10)
        self.transparent &= any(layers[:4]) and any(layers[4:8]) and int.from_bytes(layers[8:], signed=True) < 0

    def read(self, request: Request) -> Raster:
        raster = super().read(request)
        if self.image.mode != "RGBA":
            return raster
        if not self.transparent:
            return self.raster(self.image.convert("RGB"))
        # Photoshop has laid the merged colours on white already.
        samples = np.array(self.image)
        backdrop = cv2.cvtColor(255 - samples[..., 3], cv2.COLOR_GRAY2RGB)
        samples[..., :3] = cv2.subtract(samples[..., :3], backdrop)
        return self.raster(samples, premultiplied=True)


open_image = PsdImage
