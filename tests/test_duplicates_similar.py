"""`duplicates --similar`: versions of one picture and bursts, but no chains, templates or watermarks."""

import json
import os
import shutil
from unittest import mock

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from conftest import REPOSITORY
from copies import groups_in, taken_at
from quality_report.pages import page
from quality_report.versions import captioned
from regionseek import Index, RegionseekError
from regionseek.duplicates.similar.relating import relate

KINDS = ("astronaut", "cat", "coffee", "rocket", "photographer", "galaxies")


def photo(kind, size=(384, 288)):
    return ImageOps.fit(Image.open(REPOSITORY / "data" / "photos" / kind / f"{kind}-1.jpg").convert("RGB"), size)


def in_screenshot(*images):
    screen = page((1280, 800), "8", 16, 255)
    for number, image in enumerate(images):
        screen.paste(image, (860 - 420 * number, 500))
    return screen


def relations_in(folder):
    index = Index(folder.with_suffix(".index"))
    index.ingest(folder, workers=1, points=True)
    groups = index.find_duplicates(similar=True).groups
    return [{os.path.basename(member.path): member for member in group} for group in groups]


def test_each_version_says_how_it_relates_to_the_first(tmp_path):
    original = photo("astronaut")
    original.save(tmp_path / "first.png")
    versions = {
        "cropped": original.crop((40, 30, 340, 250)),
        "mirrored": ImageOps.mirror(original),
        "turned": original.transpose(Image.Transpose.ROTATE_90),
        "squeezed": original.resize((224, 224)),
        "grey": original.convert("L"),
        "recoloured": ImageEnhance.Brightness(original).enhance(1.3),
        "captioned or marked": captioned(original, np.random.default_rng(2)),
        "inside a larger picture": in_screenshot(original),
        "resized": original.resize((192, 144)),
    }
    for words, image in versions.items():
        image.save(tmp_path / f"{words}.jpg", quality=85)
    for kind in KINDS[1:]:
        photo(kind).save(tmp_path / f"{kind}.jpg")
    (group,) = relations_in(tmp_path)
    assert {name: member.relation for name, member in group.items()} == {"first.png": "first"} | {
        f"{words}.jpg": words for words in versions
    }
    for outline, box in (
        (group["cropped.jpg"].outline_in_first, (40, 30, 301, 221)),
        (group["inside a larger picture.jpg"].outline, (860, 500, 385, 289)),
    ):
        assert np.allclose(cv2.boundingRect(np.array(outline)), box, atol=4)


def test_a_pan_does_not_chain_its_ends_together(tmp_path):
    wide = np.hstack([np.asarray(photo(kind)) for kind in KINDS[:3]])
    for left in range(0, 769, 64):
        Image.fromarray(wide[:, left : left + 384]).save(tmp_path / f"{left}.jpg")
    groups = [[int(name[:-4]) for name in group] for group in groups_in(tmp_path, similar=True)]
    assert len(groups) >= 3
    assert all(abs(left - first) <= 0.4 * 384 for first, *others in groups for left in others)


def test_a_collage_does_not_join_its_photos(tmp_path):
    collage = Image.new("RGB", (768, 288))
    for number, kind in enumerate(KINDS[:2]):
        photo(kind).save(tmp_path / f"{kind}.jpg")
        collage.paste(photo(kind), (384 * number, 0))
    collage.save(tmp_path / "collage.jpg")
    assert [len(group) for group in groups_in(tmp_path, similar=True)] == [2]


@pytest.mark.parametrize("shared", ["watermark", "frame", "screen"])
def test_what_is_laid_over_or_around_different_photos_joins_nothing(tmp_path, shared):
    for kind in KINDS:
        image = photo(kind)
        if shared == "watermark":
            for top in (30, 130, 230):
                ImageDraw.Draw(image).text((30, top), "STOCK PHOTO 2024", "white", font_size=36, stroke_width=1)
        elif shared == "frame":
            image = photo("grass", (520, 400))
            image.paste(photo(kind, (300, 220)), (110, 90))
        else:
            image = in_screenshot(image)
        image.save(tmp_path / f"{kind}.jpg")
    assert groups_in(tmp_path, similar=True) == []


def test_pages_with_another_digit_are_no_versions_but_a_cropped_page_is(tmp_path):
    for digit, suffix in zip("8175", ("png", "png", "jpg", "webp"), strict=True):
        page((1280, 720), digit, 18, 255).save(tmp_path / f"{digit}.{suffix}")
    page((1280, 720), "8", 18, 255).crop((20, 20, 1100, 700)).save(tmp_path / "cropped.jpg", quality=90)
    assert groups_in(tmp_path, similar=True) == [["8.png", "cropped.jpg"]]


def test_a_handheld_burst_is_marked_and_its_frames_are_checked_once_each(tmp_path):
    scene = photo("coffee", (440, 300))
    for number in range(60):
        frame = scene.crop((number % 12, number // 12, 384 + number % 12, 256 + number // 12))
        ImageDraw.Draw(frame).ellipse((5 * number, 100, 5 * number + 40, 140), "white")
        frame.save(tmp_path / f"{number}.jpg", exif=taken_at(f"12:00:0{number // 10}", fraction=f"{number % 10}"))
    with mock.patch("regionseek.duplicates.similar.gathering.relate", wraps=relate) as counted:
        (group,) = relations_in(tmp_path)
    assert [member.relation for member in group.values()] == ["first"] + ["burst"] * 59
    assert counted.call_count == 59


def test_bursts_and_invoices_that_other_tools_get_wrong(shared_data, tmp_path):
    for case in ("burst", "scanned_forms/jpg"):
        shutil.copytree(shared_data.parent / "cases" / case, tmp_path / case)
    (group,) = relations_in(tmp_path)
    assert sorted(group) == [f"burst{number}.jpg" for number in range(5)]
    assert [member.relation for member in group.values()] == ["first"] + ["burst"] * 4


def test_leaks_between_two_indexes_from_the_command(tmp_path, cli):
    for side, kinds in (("train", KINDS[:3]), ("test", KINDS[3:])):
        (tmp_path / side).mkdir()
        for kind in kinds:
            photo(kind).save(tmp_path / side / f"{kind}.jpg")
    for side, kind in (("test", "cat"), ("train", "coffee"), ("test", "astronaut")):
        photo(kind).crop((30, 20, 330, 260)).save(tmp_path / side / f"cut-{kind}.jpg")
    for side in ("train", "test"):
        Index(tmp_path / f"{side}.index").ingest(tmp_path / side, workers=1, points=True)
    (tmp_path / "test" / "cut-astronaut.jpg").unlink()
    indexes = "--index", "train.index", "--index", "test.index"
    done = cli(
        "duplicates", *indexes, "--similar", "--between", "train", "test", "--json", "-o", "x.html", cwd=tmp_path
    )
    assert json.loads(done.stdout) == [[str(tmp_path / "train" / "cat.jpg"), str(tmp_path / "test" / "cut-cat.jpg")]]
    assert "cut-astronaut.jpg is offline" in done.stderr
    sheet = (tmp_path / "x.html").read_text()
    assert "not safe to delete" in sheet
    assert sheet.count("<polygon") == 1


def test_a_poster_is_a_version_of_a_clip_by_its_first_frame_only(tmp_path):
    photo("cat").save(tmp_path / "clip.tif", save_all=True, append_images=[photo("rocket")])
    photo("cat").save(tmp_path / "poster.jpg")
    (group,) = relations_in(tmp_path)
    assert group["poster.jpg"].relation == "first frame only"


def test_an_index_without_points_says_what_to_run(index):
    with pytest.raises(RegionseekError, match="regionseek ingest --points"):
        index.duplicates(similar=True)


def test_progress_rises_to_its_total(tmp_path):
    for name, image in {"a.jpg": photo("cat"), "a.png": photo("cat"), "b.jpg": ImageOps.mirror(photo("cat"))}.items():
        image.save(tmp_path / name)
    photo("rocket").save(tmp_path / "c.jpg")
    calls = []
    assert groups_in(tmp_path, similar=True, progress=lambda *call: calls.append(call)) == [["a.png", "a.jpg", "b.jpg"]]
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1]
