import os
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import xxhash

from reference import Reference
from regionseek import RegionseekError, export
from scenes import save_scene


def test_a_row_for_each_file_with_its_stored_vectors(index, photos, tmp_path):
    shutil.copy(photos / "00.jpg", photos / "copy.jpg")
    save_scene(photos / "01.jpg", 50, (90, 60))
    (photos / "02.jpg").unlink()
    index.ingest()
    assert index.export(tmp_path / "all.parquet") == 12
    rows, reference = (
        {row["path"]: row for row in pq.read_table(tmp_path / "all.parquet").to_pylist()},
        Reference(index.path),
    )
    assert sorted(rows) == sorted(map(str, photos.iterdir()))
    for position, path in enumerate(reference.paths):
        with open(path, "rb") as file:
            assert rows[path]["content_id"] == xxhash.xxh3_128_hexdigest(file.read())
        assert rows[path]["bytes"] == os.path.getsize(path)
        assert tuple(rows[path]["blocks"]) == index.search(path)[0].blocks
        np.testing.assert_allclose(
            np.divide(rows[path]["color_blocks"], 255), reference.vectors["color", "blocks"][position]
        )
        np.testing.assert_allclose(rows[path]["moments"], reference.vectors["moments", "whole"][position, 0])
    index.export(tmp_path / "all.parquet", ["width", "path"])
    assert pq.read_schema(tmp_path / "all.parquet").names == ["width", "path"]


def test_a_failed_export_leaves_the_old_file_and_nothing_else(index, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (target := tmp_path / "out" / "all.parquet").write_bytes(b"old")

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "_column", full_disk)
    with pytest.raises(RegionseekError, match="No space left"):
        index.export(target)
    assert [(path, path.read_bytes()) for path in target.parent.iterdir()] == [(target, b"old")]


def test_no_output_replaces_an_image_or_a_file_of_the_index(index, photos, tmp_path):
    disguised, link = shutil.copy(photos / "00.jpg", tmp_path / "photo.parquet"), tmp_path / "link.parquet"
    link.symlink_to(photos / "00.jpg")
    for target in (disguised, link, next(index.path.glob("segments/*"))):
        before = target.read_bytes()
        with pytest.raises(RegionseekError, match=r"an image|an index"):
            index.export(target)
        assert target.read_bytes() == before
    with pytest.raises(RegionseekError, match="an index"):
        index.search(photos / "00.jpg").write(index.path / "manifest.json")
