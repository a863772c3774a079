import io
import pickle
import random
import struct
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFile

from regionseek.errors import UnreadableImage
from regionseek.imaging import TooLargeForNow, decode
from test_decoding_samples import FORMATS, camera_raw, encode, noise, scene


def sample(format):
    return camera_raw(scene()) if format == "RAW" else encode(noise(64, 96, 3), format)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"BMW service history, 2019", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "not an image"),
    ],
)
def test_other_content_is_refused(data, reason):
    with pytest.raises(UnreadableImage, match=reason):
        decode(data)


@pytest.mark.parametrize("host_pads", [False, True])
@pytest.mark.parametrize("format", [*FORMATS, "RAW"])
def test_cut_off_files_are_refused(format, host_pads, monkeypatch, capfd):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", host_pads)
    data = sample(format)
    for share in (0.3, 0.6, 0.95):
        with pytest.raises(UnreadableImage, match=r"cut.off"):
            decode(data[: int(share * len(data))])
    assert format == "RAW" or capfd.readouterr().err == ""


def test_a_cut_off_jpeg_with_an_end_marker_is_told_from_a_grey_one():
    data = sample("JPEG")
    with pytest.raises(UnreadableImage, match="cut off"):
        decode(data[: len(data) // 2] + b"\xff\xd9")
    half_grey = noise(64, 96, 3)
    half_grey[24:] = 128
    assert decode(encode(half_grey, "JPEG") + b"trailer").pixels[-1, -1].tolist() == [128] * 3


def test_a_progressive_jpeg_cut_between_scans_is_refused():
    data = encode(scene(), "JPEG", progressive=True)
    with pytest.raises(UnreadableImage, match="cut off"):
        decode(data[: data.rindex(b"\xff\xda")])


@pytest.mark.parametrize("format", [*FORMATS, "RAW"])
def test_both_limits_hold_for_every_format(format):
    data = sample(format)
    with pytest.raises(UnreadableImage, match=r"96x64 is 6,144 pixels.*6,143.*--max-pixels"):
        decode(data, max_pixels=6143)
    with pytest.raises(TooLargeForNow) as raised:
        decode(data, max_memory=10_000)
    needed = pickle.loads(pickle.dumps(raised.value)).needed
    assert decode(data, max_pixels=6144, max_memory=needed).width == 96


def flat_jpeg(width, height):
    """Mid-grey in two bits a block, by Huffman tables of one code each, so that a huge image costs nothing to make."""
    segments = [
        (0xDB, b"\0" + b"\1" * 64),
        (0xC0, struct.pack(">BHH", 8, height, width) + b"\1\1\x11\0"),
        (0xC4, b"\x00\1" + bytes(16)),
        (0xC4, b"\x10\1" + bytes(16)),
        (0xDA, b"\1\1\0\0\x3f\0"),
    ]
    header = b"".join(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments)
    return b"\xff\xd8" + header + bytes(width * height // 256) + b"\xff\xd9"


def test_two_hundred_megapixels_fit_in_little_memory():
    picture = decode(flat_jpeg(16320, 12288), max_memory=200_000_000)
    assert (picture.width, picture.height) == (16320, 12288)
    assert np.array_equal(picture.pixels, np.full((289, 384, 3), 128))
    with pytest.raises(UnreadableImage, match="--max-pixels"):
        decode(flat_jpeg(32000, 32000))


@pytest.mark.parametrize(("format", "options"), [("JPEG", {}), ("PNG", {}), ("TIFF", {"compression": "tiff_lzw"})])
def test_pillows_own_limit_neither_applies_nor_changes(format, options, monkeypatch):
    data = encode(scene(), format, **options)
    expected = np.asarray(Image.open(io.BytesIO(data))) if format == "JPEG" else scene()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert np.array_equal(decode(data).pixels, expected)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_tiff_is_not_copied_to_be_decoded():
    data = encode(noise(64, 96, 3), "TIFF", compression="tiff_lzw") + bytes(20_000_000)
    tracemalloc.start()
    decode(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(data) / 2


def test_running_out_of_memory_is_not_blamed_on_the_file(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    data = sample("JPEG")
    monkeypatch.setattr(Image.Image, "frombytes", exhausted)
    with pytest.raises(MemoryError):
        decode(data)


def mutations(data, count, seed=0):
    generator = random.Random(seed)
    for _ in range(count):
        mutated = bytearray(data[: generator.randrange(1, len(data))] if generator.random() < 0.2 else data)
        for _ in range(generator.randint(1, 3)):
            reach = min(len(mutated), generator.choice([64, 400, len(data)]))
            mutated[generator.randrange(reach)] ^= 1 << generator.randrange(8)
        yield bytes(mutated)


def outcome(data):
    try:
        return decode(data, max_pixels=1_000_000).pixels.tobytes()
    except UnreadableImage as error:
        return str(error)


def with_exif(format):
    exif = Image.Exif()
    exif[274], exif[271] = 6, "Maker of cameras"
    return camera_raw(scene()) if format == "RAW" else encode(scene(), format, exif=exif.tobytes())


@pytest.mark.parametrize("format", [*FORMATS, "RAW"])
def test_damage_gives_pixels_or_a_reason_and_no_warning(format):
    with warnings.catch_warnings(record=True) as escaped:
        warnings.simplefilter("always")
        reasons = [result for result in map(outcome, mutations(with_exif(format), 100)) if isinstance(result, str)]
    assert not escaped
    assert reasons and all(0 < len(reason) < 150 and "\n" not in reason for reason in reasons)


def test_threads_agree_and_leave_the_warning_filters_alone():
    files = [data for format in ("JPEG", "PNG", "TIFF") for data in mutations(with_exif(format), 60)]
    expected = list(map(outcome, files))
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, files)) == expected
    assert warnings.filters == filters
