"""Measure retrieval quality on the public photo sets and write docs/quality.md."""

import argparse
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks.collection import DATA, REPOSITORY
from quality_report.photo_sets import SETS

PAGE = REPOSITORY / "docs" / "quality.md"
SECTIONS = (
    "headline",
    "srob",
    "three_regions",
    "readings",
    "block_rules",
    "crops",
    "parts",
    "words",
    "sizes",
    "same",
    "pasted",
    "feedback",
    "copies",
    "versions",
)
INTRODUCTION = """# Retrieval quality

`tools/quality` measures everything here and writes this page; `--only SECTION` prints one section instead. Only the
figures marked as published are not its own. It needs the [public photo sets](architecture.md#working-on-it) in the
folder that `REGIONSEEK_DATA` names. All random draws are seeded.

- **Wang**: the SIMPLIcity photos of James Z. Wang, Jia Li and Gio Wiederhold, which both papers use.
- **caltech101**: the first images of each class of the set by Fei-Fei Li, Marco Andreetto, Marc'Aurelio Ranzato and
  Pietro Perona.

P@k is the share of the first k hits that are of the query's class. Weighted precision is the mean of P@1 to P@100.
mAP is taken over the whole ranking. As in the papers, the query counts as a hit unless a table says otherwise."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_work = Path(tempfile.gettempdir()) / "regionseek-quality"
    parser.add_argument("--work", type=Path, default=default_work, help="keeps indexes and made images between runs")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="print these sections and leave the page alone")
    arguments = parser.parse_args()
    for name in SETS.values():
        if not (DATA / name).is_dir():
            parser.error(f"{DATA / name} is missing; point REGIONSEEK_DATA at the folder that holds the photo sets")
    arguments.work.mkdir(parents=True, exist_ok=True)
    sections = [_measured(name, arguments.work.resolve()) for name in arguments.only or SECTIONS]
    if arguments.only:
        print(*sections, sep="\n\n")
    else:
        PAGE.write_text("\n\n".join([INTRODUCTION, *sections]) + "\n", encoding="utf-8")
        print(f"Wrote {PAGE}")


def _measured(name: str, work: Path) -> str:
    started = time.monotonic()
    text = import_module(f"quality_report.{name}").section(work).strip()
    print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    return text
