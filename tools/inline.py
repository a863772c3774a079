"""Runs ingest tasks in the caller's own process, for tests and benchmarks that ingest hundreds of times."""

from concurrent.futures import Future

from regionseek.ingest.executor import LocalExecutor
from regionseek.ingest.worker import run_task


class InlineExecutor(LocalExecutor):
    def submit(self, jobs, settings):
        future = Future()
        future.set_result(run_task(jobs, settings))
        return future


def ingest_inline(monkeypatch):
    monkeypatch.setattr("regionseek.ingest.pipeline.LocalExecutor", InlineExecutor)
