import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data, feature, measure

from regionseek.features import texture
from regionseek.features.families import STANDARD_FAMILIES, describe
from regionseek.features.frame import Frame
from scenes import scene

PHOTO = data.chelsea()[:252, :384]


def frequencies(stored):
    return (stored / 255.0) ** 2


def blocks_of(image):
    return [image, *(block for band in np.split(image, 3) for block in np.split(band, 3, axis=1))]


def hsv_histogram(pixels, bins):
    """Of scikit-image's HSV rounded to 8 bits, which is how the families define it."""
    levels = np.floor(color.rgb2hsv(pixels).reshape(-1, 3) * (256, 255, 255) + 0.5) % 256
    counts = np.histogramdd(levels, bins, [(0, 256)] * 3)[0]
    return counts / counts.sum()


@pytest.fixture(scope="module")
def vectors():
    return describe(PHOTO, STANDARD_FAMILIES)


def test_joint_hsv_agrees_with_scikit_image(vectors):
    for stored, block in zip(vectors["color"], blocks_of(PHOTO), strict=True):
        assert np.abs(frequencies(stored) - hsv_histogram(block, (16, 4, 4)).ravel()).sum() < 0.02


def test_channel_histograms_agree_with_scikit_image(vectors):
    for stored, block in zip(vectors["channels"], blocks_of(PHOTO), strict=True):
        for channel, bins in enumerate(np.eye(3, dtype=int) * 15 + 1):
            ours = frequencies(stored.reshape(3, 16)[channel])
            assert np.abs(ours - hsv_histogram(block, bins).ravel()).sum() < 0.02


def test_bands_agree_with_a_scipy_median_and_scikit_image(vectors):
    bands = np.split(ndimage.median_filter(PHOTO, (3, 3, 1), mode="nearest"), 3)
    for stored, band in zip(vectors["bands"].reshape(3, 256), bands, strict=True):
        assert np.abs(frequencies(stored) - hsv_histogram(band, (16, 4, 4)).ravel()).sum() < 0.02


@pytest.mark.parametrize(
    ("rgb", "hue", "saturation", "value"),
    [
        ((255, 0, 0), 0, 3, 3),
        ((0, 100, 0), 5, 3, 1),
        ((150, 150, 255), 10, 1, 3),
        ((30, 30, 30), 0, 0, 0),
        ((255, 0, 20), 15, 3, 3),
    ],
)
def test_a_plain_colour_fills_its_known_bin(rgb, hue, saturation, value):
    stored = describe(np.full((30, 30, 3), rgb, np.uint8), STANDARD_FAMILIES)["color"]
    assert (stored == 255 * (np.arange(256) == hue * 16 + saturation * 4 + value)).all()


def test_local_binary_patterns_of_a_written_out_image():
    grey = np.array([[1, 2, 3, 4], [8, 5, 6, 1], [7, 9, 5, 2], [0, 3, 3, 8]], np.uint8)
    # Bits: 1 east, 2 north-east, 4 north, 8 north-west, 16 west, 32 south-west, 64 south, 128 south-east.
    expected = [[255, 231, 103, 39], [144, 241, 32, 255], [29, 0, 156, 249], [255, 207, 253, 193]]
    assert texture.local_binary_patterns(grey).tolist() == expected


def test_local_binary_patterns_agree_with_scikit_image():
    grey = Frame(PHOTO).grey
    ours = texture.local_binary_patterns(grey)[1:-1, 1:-1]
    # scikit-image samples a circle, which meets the pixel grid on the axes at radius 1 and on the diagonals at √2.
    axes = feature.local_binary_pattern(grey, 8, 1).astype(np.uint8)[1:-1, 1:-1]
    diagonals = feature.local_binary_pattern(grey, 8, 2**0.5).astype(np.uint8)[1:-1, 1:-1]
    assert (ours == (axes & 0b01010101 | diagonals & 0b10101010)).all()


def test_texture_is_the_histogram_of_each_blocks_patterns(vectors):
    for stored, codes in zip(
        vectors["texture"], blocks_of(texture.local_binary_patterns(Frame(PHOTO).grey)), strict=True
    ):
        np.testing.assert_allclose(
            stored, np.sqrt(np.bincount(codes.ravel(), minlength=256) / codes.size) * 255, atol=0.501
        )


def test_hu_moments_agree_with_scikit_image(vectors):
    frame = Frame(PHOTO)
    under_mask = (frame.grey * 1.0 * (frame.mask > 0)).T  # scikit-image's first axis is x here, for Hu's signs
    expected = measure.moments_hu(measure.moments_normalized(measure.moments_central(under_mask)))
    np.testing.assert_allclose(vectors["moments"][0], expected, rtol=1e-5)


def test_shape_tells_stripe_directions_apart_whatever_their_colour():
    stripes = np.indices((240, 240))[0] // 12 % 2 == 0

    def shape(mask, rgb):
        return describe((mask[..., None] * rgb).astype(np.uint8), STANDARD_FAMILIES)["shape"].astype(float)

    across = shape(stripes, (255, 255, 0))
    assert np.linalg.norm(across - shape(stripes, (0, 255, 255))) < 10
    assert np.linalg.norm(across - shape(stripes.T, (255, 255, 0))) > 150


@pytest.mark.parametrize("size", [(1, 1), (2, 384), (384, 1), (13, 13), (383, 255)])
@pytest.mark.parametrize("flat", [None, 0, 255])
def test_any_size_gives_finite_vectors_of_the_stated_shape(size, flat):
    pixels = scene(1, size) if flat is None else np.full((*size[::-1], 3), flat, np.uint8)
    described = describe(pixels, STANDARD_FAMILIES)
    for family in STANDARD_FAMILIES:
        values = described[family.name]
        assert values.shape == (10 if family.local else 1, family.dimensions)
        assert values.dtype == family.dtype
        assert np.isfinite(values).all()
