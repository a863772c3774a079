import json
import os
import shutil

import pytest

from inline import ingest_inline
from reference import answer
from regionseek import Index, RegionseekError
from regionseek.ingest import dispatch, intake
from regionseek.store import merging
from scenes import save_scene


def counts(report):
    kinds = ("added", "updated", "moved", "removed", "unchanged", "failed", "decoded")
    return {kind: getattr(report, kind) for kind in kinds if getattr(report, kind)}


def indexed(index):
    return sorted(path for image in index.sample(10_000) for path in image.paths)


def stored_files(index):
    return {path: path.stat().st_mtime_ns for path in index.path.glob("*/*")}


def test_nothing_changed_reads_and_writes_nothing(index):
    before, manifest = stored_files(index), (index.path / "manifest.json").stat()
    report = index.ingest()
    assert (counts(report), report.bytes_read) == ({"unchanged": 12}, 0)
    assert stored_files(index) == before
    assert (index.path / "manifest.json").stat().st_mtime_ns == manifest.st_mtime_ns


def test_each_kind_of_change_decodes_only_new_content(index, photos):
    before = stored_files(index)
    save_scene(photos / "new.jpg", 100)
    shutil.copy(photos / "new.jpg", photos / "new-too.jpg")
    save_scene(photos / "00.jpg", 101)
    (photos / "01.jpg").rename(photos / "renamed.jpg")
    shutil.copy(photos / "02.jpg", photos / "copy.jpg")
    (photos / "03.jpg").unlink()
    assert counts(index.ingest()) == {"added": 3, "updated": 1, "moved": 1, "removed": 1, "unchanged": 9, "decoded": 2}
    assert indexed(index) == sorted(map(str, photos.iterdir()))
    assert {path: time for path, time in before.items() if "files" not in path.name}.items() <= stored_files(
        index
    ).items()


def test_a_renamed_folder_of_a_thousand_is_not_even_read(wang, tmp_path):
    shutil.copytree(wang, tmp_path / "library" / "old")
    index = Index(tmp_path / "index")
    index.ingest(tmp_path / "library")
    (tmp_path / "library" / "old").rename(tmp_path / "library" / "new")
    report = index.ingest()
    assert (counts(report), report.bytes_read) == ({"moved": 1000}, 0)


@pytest.mark.parametrize(("check", "noticed"), [("ctime", True), ("hash", True), ("mtime", False)])
def test_an_edit_that_keeps_size_and_modification_time(tmp_path, check, noticed):
    path, index = save_scene(tmp_path / "photos" / "a.bmp", 1), Index(tmp_path / "index")
    index.ingest(path.parent)
    before = path.stat()
    os.utime(save_scene(path, 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert index.ingest(check=check).updated == noticed
    assert (index.search(path)[0].distance == 0) == noticed


def test_a_changed_mode_costs_one_hash_and_no_decoding(index, photos):
    (photos / "00.jpg").chmod(0o600)
    report = index.ingest()
    assert (counts(report), report.bytes_read) == ({"unchanged": 12}, (photos / "00.jpg").stat().st_size)
    assert index.ingest().bytes_read == 0


def test_files_that_come_back_are_not_decoded_until_compact_has_dropped_them(index, photos, tmp_path):
    shutil.move(photos / "00.jpg", tmp_path)
    for seed in range(100, 106):  # enough small ingests to cause merges
        save_scene(photos / f"{seed}.jpg", seed)
        index.ingest()
    assert index.status().vanished == 1
    shutil.copy(tmp_path / "00.jpg", photos)
    assert counts(index.ingest()) == {"added": 1, "unchanged": 17}
    (photos / "00.jpg").unlink()
    index.ingest()
    assert (index.compact().segments, index.status().vanished) == (1, 0)
    shutil.copy(tmp_path / "00.jpg", photos)
    assert index.ingest().decoded == 1


@pytest.mark.parametrize("order", [("", "inner"), ("inner", "")])
def test_overlapping_roots_index_a_file_once(photos, tmp_path, order):
    save_scene(photos / "inner" / "a.jpg", 50)
    index = Index(tmp_path / "index")
    assert sum(index.ingest(photos / name).decoded for name in order) == 13
    assert counts(index.ingest()) == {"unchanged": 13}
    assert indexed(index) == sorted(map(str, photos.rglob("*.jpg")))


def test_excludes_are_remembered_and_can_be_cleared(index, photos):
    save_scene(photos / "Drafts" / "a.jpg", 50)
    save_scene(photos / "kept" / "raw" / "b.jpg", 51)
    assert counts(index.ingest(photos, exclude=["drafts/", "0[0-4].JPG", "kept/raw"])) == {"removed": 5, "unchanged": 7}
    assert counts(index.ingest()) == {"unchanged": 7}
    assert counts(index.ingest(clear_excludes=True)) == {"added": 7, "unchanged": 7, "decoded": 2}


def test_a_removal_lasts_until_the_path_is_ingested_by_name(index, photos):
    save_scene(photos / "private" / "a.jpg", 50)
    index.ingest()
    assert index.remove(photos / "private", photos / "00.jpg") == 2
    assert counts(index.ingest(photos)) == {"unchanged": 11}
    assert (photos / "00.jpg").exists()
    assert index.ingest(photos / "00.jpg", photos / "private").added == 2
    assert counts(index.ingest()) == {"unchanged": 13}
    assert index.remove(photos) == 13
    assert (index.status().roots, index.status().images) == ([], 0)
    with pytest.raises(RegionseekError, match="not in the index"):
        index.remove(photos)


def test_relocate(index, photos, tmp_path):
    expected = [(hit.relative_path, hit.distance) for hit in index.search(photos / "00.jpg")]
    moved = shutil.copytree(photos, tmp_path / "elsewhere")
    shutil.rmtree(photos)
    with pytest.raises(RegionseekError, match="does not hold the images"):
        index.relocate(photos, tmp_path)
    assert index.relocate(photos, moved) == 12
    assert answer(index.search(moved / "00.jpg")) == [(str(moved / name), distance) for name, distance in expected]
    assert counts(index.ingest()) == {"unchanged": 12}


def test_a_list_of_files_takes_in_only_those(cli, photos, tmp_path):
    (tmp_path / "list.txt").write_bytes(
        f'\ufeffPath\r\n"{photos.as_uri()}/00.jpg"\r\n\r\n# more\r\nphotos/01.jpg\r\n'.encode()
    )
    assert json.loads(cli("ingest", "--from", tmp_path / "list.txt", "--json").stdout)["added"] == 2
    index = Index()
    assert counts(index.ingest()) == {"unchanged": 2}
    (photos / "01.jpg").unlink()
    assert counts(index.ingest()) == {"unchanged": 1, "removed": 1}
    assert counts(index.ingest(photos)) == {"unchanged": 1, "added": 10, "decoded": 10}
    assert [root.walked for root in index.status().roots] == [True]


def test_a_dry_run_counts_and_writes_nothing(index, photos, tmp_path):
    assert counts(Index(tmp_path / "new").ingest(photos, dry_run=True)) == {"added": 12}
    assert not (tmp_path / "new").exists()
    save_scene(photos / "new.jpg", 100)
    (photos / "03.jpg").unlink()
    before = (index.path / "manifest.json").read_bytes()
    assert counts(index.ingest(dry_run=True, exclude="04.jpg")) == {"added": 1, "removed": 2, "unchanged": 10}
    assert (index.path / "manifest.json").read_bytes() == before


def test_the_result_is_the_same_for_any_number_of_workers(index, photos, tmp_path):
    other = Index(tmp_path / "other")
    other.ingest(photos, workers=3)
    assert list(other.search(photos)) == list(index.search(photos))


def test_a_slow_ingest_that_commits_often_keeps_its_files_few(photos, tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    for module, name, value in [
        (intake, "COMMIT_SECONDS", 0),
        (dispatch, "TASK_FILES", 1),
        (dispatch, "TASKS_A_WORKER", 1),
        (merging, "MOST_UNMERGED", 4),
    ]:
        monkeypatch.setattr(module, name, value)
    index, most = Index(tmp_path / "index"), []

    def watch(done, total):
        most.append(max(len(list(index.path.glob(name))) for name in ("segments/*images*", "files/*")))

    assert index.ingest(photos, workers=1, progress=watch).added == 12
    assert max(most) == 4


def test_an_empty_path_is_not_the_working_folder(index, photos, monkeypatch):
    monkeypatch.chdir(photos)
    for call in (index.remove, index.ingest, index.search, Index):
        with pytest.raises(RegionseekError, match="not a path"):
            call("")


def test_paths_through_a_linked_folder_can_be_filtered_and_removed(index, photos, tmp_path):
    for seed in (50, 51):
        save_scene(tmp_path / "drive" / f"{seed}.jpg", seed)
    (photos / "link").symlink_to(tmp_path / "drive")
    (tmp_path / "shortcut").symlink_to(photos)
    index.ingest()
    assert len(index.search(photos / "00.jpg", under=tmp_path / "shortcut" / "link")) == 2
    assert index.remove(photos / "link" / "50.jpg") == 1
    shutil.rmtree(tmp_path / "drive")
    assert index.remove(photos / "link") == 1
    assert index.ingest().offline == []


@pytest.mark.parametrize("name", [".hidden/a.jpg", "removed/a.jpg", "é.jpg", "a.scan"])
def test_a_file_named_by_hand_stays_though_a_walk_would_skip_it(index, photos, name):
    save_scene(photos / "removed" / "b.jpg", 51)
    save_scene(photos / name, 50, format="JPEG")
    index.remove(photos / "removed")
    assert index.ingest(exclude="?.jpg").added == 0
    assert index.ingest(photos / name).added == 1
    assert counts(index.ingest()) == {"unchanged": 13}


def test_a_new_nested_root_notices_what_is_gone_from_it(index, photos):
    files = [save_scene(photos / "inner" / f"{seed}.jpg", seed) for seed in (50, 51)]
    index.ingest()
    files[0].unlink()
    assert counts(index.ingest(photos / "inner")) == {"unchanged": 1, "removed": 1}


def test_relocating_into_another_root_counts_each_file_once(index, photos, tmp_path):
    index.ingest(save_scene(tmp_path / "other" / "a.jpg", 50).parent)
    (tmp_path / "other").rename(photos / "other")
    index.ingest(photos)
    index.relocate(tmp_path / "other", photos / "other")
    assert index.status().images == 13


def test_an_exclude_can_be_a_path_from_the_working_folder(index, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    assert index.ingest("photos", exclude=["photos/00.jpg", "./photos/1*"]).removed == 3
