"""Differences that a miniature cannot see, and which of two copies is the one to keep."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from copies import groups_in, taken_at
from quality_report.pages import A4, SCREEN, Saving, page
from scenes import scene

PNG, JPEG, WEBP = Saving("PNG"), Saving("JPEG", 85), Saving("WEBP", 80)
HALF_JPEG, HALF_WEBP = Saving("JPEG", 75, 0.5), Saving("WEBP", 80, 0.5)


def save_pages(folder, size, type_size, contrast, savings_by_digit):
    """Returns the true groups."""
    for digit, savings in savings_by_digit.items():
        image = page(size, digit, type_size, contrast)
        for saving in savings:
            (folder / f"{digit}-{saving.name}").write_bytes(saving.of(image))
    groups = ({f"{digit}-{saving.name}" for saving in savings} for digit, savings in sorted(savings_by_digit.items()))
    return [group for group in groups if len(group) > 1]


@pytest.mark.parametrize(
    ("size", "type_size", "contrast", "savings_by_digit"),
    [
        (SCREEN, 11, 60, dict.fromkeys("86", (PNG, JPEG, WEBP, HALF_JPEG, HALF_WEBP))),
        (SCREEN, 12, 90, {"8": [PNG], "6": [JPEG], "3": [WEBP], "5": [HALF_JPEG], "0": [HALF_WEBP]}),
        (SCREEN, 16, 255, dict.fromkeys("86", (JPEG, WEBP, HALF_JPEG))),
        (A4, 25, 60, {"8": [PNG, JPEG, HALF_JPEG], "6": [JPEG, WEBP]}),
    ],
)
def test_one_changed_digit_parts_two_pages_and_their_copies_are_still_found(
    tmp_path, size, type_size, contrast, savings_by_digit
):
    true = save_pages(tmp_path, size, type_size, contrast, savings_by_digit)
    assert list(map(set, groups_in(tmp_path))) == true


def test_a_thumbnail_too_coarse_to_show_a_digit_is_not_a_copy_of_a_page(tmp_path):
    save_pages(tmp_path, SCREEN, 12, 200, {"8": [PNG], "6": [Saving("JPEG", 80, 0.1), Saving("PNG", scale=0.05)]})
    assert not any("8-0-1.png" in group for group in groups_in(tmp_path))


def test_a_small_mark_of_another_colour_but_the_same_brightness_shows(tmp_path):
    for name, colour in (("red.png", (230, 80, 80)), ("green.jpg", (60, 170, 60))):
        image = Image.fromarray(scene(1, (384, 256)))
        ImageDraw.Draw(image).ellipse((100, 100, 106, 106), colour)
        image.save(tmp_path / name)
    assert groups_in(tmp_path) == []


def test_transparency_counts(tmp_path):
    for name, left in (("left", 20), ("right", 120)):
        pixels = np.dstack([scene(1), np.full((128, 192), 255, np.uint8)])
        pixels[20:60] = 255
        pixels[30:50, left : left + 30, 3] = 0
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    Image.fromarray(pixels).save(tmp_path / "right.webp", quality=90)
    Image.fromarray(pixels[..., :3]).save(tmp_path / "flat.png")
    assert groups_in(tmp_path) == [["right.png", "right.webp"]]


def test_bits_beyond_the_eighth_count(tmp_path):
    depths = scene(1)[..., 0].astype(np.uint16) * 257
    for number in (1, 2):
        depths[50, 50] += 20
        cv2.imwrite(str(tmp_path / f"{number}.png"), depths)
    cv2.imwrite(str(tmp_path / "2.tif"), depths)
    assert list(map(set, groups_in(tmp_path))) == [{"2.png", "2.tif"}]


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_every_frame_counts(tmp_path, suffix):
    frames = [Image.fromarray(scene(seed)) for seed in range(3)]
    marked = frames[2].copy()
    ImageDraw.Draw(marked).text((80, 60), "7", "black")
    clips = {"whole": frames[1:], "shorter": frames[1:2], "marked": [frames[1], marked], "poster": []}
    for name, later in clips.items():
        frames[0].save(tmp_path / f"{name}.{suffix}", save_all=True, append_images=later)
    frames[0].save(tmp_path / "whole-again.webp", save_all=True, append_images=frames[1:], lossless=True)
    assert list(map(set, groups_in(tmp_path))) == [{f"whole.{suffix}", "whole-again.webp"}]


def test_equal_pixels_are_copies_whatever_their_clock(tmp_path):
    for hour in (11, 12):
        Image.fromarray(scene(1) // 40).save(tmp_path / f"{hour}.jpg", exif=taken_at(f"{hour}:00:00"))
    assert list(map(set, groups_in(tmp_path))) == [{"11.jpg", "12.jpg"}]


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize(
    ("name", "scale", "options"),
    [
        ("pasted.png", 1, {}),
        ("resaved.jpg", 1, {"quality": 98}),
        ("rough.jpg", 1, {"quality": 50}),
        ("enlarged.jpg", 2, {"quality": 92}),
        ("enlarged.png", 1.5, {}),
        ("reduced.png", 0.9, {}),
        ("reduced.jpg", 0.5, {"quality": 100}),
    ],
)
def test_the_original_comes_before_an_export(tmp_path, tagged, name, scale, options):
    tags = {"exif": taken_at("12:00:00", camera="Acme")} if tagged else {}
    Image.fromarray(scene(1, (384, 256))).save(tmp_path / "z-original.jpg", quality=88, **tags)
    export = Image.open(tmp_path / "z-original.jpg").resize((round(384 * scale), round(256 * scale)))
    export.save(tmp_path / name, **options, **tags)
    assert groups_in(tmp_path) == [["z-original.jpg", name]]


def test_a_preview_with_tags_does_not_come_before_the_full_picture_without(tmp_path):
    image = Image.fromarray(scene(1, (768, 512)))
    image.save(tmp_path / "stripped.jpg", quality=90)
    image.resize((384, 256)).save(tmp_path / "preview.jpg", exif=taken_at("12:00:00", camera="Acme"))
    assert groups_in(tmp_path) == [["stripped.jpg", "preview.jpg"]]
