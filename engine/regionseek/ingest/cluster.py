"""Run tasks on an existing Dask cluster whose workers see the images under the same paths."""

import asyncio
import os
import time
from concurrent.futures import CancelledError, Future
from typing import Any

from regionseek import sources
from regionseek.errors import MissingExtra, RegionseekError, UnreadableImage
from regionseek.ingest.executor import WORKER_MEMORY, WorkerLost
from regionseek.ingest.worker import Failed, Job, Outcome, Settings, cannot_load, run_task
from regionseek.paths import is_url

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60


class ClusterExecutor:
    worker_memory = WORKER_MEMORY

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MissingExtra("cluster", "--cluster") from None
        self._address = address
        self._killed = distributed.KilledWorker
        self._futures: set[Any] = set()
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RegionseekError(f"no Dask scheduler answers at {address}; start one with: dask scheduler") from error
        self._last_with_workers = time.monotonic()
        self.workers = 1
        self.lacks_workers()

    def _scheduler_lost(self) -> RegionseekError:
        return RegionseekError(
            f"lost the Dask scheduler at {self._address}; what was done is saved, so run ingest again when it is back"
        )

    def submit(self, jobs: list[Job], settings: Settings) -> Future:
        if self._client.status != "running":
            raise self._scheduler_lost()
        # As one opaque argument: Dask would otherwise search every tuple and string in it for tasks.
        remote = self._client.submit(_Call(jobs, settings), pure=False, key=f"regionseek-{os.urandom(12).hex()}")
        self._futures.add(remote)
        # Not by add_done_callback: all clients share its one thread, and closing this one could block that for good.
        return asyncio.run_coroutine_threadsafe(self._fetch(remote), self._client.loop.asyncio_loop)

    async def _fetch(self, remote: Any) -> list[Outcome]:
        try:
            return await remote
        finally:
            self._futures.discard(remote)

    def outcomes(self, future: Future) -> list[Outcome]:
        try:
            return future.result()
        except self._killed as error:
            raise WorkerLost from error
        except RegionseekError:
            raise
        except MemoryError as error:
            raise cannot_load(error) from error
        except (CancelledError, OSError) as error:
            raise self._scheduler_lost() from error
        except Exception as error:
            if self._client.status != "running":
                raise self._scheduler_lost() from error
            raise RegionseekError(
                f"a worker cannot run the ingest ({error!r}); install the same regionseek on all"
            ) from error

    def blame(self, job: Job, failure: Failed) -> Failed:
        if failure.unseen and _readable(job):
            path = os.fsdecode(job.path)
            advice = (
                "give every worker the extra 'storage', the credentials and the endpoint"
                if is_url(path)
                else "mount the images at the same path on every worker"
            )
            raise RegionseekError(f"a worker does not see {path} as this machine does ({failure.reason}); {advice}")
        return failure

    def lacks_workers(self) -> bool:
        try:
            if self._client.status != "running":
                raise self._scheduler_lost()
            threads = sum(self._client.nthreads().values())
        except (OSError, CancelledError) as error:
            raise self._scheduler_lost() from error
        if threads:
            self.workers, self._last_with_workers = threads, time.monotonic()
        elif time.monotonic() - self._last_with_workers > WORKERLESS_SECONDS:
            raise RegionseekError(f"the cluster has no workers; start some with: dask worker {self._address}")
        return not threads

    def stop(self) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._futures))

    def close(self) -> None:
        self._client.close(timeout=2)


class _Call:
    def __init__(self, jobs: list[Job], settings: Settings) -> None:
        self._arguments = jobs, settings

    def __call__(self) -> list[Outcome]:
        return run_task(*self._arguments)


def _readable(job: Job) -> bool:
    try:
        file, size = sources.open_image(job.path)
        file.close()
        return size == job.size
    except (OSError, UnreadableImage):
        return False
