import json
import os
import shutil
import subprocess
import sys

import pytest

from inline import ingest_inline
from reference import answer
from regionseek import Index, IndexDamaged, RegionseekError
from scenes import save_scene
from small_segments import derive_from


def rot(path):
    """Flips bits and keeps the modification time, as a failing disk would."""
    before, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def overwrite(path):
    path.write_bytes(bytes(path.stat().st_size))
    os.utime(path, (1, 1))


DAMAGE = {"deleted": os.unlink, "emptied": lambda path: path.write_bytes(b""), "overwritten": overwrite, "rotten": rot}


def snapshot_of(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_parquet_and_the_manifest_are_enough(index, photos, tmp_path):
    query = (photos / "03.jpg").read_bytes()
    modes = [{}, {"method": "srob"}, {"method": "3rcs"}, {"anywhere": True}, {"candidates": 3}]
    expected = [list(index.search(query, **mode)) for mode in modes]
    shutil.rmtree(photos)
    for path in list(index.path.rglob("*")):
        if path.is_file() and path.suffix != ".parquet" and path.name != "manifest.json":
            path.unlink()
    before = snapshot_of(index.path)
    assert [list(Index(index.path).search(query, **mode)) for mode in modes] == expected
    assert snapshot_of(index.path) == before
    assert index.rebuild() == 9
    assert index.verify().ok
    assert [list(index.search(query, **mode)) for mode in modes] == expected


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["*color.blocks.faiss", "*texture.blocks.sketch", "*regions.nominator.faiss"])
def test_rebuild_replaces_only_the_damaged_derived_file(index, photos, monkeypatch, damage, name):
    derive_from(monkeypatch, 0)
    assert index.rebuild() == 13
    expected, [path] = list(Index(index.path).search(photos, 3)), index.path.glob(f"derived/{name}")
    DAMAGE[damage](path)
    if damage != "rotten":
        assert list(Index(index.path).search(photos, 3)) == expected
    assert index.verify().damaged_derived == [str(path)]
    assert (index.rebuild(), index.rebuild(), index.verify().ok) == (1, 0, True)
    assert list(index.search(photos, 3)) == expected


@pytest.mark.parametrize("damage", DAMAGE)
def test_ingest_repairs_any_damaged_parquet_file(index, photos, tmp_path, monkeypatch, damage):
    ingest_inline(monkeypatch)
    save_scene(photos / "00.jpg", 50)
    (photos / "01.jpg").unlink()
    index.ingest(save_scene(tmp_path / "forgotten" / "a.jpg", 51).parent, photos)
    index.remove(tmp_path / "forgotten", photos / "02.jpg")
    expected = list(index.search(photos, method="srob"))
    for number, original in enumerate(sorted(index.path.glob("*/*.parquet"))):
        copy = Index(shutil.copytree(index.path, tmp_path / f"copy{number}"))
        path = copy.path / original.relative_to(index.path)
        DAMAGE[damage](path)
        if damage == "rotten":  # the others show in the size or time, and need no verify
            assert copy.verify().damaged == [str(path)]
        report = copy.ingest()
        assert report.repaired == [str(original.relative_to(index.path))]
        assert copy.verify().ok
        assert list(copy.search(photos, method="srob")) == expected


def test_verify_names_the_file_and_a_merge_refuses_it(cli, index, photos):
    [path] = index.path.glob("segments/*texture.parquet")
    index.ingest(save_scene(photos / "new.jpg", 50))
    rot(path)
    with pytest.raises(IndexDamaged, match=path.name):
        index.compact()
    done = cli("verify", "--index", index.path, "--json", expect=1)
    assert str(path) in done.stderr and json.loads(done.stdout)["ok"] is False


def test_images_that_await_repair_are_never_left_out_in_silence(index, photos, tmp_path):
    other = save_scene(tmp_path / "other" / "a.jpg", 50)
    [path] = index.path.glob("segments/*texture.parquet")
    index.ingest(other.parent)
    for lost in (path, *index.path.glob("derived/*texture*")):
        lost.unlink()
    photos.rename(tmp_path / "away")
    index.ingest()
    with pytest.raises(RegionseekError, match=r"12 images .* no texture"):
        index.search(other)
    assert len(index.search(other, method="3rcs")) == 13


def test_a_read_only_index_is_searched_without_a_write(index, photos):
    for path in (*index.path.rglob("*"), index.path):
        path.chmod(0o555)
    before = snapshot_of(index.path)
    assert len(Index(index.path).search(photos / "00.jpg")) == 12
    assert index.verify().ok
    assert snapshot_of(index.path) == before


def test_a_family_is_repaired_from_its_faiss_copy_or_else_from_the_images(index, photos, tmp_path):
    query, expected = (photos / "00.jpg").read_bytes(), answer(index.search(photos / "00.jpg"))
    for path in index.path.glob("*/*.color.*"):
        overwrite(path)
    assert index.ingest().decoded == 12
    photos.rename(tmp_path / "away")
    overwrite(next(index.path.glob("segments/*color.parquet")))
    assert index.ingest().decoded == 0
    assert index.verify().ok
    assert answer(index.search(query)) == expected


def test_a_lost_file_table_is_reported_until_each_root_is_accounted_for(index, photos, tmp_path):
    named, kept = save_scene(tmp_path / "loose" / "a.jpg", 50), save_scene(tmp_path / "kept" / "b.jpg", 51)
    index.ingest(named, kept.parent)
    for path in index.path.glob("files/*"):
        path.unlink()
    photos.rename(tmp_path / "away")
    index.ingest()
    assert [str(photos) in note for note in index.search(kept).notes] == [True, False]
    for refused in (index.compact, index.duplicates, lambda: index.export(tmp_path / "all.parquet")):
        with pytest.raises(RegionseekError, match="may have left out"):
            refused()
    (tmp_path / "away").rename(photos)
    report = index.ingest(named)
    assert (report.images, report.decoded, index.search(kept).notes) == (14, 0, [])


def test_an_open_index_sees_a_missing_file_come_back(index, photos, tmp_path):
    [path] = index.path.glob("files/*")
    path.rename(tmp_path / "backup")
    opened = Index(index.path)
    with pytest.raises(IndexDamaged, match="missing"):
        opened.search(photos)
    (tmp_path / "backup").rename(path)
    assert len(opened.search(photos / "00.jpg")) == 12


def test_status_rebuild_and_compact_mention_a_damaged_parquet_file(index):
    overwrite(path := next(index.path.glob("segments/*color.parquet")))
    assert Index(index.path).status().damaged == [str(path)]
    for command in (index.rebuild, index.compact):
        with pytest.raises(IndexDamaged, match=path.name):
            command()


# In a process of its own, which reading a mapped file that was cut short would end.
OPEN_INDEX = """
import os, sys
from regionseek import Index, IndexDamaged
index, query = Index(sys.argv[1]), sys.argv[2]
modes = [{}, {"method": "srob"}, {"anywhere": True}, {"candidates": 5}]
expected = [list(index.search(query, **mode)) for mode in modes]
unused = Index(index.path)
unused.image(expected[0][0].content_id)  # it has mapped every file, and read few
for path in sorted(index.path.glob("*/*")):
    sound, before = path.read_bytes(), path.stat()
    for damaged in (sound[:10], bytes(len(sound))):
        path.write_bytes(damaged)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        for opened in (index, unused):
            try:
                assert [list(opened.search(query, **mode)) for mode in modes] == expected, path
            except IndexDamaged as error:
                assert path.suffix == ".parquet" and path.name in str(error)
    path.write_bytes(sound)
    assert list(index.search(query)) == expected[0]
"""


def test_an_open_index_notices_a_file_that_is_overwritten_or_cut_short(index, photos):
    done = subprocess.run([sys.executable, "-c", OPEN_INDEX, index.path, photos / "00.jpg"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def spoil_header(path):
    before = path.stat()
    path.write_bytes(b"????" + path.read_bytes()[4:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("spoil", [spoil_header, lambda path: (path.unlink(), path.mkdir())])
def test_unreadable_faiss_files_do_not_stop_a_search(index, photos, spoil):
    modes = [{}, {"candidates": 5}]
    expected = [list(index.search(photos / "00.jpg", **mode)) for mode in modes]
    for path in index.path.glob("derived/*.faiss"):
        spoil(path)
    assert [list(Index(index.path).search(photos / "00.jpg", **mode)) for mode in modes] == expected
    assert not index.verify().ok and index.rebuild() and index.verify().ok


def test_a_batch_under_way_notices_too(index, photos):
    answers = iter(index.search_batch([photos / "00.jpg"] * 200))
    next(answers)
    for path in index.path.glob("*/*"):
        path.chmod(0o400)  # which is no damage
    assert len([next(answers) for _ in range(60)]) == 60
    [path] = index.path.glob("derived/*.color.blocks.faiss")
    path.chmod(0o600)
    with open(path, "r+b") as file:
        file.write(bytes(path.stat().st_size))
    with pytest.raises(IndexDamaged, match=path.name):
        list(answers)
