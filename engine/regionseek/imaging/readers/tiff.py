"""The first page of a TIFF, and the camera RAW files that pose as one."""

import io
from itertools import accumulate

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import MAX_SAMPLESPERPIXEL, ImageFileDirectory_v2, TiffImageFile

from ...errors import UnreadableImage
from ..exif import read_exif
from ..formats import cut_off
from ..raster import Raster
from ..request import Request
from . import raw
from .plugins import from_pillow

_SENSOR_PHOTOMETRICS = (32803, 34892)  # colour filter array, linear raw
_SENSOR_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # the camera makers' own
_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2


def read(data: bytes, request: Request) -> Raster:
    tags = _directory(data)
    if _is_camera_raw(data, tags):
        return raw.read(data, request)
    offsets = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets) or ()
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts) or ()
    if any(offset + length > len(data) for offset, length in zip(offsets, lengths, strict=False)):
        raise cut_off("TIFF")
    if not offsets or tags.get(Tag.SamplesPerPixel, 1) > MAX_SAMPLESPERPIXEL:
        raise UnreadableImage("TIFF with no image data, or with more channels than a photo has")
    size = width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    request.check_pixels(width, height)
    try:
        image = TiffImageFile(io.BytesIO(data))
    except SyntaxError as error:
        if "unknown pixel mode" in str(error):
            raise UnreadableImage("TIFF with an unsupported kind of pixel, such as floating-point colour") from error
        raise

    in_place = _view_samples(data, tags)
    if in_place is not None:
        request.admit(width, height, len(data))
        return Raster(in_place, "TIFF", size, *read_exif(image), image.info.get("icc_profile"))

    copies = 1 if tags.get(Tag.Orientation, 1) == 1 else 2  # Pillow turns a TIFF as it loads it.
    strip_bytes = 8 * width * height / len(offsets)
    request.admit(width, height, len(data) + 4 * width * height * copies + strip_bytes)
    # Given its memory, the plug-in does not impose Pillow's own pixel limit.
    image.im = Image.new(image.mode, size, None).im
    if tags.get(Tag.PlanarConfiguration) == 2 and tags.get(Tag.BitsPerSample, (1,))[0] == 16:
        _widen_planes(image, ";16L" if data[:2] == b"II" else ";16B")
    image.load()
    raster = from_pillow(image, "TIFF")
    if tags.get(Tag.BitsPerSample) == (12,):
        raster.white = 4095
    if image.mode.startswith("I;16") and tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        raster.samples = ~np.asarray(image)  # Pillow inverts only 8 bits and fewer.
    return raster


def _widen_planes(image: TiffImageFile, suffix: str) -> None:
    """Pillow takes the uncompressed planes of a 16-bit file for 8-bit ones, which gives noise."""
    for number, tile in enumerate(image.tile):
        if tile.codec_name == "raw" and isinstance(tile.args, tuple) and len(tile.args[0]) == 1:
            image.tile[number] = tile._replace(args=(tile.args[0] + suffix, *tile.args[1:]))


def _directory(data: bytes, offset: int | None = None) -> ImageFileDirectory_v2:
    header_length = 16 if data[2] == ord("+") else 8
    if len(data) < header_length:
        raise cut_off("TIFF")
    tags = ImageFileDirectory_v2(data[:header_length])
    stream = io.BytesIO(data)
    stream.seek(min(len(data), offset or tags.next or 0))
    tags.load(stream)
    if offset is None and stream.tell() >= len(data) and not {Tag.StripOffsets, Tag.TileOffsets} & set(tags):
        raise cut_off("TIFF")
    return tags


def _is_camera_raw(data: bytes, first: ImageFileDirectory_v2) -> bool:
    """The first page of most RAW files is a thumbnail; the sensor's data hangs below it."""
    if Tag.DNGVersion in first:
        return True
    children = first.get(Tag.SubIFDs, ())
    offsets = children if isinstance(children, tuple) else (children,)
    if offsets and Tag.Make in first and first.get(Tag.NewSubfileType) == 1:
        return True
    return any(
        tags.get(Tag.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS
        or tags.get(Tag.Compression) in _SENSOR_COMPRESSIONS
        for tags in (first, *(_directory(data, offset) for offset in offsets[:8]))
    )


def _view_samples(data: bytes, tags: ImageFileDirectory_v2) -> np.ndarray | None:
    """Uncompressed grey or RGB in consecutive strips, as scanners write it, needs no decoding and no copy."""
    channels = tags.get(Tag.SamplesPerPixel, 1)
    bits = set(tags.get(Tag.BitsPerSample, ()))
    offsets, lengths = tags.get(Tag.StripOffsets, ()), tags.get(Tag.StripByteCounts, ())
    if not (
        tags.get(Tag.Compression, 1) == tags.get(Tag.FillOrder, 1) == 1
        and (tags.get(Tag.PhotometricInterpretation), channels) in ((_GREY, 1), (_RGB, 3))
        and bits in ({8}, {16})
        and set(tags.get(Tag.SampleFormat, (1,))) == {1}
        and offsets
        and offsets == tuple(accumulate(lengths[:-1], initial=offsets[0]))
    ):
        return None
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    sample = np.dtype(f"{'<' if data[:2] == b'II' else '>'}u{bits.pop() // 8}")
    if sum(lengths) != width * height * channels * sample.itemsize:
        return None
    samples = np.frombuffer(data, sample, width * height * channels, offsets[0])
    if tags.get(Tag.PlanarConfiguration) == 2:
        return samples.reshape(channels, height, width).transpose(1, 2, 0)
    return samples.reshape(height, width, channels)
