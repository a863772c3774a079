"""What commands print. Results go to stdout and messages to stderr; users' text is never obeyed as markup."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any

from regionseek.paths import as_text, printable

FAILED = 1
IN_PART = 3
INTERRUPTED = 130
LISTED_PROBLEMS = 20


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


@contextmanager
def progress_bar(before: str, during: str, quiet: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yields a function of the work done and the work in all, if stderr is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:,}/{task.total:,}"),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(before, total=None)
        yield lambda done, total: bar.update(task, description=during, completed=done, total=total)
