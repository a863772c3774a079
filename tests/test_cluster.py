"""A real scheduler and real workers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import distributed
import pyarrow.parquet as pq
import pytest

from regionseek import Index, RegionseekError
from scenes import save_scene

ANOTHER_VERSION = """
from regionseek.features.families import STANDARD_FAMILIES
object.__setattr__(STANDARD_FAMILIES[0], "version", "0")
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self.start(
            "scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        deadline = time.monotonic() + 60
        while not file.exists() or not file.read_text().endswith("}"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        self.processes.append(
            subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, start_new_session=True)
        )
        return self.processes[-1]

    def add_workers(self, count, preload="pass"):
        (self.folder / "preload.py").write_text(preload)
        options = (
            "--nthreads",
            "1",
            "--no-nanny",
            "--preload",
            self.folder / "preload.py",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        workers = [self.start("worker", self.address, *options) for _ in range(count)]
        with distributed.Client(self.address) as client:
            client.wait_for_workers(count, timeout=60)
        return workers


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def many(photos):
    for seed in range(100, 1600):
        save_scene(photos / f"{seed}.jpg", seed, (96, 64))
    return photos


def killing(process):
    def progress(done, total):
        if done > total // 5 and process.poll() is None:
            assert done < total
            process.kill()
            process.wait()

    return progress


def test_a_worker_killed_midway_costs_nothing(cluster, many, tmp_path):
    (many / "broken.jpg").write_text("no")
    victim, _ = cluster.add_workers(2)
    remote, local = Index(tmp_path / "remote"), Index(tmp_path / "local")
    report = remote.ingest(many, cluster=cluster.address, progress=killing(victim))
    assert (victim.returncode, report.added, report.failed) == (-signal.SIGKILL, 1512, 1)
    local.ingest(many)
    queries = sorted(many.glob("1?0?.jpg"))
    assert list(remote.search(queries, method="scene")) == list(local.search(queries, method="scene"))


def test_a_lost_scheduler_is_a_clear_error_and_the_ingest_resumes(cluster, many, tmp_path):
    cluster.add_workers(1)
    index = Index(tmp_path / "index")
    with pytest.raises(RegionseekError, match="lost the Dask scheduler"):
        index.ingest(many, cluster=cluster.address, progress=killing(cluster.scheduler))
    saved = index.status()
    assert saved.images > 0 and saved.failed == 0
    assert index.ingest().decoded == 1512 - saved.images


@pytest.mark.parametrize(
    ("preload", "message"),
    [
        (
            "from regionseek.sources import local\nlocal.open = lambda path, mode: open('/unmounted' + path, mode)",
            "does not see",
        ),
        (ANOTHER_VERSION, "another version"),
    ],
)
def test_unfit_workers_give_a_clear_error_and_mark_no_file(cluster, photos, tmp_path, preload, message):
    cluster.add_workers(1, preload)
    index = Index(tmp_path / "index")
    with pytest.raises(RegionseekError, match=message):
        index.ingest(photos, cluster=cluster.address)
    assert index.status().failed == 0


def test_an_ingest_that_stops_with_tasks_in_flight_does_not_hang_the_next(cluster, photos, tmp_path):
    cluster.add_workers(1, ANOTHER_VERSION)
    for _ in range(100):  # closing the client races with the tasks' answers
        with pytest.raises(RegionseekError, match="another version"):
            Index(tmp_path / "index").ingest(photos, cluster=cluster.address)


def test_optional_families_from_a_cluster_equal_local_ones(neural_model, cluster, photos, tmp_path):
    cluster.add_workers(1)
    remote, local = Index(tmp_path / "remote"), Index(tmp_path / "local")
    remote.ingest(photos, cluster=cluster.address, neural_size=126, points=True)
    local.ingest(photos, neural_size=126, points=True)
    assert list(remote.search(photos, method="neural")) == list(local.search(photos))
    for index in (remote, local):
        index.export(index.path.with_suffix(".parquet"), "path,points,objects")
    from_cluster, from_here = (
        pq.read_table(tmp_path / f"{name}.parquet").sort_by("path") for name in ("remote", "local")
    )
    assert from_cluster.equals(from_here) and len(from_here["points"][0]) and len(from_here["objects"][0])


def test_no_scheduler_is_one_line(cli, photos):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        errors = cli("ingest", photos, "--cluster", f"127.0.0.1:{unused.getsockname()[1]}", expect=1).stderr
    assert errors.count("\n") == 1 and "no Dask scheduler answers" in errors


def test_a_worker_that_lacks_the_model_says_so_and_marks_no_file(neural_model, cluster, index, tmp_path):
    empty = str(tmp_path / "empty")
    settings = {"REGIONSEEK_CACHE": empty, "HF_HOME": empty, "HF_HUB_CACHE": empty, "HF_HUB_OFFLINE": "1"}
    cluster.add_workers(1, f"import os\nos.environ.update({settings!r})")
    with pytest.raises(RegionseekError, match="a worker lacks the model facebook/dinov2-small"):
        index.ingest(cluster=cluster.address, neural_size=126)
    assert (index.status().failed, index.status().images) == (0, 12)


def test_points_from_a_cluster_are_those_of_this_machine(cluster, photos, tmp_path):
    cluster.add_workers(1)
    remote, local = Index(tmp_path / "remote"), Index(tmp_path / "local")
    remote.ingest(photos, points=True, cluster=cluster.address)
    local.ingest(photos, points=True, workers=1)
    found = list(remote.search(photos, 3, method="points"))
    assert found == list(local.search(photos, 3, method="points")) and any(hit.matches for hit in found)
