"""A lack of memory passes, so it must leave no mark."""

import os
import resource
import signal
import sys
from unittest import mock

import cv2
import numpy as np
import psutil
import pytest

from inline import ingest_inline
from regionseek import RegionseekError
from regionseek.ingest import executor, worker
from scenes import save_scene


def allocation_in_opencv(*arguments, **keywords):
    cv2.resize(np.zeros((2, 2, 3), np.float64), (2**26, 2**26))


def allocation_in_numpy(*arguments, **keywords):
    np.zeros(2**58, np.uint8)


@pytest.mark.parametrize("fault", [allocation_in_opencv, allocation_in_numpy])
def test_a_failed_allocation_while_a_family_is_added_drops_nothing(index, photos, monkeypatch, fault):
    ingest_inline(monkeypatch)
    save_scene(photos / "new.jpg", 50)
    with monkeypatch.context() as patch:
        patch.setattr(worker, "describe", fault)
        report = index.ingest(points=True)
    assert (report.failed, report.images) == (13, 12)
    report = index.ingest()
    assert (report.failed, report.added, report.recomputed, report.computed) == (0, 1, 12, {"points": 12})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_files_that_met_a_real_limit_are_taken_in_by_the_next_ingest(index, photos, monkeypatch):
    def limited(jobs, settings):
        if any(job.families for job in jobs):
            worker.run_task([worker.Job(os.fsencode(small), small.stat().st_size, ("color",))], settings)
            resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**23, -1))
        try:
            return worker.run_task(jobs, settings)
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))

    small = photos / "00.jpg"
    large = cv2.resize(cv2.imread(str(small)), (4000, 4000))
    cv2.imwrite(str(photos / "large.jpg"), large, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])
    cv2.imwrite(str(photos / "large.png"), large)
    with monkeypatch.context() as patch:
        patch.setattr(executor, "run_task", limited)
        failures = index.ingest(workers=1).failures
    assert ["memory" in reason for _, reason in failures] == [True, True]
    ingest_inline(monkeypatch)
    assert index.ingest().added == 2


def test_a_file_whose_worker_was_killed_is_tried_again(index, photos, monkeypatch):
    save_scene(photos / "new.jpg", 50)
    with monkeypatch.context() as patch:
        patch.setattr(executor, "run_task", lambda jobs, settings: os.kill(os.getpid(), signal.SIGKILL) if jobs else [])
        assert index.ingest(workers=1).failed == 1
    ingest_inline(monkeypatch)
    assert index.ingest().added == 1


@pytest.mark.parametrize("error", [OSError("cannot load libllvmlite.so"), ImportError("failed to map segment")])
def test_a_worker_that_cannot_load_a_library_blames_no_file(index, photos, monkeypatch, error):
    def failing(jobs, settings):
        with mock.patch.object(worker, "describe", side_effect=error):
            return worker.run_task(jobs, settings)

    save_scene(photos / "new.jpg", 50)
    monkeypatch.setattr(executor, "run_task", failing)
    with pytest.raises(RegionseekError, match="free some memory"):
        index.ingest(workers=1)
    assert (index.status().failed, index.status().images) == (0, 12)
