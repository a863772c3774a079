"""Absent drives, on real mounts inside each test's own folder."""

import shutil
import subprocess

import pytest

from inline import ingest_inline
from regionseek import Index
from scenes import save_scene


class Mounter:
    """A drive is a folder that is bound to a mount point. It lies on a tmpfs, or on the test's own device."""

    def __init__(self, folder):
        self.folder, self.mounted = folder, []

    def _mount(self, *arguments):
        point = arguments[-1]
        point.mkdir(parents=True, exist_ok=True)
        if not shutil.which("mount") or subprocess.run(["mount", *arguments], capture_output=True).returncode:
            pytest.skip("mounting needs root or a user namespace; try: unshare -rm pytest tests/test_mounts.py")
        self.mounted.append(point)

    def new_drive(self, name, own_device=True):
        drive = self.folder / name
        self._mount("-t", "tmpfs", "-o", "size=4m", "tmpfs", drive) if own_device else drive.mkdir()
        return drive

    def plug(self, drive, point):
        self._mount("--bind", drive, point)

    def unplug(self, point):
        subprocess.run(["umount", point], check=True)
        self.mounted.remove(point)


@pytest.fixture
def mounter(tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    mounter = Mounter(tmp_path)
    yield mounter
    for point in mounter.mounted[::-1]:
        mounter.unplug(point)


def fill(folder, count=3):
    return [save_scene(folder / f"{seed}.jpg", seed, (48, 32)) for seed in range(count)]


def arrange(layout, tmp_path):
    """The mount point, what to ingest, and the place that goes offline."""
    library = tmp_path / "library"
    save_scene(library / "own.jpg", 99, (48, 32))
    point = library / "my drive" if layout == "inside the root" else tmp_path / "my drive"
    if layout == "behind a link":
        (library / "link").symlink_to(point)
        return point, [library], library / "link"
    named = [point / "photos" / f"{seed}.jpg" for seed in range(3)]
    return {
        "the root": (point, [library, point], point),
        "above the root": (point, [library, point / "photos"], point / "photos"),
        "inside the root": (point, [library], point),
        "above named files": (point, [library, *named], point / "photos"),
    }[layout]


LAYOUTS = ["the root", "above the root", "inside the root", "behind a link", "above named files"]


@pytest.mark.parametrize("own_device", [True, False], ids=["device", "bind"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_absent_drive_is_offline_and_deleted_photos_go(mounter, tmp_path, layout, own_device):
    drive, (point, given, place) = mounter.new_drive("disk", own_device), arrange(layout, tmp_path)
    files = fill(drive / "photos")
    (drive / "photos" / "notes.txt").touch()
    mounter.plug(drive, point)
    index = Index(tmp_path / "index")
    assert index.ingest(given).images == 4

    mounter.unplug(point)
    for leave in ((point / "photos").mkdir, (point / "NOT_MOUNTED").touch, (point / "photos" / "README").touch):
        leave()
        report = index.ingest()
        assert (report.offline, report.removed, report.images) == ([str(place)], 0, 4)

    mounter.plug(drive, point)
    assert (index.ingest().offline, index.ingest().unchanged) == ([], 4)
    for file in files:
        file.unlink()
    report = index.ingest()
    assert (report.offline, report.removed, report.images) == ([], 3, 1)


def test_photos_saved_under_the_mount_point_do_not_displace_the_drive(mounter, tmp_path):
    drive, point, index = mounter.new_drive("disk"), tmp_path / "point", Index(tmp_path / "index")
    fill(drive)
    mounter.plug(drive, point)
    index.ingest(point)
    mounter.unplug(point)
    (point / "NOT_MOUNTED").touch()
    assert index.status().roots[0].offline == [str(point)]
    for seed in range(50, 55):
        save_scene(point / f"{seed}.jpg", seed, (48, 32))
    for _ in range(2):
        report = index.ingest()
        assert (report.offline, report.images) == ([str(point)], 8)


def test_another_drive_at_the_same_place_is_not_taken_for_the_first(mounter, tmp_path):
    first, second, point = mounter.new_drive("first"), mounter.new_drive("second"), tmp_path / "point"
    fill(first)
    save_scene(second / "other.jpg", 50)
    index = Index(tmp_path / "index")
    mounter.plug(first, point)
    index.ingest(point)
    mounter.unplug(point)
    mounter.plug(second, point)
    report = index.ingest()
    assert (report.offline, report.added, report.removed) == ([str(point)], 1, 0)


def test_a_library_that_was_restored_to_a_new_drive_is_online(mounter, tmp_path):
    old, new, point = mounter.new_drive("old"), mounter.new_drive("new"), tmp_path / "point"
    fill(old)
    index = Index(tmp_path / "index")
    mounter.plug(old, point)
    index.ingest(point)
    mounter.unplug(point)
    assert index.ingest().offline
    fill(new, 2)
    mounter.plug(new, point)
    report = index.ingest()
    assert (report.offline, report.removed, report.decoded) == ([], 1, 0)
