"""`ingest --watch`. Each test waits for a state, however long that takes, and none asks how soon it came."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from containers import jpeg, write_zip
from inline import ingest_inline
from regionseek import Index
from regionseek.content import content_id
from regionseek.errors import IndexBusy
from regionseek.ingest.watching import loop
from regionseek.ingest.watching.settling import Settling
from regionseek.store.writer import open_writer
from test_mounts import mounter  # noqa: F401


def put(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(seed))


def wait_until(holds, check=lambda: None):
    deadline = time.monotonic() + 120
    while not holds():
        check()
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Watching:
    def __init__(self, index, pool):
        self.index, self.pool, self.reports, self.stop = index, pool, [], threading.Event()

    def start(self, *paths, **options):
        keywords = {"watch": True, "on_report": self.reports.append, "stop": self.stop}
        self.call = self.pool.submit(self.index.ingest, *paths, **keywords, **options)
        self.until(lambda: self.reports)

    def until(self, holds):
        wait_until(holds, lambda: self.call.done() and self.call.result())

    def held(self):
        return {hit.path: hit.content_id for hit in self.index.search(jpeg(0), k=100)}

    def until_it_matches(self, folder):
        names = (os.path.join(place, name) for place, _, names in os.walk(folder, followlinks=True) for name in names)
        expected = {path: content_id(Path(path).read_bytes()).hex() for path in names if path.endswith(".jpg")}
        self.until(lambda: self.held() == expected)


@pytest.fixture
def watching(tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path / "cache"))
    for name in ("WRITTEN_SECONDS", "FINISHED_SECONDS"):
        monkeypatch.setattr(f"regionseek.ingest.watching.observing.{name}", 0.1)
    monkeypatch.setattr(loop, "LOOK_SECONDS", 0.1)
    with ThreadPoolExecutor(1) as pool:
        watching = Watching(Index(tmp_path / "index"), pool)
        yield watching
        watching.stop.set()


@pytest.fixture
def library(tmp_path):
    for seed in range(6):
        put(tmp_path / "library" / f"album{seed % 3}" / f"{seed}.jpg", seed)
    return tmp_path / "library"


def test_every_kind_of_change_is_taken_in(watching, library, tmp_path):
    put(tmp_path / "outside" / "deep" / "a.jpg", 20)
    put(tmp_path / "linked" / "a.jpg", 21)
    watching.start(library)
    for change in (
        lambda: put(library / "new" / "deep" / "caf\udce9.jpg", 10),
        lambda: put(library / "album0" / "0.jpg", 11),
        lambda: (library / "album0" / "3.jpg").rename(library / "3.jpg"),
        lambda: (library / "album1").rename(library / "renamed"),
        lambda: put(library / "renamed" / "b.jpg", 12),
        lambda: shutil.rmtree(library / "album2"),
        lambda: (tmp_path / "outside").rename(library / "brought"),
        lambda: put(library / "brought" / "deep" / "b.jpg", 13),
        lambda: (library / "brought").rename(tmp_path / "outside"),
        lambda: (library / "link").symlink_to(tmp_path / "linked"),
        lambda: put(tmp_path / "linked" / "b.jpg", 14),
        lambda: (library / "link").unlink(),
    ):
        change()
        watching.until_it_matches(library)
    watching.stop.set()
    # Not a fixed number: a move whose two halves are taken in apart decodes its images again.
    assert watching.call.result().decoded == sum(report.decoded for report in watching.reports) >= 13
    assert watching.index.ingest().unchanged == len(watching.held())


def test_only_the_way_to_a_change_is_listed(watching, library, monkeypatch):
    watching.start(library, exclude="draft*")
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.add(folder) or scandir(folder))
    for name in ("draft.jpg", ".hidden/a.jpg", "a.jpg"):
        put(library / "album1" / name, 10)
    watching.until(lambda: watching.reports[-1].images > 6)
    assert bytes(library / "album1") in listed
    assert listed.isdisjoint([bytes(library / "album0"), bytes(library / "album2")])
    assert len(watching.held()) == 7


def test_a_place_waits_until_it_is_left_alone():
    settling = Settling()
    settling.note(["/a", "/a/1.jpg", "/a/2.jpg", "/b"], due=1)
    settling.note(["/a/2.jpg"], due=3)
    assert [settling.take(now) for now in (0, 2, 2, 4)] == [[], ["/a/1.jpg", "/b"], [], ["/a", "/a/2.jpg"]]


def test_a_file_whose_writer_stalls_ends_up_whole(watching, library):
    watching.start(library)
    with open(library / "slow.jpg", "wb", buffering=0) as file:
        file.write(jpeg(10)[:100])
        watching.until(lambda: watching.reports[-1].failed)
        file.write(jpeg(10)[100:])
    watching.until_it_matches(library)
    assert watching.index.status().failed == 0


def test_the_lock_is_free_in_between_and_waited_for(watching, library, monkeypatch):
    refusals = []

    @contextmanager
    def impatient(folder):
        try:
            with open_writer(folder) as writer:
                yield writer
        except IndexBusy:
            refusals.append(folder)
            raise

    monkeypatch.setattr("regionseek.store.locking.BRIEF_WAIT", 0.05)
    monkeypatch.setattr(loop, "open_writer", impatient)
    watching.start(library)
    with open_writer(watching.index.path, wait=60):
        put(library / "a.jpg", 10)
        watching.until(lambda: refusals)
    watching.until_it_matches(library)


def test_a_root_that_is_moved_away_is_offline_until_it_is_back(watching, library, tmp_path):
    watching.start(library)
    library.rename(tmp_path / "away")
    watching.until(lambda: watching.reports[-1].offline)
    assert len(watching.held()) == 6
    put(tmp_path / "away" / "meanwhile.jpg", 10)
    (tmp_path / "away").rename(library)
    watching.until_it_matches(library)
    put(library / "later.jpg", 11)
    watching.until_it_matches(library)


@pytest.mark.parametrize("place", ["", "drive"])
def test_an_unmounted_drive_loses_nothing(mounter, watching, library, place):  # noqa: F811
    put((drive := mounter.new_drive("drive")) / "a.jpg", 10)
    mounter.plug(drive, point := library / place)
    watching.start(library)
    before = watching.held().keys()
    subprocess.run(["umount", "--lazy", point], check=True)  # the watcher may be looking at it just now
    mounter.mounted.remove(point)
    watching.until(lambda: watching.reports[-1].offline)
    assert watching.held().keys() >= before
    mounter.plug(drive, point)
    for seed in (11, 12):
        put(point / f"{seed}.jpg", seed)
        watching.until(lambda seed=seed: str(point / f"{seed}.jpg") in watching.held())
    watching.stop.set()
    watching.call.result()


def test_an_archive_that_is_replaced_is_taken_in(watching, tmp_path):
    watching.start(archive := write_zip(tmp_path / "a.zip", [("a.jpg", jpeg(0))]))
    write_zip(archive, [("b.jpg", jpeg(1))])
    watching.until(lambda: list(watching.held()) == [f"{archive}/b.jpg"])


def test_what_sends_no_event_is_found_by_the_periodic_comparison(watching, library, monkeypatch):
    monkeypatch.setattr(loop, "COMPARE_ALL_SECONDS", 0.5)
    monkeypatch.setattr("regionseek.ingest.watching.observing._Handler.dispatch", lambda *_: None)
    watching.start(library)
    put(library / "a.jpg", 10)
    watching.until_it_matches(library)


def test_the_command_reports_each_change_and_ends_on_ctrl_c(library):
    index = library / "index"  # whose own files are no change
    command = [sys.executable, "-m", "regionseek", "ingest", library, "--watch", "--workers", "1", "--index", index]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test runner that was started in the background ignores the signal, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, start_new_session=True, preexec_fn=heed, **pipes) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            assert process.stdout.readline().startswith("6 added")
            put(library / "a.tmp", 10)
            (library / "a.tmp").rename(library / "a.jpg")
            assert process.stdout.readline().startswith("1 added")
            os.killpg(process.pid, signal.SIGINT)
            assert process.communicate() == ("", "watching for changes; Ctrl-C stops\n")
        finally:
            watchdog.cancel()
            process.kill()
    assert process.returncode == 0
    assert Index(index).ingest().unchanged == 7
