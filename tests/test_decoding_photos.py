"""Real photos in every format, at random sizes, depths and orientations, against a plain full decode."""

import io
import random
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from regionseek.imaging import decode
from test_decoding_samples import FORMATS, area_weights, difference, encode, tiff

PHOTOS = sorted((Path(__file__).parent.parent / "data/photos").glob("*/*.jpg"))
# Mean error in levels of 255, which is that of rounding: we and the reference both take exact means over areas.
MOST_ERROR = 0.6
# A reduced JPEG has its edges rounded to whole reduced pixels, so it may also be off by this much of a pixel.
MOST_SHIFT = 0.5
QUICKLY = {"AVIF": {"speed": 10}, "WEBP": {"method": 0}, "JXL": {"effort": 1}, "PNG": {"compress_level": 1}}
QUICKLY["HEIF"] = {"enc_params": {"preset": "ultrafast"}}


def random_file(format, long_side, generator):
    # Only JPEG's decoder is quick enough, and only it changes, at the full size of a photo.
    short_sides = (
        (long_side // 3, long_side * 3 // 4) if format == "JPEG" else (33, min(long_side, 200_000 // long_side))
    )
    size = [long_side, generator.randint(*short_sides)]
    generator.shuffle(size)
    photo = Image.open(generator.choice(PHOTOS)).convert("RGB").resize(size, Image.Resampling.BICUBIC)
    orientation, depth = generator.randint(1, 8), generator.choice(["colour", "colour", "grey", "deep"])
    exif = Image.Exif()
    exif[274] = orientation
    options = {"exif": exif.tobytes(), **QUICKLY.get(format, {})}
    deep = np.asarray(photo) * np.uint16(257)
    if depth == "deep" and format == "TIFF":
        layout = {"byteorder": generator.choice("<>"), "compression": generator.choice([None, "zlib"])}
        return tiff(deep, extratags=[(274, "H", 1, orientation)], **layout)
    if depth == "deep" and format == "HEIF":
        file = io.BytesIO()
        pillow_heif.from_bytes("RGB;16", size, deep.tobytes()).save(file, **options)
        return file.getvalue()
    if depth == "deep" and format in ("PNG", "PPM", "JPEG2000"):
        photo = Image.fromarray(deep[..., 1])
    elif depth == "grey" and format not in ("QOI", "PSD"):
        photo = photo.convert("L")
    if format == "JPEG":
        options |= {"progressive": generator.random() < 0.5, "subsampling": generator.randint(0, 2)}
    return encode(photo, format, **options)


def plain_decode(data, format):
    if format == "JXL":
        samples = np.atleast_3d(imagecodecs.jpegxl_decode(data))
        return np.broadcast_to(samples / (257 if samples.dtype == np.uint16 else 1), (*samples.shape[:2], 3))
    if format == "HEIF":
        image = pillow_heif.open_heif(io.BytesIO(data)).to_pillow()  # which libheif has turned
    else:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    return np.dstack([np.asarray(image) / 257] * 3) if image.mode.startswith("I") else np.asarray(image.convert("RGB"))


def area_means(pixels, height, width):
    down, across = (
        area_weights(*sides).astype(np.float32) for sides in zip(pixels.shape, (height, width), strict=False)
    )
    return np.dstack([down @ pixels[..., channel].astype(np.float32) @ across.T for channel in range(3)])


@pytest.mark.parametrize("format", FORMATS)
def test_our_pixels_agree_with_a_full_decode(format):
    generator = random.Random(format)
    # Reduced decoding starts at 768, 1,536 and 3,072 pixels.
    ranges = [(40, 384), (385, 767), (768, 1535), (1536, 3071), (3072, 4200)]
    for shortest, longest in ranges * 2 if format == "JPEG" else ranges[:2] if format == "QOI" else ranges:
        data = random_file(format, generator.randint(shortest, longest), generator)
        full = plain_decode(data, format)
        height, width = full.shape[:2]
        w, h = generator.randint(width // 3, width), generator.randint(height // 3, height)
        for box in None, (generator.randint(0, width - w), generator.randint(0, height - h), w, h):
            picture = decode(data, box=box)
            x, y, w, h = box or (0, 0, width, height)
            assert (picture.width, picture.height) == (width, height)
            assert max(picture.pixels.shape[:2]) == min(384, max(w, h))
            expected = area_means(full[y : y + h, x : x + w], *picture.pixels.shape[:2])
            allowed = MOST_ERROR
            if format == "JPEG" and max(w, h) >= 768:
                allowed += MOST_SHIFT * difference(expected[1:, 1:], expected[:-1, :-1]).mean()
            assert difference(picture.pixels, expected).mean() < allowed, (width, height, box)
