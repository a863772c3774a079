import io
import subprocess
import sys
from datetime import datetime

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from regionseek.errors import MissingExtra, UnreadableImage
from regionseek.imaging import IMAGE_EXTENSIONS, SIGNATURE_BYTES, decode, looks_like_image
from test_decoding_samples import FORMATS, camera_raw, difference, encode, noise, photoshop, scene, tiff


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_the_scene(format):
    picture = decode(encode(scene(), format))
    assert (picture.format, picture.width, picture.height, picture.taken) == (format, 96, 64, None)
    assert picture.pixels.dtype == np.uint8 and picture.pixels.flags.c_contiguous
    assert difference(picture.pixels, scene()).mean() < 6


def test_every_sample_file_is_decoded_but_twelve_bit_jpeg(shared_data):
    refused = {}
    for path in (shared_data / "formats").glob("*/*.*"):
        assert path.suffix.lower() in IMAGE_EXTENSIONS
        try:
            picture = decode(path.read_bytes())
        except UnreadableImage as error:
            refused[path.name] = str(error)
        else:
            assert max(picture.pixels.shape[:2]) == min(384, max(picture.width, picture.height))
    assert refused == {"testorig12.jpg": "12-bit JPEG is not supported"}


def test_pngsuite_agrees_with_libpng(shared_data):
    differing = []
    for path in (shared_data / "formats" / "pngsuite").glob("*.png"):
        stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        values = np.atleast_3d(stored / np.iinfo(stored.dtype).max)
        colour, alpha = values[..., :3][..., ::-1], values[..., 3:] if values.shape[2] == 4 else 1
        expected = np.broadcast_to(255 * (colour * alpha + 1 - alpha), (*stored.shape[:2], 3))
        # OpenCV ignores the transparent level of a grey image.
        if (
            not path.name.startswith(("tbbn0g", "tbwn0g"))
            and difference(decode(path.read_bytes()).pixels, expected).max() > 2
        ):
            differing.append(path.name)
    assert differing == []


@pytest.mark.parametrize("name", ["tbbn0g04.png", "tbwn0g16.png"])
def test_the_transparent_level_of_a_grey_png_is_white(shared_data, name):
    assert decode((shared_data / "formats" / "pngsuite" / name).read_bytes()).pixels[0, 0].tolist() == [255] * 3


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF"])
def test_the_first_frame_is_used(format):
    data = encode(scene(), format, save_all=True, append_images=[Image.fromarray(255 - scene())])
    assert difference(decode(data).pixels, scene()).mean() < 6


@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">"}, {"tile": (32, 32)}, {"compression": "zlib"}, {"bigtiff": True}, {"rowsperstrip": 5}],
)
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_are_scaled(options, grey):
    pixels = scene()[..., 0] if grey else scene()
    assert np.array_equal(decode(tiff(pixels * np.uint16(257), **options)).pixels, decode(pixels).pixels)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"compression": "lzw", "tile": (32, 32)}])
@pytest.mark.parametrize("bigtiff", [False, True])
@pytest.mark.parametrize(("sample", "scale"), [("u1", 1), ("u2", 257), ("i2", 1), ("i4", 257), ("f4", 1 / 255)])
def test_grey_tiff_of_any_type_and_byte_order(byteorder, options, bigtiff, sample, scale):
    grey = scene()[..., 0]
    data = tiff((grey.astype(float) * scale).astype(sample), byteorder=byteorder, bigtiff=bigtiff, **options)
    assert np.array_equal(decode(data).pixels[..., 1], grey)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}])
def test_big_endian_bigtiff_is_turned_and_dated(options):
    tags = [(274, "H", 1, 6), (36867, "s", 0, "2020:02:03 04:05:06")]
    picture = decode(tiff(scene(), byteorder=">", bigtiff=True, extratags=tags, **options))
    assert np.array_equal(picture.pixels, np.rot90(scene(), -1))
    assert (picture.width, picture.height, picture.taken) == (64, 96, datetime(2020, 2, 3, 4, 5, 6))


@pytest.mark.parametrize("sample", ["f4", "i4"])
def test_a_box_does_not_change_the_brightness_of_a_tiff_that_states_no_range(sample):
    levels = np.tile(np.linspace(0, 60_000, 300), (40, 1)).astype(sample)
    levels[:, :20] = 200
    whole = decode(tiff(levels)).pixels
    assert np.array_equal(decode(tiff(levels), box=(0, 0, 20, 40)).pixels, whole[:, :20])


@pytest.mark.parametrize(("scale", "size"), [((2, 1, 1, 1), (192, 64)), ((1, 1, 2, 1), (96, 128))])
def test_a_dng_with_pixels_that_are_not_square_is_stretched(scale, size):
    picture = decode(camera_raw(scene(), extra_tags=[(50718, "2I", 2, scale)]))
    assert (picture.width, picture.height) == size == picture.pixels.shape[1::-1]
    assert np.corrcoef(picture.pixels.ravel(), cv2.resize(scene(), size).ravel())[0, 1] > 0.95


@pytest.mark.parametrize("width", [66, 100, 390, 1080, 1170, 3000])
def test_heic_of_any_width(width):
    pixels = scene(width, 64)
    assert difference(decode(encode(pixels, "HEIF"), side=width).pixels, pixels).mean() < 3


def test_an_icon_gives_its_largest_size():
    for stored_as in ("png", "bmp"):
        picture = decode(encode(scene(64, 64), "ICO", sizes=[(16, 16), (64, 64)], bitmap_format=stored_as))
        assert picture.format == "ICO" and np.array_equal(picture.pixels, scene(64, 64))


def test_a_saved_selection_in_a_photoshop_file_hides_nothing():
    assert np.array_equal(decode(photoshop(np.dstack([scene(), noise(64, 96)]))).pixels, scene())


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_other_kinds_of_bytes(kind):
    assert np.array_equal(decode(kind(encode(scene(), "PNG"))).pixels, scene())


@pytest.mark.parametrize("format", FORMATS)
def test_the_first_bytes_show_a_picture_unless_they_could_be_anything(format):
    start = encode(scene(), format, **({"use_container": True} if format == "JXL" else {}))[:SIGNATURE_BYTES]
    assert looks_like_image(start) == (format not in ("PPM", "TGA", "SGI", "PCX"))


@pytest.mark.parametrize(
    "start", [b"", b"P3 2019 report", b"BMW", b"<svg ", b"\0\0\0\x14ftypqt  ", b"\0\0\2" + bytes(61)]
)
def test_other_first_bytes_show_no_picture(start):
    assert not looks_like_image(start)


@pytest.mark.parametrize("options", [{}, {"tile": (32, 32)}, {"compression": "zlib"}])
def test_tiff_with_separate_planes(options):
    planes = np.moveaxis(scene() * np.uint16(257), 2, 0)
    assert np.array_equal(decode(tiff(planes, photometric="rgb", planarconfig="separate", **options)).pixels, scene())


def test_unusual_grey_files():
    grey = scene()[..., 0]
    deep = grey * np.uint16(257)
    files = [tiff(~deep, photometric="miniswhite"), tiff(grey / np.float32(255)), tiff(deep.astype(np.int32))]
    for data in [*files, encode(deep, "PNG"), encode(deep, "PPM"), encode(deep, "JPEG2000"), encode(deep, "HEIF")]:
        assert difference(decode(data).pixels[..., 1], grey).mean() < 2


@pytest.mark.parametrize("mode", ["1", "P", "PA", "LA", "YCbCr"])
def test_other_modes_in_a_large_tiff(mode):
    image = Image.fromarray(scene()).convert(mode).resize((1800, 1200))
    expected = decode(np.asarray(image.convert("RGB"))).pixels
    assert difference(decode(encode(image, "TIFF", compression="packbits")).pixels, expected).max() <= 2


def test_cmyk_and_lab():
    assert difference(decode(encode(Image.fromarray(scene()).convert("CMYK"), "JPEG")).pixels, scene()).mean() < 3
    assert difference(decode(encode(Image.fromarray(scene()).convert("LAB"), "TIFF")).pixels, scene()).mean() < 3


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "HEIF", "AVIF", "JXL"])
def test_transparency_lies_on_white(format):
    pixels = np.zeros((64, 96, 4), np.uint8)
    pixels[:, 32:64, 3], pixels[:, 64:, 3] = 128, 255
    assert difference(decode(encode(pixels, format)).pixels[30, [10, 48, 80], 0], [255, 127, 0]).max() <= 3


def test_hidden_colour_does_not_bleed_when_shrinking():
    pixels = np.dstack([noise(1500, 1500, 3), 255 * (noise(1500, 1500) > 127).astype(np.uint8)])
    flattened = np.where(pixels[..., 3:] > 0, pixels[..., :3], np.uint8(255))
    assert np.array_equal(decode(pixels).pixels, decode(flattened).pixels)


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_profile_is_applied(format):
    red_for_blue = srgb_profile().replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    assert difference(decode(encode(scene(), format, icc_profile=red_for_blue)).pixels, scene()[..., ::-1]).mean() < 6


def test_srgb_and_unusable_profiles_change_nothing():
    for profile in (srgb_profile(), srgb_profile()[:200], b"junk"):
        assert np.array_equal(decode(encode(scene(), "PNG", icc_profile=profile)).pixels, scene())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "JXL"])
def test_date_and_orientation_are_read(format):
    exif = Image.Exif()
    exif[274] = 6
    exif.get_ifd(0x8769)[36867] = "2021:03:04 05:06:07"
    picture = decode(encode(scene(), format, exif=exif.tobytes()))
    assert picture.taken == datetime(2021, 3, 4, 5, 6, 7)
    # In JPEG XL only the codestream says which way is up.
    assert difference(picture.pixels, scene() if format == "JXL" else np.rot90(scene(), -1)).mean() < 6


@pytest.mark.parametrize("written", ["0000:00:00 00:00:00", "    :  :     :  :  ", "2021:13:40 00:00:00", "soon"])
def test_a_junk_date_is_no_date(written):
    exif = Image.Exif()
    exif[274] = 6
    exif.get_ifd(0x8769)[36867] = written
    picture = decode(encode(scene(), "JPEG", exif=exif))
    assert (picture.taken, picture.width) == (None, 64)


def test_camera_photos_match_a_full_decode(shared_data):
    for path in sorted((shared_data / "camera").iterdir())[::4]:
        picture = decode(path.read_bytes())
        upright = ImageOps.exif_transpose(Image.open(path))
        assert (picture.width, picture.height) == upright.size
        assert difference(picture.pixels, upright.resize(picture.pixels.shape[1::-1], Image.Resampling.BOX)).mean() < 4


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (6, -1), (3, 2), (8, 1)])
def test_camera_raw_is_developed_from_the_sensor(orientation, quarter_turns):
    picture = decode(camera_raw(scene(768, 512), orientation))
    expected = np.rot90(scene(384, 256), quarter_turns)
    assert (picture.format, picture.taken) == ("RAW", datetime(2020, 2, 3, 4, 5, 6))
    assert (picture.height, picture.width) == (2 * expected.shape[0], 2 * expected.shape[1])
    assert np.corrcoef(picture.pixels.ravel(), expected.ravel())[0, 1] > 0.95


def test_a_missing_extra_is_named(monkeypatch):
    files = [("JPEG XL", encode(scene(), "JXL")), *(("camera RAW", camera_raw(scene(), dng=dng)) for dng in (1, 0))]
    monkeypatch.setitem(sys.modules, "rawpy", None)
    monkeypatch.setitem(sys.modules, "pillow_jxl", None)
    for purpose, data in files:
        with pytest.raises(MissingExtra) as raised:
            decode(data)
        assert (raised.value.extra, raised.value.purpose) == ("formats", purpose)


def test_a_plain_jpeg_loads_no_other_decoder():
    script = "import sys, regionseek.imaging as i; i.decode(sys.stdin.buffer.read()); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], input=encode(scene(), "JPEG"), capture_output=True, check=True)
    loaded = set(run.stdout.decode().split())
    assert {name for name in loaded if name.endswith("ImagePlugin")} == {"PIL.JpegImagePlugin"}
    assert not loaded & {"pillow_heif", "pillow_jxl", "rawpy", "PIL.ImageCms"}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "TIFF"])
def test_a_pillow_image_gives_the_pixels_of_its_file(format):
    exif = Image.Exif()
    exif[274] = 6
    data = encode(scene(900, 600), format, exif=exif)
    image, untouched = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(data))
    assert difference(decode(image).pixels, decode(data).pixels).max() <= (format == "TIFF")
    assert (image.tobytes(), image.size, image.mode) == (untouched.tobytes(), untouched.size, untouched.mode)
