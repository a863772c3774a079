"""--method points and --same, on real photos."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from quality_report.edits import COPIES, OVERLAYS, as_jpeg, in_screenshot
from regionseek import Index, RegionseekError
from regionseek.points import inverted

PHOTOS = 120  # more than one search checks


@pytest.fixture(scope="module")
def originals(shared_data):
    return sorted((shared_data / "scenes/images").resolve().iterdir())[:PHOTOS]


@pytest.fixture(scope="module")
def scenes(originals, tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("scenes") / "index")
    index.ingest(originals, points=True)
    return index


@pytest.fixture
def few(originals, tmp_path):
    (tmp_path / "few").mkdir()
    return [tmp_path / "few" / shutil.copy(path, tmp_path / "few") for path in originals[:6]]


def opened(path):
    return Image.open(path).convert("RGB")


def with_points(folder, paths):
    index = Index(folder)
    index.ingest(paths, points=True, workers=1)
    return index


def paths(results):
    return [hit.path for hit in results]


@pytest.mark.parametrize("seed", range(8))
def test_the_outline_is_where_the_query_was_taken_from(scenes, originals, seed):
    random, photo = np.random.default_rng(seed), np.array(opened(originals[seed]))
    height, width = photo.shape[:2]
    angles = random.uniform(0, 2 * np.pi) + np.arange(4) * np.pi / 2 * (-1 if seed % 2 else 1)
    reach = min(height, width) * random.uniform(0.33, 0.45, 4)
    truth = np.stack([width / 2 + reach * np.cos(angles), height / 2 + reach * np.sin(angles)], axis=1)
    side = int(random.integers(160, 400))
    square = np.float32([[0, 0], [side, 0], [side, side], [0, side]])
    query = cv2.warpPerspective(photo, cv2.getPerspectiveTransform(truth.astype(np.float32), square), (side, side))
    (hit,) = scenes.search(255 - query if seed % 4 > 1 else query, same=True)
    assert hit.path == str(originals[seed]) and hit.matches >= 20 and hit.distance < 1
    assert np.array(hit.outline) == pytest.approx(truth, abs=5)
    assert hit.box == pytest.approx([*truth.min(axis=0), *np.ptp(truth, axis=0)], abs=6)


@pytest.mark.parametrize("kind", COPIES)
def test_an_edited_copy_finds_its_original(scenes, originals, kind):
    random, chosen = np.random.default_rng(0), originals[10:13]
    queries = [as_jpeg(COPIES[kind](opened(path), random)) for path in chosen]
    options = {"method": "points"} if kind == "a third hidden" else {"same": True}
    assert paths(scenes.search(queries, 1, **options)) == list(map(str, chosen))


def test_a_photo_finds_the_screenshot_that_shows_it(few, tmp_path):
    in_screenshot(opened(few[0]), np.random.default_rng(0)).save(tmp_path / "screen.png")
    index = with_points(tmp_path / "index", [tmp_path / "screen.png", *few[1:]])
    assert paths(index.search(few[0], same=True)) == [str(tmp_path / "screen.png")]


def test_photos_that_are_not_there_match_nothing(scenes, wang):
    assert not list(scenes.search(sorted(wang.glob("*/*0.jpg"))[::5], same=True))


@pytest.mark.parametrize("kind", OVERLAYS)
def test_a_shared_overlay_does_not_make_photos_the_same(originals, tmp_path, kind):
    overlaid = [tmp_path / f"{number}.jpg" for number in range(6)]
    for path, original in zip(overlaid, originals[20:], strict=False):
        path.write_bytes(as_jpeg(OVERLAYS[kind](opened(original).resize((512, 384)), np.random.default_rng(1))))
    hits = with_points(tmp_path / "index", overlaid).search(overlaid, same=True)
    assert [(hit.query, hit.path) for hit in hits] == [(str(path), str(path)) for path in overlaid]


def test_a_plain_query_says_so_and_falls_back_on_windows(scenes):
    patch = np.full((80, 80, 3), (70, 120, 200), np.uint8)
    (answer,) = scenes.search(patch, same=True).answers
    assert not answer.hits and "too little detail" in answer.remark
    by_windows = scenes.search(patch, anywhere=True, method="regions")
    assert [(hit.path, hit.box) for hit in scenes.search(patch, anywhere=True)] == [(h.path, h.box) for h in by_windows]


def test_points_rank_every_image_with_checked_matches_first(scenes, originals):
    hits = list(scenes.search(originals[3], PHOTOS, method="points"))
    assert len(hits) == PHOTOS and (hits[0].path, hits[0].distance) == (str(originals[3]), 0)
    assert all(1 <= hit.distance <= 3 and hit.matches is None and hit.outline is None for hit in hits[1:])


@pytest.mark.parametrize("images_for_two_words", [1, 10_000])
def test_votes_find_what_exhaustive_does_among_many_copies(originals, tmp_path, monkeypatch, images_for_two_words):
    monkeypatch.setattr(inverted, "IMAGES_FOR_TWO_WORDS", images_for_two_words)
    photo, random = opened(originals[1]).reduce(2), np.random.default_rng(0)
    copies = [tmp_path / f"{number}.jpg" for number in range(130)]
    for path in copies:
        rectangle = np.r_[random.integers(20, size=2), photo.size - random.integers(20, size=2)]
        photo.crop(rectangle.tolist()).save(path, quality=95)
    index = with_points(tmp_path / "index", copies + originals[30:90])
    default, exhaustive = (list(index.search(photo, None, same=True, exhaustive=flag)) for flag in (False, True))
    assert default == exhaustive and sorted(paths(default)) == sorted(map(str, copies))


def test_a_box_on_an_indexed_image_needs_no_file(few, tmp_path):
    opened(few[0]).rotate(90, expand=True).save(turned := few[0].with_name("turned.jpg"))
    index, width = with_points(tmp_path / "index", few[0].parent), opened(few[0]).width
    own_id = index.search(few[0], 1)[0].content_id
    shutil.rmtree(few[0].parent)
    assert paths(index.search(id=own_id, same=True)) == [str(few[0]), str(turned)]
    (hit,) = index.search(id=own_id, box=(100, 60, 220, 180), same=True, exclude_self=True)
    assert hit.box == pytest.approx((60, width - 320, 180, 220), abs=3)


def test_examples_add_their_matches_and_counter_examples_take_theirs(few, tmp_path):
    both = Image.new("RGB", (800, 300))
    for position in (0, 1):
        both.paste(opened(few[position]).resize((400, 300)), (400 * position, 0))
    both.save(pair := tmp_path / "pair.jpg")
    index = with_points(tmp_path / "index", [*few, pair])
    assert set(paths(index.search(few[0], same=True, like=few[2]))) == {str(few[0]), str(few[2]), str(pair)}
    assert set(paths(index.search(pair, same=True, unlike=few[1]))) == {str(pair), str(few[0])}


def test_filters_and_several_indexes(scenes, originals, tmp_path):
    opened(originals[5]).reduce(2).save(small := tmp_path / "small.jpg")
    both = Index([scenes.path, with_points(tmp_path / "index", small).path])
    assert paths(both.search(originals[5], same=True)) == [str(originals[5]), str(small)]
    assert paths(both.search(originals[5], same=True, max_size="300x300")) == [str(small)]
    assert not list(both.search(originals[5], same=True, min_size="9000x9000"))


def test_points_are_added_kept_up_and_repaired(few, tmp_path):
    queries = [np.array(opened(path))[30:250, 40:330] for path in few]

    def answers(index):
        return [(hit.path, hit.distance, hit.outline) for hit in index.search(queries, same=True)]

    expected, index = answers(with_points(tmp_path / "at-once", few)), Index(tmp_path / "in-steps")
    assert len(expected) == len(few)
    index.ingest(few[:4], workers=1)
    with pytest.raises(RegionseekError, match="--points"):
        index.search(few[0], same=True)
    index.ingest(few[:4], points=True, workers=1)
    index.ingest(few[4:], workers=1)
    assert answers(index) == expected
    for pattern, repair in (("derived/*.points.*", False), ("segments/*.points.*", True)):
        for file in index.path.glob(pattern):
            file.write_bytes(bytes(file.stat().st_size))
        index = Index(index.path)
        if repair:
            index.ingest(few, workers=1)
        assert answers(index) == expected


def test_explain_gives_the_points_that_search_counted(scenes, originals):
    box = (120, 80, 200, 160)
    (hit,) = scenes.search(originals[2], box=box, same=True)
    explanation = scenes.explain(originals[2], hit, box=box, same=True)
    assert (explanation.distance, explanation.outline, len(explanation.points)) == (
        hit.distance,
        hit.outline,
        hit.matches,
    )
    here, there = np.array(explanation.points).transpose(1, 0, 2)
    assert np.median(np.abs(here - there)) < 0.5
