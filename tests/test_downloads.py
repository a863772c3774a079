"""Fetching a model's file from a hub on this machine, and what the user sees of a long wait."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from regionseek.cli.ingest_progress import IngestProgress
from regionseek.errors import RegionseekError
from regionseek.ingest.options import IngestOptions
from regionseek.models import Weights, weights

constants = pytest.importorskip("huggingface_hub.constants", reason="needs the extra neural")

CONTENT = np.random.default_rng(0).bytes(50_000)
FILE = Weights("examples/toy", "0" * 40, hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """The byte from which each download was asked to start."""
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.start(0)

        def do_GET(self):
            asked.append(int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0]))
            self.start(asked[-1])
            self.wfile.write(CONTENT[asked[-1] :])

        def start(self, first):
            self.send_response(206 if first else 200)
            self.send_header("Content-Length", len(CONTENT) - first)
            self.send_header("Content-Range", f"bytes {first}-{len(CONTENT) - 1}/{len(CONTENT)}")
            self.send_header("ETag", FILE.sha256)
            self.send_header("X-Repo-Commit", FILE.revision)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: address)
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10_000)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def stop_halfway():
    def interrupt(name, done, size):
        if done >= 20_000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        weights.download(FILE, interrupt)


def test_a_stopped_download_goes_on_from_there(starts):
    stop_halfway()
    assert weights.earlier_download(FILE) is None
    told = []
    path = weights.download(FILE, lambda *progress: told.append(progress))
    assert (path.read_bytes(), starts, weights.earlier_download(FILE)) == (CONTENT, [0, 20_000], path)
    assert told == [("examples/toy/model.safetensors", done, 50_000) for done in range(20_000, 50_001, 10_000)]


def test_a_damaged_start_is_refused_and_then_fetched_afresh(starts, tmp_path):
    stop_halfway()
    [unfinished] = tmp_path.rglob("*.unfinished")
    unfinished.write_bytes(bytes(20_000))
    with pytest.raises(RegionseekError, match="does not match its checksum: try again"):
        weights.download(FILE)
    assert weights.download(FILE).read_bytes() == CONTENT


def test_a_folder_that_cannot_be_written_is_named(starts, tmp_path):
    (tmp_path / "assets").touch()
    with pytest.raises(RegionseekError, match=r"Cannot store.*HF_HOME"):
        weights.download(FILE)


def test_one_folder_may_hold_several_models(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / FILE.file).write_bytes(CONTENT)
    assert weights.in_folder(FILE, tmp_path) == weights.in_folder(FILE, tmp_path / "toy")


def test_the_flags_that_add_families():
    assert IngestOptions(full=True).switches == {"points", "neural", "text"}
    assert IngestOptions(text=True, model="folder").switches == {"text"}
    assert IngestOptions(model="folder").switches == {"neural"}


def test_a_log_gets_the_size_of_a_download_and_the_time_left(capsys):
    now = [0]
    with IngestProgress(quiet=False, clock=lambda: now[0]) as progress:
        progress.downloading("a/model", 500_000_000, 1_500_000_000)
        for now[0], done in ((1, 0), (10, 100), (40, 400), (70, 700), (80, 800)):
            progress.indexing(done, 43_000)
    assert capsys.readouterr().err.splitlines() == [
        "downloading a/model, 1.5 GB, of which 500.0 MB are here already; if stopped, it goes on next time",
        "indexing: 700 of 43,000, about 1 h 10 min left",
    ]
