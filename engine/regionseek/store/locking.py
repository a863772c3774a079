"""Writers take turns: the threads of a process in a queue, and processes by a lock that dies with its holder."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from regionseek.errors import IndexBusy
from regionseek.store.manifest import LOCK, NEXT_IN_LINE

BRIEF_WAIT = 2.0  # seconds; enough for an `add` or a watcher's commit to end
POLL_SECONDS = 0.005

_queues: dict[Path, threading.RLock] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_queues.clear)


@contextmanager
def write_lock(folder: Path, wait: float | None) -> Iterator[None]:
    """Waits for other threads as long as they take, and `wait` seconds for another process. None: briefly for both."""
    seconds = BRIEF_WAIT if wait is None else wait
    deadline = time.monotonic() + seconds
    queue = _queues.setdefault(folder, threading.RLock())
    if not queue.acquire(timeout=BRIEF_WAIT if wait is None else -1):
        raise IndexBusy(f"another thread is writing to the index at {folder}; try again when it has ended")
    with ExitStack() as held:
        held.callback(queue.release)
        # Time in the queue counts, or the last of many threads would wait many times as long for a stuck process.
        deadline = max(deadline, time.monotonic() + min(seconds, BRIEF_WAIT))
        try:
            # Whoever waits holds the first lock, so that a writer who comes straight back cannot overtake it.
            with _acquired(folder / NEXT_IN_LINE, deadline):
                held.enter_context(_acquired(folder / LOCK, deadline))
        except filelock.Timeout:
            raise _busy(folder, seconds) from None
        yield


def _acquired(path: Path, deadline: float) -> filelock.AcquireReturnProxy:
    return filelock.FileLock(path).acquire(max(deadline - time.monotonic(), 0), POLL_SECONDS)


def _busy(folder: Path, seconds: float) -> IndexBusy:
    return IndexBusy(
        f"another process is writing to the index at {folder} (waited {seconds:g} s); try again when it has ended. "
        "An ingest keeps other writers out for as long as it runs"
    )
