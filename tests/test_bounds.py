"""The inequalities themselves, since a wrong bound rarely shows in a ranking."""

import numpy as np
import pytest

from regionseek.features.families import families
from regionseek.features.grid import WINDOW_BLOCKS
from regionseek.features.recipe import Recipe
from regionseek.models import DINOV2
from regionseek.search.grid import kernels, sums
from regionseek.search.grid.sieve import Sieve, SiftedTerm
from regionseek.search.methods import Metric
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.encoding import TILE, encode
from regionseek.sketch.layouts import Probe
from regionseek.sketch.spaces import Space, SpaceName

KINDS = ("histograms", "few-directions", "all-equal", "extremes", "noise", "with-zeros")


def made_up(kind, family, random, rows):
    shape = rows, 9, family.dimensions
    if kind == "histograms":
        return np.rint(255 * np.sqrt(random.dirichlet([0.05] * family.dimensions, shape[:2]))).astype(np.uint8)
    if kind == "few-directions":  # remainders near zero, where rounding matters most
        return random.integers(0, 256, (5, family.dimensions), np.uint8)[random.integers(5, size=shape[:2])]
    if kind == "all-equal":
        return np.full(shape, random.integers(256), np.uint8)
    if kind == "extremes":
        return (random.random(shape) < random.random((rows, 9, 1))).astype(np.uint8) * 255
    vectors = random.integers(0, 256, shape, np.uint8)
    if kind == "with-zeros":
        vectors[random.random(shape[:2]) < 0.5] = family.zero
    return vectors


def sketch_of(space, stored):
    return Sketch(space, encode(space, stored))


@pytest.fixture(params=[(kind, name) for kind in KINDS for name in ("color", "neural")], ids="-".join)
def case(request):
    kind, name = request.param
    family, random = families(Recipe(("neural",), (DINOV2.spec(),)))[name], np.random.default_rng(KINDS.index(kind))
    stored = made_up(kind, family, random, 2 * TILE + 7)
    queries = [*stored[:3], *(made_up(other, family, random, 1)[0] for other in KINDS)]
    return family, stored, sketch_of(Space(family, "blocks"), stored), queries


@pytest.mark.parametrize("weight", [1.0, 0.3])
def test_the_bound_never_exceeds_the_weighted_distance(case, weight):
    family, stored, sketch, queries = case
    for query in queries:
        for slots in ([0], [8], [1, 4, 5], list(range(9))):
            bounds = np.zeros((3, TILE), np.float32)
            sketch.add_distances(query[slots], np.array(slots), weight, 0, bounds)
            exact = np.linalg.norm(stored[:, slots].astype(float) - query[slots], axis=2).mean(axis=1) / family.scale
            assert (bounds.ravel()[: len(stored)] <= weight * exact).all()


@pytest.mark.parametrize("weight", [1.0, 0.3])
def test_the_window_bound_never_exceeds_the_weighted_distance(case, weight):
    family, stored, sketch, queries = case
    windows = WINDOW_BLOCKS @ (stored.astype(float) - family.zero)
    windows /= np.maximum(np.linalg.norm(windows, axis=2, keepdims=True), 1)
    for query in queries:
        bounds = np.zeros((3, 36, TILE), np.float32)
        sketch.add_windows(query[0], range(36), weight, 0, bounds)
        vector = query[0].astype(float) - family.zero
        exact = np.sqrt(np.maximum(2 - 2 * windows @ vector / max(np.linalg.norm(vector), 1), 0))
        assert (bounds.transpose(0, 2, 1).reshape(-1, 36)[: len(stored)] <= weight * exact + 1e-6).all()


@pytest.mark.parametrize("metric", Metric)
@pytest.mark.parametrize("kind", KINDS)
def test_sifting_keeps_exactly_the_allowed_rows_within_the_limit(kind, metric):
    family, random = families(Recipe())["texture"], np.random.default_rng(KINDS.index(kind))
    stored, slots = made_up(kind, family, random, 7 * TILE + 7), np.array([1, 4, 5])
    space = Space(family, "blocks", squared=metric == Metric.FREQUENCY_EUCLIDEAN)
    sketch = None if metric == Metric.FREQUENCY_MANHATTAN else sketch_of(space, stored)
    allowed, power = random.random(len(stored)) < 0.9, 1 if metric == Metric.EUCLIDEAN else 2
    for query in (stored[0], made_up("histograms", family, random, 1)[0]):
        gaps = (stored[:, slots] / 255) ** power - (query[slots] / 255) ** power
        exact = np.linalg.norm(gaps, 2 if sketch else 1, axis=2).mean(axis=1)
        probe = Probe(SpaceName("texture", "blocks"), query[slots], slots, 1)
        sieve = Sieve([SiftedTerm(probe, metric, family.scale, stored, sketch)])
        for limit in np.quantile(exact, [0, 0.01, 0.5, 1]):
            margin = 1e-5 * max(limit, 1)
            rows, bounds = sieve(allowed, TILE, len(stored), limit + margin)
            assert set(rows) >= set(np.flatnonzero(allowed & (exact <= limit))) - set(range(TILE))
            assert allowed[rows].all()
            assert (exact[rows] <= limit + 2 * margin).all()
            np.testing.assert_allclose(bounds, exact[rows], atol=margin)


def test_the_bound_is_tight_where_the_axes_span_the_vectors():
    family = families(Recipe())["color"]
    stored = made_up("few-directions", family, np.random.default_rng(0), TILE)
    bounds = np.zeros((1, TILE), np.float32)
    sketch_of(Space(family, "blocks"), stored).add_distances(stored[0], np.arange(9), 1, 0, bounds)
    exact = np.linalg.norm(stored.astype(float) - stored[0], axis=2).mean(axis=1) / 255
    assert (bounds[0] >= 0.98 * exact).all()


@pytest.mark.parametrize("dimensions", [48, 256, 384, 768])
def test_compiled_and_interpreted_sums_are_identical(dimensions, monkeypatch):
    monkeypatch.setattr(sums, "_kernels", lambda work: None)
    random = np.random.default_rng(dimensions)
    stored = random.integers(0, 256, (20, 9, dimensions), np.uint8)
    stored[0], stored[1] = 0, 255
    rows, slots = np.array([0, 1, 7, 19]), np.array([0, 3, 8])
    for query in (stored[0, :3], stored[1, :3], stored[5, :3]):
        for metric in Metric:
            expected = sums.gap_sums(stored, rows, slots, query, metric)
            assert (kernels.gap_sums(stored, rows, slots, query, int(metric)) == expected).all()
        expected = sums.window_products(stored, rows, 128, query)
        assert (kernels.window_products(stored, rows, 128, query) == expected).all()
