"""What can be had of a file besides its first picture: its header, its other frames and a more detailed copy."""

import io
from itertools import islice

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from regionseek.errors import UnreadableImage
from regionseek.imaging import TooLargeForNow, count_frames, decode, decode_frames, read_header
from test_decoding_samples import FORMATS, camera_raw, difference, encode, scene

FRAMES = [scene(), 255 - scene(), scene()[::-1].copy()]


def animation(format):
    if format == "JXL":
        return bytes(imagecodecs.jpegxl_encode(np.array(FRAMES)))
    first, *others = map(Image.fromarray, FRAMES)
    if format != "HEIF":
        return encode(first, format, save_all=True, append_images=others)
    container, file = pillow_heif.from_pillow(others[0]), io.BytesIO()
    for image in first, others[1]:
        container.add_from_pillow(image)
    container.save(file, primary_index=1)
    return file.getvalue()


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF", "HEIF", "JXL"])
def test_every_frame_in_order(format):
    data = animation(format)
    frames = list(islice(decode_frames(data), 9))
    assert count_frames(data) == len(frames) == 3
    assert np.array_equal(frames[0].pixels, decode(data).pixels)
    assert all(difference(frame.pixels, made).mean() < 6 for frame, made in zip(frames, FRAMES, strict=True))


def test_black_frames_do_not_end_an_animated_jpeg_xl():
    frames = np.array([scene(), 0 * scene(), 0 * scene() + 1, 0 * scene()])
    data = bytes(imagecodecs.jpegxl_encode(frames, lossless=True))
    assert np.array_equal([frame.pixels for frame in islice(decode_frames(data), 9)], frames)


@pytest.mark.parametrize("format", FORMATS)
def test_a_still_image_is_one_frame(format):
    data = encode(scene(), format)
    (frame,) = decode_frames(data, side=48)
    assert count_frames(data) == 1 and np.array_equal(frame.pixels, decode(data, side=48).pixels)


@pytest.mark.parametrize("layout", [{}, {"byteorder": ">", "bigtiff": True}])
def test_pages_have_their_own_size_and_turn_and_a_preview_is_no_page(layout):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **layout) as writer:
        writer.write(scene())
        writer.write(scene(12, 8), subfiletype=1)
        writer.write(scene(200, 100), compression="zlib", extratags=[(274, "H", 1, 6)])
    _, second = decode_frames(file.getvalue())
    assert np.array_equal(second.pixels, np.rot90(scene(200, 100), -1))
    with pytest.raises(UnreadableImage, match="--max-pixels"):
        list(decode_frames(file.getvalue(), max_pixels=10_000))


def test_a_gain_map_is_no_frame():
    assert count_frames(encode(scene(), "MPO", save_all=True, append_images=[Image.new("L", (48, 32))])) == 1


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "MPO"])
def test_a_lost_last_frame_is_reported(format):
    data = animation(format)
    with pytest.raises(UnreadableImage, match=r"cut.off"):
        list(decode_frames(data[: len(data) * 9 // 10]))


@pytest.mark.parametrize("format", [*FORMATS, "ICO", "RAW"])
def test_a_header_says_what_decoding_finds(format):
    exif = Image.Exif()
    exif[274] = 6
    data = camera_raw(scene(), 6) if format == "RAW" else encode(scene(), format, exif=exif.tobytes())
    header, picture = read_header(data), decode(data)
    assert (header.width, header.height, header.format) == (picture.width, picture.height, format)
    with pytest.raises(TooLargeForNow):
        decode(data, box=(0, 0, 1, 1), max_memory=header.decoding_bytes - 1)
    decode(data, box=(0, 0, 1, 1), max_memory=header.decoding_bytes)


def test_a_header_is_read_without_the_pixels():
    data = encode(scene(), "JPEG").replace(b"\x08\0\x40\0\x60", b"\x08\x4e\x20\x4e\x20")
    header = read_header(data)
    assert (header.width, header.height) == (20_000, 20_000) and header.decoding_bytes > 1.2e9
    with pytest.raises(UnreadableImage, match="--max-pixels"):
        read_header(data, max_pixels=10**8)


def test_the_size_of_a_turned_jpeg_xl(shared_data):
    for path in (shared_data / "formats/jxl").glob("*.jxl"):
        header, picture = read_header(path.read_bytes()), decode(path.read_bytes())
        assert (header.width, header.height) == (picture.width, picture.height)


@pytest.mark.parametrize(
    ("format", "width", "box", "detail_width"),
    [
        ("JPEG", 500, None, 500),
        ("JPEG", 800, None, 640),  # 400 are decoded for the pixels, so it is decoded again
        ("JPEG", 1000, None, 500),
        ("JPEG", 4032, None, 504),
        ("JPEG", 3200, None, 640),
        ("JPEG", 3200, (100, 50, 1700, 300), 640),
        ("JPEG", 3200, (2000, 50, 9000, 300), 600),
        ("PNG", 900, None, 640),
        ("RAW", 800, None, 640),
    ],
)
def test_detail_is_a_larger_copy_that_leaves_the_pixels_alone(format, width, box, detail_width):
    data = camera_raw(scene(width, 400)) if format == "RAW" else encode(scene(width, 400), format)
    picture = decode(data, detail_side=640, box=box)
    assert np.array_equal(picture.pixels, decode(data, box=box).pixels)
    assert picture.detail.shape[1] == detail_width and picture.detail.flags.c_contiguous
    assert difference(picture.detail, decode(data, side=detail_width, box=box).pixels).mean() < 2


def test_a_small_image_has_no_more_detail():
    picture = decode(encode(scene(), "JPEG"), detail_side=640)
    assert picture.detail is picture.pixels
