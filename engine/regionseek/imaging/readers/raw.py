"""Camera RAW, developed by LibRaw through the extra `formats`."""

import io

from ...errors import MissingExtra, UnreadableImage
from ..exif import read_exif
from ..formats import cut_off
from ..raster import Raster
from ..request import Request

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def read(data: bytes, request: Request) -> Raster:
    try:
        import rawpy
    except ImportError as error:
        raise MissingExtra("formats", "camera RAW") from error

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
            sizes = raw.sizes
            # Half size takes one pixel from each cell of the colour filter, and so skips demosaicing.
            half_size = request.spare_resolution(sizes.width, sizes.height) >= 2
            request.admit(sizes.width, sizes.height, len(data) + 24 * sizes.raw_width * sizes.raw_height)
            samples = raw.postprocess(half_size=half_size, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92))
        except rawpy.LibRawFileUnsupportedError as error:
            raise UnreadableImage("RAW file that is damaged or from a camera that LibRaw does not know") from error
        except rawpy.LibRawIOError as error:
            raise cut_off("RAW") from error
    _, taken = read_exif(data)
    return Raster(samples, "RAW", (sizes.width, sizes.height), _ORIENTATION_OF_FLIP[sizes.flip & 7], taken)
