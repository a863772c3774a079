"""What `ingest` prints."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from regionseek.cli import console
from regionseek.cli.console import conclude, count, note, problem
from regionseek.errors import MissingExtra

if TYPE_CHECKING:
    from regionseek.ingest.options import IngestReport

LISTED_EXTENSIONS = 8


@dataclass
class Reporter:
    index: str
    as_json: bool
    quiet: bool
    _offline: set[str] = field(default_factory=set)  # what a watcher has last called so
    _has_begun: bool = False

    def show(self, report: "IngestReport", prefix: str = "") -> None:
        _report_problems(report, self.quiet)
        counts = _counts(report) or ("nothing to refresh" if report.offline else "no images found")
        summary = f"{prefix}{counts} in {report.seconds:.1f} s; {count(report.images, 'image')} in {self.index}"
        conclude(summary, self.as_json, self.quiet, report, index=self.index)

    def watching(self, end_progress: Callable[[], None]) -> Callable[["IngestReport"], None]:
        """After the first report, only those with news are shown."""

        def show_news(report: "IngestReport") -> None:
            news = report.added + report.updated + report.moved + report.removed + report.recomputed
            if not self._has_begun:
                end_progress()
                self.show(report)
                note("watching for changes; Ctrl-C stops", self.quiet)
            elif news or report.failures or not self._offline.issuperset(report.offline):
                self.show(replace(report, passed_over={}))
            self._offline, self._has_begun = set(report.offline), True
            sys.stdout.flush()

        return show_news


def _counts(report: "IngestReport") -> str:
    kinds = ("added", "updated", "moved", "removed", "recomputed", "unchanged", "failed")
    counts = {kind: f"{getattr(report, kind):,} {kind}" for kind in kinds if getattr(report, kind)}
    if report.recomputed and report.computed:
        counts["recomputed"] += f" ({_computed_families(report.computed)})"
    return ", ".join(counts.values())


def _computed_families(computed: dict[str, int]) -> str:
    names_by_count: dict[int, list[str]] = {}
    for name, images in computed.items():
        names_by_count.setdefault(images, []).append(name)
    return "; ".join(f"{', '.join(names)} for {count(images, 'image')}" for images, names in names_by_count.items())


def _passed_over(by_extension: dict[str, int]) -> str:
    kinds = [f"{files:,} {extension or 'with no extension'}" for extension, files in by_extension.items()]
    listed = ", ".join(kinds[:LISTED_EXTENSIONS]) + (" and others" if len(kinds) > LISTED_EXTENSIONS else "")
    return f"passed over {count(sum(by_extension.values()), 'file')} without an image's extension: {listed}"


def _report_problems(report: "IngestReport", quiet: bool) -> None:
    for failure in report.failures[: console.LISTED_PROBLEMS]:
        problem(f"unreadable: {failure.path}: {failure.reason}")
    if report.failed > min(len(report.failures), console.LISTED_PROBLEMS):
        note(f"regionseek status --failed lists the {count(report.failed, 'unreadable file')}", quiet)
    for extra, files in report.missing_extras.items():
        problem(str(MissingExtra(extra, f"reading {count(files, 'skipped file')}")))
    if report.passed_over:
        note(_passed_over(report.passed_over), quiet)
    for extension in (".zip", ".tar", ".parquet"):
        if extension in report.passed_over:
            note(
                f"to take in the images in {extension} files, name those: regionseek ingest FOLDER/*{extension}", quiet
            )
    if not {".gz", ".tgz"}.isdisjoint(report.passed_over):
        note("to take in the images in a compressed tar, decompress it and name it: regionseek ingest FILE.tar", quiet)
    if report.rechecked:
        note(f"checked {count(report.rechecked, 'image')} from an older decoder without decoding again", quiet)
    for old, new in report.relocations:
        problem(
            f"{old} seems to have moved, and is now indexed twice; run regionseek relocate {shlex.join([old, new])}"
        )
    for name in report.repaired:
        if name.startswith(("items/", "columns/")):
            problem(f"kept what can be read of the damaged file {name}; add or annotate the rest again")
        else:
            problem(f"replaced the damaged file {name}")
    for place in report.offline[: console.LISTED_PROBLEMS]:
        reason = report.offline_reasons.get(place)
        state = f"{place}: {reason}" if reason else f"{place} is missing, empty, not mounted or may not be read"
        problem(f"offline: {state}; its indexed images stay searchable until regionseek remove forgets them")
    if len(report.offline) > console.LISTED_PROBLEMS:
        problem(f"regionseek status lists the {len(report.offline):,} places that are offline")
