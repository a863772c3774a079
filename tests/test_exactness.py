"""Seeded property test: with the bound forced on, every mode equals the exhaustive answer and a plain reference."""

import shutil

import numpy as np
import pytest
from PIL import Image

from conftest import REPOSITORY
from inline import ingest_inline
from reference import TERMS, Reference, answer, assert_same
from regionseek import Index, Indexed, threads, warmup
from regionseek.features.families import STANDARD_FAMILIES, describe
from regionseek.search.grid import ranking, stages
from regionseek.store import merging
from scenes import scene
from small_segments import derive_from

IMAGES = 700


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collection")
    random, photos = np.random.default_rng(0), sorted(REPOSITORY.glob("data/photos/*/*.jpg"))
    for seed in range(IMAGES):
        path, (x, y) = folder / f"{seed % 7}" / f"{seed}.png", random.integers(0, 64, 2).tolist()
        path.parent.mkdir(exist_ok=True)
        Image.open(random.choice(photos)).resize((120, 90), box=(x, y, x + 300, y + 190)).save(path, compress_level=1)
        if seed % 10 == 0:  # ties: the same bytes, and the same pixels in other bytes
            shutil.copy(path, folder / "0" / f"copy-{seed}.png")
            Image.open(path).save(folder / "0" / f"twin-{seed}.bmp")
    return folder, sorted(folder.glob("*/*"))


@pytest.fixture(scope="module", params=range(4))
def layout(request, files, tmp_path_factory):
    """An index grown in random steps, with some files removed, and thresholds so low that all paths run."""
    random, (_, paths) = np.random.default_rng(request.param), files
    monkeypatch = pytest.MonkeyPatch()
    request.addfinalizer(monkeypatch.undo)
    ingest_inline(monkeypatch)
    derive_from(monkeypatch, 40)
    monkeypatch.setattr(merging, "SEGMENT_ROWS", [10_000, 100, 300, 600][request.param])
    for name, value in {
        "LEAST_CANDIDATES": 4,
        "CANDIDATES_A_HIT": [5, 1, 2, 0][request.param],
        "ROUND_GROWTH": 2,
        "SCORE_ROWS": 16,
    }.items():
        monkeypatch.setattr(ranking, name, value)
    monkeypatch.setattr(stages, "PARALLEL_ROWS", 0)
    monkeypatch.setattr(stages, "SWEEP_ROWS", 256)
    index = Index(tmp_path_factory.mktemp("index"))
    cuts = np.sort(random.choice(len(paths), request.param * 2, replace=False))
    for step in np.split(random.permutation(paths), cuts):
        index.ingest(step.tolist())
    index.remove(random.choice(paths, 30, replace=False).tolist())
    return index, Reference(index.path), random


@pytest.fixture(autouse=True, params=["compiled", "interpreted"])
def loops(request, monkeypatch):
    monkeypatch.setattr(warmup, "compiling_pays", lambda work: request.param == "compiled")
    return request.param


def random_weights(random, labels):
    weights = {label: float(random.choice([0, 0.01, 1, 1, 30]) * random.uniform(0.5, 1)) for label in labels}
    return weights if any(weights.values()) else dict.fromkeys(labels, 1.0)


def test_in_place_search(layout):
    index, reference, random = layout
    scored = []
    for _ in range(40):
        method = random.choice(["regions", "regions", "regions", "scene", "srob", "3rcs", "3rcs-l1"])
        blocks = random.choice(np.arange(1, 10), random.integers(1, 10), replace=False).tolist()
        blocks = None if "3rcs" in method or random.random() < 0.3 else blocks
        query, k = random.choice(reference.paths), int(random.choice([1, 2, 3, 5, 20, 2000]))
        options = {"method": method, "weights": random_weights(random, TERMS[method]), "blocks": blocks}
        results = index.search(query, k, **options)
        assert list(results) == list(index.search(query, k, exhaustive=True, **options))
        assert_same(answer(results), reference.top(reference.distances(query, **options), k, query))
        if method in ("regions", "scene") and k <= 5:
            scored.append(results.stats.scored / results.stats.images)
    assert np.median(scored) < 0.3


def test_feedback_and_filters(layout, files):
    index, reference, random = layout
    for _ in range(30):
        query, *others = random.choice(reference.paths, random.integers(2, 7), replace=False).tolist()
        cut, weights = random.integers(len(others) + 1), random_weights(random, TERMS["regions"])
        like, unlike, under = others[:cut], others[cut:], str(files[0] / str(random.integers(7)))
        options = {"like": like, "unlike": unlike, "weights": weights, "under": under}
        expected = reference.feedback_distances([query, *like], unlike, weights)
        expected[[not path.startswith(under) for path in reference.paths]] = np.inf
        results = index.search(query, 5, **options)
        assert list(results) == list(index.search(query, 5, exhaustive=True, **options))
        assert_same(answer(results), reference.top(expected, 5, query))


def test_matching_anywhere(layout, loops):
    index, reference, random = layout
    scored = []
    for turn in range(24):
        query, weights = random.choice(reference.paths), random_weights(random, ("color", "texture"))
        crop = np.asarray(Image.open(query).convert("RGB"))[20:70, 30:100]
        options = {"anywhere": True, "weights": weights}
        if turn % 2:
            options |= {"like": Indexed(index.sample(1, seed=turn)[0].content_id), "unlike": [scene(turn, (300, 200))]}
        results = index.search(crop, 3, **options)
        assert list(results) == list(index.search(crop, 3, exhaustive=True, **options))
        if not turn % 2:
            parts = {name: values[0].astype(float) for name, values in describe(crop, STANDARD_FAMILIES).items()}
            assert_same(answer(results), reference.top(reference.window_distances(parts, weights), 3))
            scored.append(results.stats.scored / results.stats.images)
    assert np.median(scored) < 0.5 or loops == "interpreted"  # which has no sweep of windows


@pytest.mark.parametrize("options", [{"exclude_self": True}, {"anywhere": True}, {"candidates": 10}])
def test_a_batch_gives_what_its_queries_give_alone(layout, options, monkeypatch):
    index, reference, random = layout
    monkeypatch.setattr(threads, "core_count", lambda: 1)  # so that a few queries make groups
    queries = random.choice(reference.paths, 13).tolist()
    assert list(index.search(queries, 3, **options)) == [
        hit for query in queries for hit in index.search(query, 3, **options)
    ]
