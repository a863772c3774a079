"""The compiled loops must store the very bytes that the plain functions do."""

import platform
import subprocess
import sys

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from inline import ingest_inline
from regionseek import Index
from regionseek.features import loops, segmentation, selection
from regionseek.features.families import describe, features
from regionseek.features.loops import histograms, masks, objects
from regionseek.features.recipe import Recipe
from regionseek.imaging import decode
from scenes import scene

STORED = list(features(Recipe()).values())


def assert_same_bytes(pixels):
    plain, compiled = describe(pixels, STORED), describe(pixels, STORED, compiled=True)
    assert [name for name in plain if plain[name].tobytes() != compiled[name].tobytes()] == [], pixels.shape


@pytest.fixture(autouse=True)
def really_compiled():
    if not loops.agree_with_opencv():
        assert "x86" not in platform.machine(), "the loops should agree with OpenCV's own code"
        pytest.skip("this build of OpenCV rounds in its own way, so the loops are not used")


def random_picture(random):
    width, height = (int(random.integers(1, random.choice([20, 70, 385]))) for _ in range(2))
    kind = random.integers(4)
    if kind == 0:
        return scene(int(random.integers(1000)), (width, height))
    if kind == 1:
        return random.integers(0, 256, (height, width, 3), np.uint8)
    # Flat patches give ties, and the steepest gradients.
    levels = random.choice([0, 255] if kind == 2 else range(256), (*random.integers(1, 9, 2), 3)).astype(np.uint8)
    return cv2.resize(levels, (width, height), interpolation=cv2.INTER_NEAREST)


def test_random_pictures_of_any_size():
    random = np.random.default_rng(0)
    for _ in range(600):
        assert_same_bytes(random_picture(random))


def test_real_photos(shared_data):
    paths = sorted(shared_data.glob("wang/*/*.jpg"))[::5] + sorted(shared_data.glob("caltech101/*/*.jpg"))[::10]
    for path in paths:
        assert_same_bytes(decode(path.read_bytes()).pixels)


def test_every_colour_falls_in_opencvs_bin():
    colours = np.ascontiguousarray(np.arange(2**24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3])
    hue, saturation, value = cv2.split(cv2.cvtColor(colours, cv2.COLOR_RGB2HSV_FULL) >> 4)
    assert np.array_equal(histograms.colour_codes(colours), hue * np.uint16(256) + saturation * 16 + value)


def test_tangled_masks():
    random = np.random.default_rng(1)
    selections = set()
    for _ in range(500):
        height, width = random.integers(12, 90, 2).tolist()
        edges = np.uint8(255) * (random.random((height, width)) < random.uniform(0, 0.03))
        mask = masks.dilate_by_lines(edges)
        objects.fill_holes(mask)
        mask = masks.erode_by_disk(mask)
        assert np.array_equal(mask, segmentation.fill_objects(edges))
        blocks = selection.salient_blocks(mask)
        assert tuple(1 + np.flatnonzero(objects.salient_blocks(mask))) == blocks
        selections.add(blocks)
    assert len(selections) > 50


def test_a_large_ingest_uses_them_and_stores_the_same(tmp_path, photos, monkeypatch):
    ingest_inline(monkeypatch)
    calls, count = [], histograms.pattern_counts
    monkeypatch.setattr(histograms, "pattern_counts", lambda framed: calls.append(1) or count(framed))
    Index(tmp_path / "plain").ingest(photos, workers=1)
    assert not calls
    monkeypatch.setattr("regionseek.features.families.COMPILED_FROM_IMAGES", 12)
    Index(tmp_path / "compiled").ingest(photos, workers=1)
    assert len(calls) == 12
    for name in "plain", "compiled":
        Index(tmp_path / name).export(tmp_path / f"{name}.parquet")
    plain, compiled = (pq.read_table(tmp_path / f"{name}.parquet").sort_by("path") for name in ("plain", "compiled"))
    assert plain.equals(compiled)


def test_the_plain_path_loads_no_numba():
    script = """
import sys, numpy
from regionseek.features import families
families.describe(numpy.zeros((30, 30, 3), numpy.uint8), families.STANDARD_FAMILIES)
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
