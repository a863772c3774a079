"""Files with a small flaw, which viewers show, against files that have lost their picture."""

import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from regionseek.errors import UnreadableImage
from regionseek.imaging import decode
from test_decoding_samples import difference, encode, noise, scene, with_chunk

PHOTO = Image.open(Path(__file__).parent.parent / "data/photos/coffee/coffee-1.jpg").resize((1200, 800))
KINDS_OF_JPEG = {
    "baseline": encode(PHOTO, "JPEG", quality=90),
    "progressive": encode(PHOTO, "JPEG", quality=90, progressive=True),
    "restarts": encode(PHOTO, "JPEG", quality=90, restart_marker_blocks=4),
    "grey": encode(PHOTO.convert("L"), "JPEG", quality=90),
    "cmyk": encode(PHOTO.convert("CMYK"), "JPEG", quality=90),
    "with a thumbnail": encode(PHOTO, "JPEG", comment=encode(scene(), "JPEG")),
}
every_kind = pytest.mark.parametrize("data", KINDS_OF_JPEG.values(), ids=KINDS_OF_JPEG)


@every_kind
@pytest.mark.parametrize("trailer", [b"", b"\xff", bytes(60) + b"SEFT", b"\xff\xd8\xff\x02 more \xff\xc0\0"])
def test_a_jpeg_without_its_end_marker_is_whole(data, trailer):
    assert np.array_equal(decode(data[:-2] + trailer).pixels, decode(data).pixels)


@every_kind
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("side", [150, 1200])
def test_a_jpeg_without_its_last_half_percent_has_no_grey_strip(data, ending, side):
    whole = decode(data, side=side).pixels
    for lost in (3, 30, len(data) // 200):
        error = difference(decode(data[:-lost] + ending, side=side).pixels, whole)
        assert error.mean() < 0.3 and error[-side // 100 :].mean() < 10


@every_kind
def test_a_jpeg_that_has_lost_much_is_refused(data):
    shares = (0.1, 0.4) if data is KINDS_OF_JPEG["progressive"] else (0.2, 0.5, 0.9)
    for share in shares:
        with pytest.raises(UnreadableImage, match="cut off"):
            decode(data[: int(share * len(data))])


@every_kind
def test_zeros_do_not_make_up_for_lost_data(data):
    assert np.array_equal(decode(data + bytes(4096)).pixels, decode(data).pixels)
    with pytest.raises(UnreadableImage, match="cut off"):
        decode(data[: len(data) // 3] + bytes(10 * len(data)))


def test_the_last_half_percent_may_hold_a_wide_plain_strip():
    pixels = noise(512, 512, 3)
    pixels[-64:] = 250
    data = encode(pixels, "JPEG")
    assert np.array_equal(decode(data[: -len(data) // 500]).pixels, decode(data).pixels)


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_cut_beside_a_restart_marker_is_noticed(ending):
    data = KINDS_OF_JPEG["restarts"]
    marker = data.index(b"\xff\xd3", len(data) // 2)
    for length in range(marker - 1, marker + 4):
        with pytest.raises(UnreadableImage, match="cut off"):
            decode(data[:length] + ending)


def test_arithmetic_coding(shared_data):
    data = (shared_data / "formats/mozjpeg/testimgari.jpg").read_bytes()
    assert np.array_equal(decode(data[:-2]).pixels, decode(data).pixels)
    with pytest.raises(UnreadableImage, match="cut off"):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize(
    ("kind", "payload", "sound"),
    [
        (b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3_000_000)), True),
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(bytes(20_000_000)), True),
        (b"iCCP", b"large\0\0" + zlib.compress(bytes(3_000_000)), True),
        (b"iCCP", b"broken\0\7junk", True),
        (b"iCCP", b"sRGB\0\0" + zlib.compress(b"profile"), False),
        (b"tEXt", b"Comment\0words", False),
        (b"iTXt", b"Creation Time\0", True),
        (b"pHYs", b"\1", True),
        (b"tRNS", bytes(6), False),
        (b"eXIf", b"MM\0*\xff\xff\xff\xff", True),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_no_optional_chunk_costs_a_png_its_pixels(kind, payload, sound, at_end):
    assert np.array_equal(decode(with_chunk(encode(scene(), "PNG"), kind, payload, sound, at_end)).pixels, scene())


def test_a_png_whose_pixels_are_damaged_is_refused():
    data = encode(noise(64, 96, 3) // 16, "PNG")
    with pytest.raises(UnreadableImage, match="damaged"):
        decode(data[:45] + b"\xff" * 40 + data[85:])


UNDER_A_MEMORY_LIMIT = """
import resource, sys
import cv2, psutil
from regionseek.imaging import decode

cv2.setNumThreads(0)
data = sys.stdin.buffer.read()
for megabytes in (2, 8, 16, 24, 32, 48, 64, 96, 128, 256, 2000):
    limit = psutil.Process().memory_info().vms + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
    try:
        print(decode(data).pixels.sum())
        break
    except MemoryError:
        print("MemoryError")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced only on Linux")
@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {"progressive": True}),
        ("WEBP", {"method": 0}),
        ("AVIF", {"speed": 10}),
        ("TIFF", {"compression": "jpeg"}),
    ],
)
def test_a_lack_of_memory_is_not_damage_and_passes(format, options):
    data = encode(scene(3000, 2000), format, **options)
    run = subprocess.run([sys.executable, "-c", UNDER_A_MEMORY_LIMIT], input=data, capture_output=True, timeout=120)
    assert run.returncode == 0, run.stderr.decode()
    *failures, last = run.stdout.decode().split()
    assert set(failures) == {"MemoryError"}
    assert last == str(decode(data).pixels.sum())


def test_memory_that_is_free_again_when_we_look_is_not_damage(monkeypatch):
    failures, frombytes = [ValueError("cannot decode image data")], Image.Image.frombytes

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        return frombytes(*arguments)

    monkeypatch.setattr(Image.Image, "frombytes", failing_once)
    assert decode(KINDS_OF_JPEG["baseline"]).width == 1200 and not failures
