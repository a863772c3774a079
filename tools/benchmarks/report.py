"""Run the sections, and write their rows into docs/performance.md."""

import argparse
import compileall
import json
import platform
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks import copies, extras, ingesting, items, objects, points, roots, searching, words
from benchmarks.collection import DATA, REPOSITORY
from benchmarks.measuring import CORES, Row

PAGE = REPOSITORY / "docs" / "performance.md"
START, END = "<!-- tools/bench writes from here -->", "<!-- to here -->"
TABLES = {
    "Ingest": (ingesting.build, ingesting.small_jpegs, ingesting.large_files, ingesting.refresh, ingesting.upkeep),
    "Archives and watching": (roots.archives, roots.watching),
    "Keys and columns": (items.single_adds, items.bulk_adds, items.filtered_search),
    "Warm search": (
        searching.warm,
        searching.modes,
        searching.feedback,
        searching.batches,
        searching.query_folders,
        searching.after_small_ingests,
    ),
    "Commands in a new process": (searching.new_process, searching.other_commands),
    "Copies": (copies.strict_copies, copies.similar_images, copies.similar_frames),
    "Points": (
        points.points_ingest,
        points.points_search,
        points.points_precision,
        points.points_recall,
        points.points_exhaustive,
    ),
    "Objects": (objects.objects_search,),
    "Words": (words.text_ingest, words.text_search),
    "Extras": (extras.neural_ingest, extras.neural_search, extras.server, extras.cluster),
}
SECTIONS = {section.__name__: section for sections in TABLES.values() for section in sections}


def _measure(name: str, work: Path, sizes: list[int]) -> list[Row]:
    rows = []
    for row in SECTIONS[name](work, sizes):
        print(_line(row), row.target, {True: "met", False: "MISSED", None: ""}[row.met], flush=True)
        rows.append(row)
    return rows


def _line(row: Row) -> str:
    # A single measurement has no percentile.
    cells = [re.sub(r"^(.+) \(\1\)$", r"\1", cell) for cell in (row.what, row.ours, row.baseline, row.result)]
    return f"| {' | '.join(cells)} |"


def _hardware() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("faiss-cpu", "numba", "scikit-image", "pillow"))
    return (
        f"Measured on {CORES} cores of an {processor[1] if processor else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB of memory; Python {platform.python_version()}, {libraries}."
    )


def _write_page(results: Path) -> None:
    lines = [START, "", _hardware(), ""]
    for title, sections in TABLES.items():
        files = (results / f"{section.__name__}.json" for section in sections)
        if rows := [_line(Row(*row)) for file in files for row in json.loads(file.read_text())]:
            lines += [f"### {title}", "", "| what | regionseek | baseline | result |", "|---" * 4 + "|", *rows, ""]
    text = PAGE.read_text()
    PAGE.write_text(text[: text.index(START)] + "\n".join(lines) + "\n" + text[text.index(END) :])


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure regionseek and its baselines, for docs/performance.md.")
    parser.add_argument("sections", nargs="*", help=f"only these; the others keep their rows: {', '.join(SECTIONS)}")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "regionseek-bench"))
    parser.add_argument("--largest", type=int, choices=(100_000, 1_000_000), default=1_000_000)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    if not (DATA / "wang").is_dir():
        parser.error(f"the public photo sets are not in {DATA}; point REGIONSEEK_DATA at them")
    work, sizes = arguments.work.resolve(), sorted({1000, 100_000, arguments.largest})
    (results := work / "results").mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(REPOSITORY / "engine", quiet=1)  # as installing does; else a command may do it each time
    for name in arguments.sections or SECTIONS:
        started = time.monotonic()
        # A process each, so that no section inherits another's memory or mappings.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(_measure, name, work, sizes).result()
        (results / f"{name}.json").write_text(json.dumps(rows))
        print(f"{name} took {time.monotonic() - started:.0f} s", flush=True)
    if all((results / f"{name}.json").exists() for name in SECTIONS):
        _write_page(results)
