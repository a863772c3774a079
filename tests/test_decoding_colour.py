"""Colour spaces that are named and not described, and the backdrop of transparent images."""

import numpy as np
import pytest
from PIL import Image, ImageCms

from regionseek.imaging import decode
from test_decoding_samples import camera_exif, difference, encode, in_named_space, photoshop, scene, white_logo

# From linear sRGB, as published: SMPTE EG 432-1, ITU-R BT.2087 and Adobe's specification.
TO_DISPLAY_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_ADOBE_RGB = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
GREY = (102, 102, 102)


def light_of(pixels, matrix):
    signal = pixels / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4) @ np.transpose(matrix)


def srgb_signal(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq_signal(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_signal(light):
    shown = light * 203 / 1000
    in_scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * in_scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(in_scene <= 1 / 12, np.sqrt(3 * in_scene), logarithmic)


def levels(signal):
    return np.rint(255 * signal).astype(np.uint8)


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(
    ("primaries", "matrix", "transfer", "signal"),
    [
        (12, TO_DISPLAY_P3, 13, srgb_signal),
        (9, TO_BT2020, 14, srgb_signal),
        (9, TO_BT2020, 16, pq_signal),
        (12, TO_DISPLAY_P3, 16, pq_signal),
        (9, TO_BT2020, 18, hlg_signal),
    ],
)
def test_a_named_space_is_converted(format, primaries, matrix, transfer, signal):
    original = scene(192, 128)
    stored = levels(signal(light_of(original, matrix)))
    error = difference(decode(in_named_space(stored, format, primaries, transfer)).pixels, original).mean()
    # Rounding to 8-bit YCbCr costs most under PQ, whose steps are the widest.
    assert error < (1.2 if format == "PNG" else 4)
    assert error < difference(stored, original).mean() / 2


@pytest.mark.parametrize("code_points", [(1, 13), (1, 1), (2, 2), (200, 200)])
def test_srgb_and_unknown_names_change_nothing(code_points):
    assert np.array_equal(decode(in_named_space(scene(), "PNG", *code_points)).pixels, scene())


def test_hdr_highlights_keep_their_order_and_hue():
    light = np.geomspace(0.01, 49, 200)[None, :, None] * [1, 0.5, 0.25]
    pixels = decode(in_named_space(levels(pq_signal(light)), "PNG", 1, 16)).pixels[0].astype(int)
    assert (np.diff(pixels[:, 0]) >= 0).all() and len(np.unique(pixels[light[0, :, 0] > 1, 0])) > 8
    assert difference(pixels[-1], levels(srgb_signal(np.array([1, 0.5, 0.25])))).max() <= 3


def test_an_hdr_profile_is_read_by_its_code_points():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tagged = profile[:132] + b"cicp" + len(profile).to_bytes(4) + (12).to_bytes(4) + profile[144:]
    stored = levels(pq_signal(light_of(scene(), TO_BT2020)))
    data = encode(stored, "PNG", icc_profile=tagged + b"cicp" + bytes([0, 0, 0, 0, 9, 16, 0, 1]))
    assert difference(decode(data).pixels, scene()).mean() < 1.2


def test_a_cameras_adobe_rgb_marking_counts_where_there_is_no_profile():
    stored = levels(light_of(scene(), TO_ADOBE_RGB) ** (256 / 563))
    options = {"quality": 100, "subsampling": 0}
    marked = camera_exif(0xFFFF, "R03")
    assert difference(decode(encode(stored, "JPEG", exif=marked, **options)).pixels, scene()).mean() < 1

    as_stored = decode(encode(stored, "JPEG", **options)).pixels
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for unmarked in {"exif": camera_exif()}, {"exif": camera_exif(0xFFFF)}, {"exif": marked, "icc_profile": srgb}:
        assert np.array_equal(decode(encode(stored, "JPEG", **options, **unmarked)).pixels, as_stored)


def flattened(pixels, backdrop):
    image = Image.fromarray(pixels)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, backdrop), image))[..., :3]


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "TGA", "GIF"])
def test_white_artwork_lies_on_grey(format):
    logo = white_logo()
    if format == "GIF":  # has no partial transparency
        logo[..., 3] = np.where(logo[..., 3] > 0, 255, 0)
    assert difference(decode(encode(logo, format)).pixels, flattened(logo, GREY)).mean() < 3


@pytest.mark.parametrize("logo", [white_logo(opacity=90), white_logo(colour=(245, 245, 240)), white_logo(2400, 1200)])
def test_faint_off_white_and_large_artwork_too(logo):
    assert difference(decode(encode(logo, "PNG")).pixels, decode(flattened(logo, GREY)).pixels).max() <= 1


def test_photoshops_transparency():
    for colour, backdrop in ((255, 255, 255), GREY), ((200, 30, 30), "white"):
        logo = white_logo(colour=colour)
        data = photoshop(np.dstack([flattened(logo, "white"), logo[..., 3]]), layer_count=-1)
        assert difference(decode(data).pixels, flattened(logo, backdrop)).max() <= 1


def test_every_box_has_the_backdrop_of_the_whole():
    logo = white_logo()
    assert decode(logo, box=(150, 0, 50, 50)).pixels.max() == GREY[0]
    logo[10:60, 150:] = 200, 0, 0, 255
    assert decode(logo, box=(0, 0, 120, 120)).pixels.min() == 255


def ordinary_transparent_images():
    page = np.full((300, 200, 4), 255, np.uint8)
    page[:8, :8, 3] = 0  # a nearly empty sheet with a rounded corner
    page[100, 50:90, :3] = 0
    outlined = white_logo()
    outlined[58:61, :, :3] = 0
    cut_out = np.dstack([scene(200, 120), white_logo()[..., 3]])
    pale = [white_logo(colour=colour) for colour in [(255, 255, 0), (215, 215, 215)]]
    return [page, outlined, cut_out, *pale, white_logo(colour=(0, 0, 0), opacity=15), np.zeros((9, 9, 4), np.uint8)]


@pytest.mark.parametrize("pixels", ordinary_transparent_images())
def test_an_ordinary_transparent_image_matches_its_copy_on_white(pixels):
    assert difference(decode(encode(pixels, "PNG")).pixels, flattened(pixels, "white")).max() <= 1
