"""The whole product on the 1,000 photos that both papers use."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from reference import Reference, answer, assert_same
from regionseek import Index
from small_segments import derive_from


def test_every_photo_as_a_query_from_the_command_line(cli, wang, wang_index, tmp_path):
    cli("search", wang, "-k", 20, "--output", tmp_path / "hits.parquet", "--index", wang_index.path)
    table = pq.read_table(tmp_path / "hits.parquet")
    rows = table.to_pylist()
    assert len(rows) == 20_000
    assert all(row["path"] == row["query"] and row["distance"] == 0 for row in rows if row["rank"] == 1)
    assert np.mean([Path(row["path"]).parent == Path(row["query"]).parent for row in rows]) >= 0.74

    reference, weights = Reference(wang_index.path), json.loads(table.schema.metadata[b"weights"])
    for start in range(0, len(rows), 20):
        query = rows[start]["query"]
        found = [(row["path"], row["distance"]) for row in rows[start : start + 20]]
        assert_same(found, reference.top(reference.distances(query, weights), 20, query))


def test_the_bounded_answer_equals_the_exhaustive_one_for_all_queries(wang, wang_index, tmp_path, monkeypatch):
    derive_from(monkeypatch, 0)
    index = Index(shutil.copytree(wang_index.path, tmp_path / "index"))
    index.rebuild()
    bounded = index.search(wang)
    assert list(bounded) == list(index.search(wang, exhaustive=True))
    assert 0 < bounded.stats.nominated < bounded.stats.scored < bounded.stats.images / 2


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 0.9),
        ({"method": "scene"}, 0.9),
        ({"blocks": "1"}, 0.9),
        ({"blocks": "6,8", "weights": "shape=0"}, 0.9),
        ({"method": "srob"}, 0.8),
        ({"method": "3rcs"}, 0.7),
        ({"method": "3rcs-l1"}, 0.7),
    ],
    ids=str,
)
def test_fifty_candidates_hold_most_of_the_true_top_ten(wang, wang_index, options, least):
    queries = sorted(wang.glob("*/*.jpg"))[::25]
    true, found = (wang_index.search(queries, 10, **options, **effort) for effort in ({}, {"candidates": 50}))
    assert len({(hit.query, hit.path) for hit in true} & {(hit.query, hit.path) for hit in found}) >= least * len(true)
    assert found.stats.scored < 55 * len(queries)
    assert true.stats.nominated_hits >= least * true.stats.hits


def test_candidates_are_nominated_under_the_filters(wang, wang_index):
    query = wang / "buses" / "300.jpg"
    for options in ({}, {"anywhere": True}):
        found = wang_index.search(query, under=wang / "horses", candidates=20, **options)
        assert len(found) >= 5
        assert {hit.relative_path.split("/")[0] for hit in found} == {"horses"}
    assert answer(wang_index.search(query, candidates=1000)) == answer(wang_index.search(query))


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "CMYK"), ("WEBP", "RGB"), ("AVIF", "RGB"), ("HEIF", "RGB")])
def test_a_photo_in_another_format_finds_its_plain_twin(wang, wang_index, format, mode):
    import pillow_heif

    for path in sorted(wang.glob("*/*50.jpg")):
        saved, image = io.BytesIO(), Image.open(path).convert(mode)
        if format == "HEIF":
            pillow_heif.from_pillow(image).save(saved)
        else:
            image.save(saved, format)
        assert wang_index.search(saved.getvalue(), 1)[0].path == str(path)


def test_a_16_bit_grey_photo_finds_its_8_bit_twin(wang, wang_index, tmp_path):
    index, photos = Index(shutil.copytree(wang_index.path, tmp_path / "index")), sorted(wang.glob("*/*50.jpg"))
    (tmp_path / "grey").mkdir()
    for path in photos:
        Image.open(path).convert("L").save(tmp_path / "grey" / f"{path.stem}.png")
    index.ingest(tmp_path / "grey")
    for path in photos:
        Image.fromarray(np.asarray(Image.open(path).convert("L")) * np.uint16(257)).save(tmp_path / "deep.tif")
        assert index.search(tmp_path / "deep.tif", 1)[0].relative_path == f"{path.stem}.png"


def test_the_public_format_samples(shared_data, wang_index, tmp_path):
    index, folder = Index(shutil.copytree(wang_index.path, tmp_path / "index")), (shared_data / "formats").resolve()
    report = index.ingest(folder)
    assert report.added + report.failed == sum(path.name != "LICENSE" for path in folder.glob("*/*"))
    assert [(Path(path).name, "12-bit" in reason) for path, reason in report.failures] == [("testorig12.jpg", True)]
    assert all(np.isfinite(hit.distance) for hit in index.search(folder / "pngsuite", 2000, method="srob")[::50])
    for name in ("Landscape", "Portrait"):
        orientations = {str(path) for path in folder.glob(f"exif-orientation-examples/{name}_*.jpg")}
        assert len(orientations) == 9
        for query in orientations:
            assert {hit.path for hit in index.search(query, 9)} == orientations
