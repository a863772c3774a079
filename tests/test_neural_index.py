"""The real model on a few images, through the same store and re-ranker."""

import json
import shutil
import sys

import pyarrow.parquet as pq
import pytest

from conftest import REPOSITORY
from inline import ingest_inline
from reference import Reference, answer, assert_same
from regionseek import Index, MissingExtra, RegionseekError
from regionseek.ingest import intake, worker
from regionseek.models import DINOV2
from regionseek.search.grid import ranking
from scenes import save_scene
from small_segments import derive_from

QUERIES = REPOSITORY / "data" / "queries"
pytestmark = pytest.mark.usefixtures("neural_model")


def test_neural_becomes_the_default_and_works_in_every_mode(cli, tmp_path, monkeypatch):
    photos = REPOSITORY / "data" / "photos"
    assert "default method" in cli("ingest", photos, "--neural").stderr
    index = Index()
    results = index.search(QUERIES / "cat.jpg", 8)
    assert results.method == "neural"
    assert {hit.relative_path.split("/")[0] for hit in results} == {"cat"}
    query, reference = str(photos / "rocket" / "rocket-1.jpg"), Reference(index.path)
    assert_same(answer(index.search(query)), reference.top(reference.distances(query, results.weights, "neural"), 20))
    assert index.search(QUERIES / "spoon.jpg", anywhere=True)[0].relative_path.startswith("coffee")

    derive_from(monkeypatch, 0)
    monkeypatch.setattr(ranking, "LEAST_CANDIDATES", 8)
    index.rebuild()
    feedback = {"like": results[1], "unlike": query}
    for options in ({}, {"blocks": "2,5"}, {"box": (100, 50, 200, 150)}, feedback, feedback | {"anywhere": True}):
        bounded = index.search(QUERIES / "cat.jpg", 3, **options)
        assert bounded.stats.nominated
        assert list(bounded) == list(index.search(QUERIES / "cat.jpg", 3, exhaustive=True, **options))
    index.export(tmp_path / "all.parquet", "neural,neural_blocks")
    assert len(pq.read_table(tmp_path / "all.parquet")["neural_blocks"][0][8]) == 384
    assert json.loads((index.path / "manifest.json").read_text())["recipe"]["models"][0]["size"] == DINOV2.default_size


def test_adding_the_family_resumes_and_computes_nothing_else(index, photos, tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    monkeypatch.setattr(intake, "COMMIT_SECONDS", 0)
    shutil.copy(photos / "00.jpg", photos / "copy.jpg")
    index.ingest()
    before, describe, computed = list(index.search(photos)), worker.describe, []

    def recording(pixels, wanted, *others, **options):
        computed.append([family.name for family in wanted])
        return describe(pixels, wanted, *others, **options)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(worker, "describe", recording)
    with pytest.raises(KeyboardInterrupt):
        index.ingest(neural=True, neural_size=126, workers=1, progress=interrupt)
    missing = index.status().incomplete["neural"]
    assert 0 < missing < 12
    halfway = index.search(photos)
    assert (list(halfway), len(halfway.notes)) == (before, 1)
    with pytest.raises(RegionseekError, match=f"{missing} images"):
        index.search(photos, method="neural")

    assert index.ingest().decoded == missing
    assert all(names == ["neural", "objects"] for names in computed)
    assert list(index.search(photos, method="regions")) == before
    save_scene(photos / "new.jpg", 50)
    index.ingest()
    at_once = Index(tmp_path / "at-once")
    at_once.ingest(photos, neural_size=126)
    assert list(index.search(photos)) == list(at_once.search(photos, method="neural"))
    assert index.ingest(neural_size=168).decoded == 13


def test_without_the_extra_the_index_is_unchanged_and_other_methods_work(index, photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtra, match=r"\[neural\]"):
        index.ingest(neural=True)
    assert index.status().neural is None
    assert index.search(photos / "00.jpg").method == "regions"
