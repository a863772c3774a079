"""Each folder of tests/indexes was written by a release, and must never be edited or made again."""

import json
import shutil
from datetime import date

import pyarrow.parquet as pq
import pytest

from conftest import REPOSITORY
from regionseek import Index, sources
from regionseek.content import content_id
from regionseek.store.manifest import FORMAT_VERSION

INDEXES = REPOSITORY / "tests" / "indexes"


def check_answers(index, name):
    expected = json.loads((INDEXES / f"{name}.json").read_text())
    for method, hits in expected["hits"].items():
        found = index.search(id=expected["query_id"], method=method, weights=expected["weights"][method])
        found = [hit for hit in found if hit.key is None]
        assert [hit.path for hit in found] == [path for path, _ in hits]
        assert [hit.distance for hit in found] == pytest.approx([distance for _, distance in hits])


def test_todays_format_has_a_fixture():
    assert (INDEXES / f"format-{FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("name", sorted(path.name for path in INDEXES.iterdir() if path.is_dir()))
def test_a_released_index_opens_whole(name, tmp_path):
    index = Index(shutil.copytree(INDEXES / name, tmp_path / name))
    assert index.verify().ok
    status, images = index.status(failed=True), 5 if name == "format-1" else 6
    assert (status.images, status.failed, status.vanished, status.roots[0].excludes) == (images, 1, 1, ["drafts"])
    check_answers(index, name)
    index.export(tmp_path / "all.parquet")
    assert pq.read_table(tmp_path / "all.parquet").num_rows == images
    assert index.ingest().offline == ["/regionseek-fixture"]
    index.compact()
    index.rebuild(all=True)
    check_answers(index, name)


def test_format_2_keeps_its_points_and_objects(tmp_path):
    index = Index(shutil.copytree(INDEXES / "format-2", tmp_path / "index"))
    expected = json.loads((INDEXES / "format-2.json").read_text())
    for _ in ("as released", "merged"):
        index.export(tmp_path / "all.parquet", "relative_path,points,objects")
        assert expected["ragged"] == {
            row["relative_path"]: {
                "points": len(row["points"]),
                "first_point": row["points"][0]["point"],
                "objects": len(row["objects"]),
                "first_box": row["objects"][0]["box"],
            }
            for row in pq.read_table(tmp_path / "all.parquet").to_pylist()
            if row["relative_path"] != "shop%2F1"
        }
        for method in ("points", "objects"):
            assert index.search(id=expected["query_id"], method=method)[0].content_id == expected["query_id"]
        index.compact()


def test_format_2_keeps_its_added_image_and_columns(tmp_path):
    index = Index(shutil.copytree(INDEXES / "format-2", tmp_path / "index"))
    query = json.loads((INDEXES / "format-2.json").read_text())["query_id"]
    for _ in ("as released", "merged"):
        file, added = (index.search(id=query, method="regions", where=where)[0] for where in ("sold=true", "price<20"))
        assert (file.relative_path, added.key) == ("cat-1.jpg", "shop/1")
        assert file.columns == {"label": "cat", "price": 30.0, "since": None, "sold": True}
        assert added.columns == {"label": "coffee", "price": 12.5, "since": date(2024, 6, 30), "sold": None}
        assert content_id(sources.read(added.path)).hex() == added.content_id
        index.compact()
