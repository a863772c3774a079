"""Run the tasks that open images on all cores, within a bound on memory, and say how far they are."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from regionseek.threads import run_all

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # is given the work done and the work in all

# Comparing takes about 30 bytes a pixel at its peak. A picture with more pixels than this is compared alone.
PIXELS_AT_ONCE = 50_000_000


class _Stopped(Exception):
    """Another task has failed, or the user has pressed Ctrl-C."""


class Work:
    def __init__(self, progress: Progress | None) -> None:
        self._total = 0
        self._progress = progress
        self._done = 0
        self._open_pixels = 0
        self._failure: BaseException | None = None
        self._changed = threading.Condition()

    def expect(self, steps: int) -> None:
        self._total += steps

    def advance(self, steps: int = 1) -> None:
        if self._failure:
            raise _Stopped
        with self._changed:
            self._done += steps
            if self._progress:
                self._progress(self._done, self._total)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], pixels: Callable[[Item], int] = lambda _: 0
    ) -> list[Result]:
        """`pixels` gives the size of the largest picture that an item opens."""
        results: dict[int, Result] = {}

        def run(position: int) -> None:
            try:
                if not self._failure:
                    with self._room_for(pixels(items[position])):
                        results[position] = function(items[position])
            except BaseException as error:
                self._failure = self._failure or error

        try:
            run_all([partial(run, position) for position in range(len(items))], parallel=True)
        except KeyboardInterrupt as interrupt:  # while this thread waited for the others
            self._failure = interrupt
        if self._failure:
            raise self._failure
        return [results[position] for position in range(len(items))]

    @contextmanager
    def _room_for(self, pixels: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._open_pixels or self._open_pixels + pixels <= PIXELS_AT_ONCE)
            self._open_pixels += pixels
        try:
            yield
        finally:
            with self._changed:
                self._open_pixels -= pixels
                self._changed.notify_all()
