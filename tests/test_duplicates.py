import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from PIL.ExifTags import IFD, Base

from quality_report.copies import add_copies, pairs_within
from regionseek import Index
from regionseek.duplicates.neighbours import TREES, near_pairs
from scenes import save_scene, scene


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    return tmp_path / "images"


def groups_in(folder):
    index = Index(folder.parent / "copies.index")
    index.ingest(folder, workers=1)
    return [[os.path.basename(path) for path in group] for group in index.duplicates()]


def test_copies_of_wang_photos_are_found(wang, wang_index, tmp_path):
    true = pairs_within(add_copies(sorted(wang.glob("*/*.jpg")), tmp_path / "copies", seed=2))
    Index(tmp_path / "index").ingest(tmp_path / "copies")
    found = pairs_within(Index([wang_index.path, tmp_path / "index"]).duplicates())
    assert len(found & true) / len(found) >= 0.99
    assert len(found & true) / len(true) >= 0.98


def test_the_best_copy_comes_first_and_no_image_is_read(folder):
    image = Image.fromarray(scene(1, (384, 256)))
    image.resize((192, 128)).save(folder / "a-small.png")
    image.save(folder / "b-rough.jpg", quality=40)
    image.save(folder / "c-fine.jpg", quality=95)
    image.save(folder / "d-lossless.png")
    image.resize((768, 512)).save(folder / "e-large.jpg", quality=30)
    save_scene(folder / "other.jpg", 2, (384, 256))
    assert groups_in(folder) == [["e-large.jpg", "d-lossless.png", "c-fine.jpg", "b-rough.jpg", "a-small.png"]]
    index = Index(folder.parent / "copies.index")
    before = index.duplicates()
    shutil.rmtree(folder)
    assert index.duplicates() == before


def test_a_link_comes_after_its_file(folder):
    (folder / "a-link.jpg").symlink_to(save_scene(folder / "b-real.jpg", 1))
    assert groups_in(folder) == [["b-real.jpg", "a-link.jpg"]]


def test_flat_and_dark_images_are_copies_only_if_their_files_are_identical(folder):
    random = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:128j, -1:1:192j]
    for number in range(8):
        Image.new("RGB", (192, 128), (number,) * 3).save(folder / f"flat{number}.jpg")
        night = 25 - 10 * (x * x + y * y) + random.normal(0, 4, x.shape)
        Image.fromarray(night.clip(0, 255).astype(np.uint8)).save(folder / f"night{number}.jpg")
    shutil.copy(folder / "flat0.jpg", folder / "same.jpg")
    assert groups_in(folder) == [["flat0.jpg", "same.jpg"]]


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
    for second in (1, 2):
        exif = Image.Exif()
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2024:06:30 12:00:0{second}"
        save_scene(folder / f"tripod{second}.jpg", 2, exif=exif)
    assert groups_in(folder) == []


def test_a_slow_fade_does_not_chain_its_ends_together(folder):
    start, end = (Image.fromarray(scene(seed)) for seed in (1, 2))
    for step in range(100):
        Image.blend(start, end, step / 400).save(folder / f"{step:02}.bmp")

    def gap(*names):
        return np.abs(np.subtract(*(np.asarray(Image.open(folder / name), int) for name in names))).mean()

    gaps_to_best = [gap(best, name) for best, *others in groups_in(folder) for name in others]
    assert max(gaps_to_best) < gap("00.bmp", "99.bmp") / 5


def test_more_copies_than_a_leaf_holds_make_one_group(folder):
    image = Image.fromarray(scene(1, (384, 256)))
    for width in range(120, 320):
        image.resize((width, round(width / 1.5))).save(folder / f"{width}.jpg")
    assert groups_in(folder) == [[f"{width}.jpg" for width in reversed(range(120, 320))]]


def test_a_crowd_of_lookalikes_gives_a_linear_number_of_pairs():
    crowd = np.random.default_rng(0).integers(9, 11, (5000, 176), np.uint8)
    assert len(crowd) - 1 <= len(near_pairs(crowd, 100)) <= 2 * TREES * len(crowd)


def test_a_file_in_two_indexes_is_not_its_own_copy(index, photos, tmp_path):
    Index(tmp_path / "second").ingest(photos, workers=1)
    assert Index([index.path, tmp_path / "second"]).duplicates() == []


def test_the_command(cli, index, photos):
    (photos / "backup").mkdir()
    copy = shutil.copy(photos / "03.jpg", photos / "backup" / "\x1b[31m.jpg")
    index.ingest(workers=1)
    command = "duplicates", "--index", index.path
    assert json.loads(cli(*command, "--json").stdout) == [[str(photos / "03.jpg"), str(copy)]]
    assert json.loads(cli(*command, "--json", "--under", photos / "backup").stdout) == []
    listed = cli(*command, "--quiet")
    assert (listed.stdout, listed.stderr) == (f"{photos}/03.jpg\n  {photos}/backup/\\x1b[31m.jpg\n", "")
