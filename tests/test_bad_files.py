import json
import os
import signal
import sys
import time

import pytest

from inline import ingest_inline
from regionseek import Index, RegionseekError
from regionseek.ingest import executor, worker
from regionseek.sources import local
from scenes import save_scene


def test_unreadable_files_are_recorded_and_left_alone_until_they_change(cli, photos):
    (photos / "empty.jpg").touch()
    (photos / "text.png").write_text("not an image")
    (photos / "cut.jpg").write_bytes((photos / "00.jpg").read_bytes()[:1500])
    done = cli("ingest", photos, "--json")
    assert json.loads(done.stdout).items() >= {"added": 12, "failed": 3}.items()
    assert len(done.stderr.splitlines()) == 3
    reasons = {
        os.path.basename(row["path"]): row["reason"]
        for row in json.loads(cli("status", "--failed", "--json").stdout)["failures"]
    }
    assert "empty" in reasons["empty.jpg"] and "cut" in reasons["cut.jpg"] and "image" in reasons["text.png"]

    index = Index()
    again = index.ingest()
    assert (again.failed, again.failures, again.bytes_read) == (3, [], 0)
    assert len(index.ingest(retry_failed=True).failures) == 3
    save_scene(photos / "cut.jpg", 50)
    assert (index.ingest().added, index.status().failed) == (1, 2)


def test_a_passing_read_error_loses_nothing_and_is_tried_again(index, photos, monkeypatch):
    ingest_inline(monkeypatch)
    save_scene(photos / "new.jpg", 50)
    (photos / "00.jpg").touch()

    def failing(path, mode):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(local, "open", failing, raising=False)
        report = index.ingest()
    assert (report.failed, report.images) == (2, 12)
    report = index.ingest()
    assert (report.added, report.failed, report.images) == (1, 0, 13)


def test_the_pixel_limit_can_be_raised(photos, tmp_path):
    save_scene(photos / "large.jpg", 50, (600, 400))
    index = Index(tmp_path / "index")
    [(path, reason)] = index.ingest(photos, max_pixels=100_000).failures
    assert path.endswith("large.jpg") and "--max-pixels" in reason
    assert index.ingest(max_pixels=300_000).added == 1


def test_files_that_need_an_extra_are_counted_and_taken_in_once_it_is_there(photos, tmp_path, monkeypatch):
    import pillow_jxl  # noqa: F401

    ingest_inline(monkeypatch)
    save_scene(photos / "a.jxl", 50)
    index = Index(tmp_path / "index")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pillow_jxl", None)
        assert index.ingest(photos).missing_extras == index.ingest().missing_extras == {"formats": 1}
    assert index.ingest().added == 1


def test_files_too_large_to_share_the_memory_are_decoded_alone(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "WORKER_MEMORY", 2_000_000)
    save_scene(photos / "large.png", 50, (1200, 800))
    assert Index(tmp_path / "index").ingest(photos).added == 13


@pytest.mark.parametrize(("fault", "reason"), [("crash", "crashed"), ("hang", "--timeout")])
def test_a_worker_that_dies_or_hangs_costs_that_file_alone(photos, tmp_path, monkeypatch, fault, reason):
    def faulty(jobs, settings):
        if any(job.path.endswith(b"05.jpg") for job in jobs):
            os.kill(os.getpid(), signal.SIGSEGV) if fault == "crash" else time.sleep(600)
        return worker.run_task(jobs, settings)

    monkeypatch.setattr(executor, "run_task", faulty)
    report = Index(tmp_path / "index").ingest(photos, timeout=4 if fault == "hang" else 60)
    assert report.added == 11
    assert [(path, reason in why) for path, why in report.failures] == [(str(photos / "05.jpg"), True)]


def test_workers_that_cannot_run_at_all_blame_no_file(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "run_task", lambda jobs, settings: os._exit(1))
    index = Index(tmp_path / "index")
    with pytest.raises(RegionseekError, match="workers die"):
        index.ingest(photos)
    assert index.status().failed == 0


def test_a_worker_lost_while_hashing_costs_an_indexed_image_nothing(index, photos, monkeypatch):
    (photos / "05.jpg").chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(executor, "run_task", lambda jobs, settings: os._exit(1) if jobs else [])
        report = index.ingest()
    assert (report.failed, report.images) == (1, 12)
    assert index.ingest().unchanged == 12


def test_copies_of_an_unreadable_file_are_tried_once(photos, tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    decode, tried = worker.decode, []
    monkeypatch.setattr(worker, "decode", lambda data, **limits: tried.append(data) or decode(data, **limits))
    for number in range(30):
        (photos / f"bad{number}.jpg").write_bytes(b"junk")
    assert Index(tmp_path / "index").ingest(photos).failed == 30
    assert tried.count(b"junk") == 1
