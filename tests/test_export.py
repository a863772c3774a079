import json
import os
import shutil

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash
from PIL import Image

from conftest import REPOSITORY
from reference import Reference
from regionseek import Index, RegionseekError, export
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


def test_signed_vectors_are_floats_whose_cosine_means_something(tmp_path):
    """Of the oldest fixture, which has neural vectors."""
    index = Index(REPOSITORY / "tests" / "indexes" / "format-1")
    index.export(tmp_path / "all.parquet")
    table, reference = pq.read_table(tmp_path / "all.parquet").sort_by("path"), Reference(index.path)
    about = json.loads(table.schema.metadata[b"families"])
    assert (about["neural"]["zero"], about["neural"]["scale"], about["color"]["scale"]) == (0, 1, 255)
    assert table.schema.field("neural").type.value_type == pa.float32()
    np.testing.assert_array_equal(table["neural_blocks"].to_pylist(), reference.vectors["neural", "blocks"])
    vectors = dict(zip(table["relative_path"].to_pylist(), table["neural"].to_pylist(), strict=True))
    cat, other_cat, grass = (np.array(vectors[name]) for name in ("cat-1.jpg", "cat-2.jpg", "grass-1.jpg"))
    assert cat @ other_cat / np.linalg.norm(cat) / np.linalg.norm(other_cat) > 0.5
    assert cat @ grass / np.linalg.norm(cat) / np.linalg.norm(grass) < 0.2


def test_points_are_exported_in_pixels_of_the_image(tmp_path):
    pixels = np.full((900, 1600, 3), 255, np.uint8)
    cv2.circle(pixels, (1200, 300), 25, (0, 0, 0), -1)
    Image.fromarray(pixels).save(tmp_path / "spot.png")
    Image.new("RGB", (50, 50)).save(tmp_path / "blank.png")
    (index := Index(tmp_path / "index")).ingest(tmp_path / "spot.png", tmp_path / "blank.png", points=True, workers=1)
    index.export(tmp_path / "all.parquet", "path,points")
    blank, spot = pq.read_table(tmp_path / "all.parquet").sort_by("path")["points"].to_pylist()
    assert blank == [] and spot[0]["point"] == pytest.approx([1200, 300], abs=4)
