"""Files made for the decoding tests, and a check that the tests' own makers are sound."""

import io

import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401  registers the encoder
import tifffile
from PIL import Image

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "JPEG2000", "AVIF", "HEIF", "JXL", "PPM"]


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
    else:
        image.save(file, format, **options)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def camera_raw(pixels, orientation=1, dng=True):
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
        writer.write(mosaic.astype(np.uint16), photometric="cfa", extratags=pattern)
    return file.getvalue()


def difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def test_the_made_raw_file_would_fool_a_plain_tiff_reader():
    assert Image.open(io.BytesIO(camera_raw(scene()))).size == (12, 8)
