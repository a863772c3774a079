"""An index of format 1 is searched as it is, and its first write makes it one of today's without loss."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from regionseek import Index
from regionseek.store.manifest import FORMAT_VERSION
from test_damage import snapshot_of
from test_released_indexes import INDEXES, check_answers

# Runs the write once for each step, in a fork that is killed just before that step: a creation, rename or deletion.
KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
import faiss
from regionseek import Index
from regionseek.ingest import pipeline

fixture, work, command = sys.argv[1:]
for step in itertools.count():
    folder = shutil.copytree(fixture, os.path.join(work, str(step)))
    if not (child := os.fork()):
        steps = itertools.count()

        def watch(event, arguments):
            writes = event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & os.O_CREAT)
            if writes and str(arguments[0]).startswith(folder) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        getattr(Index(folder), command)()
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        break
"""


@pytest.fixture
def old(tmp_path):
    """It has neural vectors, and its one root is offline."""
    return Index(shutil.copytree(INDEXES / "format-1", tmp_path / "old"))


def parquet_of(index):
    return {path.name: path.read_bytes() for path in index.path.glob("*/*.parquet")}


def test_reading_changes_nothing(old, tmp_path):
    for path in (*old.path.rglob("*"), old.path):
        path.chmod(0o555)
    before = snapshot_of(old.path)
    check_answers(old, "format-1")
    old.export(tmp_path / "all.parquet")
    old.ingest(dry_run=True)
    assert (old.status().format_version, old.status().neural.size, old.verify().ok) == (1, 126, True)
    assert snapshot_of(old.path) == before


@pytest.mark.parametrize("write", [Index.ingest, Index.rebuild])
def test_the_first_write_migrates_and_keeps_every_file(old, write):
    before = parquet_of(old)
    write(old)
    assert json.loads((old.path / "manifest.json").read_text())["format_version"] == FORMAT_VERSION
    assert parquet_of(old) == before
    assert (old.status().incomplete, old.status().default_method) == ({}, "neural")
    check_answers(old, "format-1")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_each_step_loses_nothing(old, tmp_path):
    (work := tmp_path / "killed").mkdir()
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, "-c", KILLED_AT_EACH_STEP, old.path, work, "ingest"], check=True, env=env, timeout=300
    )
    versions = []
    for step in range(len(os.listdir(work))):
        index = Index(work / str(step))
        versions.append(index.status().format_version)
        assert index.verify().ok and parquet_of(index) == parquet_of(old)
        check_answers(index, "format-1")
        report = index.ingest()
        assert (report.decoded, report.images, report.offline) == (0, 5, ["/regionseek-fixture"])
        assert index.status().format_version == FORMAT_VERSION
        assert len(list(index.path.glob("*/*"))) == index.verify().files
    assert versions == sorted(versions) and versions.count(1) >= 3 and versions.count(FORMAT_VERSION) >= 3


def test_a_format_1_index_that_has_lost_its_manifest_keeps_its_neural_vectors(old, tmp_path):
    (old.path / "manifest.json").unlink()
    (tmp_path / "empty").mkdir()
    before = parquet_of(old)
    old.ingest(tmp_path / "empty")
    assert (old.status().neural.size, old.status().vanished) == (126, 5)
    assert parquet_of(old) == before
