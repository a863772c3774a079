import shutil
from unittest import mock

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from copies import groups_in, taken_at
from quality_report.copies import add_copies, pairs_within
from regionseek import Index
from regionseek.duplicates.confirming import confirm
from regionseek.duplicates.neighbours import TREES, near_pairs
from scenes import scene


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    return tmp_path / "images"


def test_copies_of_wang_photos_are_found(wang, wang_index, tmp_path):
    true = pairs_within(add_copies(sorted(wang.glob("*/*.jpg")), tmp_path / "copies", seed=2))
    Index(tmp_path / "index").ingest(tmp_path / "copies")
    found = pairs_within(Index([wang_index.path, tmp_path / "index"]).duplicates())
    assert len(found & true) / len(found) >= 0.99
    assert len(found & true) / len(true) >= 0.98


def test_flat_and_dark_images_are_copies_only_if_their_pixels_are_equal(folder):
    random = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:128j, -1:1:192j]
    for number in range(8):
        Image.new("RGB", (192, 128), (number,) * 3).save(folder / f"flat{number}.jpg")
        night = 25 - 10 * (x * x + y * y) + random.normal(0, 4, x.shape)
        Image.fromarray(night.clip(0, 255).astype(np.uint8)).save(folder / f"night{number}.jpg")
    shutil.copy(folder / "flat0.jpg", folder / "same.jpg")
    Image.open(folder / "night0.jpg").save(folder / "night0.png")
    Image.open(folder / "night1.jpg").save(folder / "night2.png")
    (folder / "night1.jpg").unlink()
    assert groups_in(folder) == [["flat0.jpg", "same.jpg"], ["night0.jpg", "night0.png"]]


def test_pages_with_one_layout_are_told_apart(folder):
    random, font = np.random.default_rng(0), ImageFont.load_default(13)
    for number in range(6):
        page = Image.new("L", (620, 877), "white")
        pen = ImageDraw.Draw(page)
        for top in range(60, 810, 18):
            pen.text((60, top), "".join(random.choice(list("etaoinshrdlu  "), 100)), "black", font)
        pen.rectangle((560, 0, 620, 877), "white")
        page.save(folder / f"{number}.jpg")
    page.resize((310, 438)).save(folder / "small.jpg")
    assert groups_in(folder) == [["5.jpg", "small.jpg"]]


def test_screenshots_that_differ_by_a_word_are_not_copies(folder):
    for word in ("paid", "due"):
        screen = Image.fromarray(scene(1, (384, 256)))
        ImageDraw.Draw(screen).text((100, 100), word, "black")
        screen.save(folder / f"{word}.png")
    assert groups_in(folder) == []


def test_shots_of_one_scene_are_not_copies(folder):
    wide = scene(1, (400, 256))
    for shift in (0, 4, 8):
        Image.fromarray(wide[:, shift : shift + 384]).save(folder / f"handheld{shift}.jpg")
    random, still = np.random.default_rng(0), scene(2, (384, 256))
    shots = {
        "tripod": [{"exif": taken_at(f"12:00:0{number}"), "quality": 90 + number} for number in (1, 2)],
        "burst": [{"exif": taken_at("12:00:05", fraction=f"{number}0"), "quality": 80 + number} for number in (1, 2)],
    }
    for name, savings in shots.items():
        for number, options in enumerate(savings):
            grainy = (still + random.normal(0, 2, still.shape)).clip(0, 255).astype(np.uint8)
            Image.fromarray(grainy).save(folder / f"{name}{number}.jpg", **options)
    for number in (1, 2):
        grainy = (scene(3, (384, 256)) + random.normal(0, 3, (256, 384, 1))).clip(0, 255).astype(np.uint8)
        Image.fromarray(grainy).save(folder / f"webcam{number}.jpg", quality=90)
    assert groups_in(folder) == []


def test_a_slow_fade_does_not_chain_its_ends_together(folder):
    start, end = (Image.fromarray(scene(seed)) for seed in (1, 2))
    for step in range(30):
        Image.blend(start, end, step / 120).save(folder / f"{step:02}.bmp")

    assert groups_in(folder) == []


def test_more_copies_than_a_leaf_holds_make_one_group(folder):
    image = Image.fromarray(scene(1, (384, 256)))
    for width in range(120, 320, 2):
        image.resize((width, round(width / 1.5))).save(folder / f"{width}.jpg")
    assert groups_in(folder) == [[f"{width}.jpg" for width in reversed(range(120, 320, 2))]]


def test_a_crowd_of_lookalikes_gives_a_linear_number_of_pairs():
    crowd = np.random.default_rng(0).integers(9, 11, (5000, 176), np.uint8)
    assert len(crowd) - 1 <= len(near_pairs(crowd, 100)) <= 2 * TREES * len(crowd)


def test_one_template_takes_few_comparisons_and_each_copy_finds_its_own(folder):
    font = ImageFont.load_default(14)
    for number in range(80):
        form = Image.fromarray(scene(1, (192, 128)))
        ImageDraw.Draw(form).rectangle((0, 80, 192, 128), "white")
        ImageDraw.Draw(form).text((20, 95), f"No. {number * 37 % 1000:03}", "black", font)
        form.save(folder / f"{number:03}.png")
        form.save(folder / f"{number:03}.jpg", quality=80)
    with mock.patch("regionseek.duplicates.sorting.confirm", wraps=confirm) as counted:
        assert groups_in(folder) == [[f"{number:03}.png", f"{number:03}.jpg"] for number in range(80)]
    assert counted.call_count <= 3 * 160


def test_progress_is_reported_to_the_end(index, photos):
    shutil.copy(photos / "03.jpg", photos / "again.jpg")
    Image.open(photos / "04.jpg").save(photos / "04.png")
    index.ingest(workers=1)
    calls = []
    index.duplicates(progress=lambda done, total: calls.append((done, total)))
    assert calls == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        *((case, []) for case in ("screenshots", "scanned_forms", "first_frame", "burst", "photos_library")),
        ("shifted_time", [["camera.jpg", "corrected.jpg"]]),
        ("heic_width", [[f"w{width}.heic", f"w{width}.jpg"] for width in (1080, 384, 390)]),
        (
            "best_copy",
            [
                ["a_original.avif", "a_export.jpg"],
                ["b_original.jpg", "b_pasted_no_exif.png"],
                ["c_original.jpg", "c_resaved_no_exif.jpg"],
                ["d_original.jpg", "d_cloud_copy.jpg"],
            ],
        ),
    ],
)
def test_files_that_other_tools_get_wrong(shared_data, tmp_path, case, expected):
    assert groups_in(shared_data.parent / "cases" / case, tmp_path / "index") == expected
