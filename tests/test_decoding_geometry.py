import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.imaging import decode
from test_decoding_samples import area_weights, difference, encode, noise, scene, tiff


@pytest.mark.parametrize("shape", [(333, 500), (512, 768), (1301, 1999), (1999, 1301)])
def test_a_pixel_is_the_mean_of_its_area(shape):
    grey = noise(*shape)
    pixels = decode(grey).pixels[..., 0]
    expected = area_weights(shape[0], pixels.shape[0]) @ grey @ area_weights(shape[1], pixels.shape[1]).T
    assert max(pixels.shape) == 384
    assert difference(pixels, expected).max() < 0.6


@pytest.mark.parametrize("shape", [(500, 700, 3), (1300, 1700, 3)])
def test_lossless_twins_are_equal(shape):
    pixels = noise(*shape)
    expected = decode(pixels).pixels
    for data in (encode(pixels, "PNG", compress_level=0), encode(pixels, "BMP"), encode(pixels, "TIFF")):
        assert np.array_equal(decode(data).pixels, expected)
    for twin in (tiff(pixels * np.uint16(257)), pixels / 255):
        assert difference(decode(twin).pixels, expected).max() <= 1


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(("size", "expected"), [((1, 1), (1, 1)), ((5000, 1), (1, 384)), ((9, 9000), (384, 1))])
def test_tiny_and_narrow_images(format, size, expected):
    pixels = decode(encode(Image.new("RGB", size, (90, 90, 90)), format)).pixels
    assert np.array_equal(pixels, np.full((*expected, 3), 90))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"), [("PNG", {}), ("JPEG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})]
)
def test_images_and_boxes_are_upright(orientation, format, options):
    exif = Image.Exif()
    exif[274] = orientation
    data = encode(scene(), format, exif=exif, **options)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    part = decode(data, box=(5, 9, 30, 17))
    assert (part.height, part.width) == upright.shape[:2]
    assert np.array_equal(part.pixels, upright[9:26, 5:35])
    assert difference(decode(data, side=41).pixels, decode(upright, side=41).pixels).mean() < 2


@pytest.mark.parametrize("name", ["Landscape", "Portrait"])
def test_real_orientations_agree(shared_data, name):
    paths = sorted((shared_data / "formats" / "exif-orientation-examples").glob(f"{name}_*"))
    first, *others = (decode(path.read_bytes()).pixels for path in paths)
    assert len(others) == 8
    assert max(difference(first, other).mean() for other in others) < 2


def test_a_box_of_a_large_photo_stays_sharp(shared_data):
    path = shared_data / "camera" / "Canon_Powershot_A2500.JPG"
    full = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(decode(path.read_bytes(), box=(1001, 903, 300, 200)).pixels, full[903:1103, 1001:1301])
    large = decode(path.read_bytes(), box=(1001, 903, 1700, 1100)).pixels
    assert difference(large, decode(full[903:2003, 1001:2701]).pixels).mean() < 4


@pytest.mark.parametrize("box", [(0, 0, 0, 5), (9, 9, 5, -1), (-5, 0, 5, 5), (96, 0, 7, 5), (0, 64, 5, 5)])
def test_a_bad_box_gives_the_size(box):
    with pytest.raises(InvalidOption, match="96x64"):
        decode(encode(scene(), "JPEG"), box=box)


def test_an_array_is_neither_changed_nor_shared():
    array = scene()
    pixels = decode(array).pixels
    assert np.array_equal(pixels, scene()) and np.array_equal(array, scene())
    assert not np.shares_memory(pixels, array)
    assert np.array_equal(
        decode(array[::-1, :, ::-1], side=40).pixels, decode(array[::-1, :, ::-1].copy(), side=40).pixels
    )


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.zeros((3, 8, 8), np.uint8), "shape"),
        (np.zeros((0, 8), np.uint8), "shape"),
        (np.zeros((8, 8), np.int64), "int64"),
        (np.full((8, 8), 255.0), "from 0 to 1"),
        (np.full((8, 8), np.nan), "nan"),
    ],
)
def test_an_unusable_array_is_explained(array, reason):
    with pytest.raises(UnreadableImage, match=reason):
        decode(array)


@pytest.mark.parametrize("spare", [1, 2, 7])
def test_an_encoders_padding_does_not_darken_the_edge_of_a_reduced_jpeg(spare):
    pixels = np.zeros((1608, 3208, 3), np.uint8)
    pixels[: 1600 + spare, : 3200 + spare] = 200
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, "JPEG", quality=95, subsampling=0)
    # The header then claims only the bright part, as from a camera that pads its blocks with black.
    data = saved.getvalue().replace(struct.pack(">HH", 1608, 3208), struct.pack(">HH", 1600 + spare, 3200 + spare), 1)
    assert np.abs(decode(data).pixels.astype(int) - 200).max() <= 1
