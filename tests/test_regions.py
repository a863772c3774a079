"""The matcher of regions on a made-up family: any number of regions an image, and no model."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from inline import ingest_inline
from regionseek import Index
from regionseek.features.families import OPTIONAL_FAMILIES, OptionalFamily
from regionseek.features.family import RaggedFamily
from regionseek.regions import codes, sweep
from regionseek.search import matchers, methods, region_ranking
from regionseek.search.matchers import regions
from scenes import save_scene

DIMENSIONS = 64
ROW = np.dtype([("vector", "i1", (DIMENSIONS,)), ("box", "<f4", (4,))])
KINDS = np.random.default_rng(0).normal(size=(12, DIMENSIONS))


def made_up_rows(pixels):
    """Up to 30 regions near a few kinds. A third are exactly their kind, so that many images tie."""
    random = np.random.default_rng(int(pixels.sum()))
    rows = np.zeros(max(0, random.integers(-3, 31)), ROW)
    noise = random.normal(size=(len(rows), DIMENSIONS)) * random.choice([0, 0.3, 1], (len(rows), 1))
    vectors = KINDS[random.integers(len(KINDS), size=len(rows))] + noise
    rows["vector"] = np.rint(200 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    rows["box"] = np.sort(random.uniform(size=(len(rows), 2, 2)), axis=1).reshape(-1, 4)
    return rows


class MadeUpMatcher(regions.RegionMatcher):
    def vector_of_pixels(self, image):
        random = np.random.default_rng(int(image.picture().pixels.sum()))
        return random.choice(KINDS) + random.choice([0, 0.5, 3]) * random.normal(size=DIMENSIONS)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    family = RaggedFamily("toy", "1", ROW, lambda frame: made_up_rows(frame.pixels), scale=200)
    method = methods.Method("", anywhere=(methods.Term("toy", "toy", "whole", 1),), anywhere_matcher="regions")
    with pytest.MonkeyPatch.context() as patch:
        ingest_inline(patch)
        patch.setitem(OPTIONAL_FAMILIES, "toy", OptionalFamily(lambda recipe: family))
        patch.setitem(methods.METHODS, "toy", method)
        patch.setitem(matchers.MATCHERS, "regions", "MadeUpMatcher")
        patch.setattr(regions, "MadeUpMatcher", MadeUpMatcher, raising=False)
        patch.setattr(region_ranking, "SWEEP_IMAGES", 37)
        index = Index(folder / "index")
        for seeds in (range(600), range(600, 640)):
            for seed in seeds:
                save_scene(folder / "photos" / str(seed % 3) / f"{seed}.png", seed, (48, 32))
            index.ingest(folder / "photos", family="toy", workers=1)
        yield index, folder / "photos"


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (16, 16, 3), np.uint8)


@pytest.mark.parametrize("seed", range(12))
def test_the_answer_is_that_of_the_plain_scan(library, seed):
    index, photos = library
    tenth = index.search(noise(seed), 10, method="toy", exhaustive=True)[-1]
    for options in (
        {"k": 1},
        {"k": 20},
        {"k": 1000},
        {"k": 7, "under": photos / "1"},
        {"k": None, "max_distance": tenth.distance},
        {"k": None, "max_distance": 3 * tenth.distance, "weights": {"toy": 3}},
        {"k": 5, "like": noise(seed + 50), "unlike": [noise(seed + 60), tenth]},
    ):
        bounded = index.search(noise(seed), method="toy", **options)
        assert list(bounded) == list(index.search(noise(seed), method="toy", exhaustive=True, **options))
        assert len(bounded) >= (options["k"] or 10) or options["k"] == 1000


def test_a_distance_is_that_of_the_nearest_region(library):
    index, photos = library
    rows = {str(path): made_up_rows(np.asarray(Image.open(path))) for path in photos.glob("*/*.png")}
    query = next(path for path in sorted(rows) if len(rows[path]))
    distances = {
        path: np.linalg.norm(own["vector"] - rows[query]["vector"][0].astype(float), axis=1) / 200
        for path, own in rows.items()
        if len(own)
    }
    hits = index.search(query, 1000, method="toy")
    assert len(distances) < len(rows)
    assert {hit.path: hit.distance for hit in hits} == pytest.approx({p: d.min() for p, d in distances.items()})
    for hit in hits:
        x, y, width, height = hit.box
        expected = rows[hit.path]["box"][distances[hit.path].argmin()] * [48, 32, 48, 32]
        assert np.abs([x, y, x + width, y + height] - expected).max() <= 1.5


def test_the_bound_spares_many_images(library):
    index, _ = library
    results = [index.search(noise(seed), 3, method="toy") for seed in range(12)]
    assert np.median([result.stats.scored / result.stats.images for result in results]) < 0.75


def test_faiss_alone_finds_a_hits_own_region(library):
    index, photos = library
    for hit in index.search(noise(0), 1000, method="toy", under=photos / "2")[::20]:
        nominated = index.search(hit, 1, method="toy", candidates=40, under=photos / "2")
        assert nominated[0].distance == 0
        assert nominated.stats.scored <= 2 * 40


@pytest.mark.parametrize("kind", ["signs.faiss", "codes"])
def test_a_damaged_derived_file_changes_no_answer(library, tmp_path, kind):
    index, _ = library
    copy = shutil.copytree(index.path, tmp_path / "copy")
    paths = list((copy / "derived").glob(f"*.toy.{kind}"))
    assert paths
    for path in paths:
        path.write_bytes(bytes(path.stat().st_size))
    assert list(Index(copy).search(noise(1), method="toy")) == list(index.search(noise(1), method="toy"))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([8, 256, 768]), st.sampled_from([0, 1, 16, 1000]), st.booleans())
def test_no_region_within_the_limit_is_ever_dropped(tmp_path_factory, seed, dimensions, spread, unlike_sample):
    """Even with bytes at their ends, a query along a region's coding error, and levels made for other vectors."""
    random = np.random.default_rng(seed)
    vectors = np.rint(random.normal(0, spread, (300, dimensions))).clip(-128, 127).astype(np.int8)
    sample = random.integers(-128, -100, (3, dimensions)).astype(np.int8) if unlike_sample else vectors
    path = tmp_path_factory.mktemp("codes") / "codes"
    with path.open("wb") as file:
        codes.write(sample, np.split(vectors, [0, 7, 290]), file)
    coded = codes.read(path.read_bytes(), dimensions)
    error = vectors[0] - coded.low - coded.step * np.rint((vectors[0] - coded.low) / coded.step).clip(0, 3)
    along = np.rint(error * 127 / max(np.abs(error).max(), 1)).astype(np.int8)
    for query in (vectors[1], along, np.full(dimensions, -127, np.int8), np.zeros(dimensions, np.int8)):
        squared = np.square(vectors.astype(np.int64) - query).sum(axis=1)
        assert (region_ranking.squared_distances(vectors, query) == squared).all()
        for limit in (squared[0], squared.min(), int(np.median(squared))):
            survivors = sweep.survivors(coded.tiles, codes.weigh(query, coded), int(limit), 0, len(vectors))
            assert set(np.flatnonzero(squared <= limit)) <= set(survivors)
