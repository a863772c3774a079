"""A ragged family keeps each image's rows through every kind of write."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from inline import ingest_inline
from regionseek import Index, InvalidOption
from regionseek.features import families
from regionseek.features.families import OptionalFamily
from regionseek.features.family import GridFamily, RaggedFamily
from regionseek.imaging import decode
from regionseek.store import derived, ragged
from regionseek.store.derived import Derived, named
from regionseek.store.manifest import StoredFile
from regionseek.store.mapped import MappedFile
from regionseek.store.ragged import Ragged, RaggedFile, write_ragged
from regionseek.store.snapshot import Reader
from scenes import save_scene

ROW = np.dtype([("box", "<u2", 4), ("strength", "<f2"), ("vector", "u1", 3)])


def spots_of(pixels):
    """None to three rows."""
    rows = np.zeros(int(pixels.sum()) % 4, ROW)
    for number, row in enumerate(rows):
        row["box"], row["strength"], row["vector"] = (number, 2, 300, 4), number / 2, pixels[number, 5]
    return rows


SPOTS = RaggedFamily("spots", "1", ROW, lambda frame: spots_of(frame.pixels), zero=128, scale=64)


def write_counts(segment, family, file):
    for chunk in segment.ragged_chunks(family):
        file.write(chunk.counts.astype("u1").tobytes())


@pytest.fixture(autouse=True)
def spots(monkeypatch):
    ingest_inline(monkeypatch)
    monkeypatch.setattr(ragged, "GROUP_IMAGES", 5)
    monkeypatch.setitem(families.OPTIONAL_FAMILIES, "spots", OptionalFamily(lambda recipe: SPOTS))
    monkeypatch.setattr(derived, "DERIVED", [*derived.DERIVED, Derived("counts", named("spots"), "1", write_counts)])


def assert_holds_the_spots_of(index, photos):
    snapshot, found = Reader(index.path).snapshot(), {}
    for segment, held in zip(snapshot.segments, snapshot.view().held_rows, strict=True):
        rows, stored = np.flatnonzero(held), segment.ragged(SPOTS)
        assert list(segment.derived_buffer("spots.counts").to_pybytes()) == stored.counts.tolist()
        for position, file in snapshot.files.files_of(segment.column("content_number")[rows]):
            found[file.path.decode()] = stored.rows_of(rows[position]).tobytes()
    assert found == {str(path): spots_of(decode(path.read_bytes()).pixels).tobytes() for path in photos.iterdir()}
    assert b"" in found.values() and index.verify().ok


def test_rows_survive_superseding_merging_repair_and_rebuilding(index, photos, monkeypatch):
    assert index.ingest(family="spots").decoded == 12
    assert_holds_the_spots_of(index, photos)
    for seed in range(20, 26):
        save_scene(photos / f"{seed}.jpg", seed)
        (photos / f"{seed - 20:02}.jpg").unlink()
        index.ingest()
    assert_holds_the_spots_of(index, photos)
    grey = GridFamily("grey", "1", 1, lambda frame: frame.grey[:1, :1])
    monkeypatch.setitem(families.OPTIONAL_FAMILIES, "grey", OptionalFamily(lambda recipe: grey))
    index.ingest(family=["grey"])  # the new rows copy the spots
    index.compact()
    assert_holds_the_spots_of(index, photos)
    next(index.path.glob("segments/*.spots.parquet")).write_bytes(b"damaged")
    assert index.ingest().decoded == 12
    index.rebuild(all=True)
    assert_holds_the_spots_of(index, photos)


def test_plain_pyarrow_reads_the_rows(tmp_path, photos):
    (index := Index(tmp_path / "spots.index")).ingest(photos, family="spots")
    table = pq.read_table(next(index.path.glob("segments/*.spots.parquet")))
    row = np.dtype([tuple(field) for field in json.loads(table.schema.metadata[b"dtype"])])
    assert row == ROW
    assert sorted(b"".join(rows) for rows in table["rows"].to_pylist()) == sorted(
        spots_of(decode(path.read_bytes()).pixels).tobytes() for path in photos.iterdir()
    )


@pytest.mark.parametrize(("group_images", "most_rows"), [(1, 1), (7, 3), (512, 700)])
def test_slices_of_the_mapping_equal_what_was_written(tmp_path, monkeypatch, group_images, most_rows):
    monkeypatch.setattr(ragged, "GROUP_IMAGES", group_images)
    random = np.random.default_rng(most_rows)
    images = [np.frombuffer(random.bytes(count * ROW.itemsize), ROW) for count in random.integers(most_rows, size=1100)]
    with open(path := tmp_path / "spots.parquet", "wb") as file:
        write_ragged(SPOTS, [Ragged.of(images[:300], ROW), Ragged.of(images[300:], ROW)], file)
    stored = RaggedFile(
        MappedFile(tmp_path, StoredFile(path.name, path.stat().st_size, "", path.stat().st_mtime_ns)), ROW
    )
    for size in (0, 1, 400):
        chosen = random.integers(len(images), size=size)
        assert [rows.tobytes() for rows in stored.take(chosen).by_image()] == [images[i].tobytes() for i in chosen]


def test_a_derived_file_follows_its_line_of_the_table(index, photos, monkeypatch):
    def files():
        return [path.read_bytes() for path in index.path.glob("derived/*.spots.*")]

    index.ingest(family="spots")
    [counts], others = files(), derived.DERIVED[:-1]
    newer = Derived("counts", named("spots"), "2", lambda segment, family, file: file.write(b"newer"))
    monkeypatch.setattr(derived, "DERIVED", [*others, newer])
    [segment] = Reader(index.path).snapshot().segments
    assert segment.mapped_buffer("spots.counts") is None
    assert (segment.derived_buffer("spots.counts").to_pybytes(), files()) == (b"newer", [counts])
    index.remove(photos / "00.jpg")
    assert files() == [b"newer"]
    monkeypatch.setattr(derived, "DERIVED", others)
    index.compact()
    assert files() == []


@pytest.mark.parametrize(
    "traits",
    [{"dtype": "float32", "scale": 1, "local": True}, {"dtype": "float32"}, {"dtype": "int16"}, {"sketch_size": 9}],
)
def test_a_family_that_the_scorer_cannot_handle_is_refused(traits):
    with pytest.raises(ValueError, match="family odd"):
        GridFamily("odd", "1", 8, lambda frame: frame.grey, **traits)


def test_an_unknown_family_is_refused_before_anything_is_made(tmp_path, photos):
    with pytest.raises(InvalidOption, match=r"no optional family spot; choose from .*spots"):
        Index(tmp_path / "new").ingest(photos, family="spot")
    assert not (tmp_path / "new").exists()


def test_export_gives_each_file_its_rows_with_signed_vectors_as_floats(index, photos, tmp_path):
    shutil.copy(photos / "03.jpg", photos / "copy.jpg")
    index.ingest(family="spots")
    index.export(tmp_path / "all.parquet", "path,spots")
    assert {row["path"]: row["spots"] for row in pq.read_table(tmp_path / "all.parquet").to_pylist()} == {
        str(path): [
            {"box": box.tolist(), "strength": strength, "vector": ((vector - 128.0) / 64).tolist()}
            for box, strength, vector in spots_of(decode(path.read_bytes()).pixels)
        ]
        for path in photos.iterdir()
    }
