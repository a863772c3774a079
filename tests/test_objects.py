"""The family `objects`, its method and the combined default, with the real model."""

import hashlib
import shutil
from itertools import combinations

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from conftest import REPOSITORY
from inline import ingest_inline
from regionseek import Index, IndexUnavailable
from regionseek.features.objects import regions, whitening
from regionseek.features.objects.extents import overlaps, peak_boxes, pixel_boxes
from regionseek.features.objects.tree import SIZE_POWER, region_masks

PHOTOS = REPOSITORY / "data" / "photos"
CAT = REPOSITORY / "data" / "queries" / "cat.jpg"
PLACES = {"rocket": (20, 20, 140, 100), "brick": (220, 130, 140, 100), "galaxies": (120, 60, 140, 100)}


def plain_tree(patches, side, leaves):
    """Every step tries every pair, on the regions' true means."""
    current, kept = [frozenset([patch]) for patch in range(side * side)], []

    def cost(pair):
        one, other = map(list, pair)
        if not any(abs(a // side - b // side) + abs(a % side - b % side) == 1 for a in one for b in other):
            return np.inf
        gap = np.square(patches[one].mean(axis=0) - patches[other].mean(axis=0)).sum()
        return gap * (len(one) * len(other) / (len(one) + len(other))) ** SIZE_POWER

    while len(current) > 1:
        kept += current if len(current) == leaves else []
        one, other = min(combinations(current, 2), key=cost)
        current = [region for region in current if region not in (one, other)] + [one | other]
        kept += current[-1:] if len(current) < leaves else []
    return set(kept)


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_that_of_the_plain_rule(seed):
    patches = np.random.default_rng(seed).normal(size=(36, 5)).astype(np.float32)
    assert {frozenset(np.flatnonzero(mask)) for mask in region_masks(patches, 6, 8)} == plain_tree(patches, 6, 8)


def test_a_box_ends_where_likeness_falls_through_the_level():
    likeness = np.array([[0, 0, 0, 1], [1, 1, 0, 0], [0.25, 1, 0, 0], [0, 0, 0, 0]], np.float32)
    edges = peak_boxes(likeness[None], np.array([5]), 0.75)
    assert edges * 4 == pytest.approx(np.array([[0, 1.25, 1.75, 2.75]]))
    assert pixel_boxes(edges, (160, 16)).tolist() == [[0, 5, 70, 6]]
    assert pixel_boxes(edges, (1, 1)).tolist() == [[0, 0, 1, 1]]


def test_another_whitening_needs_another_version():
    assert (regions.VERSION, hashlib.sha256(whitening.FILE.read_bytes()).hexdigest()[:12]) == (1, "7fd023bfbea4")


@pytest.fixture(scope="module")
def library(neural_model, tmp_path_factory):
    """Scenes of five kinds. Three have a cat pasted in."""
    folder = tmp_path_factory.mktemp("objects") / "photos"
    folder.mkdir()
    for kind in (*PLACES, "coffee", "grass"):
        for number in (1, 2, 3):
            shutil.copy(PHOTOS / kind / f"{kind}-{number}.jpg", folder)
    for kind, (x, y, width, height) in PLACES.items():
        scene = Image.open(PHOTOS / kind / f"{kind}-4.jpg").convert("RGB").resize((384, 256))
        scene.paste(Image.open(CAT).resize((width, height)), (x, y))
        scene.save(folder / f"cat-{kind}.jpg", quality=90)
    with pytest.MonkeyPatch.context() as patch:
        ingest_inline(patch)
        indexes = {"neural": Index(folder.parent / "neural")}
        indexes["neural"].ingest(folder, neural=True, workers=1)
        indexes["both"] = Index(shutil.copytree(folder.parent / "neural", folder.parent / "both"))
        indexes["both"].ingest(points=True, workers=1)
    return folder, indexes


def assert_on_the_cats(hits):
    for hit in hits:
        place = PLACES[hit.relative_path.removeprefix("cat-").removesuffix(".jpg")]
        assert overlaps(np.array([hit.box]), np.array(place)) > 0.5


@pytest.mark.parametrize(("families", "method"), [("neural", "objects"), ("neural", None), ("both", None)])
def test_a_boxed_thing_is_found_and_boxed_even_offline(library, families, method):
    folder, index = library[0], library[1][families]
    query, options = folder / "cat-rocket.jpg", {"method": method, "box": PLACES["rocket"]}
    results = index.search(query, 3, **options)
    assert results.method == (method or "combined")
    assert_on_the_cats(results)
    assert list(results) == list(index.search(query, 3, exhaustive=True, **options))
    assert list(results) == list(index.search(query, None, max_distance=results[2].distance, **options))
    for hit in index.search(query, 8, **options)[::7]:
        explained = index.explain(query, hit.path, **options)
        assert (explained.distance, explained.match_box) == (pytest.approx(hit.distance), hit.box)
        assert len(explained.regions) == 2 * regions.LEAVES

    [own] = index.search(query, 1, method=method, anywhere=True)
    assert (own.path, own.distances["objects"]) == (str(query), 0)
    away = folder.rename(folder.with_name("away"))
    try:
        assert_on_the_cats(index.search(own, 3, **options))
    finally:
        away.rename(folder)


def test_a_hit_stands_for_its_region(library):
    folder, index = library[0], library[1]["neural"]
    hits = index.search(CAT, 3, method="objects")
    again = index.search(hits[1], 3, method="objects")
    assert (again[0].path, again[0].box, again[0].distance) == (hits[1].path, hits[1].box, 0)
    assert_on_the_cats(index.search(folder / "grass-1.jpg", 3, method="objects", like=[*hits, *hits]))


def test_the_default_traces_a_crop_of_plain_texture_without_points(library):
    folder, index = library[0], library[1]["neural"]
    crop = Image.open(folder / "coffee-2.jpg").crop((0, 0, 130, 90))
    assert index.search(crop, 1, anywhere=True)[0].relative_path == "coffee-2.jpg"


def test_export_has_boxes_in_pixels_and_unit_vectors(library, tmp_path):
    index = library[1]["neural"]
    index.export(tmp_path / "all.parquet", "path,objects")
    [hit] = index.search(CAT, 1, method="objects")
    [row] = (row for row in pq.read_table(tmp_path / "all.parquet").to_pylist() if row["path"] == hit.path)
    assert list(hit.box) in [region["box"] for region in row["objects"]]
    assert np.linalg.norm([region["vector"] for region in row["objects"]], axis=1) == pytest.approx(1, abs=0.02)


def test_an_index_of_grid_vectors_keeps_working_and_gains_objects(neural_model, photos, tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    index, query = Index(tmp_path / "index"), photos / "00.jpg"
    index.ingest(photos, family="neural", workers=1)
    before = index.search(query, anywhere=True)
    assert (before.method, before.notes) == ("neural", [])
    with pytest.raises(IndexUnavailable, match="ingest --neural"):
        index.search(query, method="objects")
    index.ingest(neural=True, workers=1)
    assert index.search(query, anywhere=True).method == "combined"
    assert list(index.search(query, anywhere=True, method="neural")) == list(before)
