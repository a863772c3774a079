"""TIFF, and the camera RAW files that pose as one."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import MAX_SAMPLESPERPIXEL, ImageFileDirectory_v2, TiffImageFile

from ...errors import UnreadableImage
from ..colour import declared_space
from ..containers import file_size, read_at
from ..directories import empty_directory, is_big_tiff, read_directory
from ..failures import cut_off
from ..metadata import read_metadata
from ..raster import Raster
from ..request import Request
from .pillow_limit import at_any_size
from .raw import RawImage
from .stored_image import StoredImage

_SENSOR_PHOTOMETRICS = (32803, 34892)  # colour filter array, linear raw
_SENSOR_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)  # the camera makers' own
_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2
_PREVIEW_OR_MASK = 0b101  # bits of NewSubfileType
# libtiff hands over samples in the machine's byte order, and Pillow before 13.1 would swap these once more.
_NATIVE_RAW_MODES = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def open_image(file: BinaryIO, format: str) -> StoredImage:
    header = read_at(file, 0, 16)
    if len(header) < (16 if is_big_tiff(header) else 8):
        raise cut_off("TIFF")
    tags = read_directory(file)
    if file.tell() >= file_size(file) and not {Tag.StripOffsets, Tag.TileOffsets} & set(tags):
        raise cut_off("TIFF")
    if _is_camera_raw(file, tags):
        return RawImage(file, "RAW")
    return TiffImage(file, tags)


class TiffImage(StoredImage):
    """One page."""

    format = "TIFF"

    def __init__(self, file: BinaryIO, tags: ImageFileDirectory_v2) -> None:
        self._file, self._file_bytes, self._tags = file, file_size(file), tags
        self._offsets: tuple[int, ...] = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets) or ()
        lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts) or ()
        if any(offset + length > self._file_bytes for offset, length in zip(self._offsets, lengths, strict=False)):
            raise cut_off("TIFF")
        if not self._offsets or tags.get(Tag.SamplesPerPixel, 1) > MAX_SAMPLESPERPIXEL:
            raise UnreadableImage("TIFF with no image data, or with more channels than a photo has")
        self.size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
        self.metadata = read_metadata(file, directory=tags.offset)
        self._image = image = _open_page(file, tags, self.orientation)
        self.transparent = image.has_transparency_data
        marked = self.metadata.named_space if image.mode == "RGB" else None
        self.colour_space = declared_space(None if image.mode == "LAB" else tags.get(Tag.InterColorProfile), marked)
        self._plain_type = _plain_sample_type(tags)
        self.swapped_by_libtiff = image.use_load_libtiff and tags.prefix == b"MM" and image.mode in ("F", "I")

    def decoder_bytes(self, request: Request) -> int:
        if self._plain_type is not None:
            return self._file_bytes
        pixels = self.size[0] * self.size[1]
        copies = 1 if self.orientation == 1 else 2  # Pillow turns a TIFF as it loads it.
        strip_bytes = 8 * pixels // len(self._offsets)
        return self._file_bytes + 4 * pixels * copies + strip_bytes

    def read(self, request: Request) -> Raster:
        if self._plain_type is not None:
            return self.raster(self._view_samples(self._plain_type))
        image, tags = self._image, self._tags
        # Given its memory, the plug-in does not impose Pillow's own pixel limit.
        image.im = Image.new(image.mode, self.size, None).im
        if self.swapped_by_libtiff:
            image.tile = [
                _with_raw_mode(tile, _NATIVE_RAW_MODES.get(_raw_mode(tile), _raw_mode(tile))) for tile in image.tile
            ]
        elif not image.use_load_libtiff and set(tags.get(Tag.BitsPerSample, ())) == {16}:
            # Pillow takes the separate planes of a 16-bit file for 8-bit ones, which gives noise.
            suffix = ";16L" if tags.prefix == b"II" else ";16B"
            image.tile = [
                _with_raw_mode(tile, _raw_mode(tile) + suffix) if len(_raw_mode(tile)) == 1 else tile
                for tile in image.tile
            ]
        image.load()
        # Pillow inverts only 8 bits and fewer.
        inverted = image.mode.startswith("I;16") and tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
        white = 4095 if tags.get(Tag.BitsPerSample) == (12,) else None
        return self.raster(~np.asarray(image) if inverted else image, size=image.size, orientation=1, white=white)

    def _view_samples(self, sample_type: np.dtype) -> np.ndarray:
        (width, height), channels = self.size, self._tags.get(Tag.SamplesPerPixel, 1)
        samples = np.frombuffer(read_at(self._file, 0), sample_type, width * height * channels, self._offsets[0])
        if self._tags.get(Tag.PlanarConfiguration) == 2:
            return samples.reshape(channels, height, width).transpose(1, 2, 0)
        return samples.reshape(height, width, channels)

    def count_frames(self) -> int:
        return 1 + sum(1 for _ in self._later_pages())

    def later_frames(self, request: Request) -> Iterator[Raster]:
        for tags in self._later_pages():
            page = TiffImage(self._file, tags)
            page.admit(request)
            yield page.read(request)

    def _later_pages(self) -> Iterator[ImageFileDirectory_v2]:
        tags, seen = self._tags, {self._tags.offset}
        while tags.next and tags.next not in seen:
            if tags.next >= self._file_bytes:
                raise cut_off("TIFF")
            seen.add(tags.next)
            tags = read_directory(self._file, tags.next)
            if not tags.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                yield tags


class _Page(TiffImageFile):
    """Pillow's plug-in, begun at any directory. So it needs no earlier page, and reads big-endian BigTIFF too."""

    def __init__(self, file: BinaryIO, tags: ImageFileDirectory_v2, orientation: int) -> None:
        self._directory = empty_directory(read_at(file, 0, 16))
        self._directory.next = tags.offset
        self._orientation = orientation
        file.seek(0)
        super().__init__(file)

    def __setattr__(self, name: str, value: object) -> None:
        """Our directory takes the place of the one that the plug-in makes from the file's header."""
        super().__setattr__(name, self._directory if name == "tag_v2" else value)

    def getexif(self) -> Image.Exif:
        """Only what the plug-in needs to turn the page."""
        exif = Image.Exif()
        exif[Tag.Orientation] = self._orientation
        return exif


def _open_page(file: BinaryIO, tags: ImageFileDirectory_v2, orientation: int) -> TiffImageFile:
    try:
        return at_any_size(lambda: _Page(file, tags, orientation))
    except SyntaxError as error:
        if "unknown pixel mode" in str(error):
            raise UnreadableImage("TIFF with an unsupported kind of pixel, such as floating-point colour") from None
        raise


def _raw_mode(tile: Any) -> str:
    return tile.args[0]


def _with_raw_mode(tile: Any, raw_mode: str) -> Any:
    return tile._replace(args=(raw_mode, *tile.args[1:]))


def _is_camera_raw(file: BinaryIO, first: ImageFileDirectory_v2) -> bool:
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
        for tags in (first, *(read_directory(file, offset) for offset in offsets[:8]))
    )


def _plain_sample_type(tags: ImageFileDirectory_v2) -> np.dtype | None:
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
    sample = np.dtype(f"{'<' if tags.prefix == b'II' else '>'}u{bits.pop() // 8}")
    return sample if sum(lengths) == tags[Tag.ImageWidth] * tags[Tag.ImageLength] * channels * sample.itemsize else None
