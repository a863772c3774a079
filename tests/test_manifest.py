"""One bad file does not cost the index, and no writer deletes what it cannot account for."""

import errno
import os
import shutil
import stat
import subprocess
import sys

import pytest

from inline import ingest_inline
from regionseek import Index, IndexDamaged, RegionseekError
from scenes import save_scene
from test_damage import DAMAGE, snapshot_of

MANIFESTS = ("manifest.json", "manifest.copy.json")
EDITS = {
    "miscounted": lambda path: path.write_text(path.read_text().replace('"rows": 12', '"rows": 11')),
    "older format": lambda path: path.write_text(
        path.read_text().replace('"format_version": 2', '"format_version": 1')
    ),
}


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    ingest_inline(monkeypatch)


def parquet_files(index):
    return {path: path.read_bytes() for path in index.path.glob("*/*.parquet")}


@pytest.mark.parametrize("damage", DAMAGE | EDITS)
def test_a_damaged_manifest_is_read_from_its_copy_and_repaired(index, photos, tmp_path, damage):
    query, manifest = (photos / "00.jpg").read_bytes(), index.path / "manifest.json"
    expected, sound = list(index.search(query)), manifest.read_bytes()
    photos.rename(tmp_path / "away")
    (DAMAGE | EDITS)[damage](manifest)
    before = snapshot_of(index.path)
    assert list(index.search(query)) == list(Index(index.path).search(query)) == expected
    assert (index.verify().ok, index.verify().damaged) == (False, [str(manifest)])
    assert snapshot_of(index.path) == before
    copy = Index(shutil.copytree(index.path, tmp_path / "copy"))
    index.rebuild()
    assert manifest.read_bytes() == sound and index.verify().ok
    assert copy.ingest().repaired == ["manifest.json"]
    assert list(copy.search(query)) == expected


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_copy_is_replaced(index, damage):
    DAMAGE[damage](index.path / "manifest.copy.json")
    index.ingest()
    assert len({(index.path / name).read_bytes() for name in MANIFESTS}) == 1


def test_a_newer_manifest_is_refused_untouched(index, photos):
    manifest = index.path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 3'))
    (index.path / "writer.lock").unlink(missing_ok=True)
    before = snapshot_of(index.path)
    for call in (index.ingest, index.compact, index.rebuild, index.verify, lambda: index.search(photos)):
        with pytest.raises(RegionseekError, match="newer"):
            call()
    assert snapshot_of(index.path) == before


def test_restoring_an_older_manifest_loses_nothing(index, tmp_path):
    older = (index.path / "manifest.json").read_bytes()
    new = save_scene(tmp_path / "drive" / "new.jpg", 50)
    index.ingest(new.parent)
    files, query = parquet_files(index), new.read_bytes()
    shutil.rmtree(new.parent)
    (index.path / "manifest.json").write_bytes(older)
    assert index.ingest().repaired == ["manifest.json"]
    assert parquet_files(index) == files
    assert index.search(query)[0].path == str(new)


def test_files_newer_than_both_manifests_are_neither_deleted_nor_overwritten(index, photos):
    older, old_files = (index.path / "manifest.json").read_bytes(), parquet_files(index)
    index.ingest(save_scene(photos / "new.jpg", 50))
    newer = dict(parquet_files(index).items() - old_files.items())
    for name in MANIFESTS:
        (index.path / name).write_bytes(older)
    save_scene(photos / "another.jpg", 51)
    assert index.ingest().images == 14
    index.compact()
    assert newer.items() <= parquet_files(index).items()
    assert index.verify().ok and sorted(index.verify().unaccounted) == sorted(map(str, newer))


def test_a_killed_writers_own_files_are_cleared(index):
    before = set(index.path.glob("*/*"))
    script = (
        "import os, sys, pathlib; from regionseek.store.writer import open_writer\n"
        "with open_writer(pathlib.Path(sys.argv[1])) as writer:\n"
        "    writer.store('segments', 'images.parquet', lambda file: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script, index.path]).returncode == 9
    assert len(set(index.path.glob("*/*")) - before) == 1 and index.verify().unaccounted == []
    index.ingest()
    assert set(index.path.glob("*/*")) == before


def test_with_both_manifests_lost_the_features_are_salvaged(index, photos):
    index.ingest(save_scene(photos / "new.jpg", 50))
    expected = list(index.search(photos))
    DAMAGE["rotten"](sorted(index.path.glob("segments/*.texture.parquet"))[-1])
    DAMAGE["emptied"](index.path / "manifest.json")
    DAMAGE["deleted"](index.path / "manifest.copy.json")
    files = parquet_files(index)
    for call in (index.compact, index.verify, lambda: index.search(photos)):
        with pytest.raises(IndexDamaged, match="run regionseek ingest with"):
            call()
    assert parquet_files(index) == files
    report = index.ingest(photos)
    assert (report.repaired, report.images, report.decoded) == (["manifest.json"], 13, 1)
    assert list(index.search(photos)) == expected and index.verify().ok


def test_a_folder_that_refuses_fsync_does_not_stop_ingest(tmp_path, photos, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    assert Index(tmp_path / "share").ingest(photos).images == 12


def test_a_commit_waits_for_a_reader_that_holds_the_manifest_as_on_windows(index, photos, monkeypatch):
    refusals, replace = iter(range(5)), os.replace

    def replace_once_closed(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_once_closed)
    assert index.remove(photos / "00.jpg") == 1
    assert next(refusals, None) is None and index.status().images == 11


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_new_index_is_private_and_a_shared_one_stays_shared(index, photos):
    def modes():
        paths = (path for path in (index.path, *index.path.rglob("*")) if path.suffix != ".lock")
        return {stat.S_IMODE(path.stat().st_mode) for path in paths}

    assert modes() == {0o700, 0o600}
    subprocess.run(["chmod", "-R", "g+rX", index.path], check=True)
    index.ingest(save_scene(photos / "new.jpg", 50))
    assert modes() == {0o750, 0o640}
