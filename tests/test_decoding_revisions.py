import io
from datetime import datetime

import numpy as np
import pytest

from regionseek.imaging import DECODER_VERSION, decode
from regionseek.imaging.revisions import Recheck, deserves_retry, may_affect, recheck
from test_decoding_samples import camera_exif, camera_raw, encode, in_named_space, noise, scene, tiff, white_logo

FLOATS = scene()[..., 0] / np.float32(255)
MISREAD = {
    "Adobe RGB": lambda: encode(scene(), "JPEG", exif=camera_exif(0xFFFF, "R03")),
    "HEIC of an odd width": lambda: encode(scene(1080, 64), "HEIF"),
    "Display P3 HEIC": lambda: in_named_space(scene(), "HEIF", 12, 13),
    "PQ AVIF": lambda: in_named_space(scene(), "AVIF", 9, 16),
    "PQ PNG": lambda: in_named_space(scene(), "PNG", 9, 16),
    "big-endian floats": lambda: tiff(FLOATS, byteorder=">", compression="zlib"),
    "JPEG XL": lambda: encode(scene(), "JXL"),
    "oblong pixels": lambda: camera_raw(scene(), extra_tags=[(50718, "2I", 2, (2, 1, 1, 1))]),
    "lossless white WebP": lambda: encode(white_logo(), "WEBP", lossless=True),
    **{
        f"white {format}": lambda format=format: encode(white_logo(), format)
        for format in ("PNG", "GIF", "WEBP", "TIFF", "AVIF", "JPEG2000")
    },
}
READ_RIGHTLY = {
    "camera JPEG": lambda: encode(scene(), "JPEG", exif=camera_exif()),
    "JPEG dated in XMP": lambda: encode(scene(), "JPEG", xmp=b"<xmp:CreateDate>2019-06-15</xmp:CreateDate>"),
    "little-endian floats": lambda: tiff(FLOATS, compression="zlib"),
    "RAW": lambda: camera_raw(scene()),
    **{
        format: lambda format=format: encode(scene(), format, exif=camera_exif())
        for format in ("PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "JPEG2000")
    },
}


@pytest.mark.parametrize("name", MISREAD)
def test_what_the_first_decoder_misread_is_decoded_again_once(name):
    data = MISREAD[name]()
    assert may_affect(1, decode(data).format) and recheck(io.BytesIO(data), 1).decode_again
    assert not may_affect(DECODER_VERSION, decode(data).format)
    assert not recheck(io.BytesIO(data), DECODER_VERSION).decode_again


@pytest.mark.parametrize("name", READ_RIGHTLY)
def test_the_rest_only_gets_todays_date(name, tmp_path):
    path = tmp_path / "image"
    path.write_bytes(READ_RIGHTLY[name]())
    with path.open("rb") as file:
        assert recheck(file, 1) == Recheck(False, decode(path.read_bytes()).taken)


class CountingFile(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        block = super().read(size)
        self.bytes_read += len(block)
        return block


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_only_headers_are_read(format):
    file = CountingFile(encode(noise(600, 600, 3), format, exif=camera_exif()))
    assert recheck(file, 1) == Recheck(False, datetime(2021, 3, 4, 5, 6, 7))
    assert file.bytes_read < 2000


def test_a_file_that_makes_no_sense_is_left_to_the_decoder():
    assert recheck(io.BytesIO(b"\xff\xd8\xff\xe0"), 1).decode_again


def test_which_refusals_are_tried_again():
    mended = ["cut off: the file ends before its JPEG data does", "damaged or cut-off PNG data"]
    mended += ["not an image in a supported format", "TIFF with no image data, or with more channels than a photo has"]
    assert all(deserves_retry(1, reason) and not deserves_retry(DECODER_VERSION, reason) for reason in mended)
    assert not deserves_retry(1, "empty file") and not deserves_retry(1, "12-bit JPEG is not supported")
