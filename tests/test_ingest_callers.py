"""Ingest as other programs call it."""

import logging
import multiprocessing
import subprocess
import sys
from dataclasses import fields

import numpy as np

from inline import ingest_inline
from regionseek import Index
from regionseek.ingest.options import IngestKeywords, IngestOptions


def ingest_and_count(folder, photos):
    return Index(folder).ingest(photos, workers=1).added, multiprocessing.current_process().daemon


def test_in_a_daemonic_process(photos, tmp_path):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(ingest_and_count, (tmp_path / "index", photos)).get(120) == (12, True)


def test_numpy_numbers_as_options_and_the_report_of_an_added_family(neural_model, index, monkeypatch):
    ingest_inline(monkeypatch)
    options = {"neural_size": np.int64(126), "max_pixels": np.int64(10**6), "workers": np.int32(1)}
    for report in (index.ingest(dry_run=True, **options), index.ingest(**options)):
        assert (report.unchanged, report.recomputed, report.computed) == (0, 12, {"neural": 12, "objects": 12})
    assert index.status().neural.size == 126


def test_the_command_says_what_it_computed(cli, index):
    said = cli("ingest", "--points", "--index", index.path, "--workers", 1).stdout
    assert said.startswith("12 recomputed (points for 12 images)")
    assert "<bool" not in cli("ingest", "--help").stdout.lower()


def test_the_typed_keywords_are_the_options():
    assert list(IngestKeywords.__annotations__) == [field.name for field in fields(IngestOptions)]


def test_the_stages_are_logged(index, caplog):
    with caplog.at_level(logging.INFO, "regionseek"):
        index.ingest()
    assert "listed 12 files" in caplog.text and "12 files are unchanged" in caplog.text


def test_a_worker_reads_files_without_loading_the_store(photos):
    """Each worker would pay for those libraries in start-up time and memory."""
    program = (
        "import sys; from regionseek.ingest import executor; from regionseek import sources; "
        "sources.read(sys.argv[1]); print(sorted({'pyarrow', 'faiss'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, photos / "00.jpg"], text=True) == "[]\n"
