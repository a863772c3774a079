"""Points as functions of pixels, against transforms whose truth is known."""

import cv2
import numpy as np
import pytest

from conftest import REPOSITORY
from regionseek.features.points import coding, detection
from regionseek.features.points.extraction import STORED_POINTS, find_points, stored_points
from regionseek.features.points.rows import ROW, pack, unpack
from regionseek.points import geometry


@pytest.fixture(scope="module")
def photo():
    # Sides of 2**n + 1 pixels keep every octave's samples symmetric.
    return cv2.resize(cv2.imread(str(REPOSITORY / "data/queries/coffee.jpg"), cv2.IMREAD_COLOR_RGB), (513, 257))


def nearest_points(places, points):
    gaps = np.abs(places[:, None] - points.place)
    return gaps.min(axis=1) < 1e-4, points.take(gaps.argmin(axis=1))


@pytest.mark.parametrize("sigma", [2.5, 5, 11])
@pytest.mark.parametrize("light", [False, True])
def test_a_round_spot_is_found_at_its_place_and_size(sigma, light):
    y, x = np.mgrid[:200, :300] + 0.5
    spot = 128 + (100 if light else -100) * np.exp(-((x - 141.3) ** 2 + (y - 87.8) ** 2) / (2 * sigma**2))
    points = find_points(np.repeat(spot.round().astype(np.uint8)[..., None], 3, axis=2), 1)
    assert abs(points.place[0] * 300 - (141.3 + 87.8j)) < 0.1 * sigma
    assert abs(points.frame[0]) * 300 == pytest.approx(sigma, rel=0.2)
    assert points.light[0] == light


def test_a_negative_has_the_same_descriptors(photo):
    points = find_points(photo, 200)
    found, others = nearest_points(points.place, find_points(255 - photo, 200))
    assert found.mean() > 0.95 and np.all(others.light[found] != points.light[found])
    assert np.median(np.sum(points.descriptors * others.descriptors, axis=1)) > 0.999


def test_a_mirror_image_has_mirrored_descriptors(photo):
    points = find_points(photo, 200)
    found, others = nearest_points(1 - points.place.conj(), find_points(photo[:, ::-1].copy(), 400))
    assert found.mean() > 0.95
    assert np.median(np.sum(coding.mirrored(points.descriptors) * others.descriptors, axis=1)) > 0.99


def test_stored_rows_keep_what_the_points_say(photo):
    points = find_points(photo, STORED_POINTS)
    kept = unpack(pack(points))
    assert np.abs(kept.place - points.place).max() < 2e-5
    assert np.abs(np.log(kept.frame / points.frame)).max() < 0.035
    assert np.abs(kept.tint - points.tint).max() < 0.01 and np.array_equal(kept.light, points.light)
    assert np.sum(kept.descriptors * points.descriptors, axis=1).mean() > 0.93  # two bits keep 0.94 of a normal value


def test_strong_detail_in_one_half_leaves_points_for_the_other(monkeypatch):
    noise = cv2.resize(np.random.default_rng(0).integers(256, size=(80, 80, 3), dtype=np.uint8), (320, 320))
    mixed = np.hstack([noise, noise // 2 + 64])

    def share_of_the_faint_half():
        return np.mean(unpack(stored_points(mixed)).place.real > 0.5)

    assert share_of_the_faint_half() > 0.15
    monkeypatch.setattr(detection, "CROWDING", 0)
    assert share_of_the_faint_half() < 0.02


@pytest.mark.parametrize("shape", [(1, 1), (1, 640), (640, 11), (13, 13), (640, 640)])
def test_any_size_gives_rows_and_a_blank_gives_none(shape):
    rows = stored_points(np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8))
    assert rows.dtype == ROW and len(rows) <= STORED_POINTS
    assert len(stored_points(np.full((*shape, 3), 90, np.uint8))) == 0


@pytest.mark.parametrize("seed", range(8))
def test_fits_and_visible_boxes_agree_with_opencv(seed):
    random = np.random.default_rng(seed)
    square = np.float32([[0, 0], [100, 0], [100, 100], [0, 100]])
    target = (square + random.uniform(-15, 15, (4, 2)) + random.uniform(-50, 50, 2)).astype(np.float32)
    target = target[[1, 0, 3, 2]] if seed % 2 else target
    homography = cv2.getPerspectiveTransform(square, target)
    affine = np.vstack([cv2.getAffineTransform(square[:3], target[:3]), [0, 0, 1]])
    source, weights = random.uniform(0, 100, (20, 2)), random.uniform(0.1, 1, 20)
    seen, flat = (cv2.perspectiveTransform(source[None], matrix)[0] @ [1, 1j] for matrix in (homography, affine))
    places = source @ [1, 1j]
    assert geometry.moved(geometry.fit_homography(places, seen, weights, 0), places) == pytest.approx(seen, abs=1e-3)
    assert geometry.fit_affine(places, flat, weights, bool(seed % 2), 0) == pytest.approx(affine, abs=1e-6)

    shared = cv2.intersectConvexConvex(target, square * np.float32([0.9, 0.8]))[1].reshape(-1, 2)
    expected = [*shared.min(axis=0), *np.ptp(shared, axis=0)]
    assert geometry.visible_box(homography, 100 + 100j, (90, 80)) == pytest.approx(expected, abs=1)
