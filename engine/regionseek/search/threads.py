"""The threads that searches share. The compiled loops, OpenCV and FAISS all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, "regionseek")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_all(tasks: Sequence[Callable[[], object]], parallel: bool) -> None:
    """The caller works too, so it never waits behind other searches for a free thread."""
    remaining = iter(tasks)

    def work() -> None:
        for task in remaining:
            task()

    helpers = [_pool().submit(work) for _ in range(min(CORES, len(tasks)) - 1 if parallel else 0)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """On all cores, running only a little ahead of the consumer."""
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(_pool().submit(function, item))
            if len(running) > 4 * CORES:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
