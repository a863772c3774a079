"""Clocks, memory readings and the rows that they become."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.collection import collection
from regionseek import Index

COMMAND = Path(sys.executable).with_name("regionseek")
CORES = len(os.sched_getaffinity(0))


class Row(NamedTuple):
    what: str
    ours: str
    baseline: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def duration(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s" if value < 100 else f"{value:.0f} s"


def spread(times: Sequence[float]) -> str:
    return f"{duration(np.median(times))} ({duration(np.percentile(times, 95))})"


def faster(what: str, ours: Sequence[float], baseline: Sequence[float], least: float | None) -> Row:
    ratio = np.median(baseline) / np.median(ours)
    target = (f"{least:g}x", bool(ratio >= least)) if least else ()
    return Row(what, spread(ours), spread(baseline), f"{ratio:.1f}x faster", *target)


def at_most(what: str, ours: Sequence[float], baseline: Sequence[float], most: float | None) -> Row:
    ratio = np.median(ours) / np.median(baseline)
    target = (f"at most {most:g}x", bool(ratio <= most)) if most else ()
    return Row(what, spread(ours), spread(baseline), f"{ratio:.2f}x the time", *target)


def under(what: str, times: Sequence[float], limit: float | None) -> Row:
    target = (f"under {limit:g} s", bool(np.median(times) < limit)) if limit else ()
    return Row(what, spread(times), "", "", *target)


def memory_row(what: str, peak: int, limit: float) -> Row:
    return Row(f"memory of {what}", f"{peak / 1e6:,.0f} MB", target=f"under {limit / 1e6:,.0f} MB", met=peak < limit)


def run(*arguments: object) -> float:
    """The seconds that a whole command takes."""
    command = [COMMAND, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def run_watched(*arguments: object, interval: float = 0.1) -> tuple[float, int]:
    """Seconds, and the peak of the memory that is not mapped files, summed over the command and its workers."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                readings = [member.memory_info() for member in (process, *process.children())]
                peak = max(peak, sum(reading.rss - reading.shared for reading in readings))
            time.sleep(interval)
    if process.returncode:
        raise SystemExit(f"regionseek {arguments[0]} failed")
    return time.perf_counter() - started, peak


def index_folder(work: Path, size: int) -> Path:
    return work / f"{size}.index"


def built_index(work: Path, size: int) -> Index:
    """Made on first use, and kept for later runs."""
    index = Index(index_folder(work, size))
    if not index.path.exists() or index.status().images != size:
        index.ingest(collection(work, size))
    index.rebuild()  # this reads every derived file, and so brings them into the page cache
    return index


def scratch(work: Path) -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(dir=work, prefix="scratch-")


def linked_copy(index: Path, target: Path) -> Path:
    """Stored files never change, so links to them make a copy that can be written to."""
    return Path(shutil.copytree(index, target, copy_function=os.link, ignore=shutil.ignore_patterns("*.lock")))


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def neural_index(work: Path) -> Index:
    """Of 100,000 images, with --neural --points. Making it takes half an hour, so it is kept for later runs."""
    index = Index(work / "neural.index")
    if not index.path.exists():
        linked_copy(built_index(work, 100_000).path, index.path)
    index.ingest(neural=True, points=True)
    index.rebuild()
    return index


def family_bytes(index: Index, family: str) -> float:
    """On disk for each image, in Parquet and derived files together."""
    return sum(path.stat().st_size for path in index.path.glob(f"*/*.{family}.*")) / index.status().images
