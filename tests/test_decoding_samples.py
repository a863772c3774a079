"""Files made for the decoding tests, and a check that the tests' own makers are sound."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401  registers the encoder
import tifffile
from PIL import Image

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "JPEG2000", "AVIF", "HEIF", "JXL", "PPM"]
FORMATS += ["TGA", "QOI", "DDS", "SGI", "PCX", "PSD"]


def scene(width=96, height=64):
    """Smooth, colourful and without symmetry."""
    coarse = np.random.default_rng(1).integers(30, 226, (4, 6, 3), dtype=np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def noise(*shape):
    return np.random.default_rng(2).integers(0, 256, shape, dtype=np.uint8)


def encode(image, format, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    file = io.BytesIO()
    if format == "HEIF":
        pillow_heif.from_pillow(image).save(file, **options)
    elif format == "PSD":
        return photoshop(np.asarray(image))
    else:
        image.save(file, format, **options)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def camera_raw(pixels, orientation=1, dng=True, extra_tags=()):
    """Laid out as cameras do: a black thumbnail first, and the Bayer mosaic in a sub-directory."""
    linear = (pixels / 255) ** 2.2 * 65535
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    tags = [(274, "H", 1, orientation), (36867, "s", 0, "2020:02:03 04:05:06")]
    if dng:
        tags += [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Test"), (50728, "2I", 3, (1, 1) * 3)]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.zeros((8, 12, 3), np.uint8), subfiletype=1, subifds=1, extratags=tags)
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        writer.write(mosaic.astype(np.uint16), photometric="cfa", extratags=[*pattern, *extra_tags])
    return file.getvalue()


def photoshop(pixels, layer_count=0, resources=b""):
    """The merged image alone, uncompressed. A negative count of layers makes a fourth channel transparency."""
    height, width, channels = pixels.shape
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, channels, height, width, 8, 3)
    layers = struct.pack(">Ih", 2, layer_count) if layer_count else b""
    sections = b"".join(len(section).to_bytes(4) + section for section in (b"", resources, layers))
    return header + sections + bytes(2) + np.moveaxis(pixels, 2, 0).tobytes()


def photoshop_resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


def with_chunk(png, kind, payload, sound=True, at_end=False):
    chunk = len(payload).to_bytes(4) + kind + payload + (zlib.crc32(kind + payload) ^ (not sound)).to_bytes(4)
    position = len(png) - 12 if at_end else 33
    return png[:position] + chunk + png[position:]


def in_named_space(pixels, format, primaries, transfer):
    """Marked with the code points of ITU-T H.273, and with no ICC profile."""
    if format == "HEIF":
        return encode(pixels, format, quality=90, color_primaries=primaries, transfer_characteristics=transfer)
    if format == "PNG":
        return with_chunk(encode(pixels, format), b"cICP", bytes([primaries, transfer, 0, 1]))
    data = encode(pixels, format, quality=95, subsampling="4:4:4")
    position = data.index(b"colrnclx") + 8
    return data[:position] + struct.pack(">HH", primaries, transfer) + data[position + 4 :]


def camera_exif(colour_space=1, interoperability="R98"):
    exif = Image.Exif()
    exif[0x8769] = {36867: "2021:03:04 05:06:07", 0xA001: colour_space, 0xA005: {1: interoperability}}
    return exif.tobytes()


def white_logo(width=200, height=120, colour=(255, 255, 255), opacity=255):
    """With smoothed edges, and black hidden under what is transparent."""
    alpha = np.zeros((height, width), np.uint8)
    cv2.circle(alpha, (width // 3, height // 2), height // 3, opacity, height // 8, cv2.LINE_AA)
    return np.dstack([np.where(alpha[..., None] > 0, colour, 0).astype(np.uint8), alpha])


def area_weights(before, after):
    edges = np.arange(after + 1) * before / after
    overlap = np.minimum(edges[1:, None], np.arange(before) + 1) - np.maximum(edges[:-1, None], np.arange(before))
    return overlap.clip(0) * after / before


def difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def test_the_made_raw_file_would_fool_a_plain_tiff_reader():
    assert Image.open(io.BytesIO(camera_raw(scene()))).size == (12, 8)
