"""What ingest needs of a place to run tasks, and the local pool of processes that is the default."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Protocol

import loky
import psutil

from regionseek.errors import RegionseekError
from regionseek.ingest.worker import Failed, Job, Outcome, Settings, cannot_load, run_task
from regionseek.threads import core_count

WORKER_MEMORY = 2**30
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
# loky takes a worker that grows by 300 MB for a leak and restarts it, but loading the models takes about as much.
ROOM_FOR_MODELS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e9"}


class WorkerLost(Exception):
    """A task ended with its worker."""


class Executor(Protocol):
    workers: int
    worker_memory: int

    def submit(self, jobs: list[Job], settings: Settings) -> Future: ...

    def outcomes(self, future: Future) -> list[Outcome]:
        """Of a finished task; raises WorkerLost."""

    def blame(self, job: Job, failure: Failed) -> Failed:
        """What to record for a file that failed; raises if the fault is not the file's."""

    def lacks_workers(self) -> bool:
        """If so, tasks are late through no fault of their files."""

    def stop(self) -> None:
        """End all work. A later submit starts afresh."""

    def close(self) -> None: ...


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the writer decides what Ctrl-C means
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # C decoders print complaints that name no file

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()


class LocalExecutor:
    def __init__(self, workers: int | None) -> None:
        self.workers = workers or core_count()
        self.worker_memory = min(WORKER_MEMORY, psutil.virtual_memory().total // 2 // self.workers)
        self._pool: Any = None
        # A daemonic process, such as a pool's worker, may have no children lest they outlive it. Ours end with it.
        self._was_daemon = multiprocessing.current_process().daemon
        if self._was_daemon:
            multiprocessing.current_process().daemon = False

    def submit(self, jobs: list[Job], settings: Settings) -> Future:
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self.workers,
                initializer=_prepare_worker,
                initargs=(os.getpid(),),
                env=SINGLE_THREADED | ROOM_FOR_MODELS,
            )
        try:
            return self._pool.submit(run_task, jobs, settings)
        except OSError as error:
            raise RegionseekError(f"cannot start a worker process with {sys.executable}: {error.strerror}") from error
        except BrokenExecutor as error:
            lost: Future = Future()
            lost.set_exception(error)
            return lost

    def outcomes(self, future: Future) -> list[Outcome]:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise WorkerLost from error
        except (MemoryError, ImportError) as error:  # a library that cannot be mapped fails to import
            raise cannot_load(error) from error

    def blame(self, job: Job, failure: Failed) -> Failed:
        return failure

    def lacks_workers(self) -> bool:
        return False

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def close(self) -> None:
        self.stop()
        if self._was_daemon:
            multiprocessing.current_process().daemon = True
