"""Each folder of tests/indexes was written by a release, and must never be edited or made again."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from conftest import REPOSITORY
from regionseek import Index
from regionseek.store.manifest import FORMAT_VERSION

INDEXES = REPOSITORY / "tests" / "indexes"


def check_answers(index, name):
    expected = json.loads((INDEXES / f"{name}.json").read_text())
    for method, hits in expected["hits"].items():
        found = index.search(id=expected["query_id"], method=method, weights=expected["weights"][method])
        assert [hit.path for hit in found] == [path for path, _ in hits]
        assert [hit.distance for hit in found] == pytest.approx([distance for _, distance in hits])


def test_todays_format_has_a_fixture():
    assert (INDEXES / f"format-{FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("name", sorted(path.name for path in INDEXES.iterdir() if path.is_dir()))
def test_a_released_index_opens_whole(name, tmp_path):
    index = Index(shutil.copytree(INDEXES / name, tmp_path / name))
    assert index.verify().ok
    status = index.status(failed=True)
    assert (status.images, status.failed, status.vanished, status.roots[0].excludes) == (5, 1, 1, ["drafts"])
    check_answers(index, name)
    index.export(tmp_path / "all.parquet")
    assert pq.read_table(tmp_path / "all.parquet").num_rows == 5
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
        }
        for method in ("points", "objects"):
            assert index.search(id=expected["query_id"], method=method)[0].content_id == expected["query_id"]
        index.compact()
