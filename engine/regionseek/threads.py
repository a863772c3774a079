"""The number of cores, and the threads that searches share. Numba, OpenCV and FAISS all release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def core_count() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    import loky  # late, since a search of a small index starts no thread

    return loky.cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(core_count(), "regionseek")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _OneBlasThread(ContextDecorator):
    """BLAS threads wait for each other by spinning, which makes small products many times slower on busy cores.

    The setting is the whole process's, so the first caller makes it and the last one undoes it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0

    @cached_property
    def _libraries(self) -> "ThreadpoolController":
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(threading_layer="pthreads")  # under OpenMP it is each thread's own

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = self._libraries.limit(limits=1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """OpenMP threads would go on spinning after a search, on the cores that the re-ranker needs."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def run_all(tasks: Sequence[Callable[[], Result]], parallel: bool) -> list[Result]:
    """Their results, in order. The caller works too, so it never waits behind other searches for a free thread."""
    if not parallel or len(tasks) < 2:
        return [task() for task in tasks]
    remaining, results = iter(enumerate(tasks)), {}

    def work() -> None:
        for position, task in remaining:
            results[position] = task()

    others = [_pool().submit(work) for _ in range(min(core_count(), len(tasks)) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return [results[position] for position in range(len(tasks))]


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """On all cores, running only a little ahead of the consumer."""
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(_pool().submit(function, item))
            if len(running) > 4 * core_count():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def even_groups(items: Sequence[Item], largest: int) -> list[Sequence[Item]]:
    """Runs of items, small enough that every core gets several."""
    size = 1 if len(items) == 1 else max(1, min(largest, len(items) // (4 * core_count())))
    return [items[start : start + size] for start in range(0, len(items), size)]
