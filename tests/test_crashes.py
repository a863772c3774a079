"""Kills, interrupts, full disks and concurrent use lose nothing that was committed."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from inline import ingest_inline
from regionseek import Index, IndexUnavailable
from regionseek.store import disk, writer
from scenes import save_scene
from small_segments import derive_from

# The real command, committing and merging so often that a kill is likely to land inside a write.
HURRIED = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell hands it down ignored
from regionseek import cli, index
from regionseek.ingest import dispatch, intake, pipeline
from regionseek.store import derived, merging
intake.COMMIT_SECONDS, dispatch.TASK_FILES, merging.SEGMENT_ROWS = 0.01, 4, 200
derived.DERIVED = [line._replace(least_rows=min(line.least_rows, 100)) for line in derived.DERIVED]
print(flush=True)
cli.main()
"""


def start(*arguments):
    command = [sys.executable, "-c", HURRIED, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    process.stdout.readline()
    return process


def wait_for_more(index, images, process):
    while process.poll() is None and index.status().images <= images:
        time.sleep(0.005)


def held(index):
    return {path for image in index.sample(100_000) for path in image.paths}


def grow(folder, seeds):
    for seed in seeds:
        save_scene(folder / f"{seed}.jpg", seed, (64, 48))


def assert_as_built_at_once(index, photos, tmp_path):
    at_once = Index(tmp_path / "at-once")
    at_once.ingest(photos)
    queries = sorted(photos.iterdir())[::50]
    assert list(index.search(queries, 100_000)) == list(at_once.search(queries, 100_000))
    assert {f"{path.parent.name}/{path.name}" for path in index.path.glob("*/*")} == {
        file.name for file in writer.read_manifest(index.path).files()
    }


def test_fifty_kills_of_ingests_and_compactions(index, photos, tmp_path):
    chance, kills, turn, newest = random.Random(0), {"ingest": 0, "compact": 0}, 0, 100
    while sum(kills.values()) < 50:
        turn += 1
        assert turn < 300
        command, committed = "compact" if turn % 3 == 0 else "ingest", held(index)
        if command == "ingest" and len(committed) > newest - 300:
            grow(photos, range(newest, newest := newest + 200))
        process = start(command, "--index", index.path)
        if command == "ingest" and chance.random() < 0.8:
            wait_for_more(index, len(committed), process)
        time.sleep(chance.uniform(0, 0.1))
        committed |= held(index)
        # Sometimes the writer alone, whose workers must then end by themselves and release its pipes.
        if process.poll() is None:
            (os.kill if turn % 4 == 0 else os.killpg)(process.pid, signal.SIGKILL)
        process.communicate(timeout=30)
        kills[command] += process.returncode == -signal.SIGKILL
        assert index.verify().ok
        assert committed <= held(index)
    assert min(kills.values()) >= 3
    committed = len(held(index))
    assert index.ingest().decoded == len(os.listdir(photos)) - committed
    assert_as_built_at_once(index, photos, tmp_path)


def test_ctrl_c_saves_the_work_and_leaves_no_process(index, photos):
    grow(photos, range(100, 2100))
    process = start("ingest", "--index", index.path)
    wait_for_more(index, 12, process)
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=30)[1].decode()
    assert (process.returncode, errors.count("\n")) == (130, 1), errors
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, 5)[1])
    assert index.verify().ok
    assert 0 < index.ingest().decoded < 2000


@pytest.mark.parametrize("command", ["ingest", "compact", "rebuild", "remove"])
def test_a_full_disk_at_every_write_step(index, photos, tmp_path, monkeypatch, command):
    ingest_inline(monkeypatch)
    derive_from(monkeypatch, 20)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    grow(photos, range(100, 110))
    index.ingest()
    grow(photos, range(110, 120))
    before, steps_left = held(index) - {str(photos / "00.jpg")}, [0]
    run = {
        "ingest": Index.ingest,
        "compact": Index.compact,
        "rebuild": lambda index: index.rebuild(all=True),
        "remove": lambda index: index.remove(photos / "00.jpg"),
    }[command]

    def step():
        steps_left[0] -= 1
        if steps_left[0] == -1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    class Filling:
        """Fails on its first write, after half of it."""

        def __init__(self, path, mode, **options):
            self.file, self.begun = open(path, mode, **options), False  # noqa: SIM115

        def write(self, data):
            data = bytes(data)
            self.file.write(data[: len(data) // 2])
            if not self.begun:
                self.begun = True
                step()
            return len(data) // 2 + self.file.write(data[len(data) // 2 :])

        def __getattr__(self, name):
            return getattr(self.file, name)

        def __enter__(self):
            return self

        def __exit__(self, *error):
            self.file.close()

    for steps in range(1000):
        copy, steps_left[0], rename = Index(shutil.copytree(index.path, tmp_path / f"copy{steps}")), steps, os.replace
        with monkeypatch.context() as patch:
            patch.setattr(disk, "open", Filling, raising=False)
            patch.setattr(os, "fsync", lambda descriptor: step())
            patch.setattr(os, "replace", lambda *paths, rename=rename: step() or rename(*paths))
            try:
                run(copy)
                break
            except IndexUnavailable as error:
                assert "No space left" in str(error)
        assert copy.verify().ok
        assert before <= held(copy)
        assert copy.ingest().images >= 31
        shutil.rmtree(copy.path)
    assert steps_left[0] >= 0 and steps > 5


def test_a_second_writer_is_told_to_wait(cli, index, photos):
    with writer.open_writer(index.path):
        assert "another process is writing" in cli("ingest", "--index", index.path, expect=1).stderr
        with pytest.raises(IndexUnavailable, match="another process"):
            index.compact()
        assert len(index.search(photos / "00.jpg")) == 12


def test_searches_during_ingest_and_compaction_see_whole_snapshots(index, photos):
    grow(photos, range(100, 1100))
    seen, done = [], threading.Event()

    def write():
        for command in (["ingest"], ["compact"], ["rebuild", "--all"]):
            start(*command, "--index", index.path).communicate()
        done.set()

    threading.Thread(target=write).start()
    while not done.is_set():
        results = (index if len(seen) % 2 else Index(index.path)).search(photos / "00.jpg", 5000)
        assert results[0].path == str(photos / "00.jpg")
        assert len({hit.path for hit in results}) == len(results) == results.stats.images
        seen.append(len(results))
    assert seen == sorted(seen) and len(set(seen)) > 2
    assert len(index.search(photos / "00.jpg", 5000)) == 1012
