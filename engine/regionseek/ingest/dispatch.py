"""Keep an executor busy with a bounded amount of work, and let a file that kills or hangs a worker fail alone."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Generic, NamedTuple, TypeVar

from regionseek.errors import RegionseekError
from regionseek.ingest.batch import RETRY_ALWAYS, Described, Failed, Job, RunAlone, Settings
from regionseek.ingest.executor import Executor, WorkerLost

BATCH_FILES = 128
BATCHES_A_WORKER = 4  # enough queued to last through a commit
POLL_SECONDS = 0.25
STAFF_CHECK_SECONDS = 2
SLOWEST_BYTES_A_SECOND = 1e6  # a large file's allowance on top of the time limit

Ticket = TypeVar("Ticket")


class _Running(NamedTuple):
    items: list
    alone: bool
    allowed_seconds: float
    submitted: float


class Dispatcher(Generic[Ticket]):
    def __init__(self, executor: Executor, settings: Settings, timeout: float) -> None:
        self._executor = executor
        self._settings = settings
        self._timeout = timeout
        # Jobs that decode go first, while the page cache still holds what their hashing read.
        self._queues: tuple[deque[tuple[Job, Ticket]], ...] = deque(), deque()
        self._alone: deque[tuple[Job, Ticket]] = deque()
        self._running: dict[Future, _Running] = {}
        self._waiting_since = 0.0
        self._unstaffed = 0.0  # when the executor was last seen without workers
        self._next_staff_check = 0.0

    def add(self, job: Job, ticket: Ticket) -> None:
        self._queues[not job.families].append((job, ticket))

    @property
    def wants_more(self) -> bool:
        return self._queued < 2 * BATCH_FILES * BATCHES_A_WORKER * self._executor.workers

    @property
    def _queued(self) -> int:
        return sum(map(len, self._queues)) + len(self._alone)

    def step(self) -> Iterator[tuple[Job, Ticket, Described | Failed]]:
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
            for job, ticket in reversed(items[len(outcomes) :]):
                self._queues[not job.families].appendleft((job, ticket))
            for (job, ticket), outcome in zip(items, outcomes, strict=False):
                if isinstance(outcome, RunAlone):
                    self._alone.append((job, ticket))
                else:
                    yield job, ticket, self._executor.blame(job, outcome) if isinstance(outcome, Failed) else outcome
        if lost:
            yield from self._recover("the decoder crashed on it")
        elif self._overdue():
            yield from self._recover(
                f"reading it took more than {self._timeout:g} s; try --retry-failed with a longer --timeout"
            )

    def _fill(self) -> None:
        if self._alone or any(running.alone for running in self._running.values()):
            if not self._running:
                self._submit([self._alone.popleft()], alone=True)
            return
        room = BATCHES_A_WORKER * self._executor.workers
        while len(self._running) < room and (queue := self._queues[0] or self._queues[1]):
            # Batches shrink towards the end, so that all workers finish together.
            count = min(BATCH_FILES, len(queue), self._queued // room + 1)
            self._submit([queue.popleft() for _ in range(count)], alone=False)

    def _submit(self, items: list[tuple[Job, Ticket]], alone: bool) -> None:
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
        # Either nothing finishes at all, or one batch outlasts what the batches ahead of it could have taken.
        late = not any(future.done() for future in self._running) and (
            now - self._waiting_since > allowed
            or any(
                now - max(r.submitted, self._unstaffed) > allowed * (BATCHES_A_WORKER + 1)
                for r in self._running.values()
            )
        )
        if late or now > self._next_staff_check:
            self._next_staff_check = now + STAFF_CHECK_SECONDS
            if self._executor.patient():
                self._waiting_since = self._unstaffed = now
                return False
        return late

    def _recover(self, reason: str) -> Iterator[tuple[Job, Ticket, Failed]]:
        """Any file in flight may be the cause, so each is run alone; one that fails alone is the cause."""
        interrupted = list(self._running.values())
        self._running.clear()
        self._executor.stop()
        self._check_workers()
        for running in interrupted:
            if running.alone:
                [(job, ticket)] = running.items
                # Hashing runs no decoder, and content that has some families has been decoded before.
                passing = len(job.families) < len(self._settings.versions)
                yield job, ticket, Failed(reason, RETRY_ALWAYS if passing else None)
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
            raise RegionseekError("the workers die or hang even with no file to read; check their memory") from error
