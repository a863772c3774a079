"""A real S3 server on loopback, whose buckets are the folders of one folder."""

import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress

import pytest

from conftest import absent

KEY, SECRET = "dummy-key-id", "dummy/secret+for-tests"


class S3Server:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.bucket = folder / "album"
        self.bucket.mkdir(parents=True)
        # Bound but not listening: rclone may share the port, and no other test is given it while rclone is stopped.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.requests = Counter()  # by operation, of this process
        self.stop_at = None  # an operation and its number, before which the server is stopped

    def start(self):
        address = ["--addr", f"127.0.0.1:{self.port}", "--auth-key", f"{KEY},{SECRET}"]
        command = ["rclone", "serve", "s3", self.folder, *address, "--dir-cache-time", "0s", "--config", ""]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        pytest.fail("rclone serve s3 did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def count(self, operation):
        self.requests[operation] += 1
        if self.stop_at == (operation, self.requests[operation]):
            self.stop_at = None
            self.stop()


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """Whatever the machine has set up, clients know only this server, and ask no metadata service."""
    if not shutil.which("rclone"):
        absent("rclone, whose S3 server this needs, is not on the PATH")
    server = S3Server(tmp_path / "served")
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FSSPEC_CONFIG_DIR": str(tmp_path / "no settings"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

    import s3fs

    call = s3fs.S3FileSystem._call_s3

    async def counted(self, method, *arguments, **keywords):
        server.count(method)
        return await call(self, method, *arguments, **keywords)

    monkeypatch.setattr("fsspec.config.conf", {})
    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    monkeypatch.setattr("regionseek.sources.buckets.PAUSE_SECONDS", 0)
    monkeypatch.setattr("regionseek.sources.buckets.S3_READ_SECONDS", 120)  # a busy machine is no silent server
    with server.reservation:
        server.start()
        yield server
        server.stop()
