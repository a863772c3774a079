"""Keep an executor busy with a bounded amount of work, and let a file that kills or hangs a worker fail alone."""

import math
import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Generic, NamedTuple, TypeVar

from regionseek.errors import RegionseekError
from regionseek.ingest.executor import Executor, WorkerLost
from regionseek.ingest.worker import RETRY_ALWAYS, Failed, Job, Result, RunAlone, Settings
from regionseek.paths import is_url

TASK_FILES = 128
TASKS_A_WORKER = 4  # enough queued to last through a commit
POLL_SECONDS = 0.25
WORKER_CHECK_SECONDS = 2
SLOWEST_BYTES_A_SECOND = 1e6  # a large file's allowance on top of the time limit

Subject = TypeVar("Subject")


class _Running(NamedTuple):
    items: list
    alone: bool
    allowed_seconds: float
    submitted: float


class Dispatcher(Generic[Subject]):
    def __init__(self, executor: Executor, settings: Settings, timeout: float) -> None:
        self._executor = executor
        self._settings = settings
        self._timeout = timeout
        # Jobs that decode go first, while the page cache still holds what their hashing read.
        self._queues: tuple[deque[tuple[Job, Subject]], ...] = deque(), deque()
        self._alone: deque[tuple[Job, Subject]] = deque()
        self._running: dict[Future, _Running] = {}
        self._waiting_since = 0.0
        self._last_without_workers = 0.0
        self._next_worker_check = 0.0

    def add(self, job: Job, subject: Subject) -> None:
        self._queues[not job.may_decode].append((job, subject))

    @property
    def wants_more(self) -> bool:
        return self._queued < 2 * TASK_FILES * TASKS_A_WORKER * self._executor.workers

    @property
    def _queued(self) -> int:
        return sum(map(len, self._queues)) + len(self._alone)

    def step(self) -> Iterator[tuple[Job, Subject, Result]]:
        """Submit what fits, wait a moment, and yield what has finished."""
        self._fill()
        lost = False
        for future in wait(self._running, POLL_SECONDS, FIRST_COMPLETED).done:
            try:
                outcomes = self._executor.outcomes(future)
            except WorkerLost:
                lost = True
                continue
            items = self._running.pop(future).items
            self._waiting_since = time.monotonic()
            for job, subject in reversed(items[len(outcomes) :]):
                self._queues[not job.may_decode].appendleft((job, subject))
            for (job, subject), outcome in zip(items, outcomes, strict=False):
                if isinstance(outcome, RunAlone):
                    self._alone.append((job, subject))
                else:
                    yield job, subject, self._executor.blame(job, outcome) if isinstance(outcome, Failed) else outcome
        if lost:  # how a worker dies does not tell a bad file from a lack of memory
            yield from self._recover("the decoder crashed on it, or ran out of memory", RETRY_ALWAYS)
        elif self._overdue():
            yield from self._recover(
                f"reading it took more than {self._timeout:g} s; try --retry-failed with a longer --timeout"
            )

    def _fill(self) -> None:
        if self._alone or any(running.alone for running in self._running.values()):
            if not self._running:
                self._submit([self._alone.popleft()], alone=True)
            return
        room = TASKS_A_WORKER * self._executor.workers
        while len(self._running) < room and (queue := self._queues[0] or self._queues[1]):
            # Tasks shrink towards the end, so that all workers finish together.
            count = min(TASK_FILES, len(queue), self._queued // room + 1)
            self._submit([queue.popleft() for _ in range(count)], alone=False)

    def _submit(self, items: list[tuple[Job, Subject]], alone: bool) -> None:
        jobs = [job for job, _ in items]
        settings = self._settings._replace(max_memory=None if alone else self._executor.worker_memory)
        future = self._executor.submit(jobs, settings)
        allowed = self._timeout + max(job.size for job in jobs) / SLOWEST_BYTES_A_SECOND
        if not self._running:
            self._waiting_since = time.monotonic()
        self._running[future] = _Running(items, alone, allowed, time.monotonic())

    def _overdue(self) -> bool:
        now = time.monotonic()
        allowed = max((running.allowed_seconds for running in self._running.values()), default=math.inf)
        # Either nothing finishes at all, or one task outlasts what the tasks ahead of it could have taken.
        late = not any(future.done() for future in self._running) and (
            now - self._waiting_since > allowed
            or any(
                now - max(r.submitted, self._last_without_workers) > allowed * (TASKS_A_WORKER + 1)
                for r in self._running.values()
            )
        )
        if late or now > self._next_worker_check:
            self._next_worker_check = now + WORKER_CHECK_SECONDS
            if self._executor.lacks_workers():
                self._waiting_since = self._last_without_workers = now
                return False
        return late

    def _recover(self, reason: str, retry: str | None = None) -> Iterator[tuple[Job, Subject, Failed]]:
        """Any file in flight may be the cause, so each is run alone; one that fails alone is the cause."""
        interrupted = list(self._running.values())
        self._running.clear()
        self._executor.stop()
        self._check_workers()
        for running in interrupted:
            if running.alone:
                [(job, subject)] = running.items
                # Hashing runs no decoder, and content that has some families has been decoded before.
                passing = job.old_decoder or len(job.families) < len(self._settings.versions)
                is_remote = is_url(os.fsdecode(job.path))  # the network may be at fault
                yield job, subject, Failed(reason, RETRY_ALWAYS if passing or is_remote else retry)
            else:
                self._alone.extend(running.items)

    def _check_workers(self) -> None:
        """Files are blamed only if workers can run without any."""
        future = self._executor.submit([], self._settings)
        try:
            if not wait([future], max(self._timeout, 30)).done:
                raise WorkerLost
            self._executor.outcomes(future)
        except WorkerLost as error:
            raise RegionseekError(
                "the workers die or hang even with no file to read; check their memory and network"
            ) from error
