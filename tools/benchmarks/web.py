"""What the server adds to a search, and how it stands many clients during an ingest."""

import json
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from regionseek import Index

THUMBNAILS_A_SEARCH = 4
MEMORY_READINGS = 60


class Server(NamedTuple):
    url: str  # of the start page, without the token
    token: str | None  # the one that the server made
    pid: int

    @property
    def sign_in_url(self) -> str:
        return f"{self.url}?token={self.token}"


class Soak(NamedTuple):
    requests: int
    errors: int
    early_memory: int  # the server's anonymous bytes: the median of the run's second quarter
    late_memory: int  # and of its last quarter
    images_at_start: int
    images_at_end: int


@contextmanager
def _running(*arguments: str | Path) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", "regionseek", *map(str, arguments)]
    # A shell's background job inherits an ignored SIGINT, and an ingest could then not be stopped.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


@contextmanager
def serving(index_folder: Path, *options: str | Path) -> Iterator[Server]:
    """The real command in a process of its own, on a free loopback port."""
    with _running("serve", "--index", index_folder, "--port", "0", "--json", *options) as process:
        document = ""
        for line in process.stdout or ():
            document += line
            if line == "}\n":
                break
        announced = json.loads(document)
        yield Server(announced["url"].partition("?")[0], announced["token"], process.pid)


def connect(server: Server) -> httpx.Client:
    headers = {"Authorization": f"Bearer {server.token}"} if server.token else {}
    return httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False)


def request_overhead(index_folder: Path, queries: list[Path]) -> tuple[list[float], list[float]]:
    """Seconds for each query as an upload over HTTP, and as a call of `Index.search`."""
    index, images = Index(index_folder), [query.read_bytes() for query in queries]
    with serving(index_folder) as server, connect(server) as client:

        def seconds(image: bytes) -> tuple[float, float]:
            start = time.perf_counter()
            client.post("/api/search", content=image).raise_for_status()
            middle = time.perf_counter()
            index.search(image)
            return middle - start, time.perf_counter() - middle

        for image in images:  # warms both processes
            seconds(image)
        pairs = list(map(seconds, images))
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def soak(index_folder: Path, queries: list[Path], ingest_folder: Path, seconds: float = 60, clients: int = 16) -> Soak:
    """Clients search and fetch thumbnails while an ingest, which is stopped at the end, writes to the same index."""
    images = [query.read_bytes() for query in queries]
    with serving(index_folder) as server, connect(server) as client, ThreadPoolExecutor(clients) as pool:
        client.post("/api/search", content=images[0]).raise_for_status()  # loads the compiled loops
        images_at_start = client.get("/api/collection").json()["images"]
        with _running("ingest", ingest_folder, "--index", index_folder, "--quiet"):
            deadline = time.monotonic() + seconds
            visits = [pool.submit(_visit, server, islice(cycle(images), n, None), deadline) for n in range(clients)]
            readings = []
            for _ in range(MEMORY_READINGS):
                time.sleep(seconds / MEMORY_READINGS)
                memory = psutil.Process(server.pid).memory_info()
                readings.append(memory.rss - memory.shared)
            outcomes = sum((visit.result() for visit in visits), Counter[bool]())
            images_at_end = client.get("/api/collection").json()["images"]
    quarter = MEMORY_READINGS // 4
    early, late = statistics.median_low(readings[quarter : 2 * quarter]), statistics.median_low(readings[-quarter:])
    return Soak(outcomes.total(), outcomes[False], early, late, images_at_start, images_at_end)


def _visit(server: Server, images: Iterator[bytes], deadline: float) -> Counter[bool]:
    """Counts requests by whether they succeeded."""
    outcomes: Counter[bool] = Counter()
    with connect(server) as client:
        while time.monotonic() < deadline:
            try:
                hits = client.post("/api/search", content=next(images)).raise_for_status().json()["hits"]
                outcomes[True] += 1
                for hit in hits[:THUMBNAILS_A_SEARCH]:
                    client.get(f"/api/images/{hit['content_id']}/thumbnail").raise_for_status()
                    outcomes[True] += 1
            except httpx.HTTPError:
                outcomes[False] += 1
    return outcomes
