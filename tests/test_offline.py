import json
import os
import shutil
from dataclasses import replace

import pytest

from regionseek.store.manifest import Volume
from regionseek.store.writer import open_writer
from scenes import save_scene


@pytest.mark.parametrize("left_behind", [None, (), (".DS_Store", "Thumbs.db")])
def test_an_unplugged_root_stays_searchable_while_the_rest_is_refreshed(cli, index, photos, tmp_path, left_behind):
    index.ingest(save_scene(tmp_path / "other" / "a.jpg", 50).parent)
    photos.rename(tmp_path / "away")
    if left_behind is not None:
        photos.mkdir()
        for name in left_behind:
            (photos / name).touch()
    save_scene(tmp_path / "other" / "b.jpg", 51)

    done = cli("ingest", "--index", index.path, "--json", expect=3)
    assert f"offline: {photos}" in done.stderr
    assert json.loads(done.stdout).items() >= {"added": 1, "removed": 0, "offline": [str(photos)]}.items()
    assert index.ingest(photos).offline == index.status().roots[0].offline == [str(photos)]
    index.compact()
    assert index.search(tmp_path / "away" / "05.jpg")[0].path == str(photos / "05.jpg")

    shutil.rmtree(photos, ignore_errors=True)
    (tmp_path / "away").rename(photos)
    report = index.ingest()
    assert (report.unchanged, report.decoded, report.offline, index.status().roots[0].offline) == (14, 0, [], [])


def test_a_folder_that_cannot_be_listed_is_offline(index, photos, monkeypatch):
    save_scene(photos / "locked" / "deep" / "a.jpg", 50)
    save_scene(photos / "locked-not" / "b.jpg", 51)
    index.ingest()
    (photos / "locked-not" / "b.jpg").unlink()
    scandir = os.scandir

    def refusing(path):  # root may list anything, so modes would not do
        if os.fsdecode(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = index.ingest()
    assert (report.offline, report.removed, report.images) == ([str(photos / "locked")], 1, 13)


def test_a_linked_drive_that_is_away_is_offline(index, photos, tmp_path):
    (photos / "drive").symlink_to(save_scene(tmp_path / "drive" / "a.jpg", 50).parent)
    assert index.ingest().added == 1
    (tmp_path / "drive").rename(tmp_path / "away")
    report = index.ingest()
    assert (report.offline, report.images) == ([str(photos / "drive")], 13)


def test_an_emptied_mount_point_inside_a_root_is_offline_and_a_plain_folder_is_not(index, photos):
    files = [save_scene(photos / name / "a.jpg", seed) for seed, name in enumerate(("mounted", "plain"), 50)]
    index.ingest()
    with open_writer(index.path) as writer:  # what format 1 recorded of a folder on another device
        writer.commit(roots=(replace(writer.manifest.roots[0], volumes=(Volume("mounted"),)),))
    for path in files:
        path.unlink()
    for removed in (1, 0):
        report = index.ingest()
        assert (report.offline, report.removed, report.images) == ([str(photos / "mounted")], removed, 13)


def test_links_to_files_are_offline_only_if_their_whole_folder_is_away(index, photos, tmp_path):
    for seed in (50, 51):
        (photos / f"{seed}.jpg").symlink_to(save_scene(tmp_path / "drive" / f"{seed}.jpg", seed))
    index.ingest()
    (tmp_path / "drive" / "50.jpg").unlink()
    assert index.ingest().removed == 1
    (tmp_path / "drive").rename(tmp_path / "away")
    report = index.ingest()
    assert (report.offline, report.images) == ([str(photos / "51.jpg")], 13)


def test_a_nested_root_is_offline_before_its_files_have_passed_to_it(index, photos):
    file = save_scene(photos / "inner" / "a.jpg", 50)
    index.ingest()
    file.unlink()
    for report in (index.ingest(file.parent), index.ingest()):
        assert (report.offline, report.images) == ([str(file.parent)], 13)


def test_a_folder_that_took_the_roots_place_is_not_the_root_emptied(index, photos, tmp_path):
    photos.rename(tmp_path / "away")
    (photos / "2024").mkdir(parents=True)
    (photos / "NOT_MOUNTED").touch()
    assert index.status().roots[0].offline == index.ingest().offline == [str(photos)]

    shutil.rmtree(photos)
    (tmp_path / "away").rename(photos)
    for path in photos.iterdir():
        path.unlink()
    (photos / "notes.txt").touch()
    report = index.ingest()
    assert (report.offline, report.removed) == ([], 12)


def test_the_images_behind_a_deleted_link_go(index, photos, tmp_path):
    (photos / "drive").symlink_to(save_scene(tmp_path / "drive" / "a.jpg", 50).parent)
    index.ingest()
    (photos / "drive").unlink()
    report = index.ingest()
    assert (report.offline, report.removed) == ([], 1)
