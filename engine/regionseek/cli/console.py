"""What commands print. Results go to stdout and messages to stderr; users' text is never obeyed as markup."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any

from regionseek.paths import as_text, printable

FAILED = 1
IN_PART = 3
INTERRUPTED = 130
LISTED_PROBLEMS = 20
SETTLING_SECONDS = 2


def say(line: str = "") -> None:
    print(printable(line))


def problem(line: str) -> None:
    print(printable(line), file=sys.stderr)


def note(line: str, quiet: bool) -> None:
    if not quiet:
        problem(line)


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def show_log() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("regionseek")
    handler.setFormatter(_PrintableFormatter("%(relativeCreated)6d ms  %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return as_text(value) if isinstance(value, str) else value


def say_json(document: Any, **more: Any) -> None:
    print(json.dumps(_plain(document) | _plain(more) if more else _plain(document), indent=2, default=str))


def conclude(summary: str, as_json: bool, quiet: bool, document: Any, **more: Any) -> None:
    if as_json:
        say_json(document, **more)
    elif not quiet:
        say(summary)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (-1,)) -> None:
    """Right-aligned, except the columns in `left`, counted back from -1. Nothing is cut, so paths can be copied."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns = [str.ljust if column in left else str.rjust for column in range(-len(header), 0)]
    for position, line in enumerate(lines):
        text = "  ".join(align(cell, width) for align, cell, width in zip(aligns, line, widths, strict=True)).rstrip()
        print(f"\x1b[1m{text}\x1b[0m" if position == 0 and sys.stdout.isatty() else text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def byte_size(number: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if number < 1000:
            return f"{number:.0f} {unit}" if unit == "bytes" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:.1f} TB"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


class TimeLeft:
    """From the pace since the work was first seen to advance, so that starting up does not count."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._latest = 0
        self._start: tuple[float, int] | None = None

    def told(self, done: int, total: int) -> str:
        """Empty until the pace is known."""
        now = self._clock()
        if done < self._latest or (self._start is None and done):
            self._start = (now, done) if done else None
        self._latest = done
        if self._start is None or done == self._start[1] or now - self._start[0] < SETTLING_SECONDS:
            return ""
        return f"about {duration((total - done) * (now - self._start[0]) / (done - self._start[1]))} left"


# Called with what is going on, the work done, the work in all, and those two in words.
ShowProgress = Callable[[str, int, int, str], None]


@contextmanager
def live_bar(before: str) -> Iterator[ShowProgress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[amount]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(before, total=None, amount="")
        yield lambda doing, done, total, amount: bar.update(
            task, description=doing, completed=done, total=total, amount=amount
        )


def amount_done(done: str, total: str, time_left: str) -> str:
    return f"{done} of {total}" + (f", {time_left}" if time_left else "")


@contextmanager
def progress_bar(before: str, during: str, quiet: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yields a function of the work done and the work in all, if stderr is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    left = TimeLeft()
    with live_bar(before) as show:
        yield lambda done, total: show(
            during, done, total, amount_done(f"{done:,}", f"{total:,}", left.told(done, total))
        )
