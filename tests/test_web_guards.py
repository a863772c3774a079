import io
import socket
import struct
import subprocess
import sys
import zlib
from contextlib import ExitStack

import httpx
import pytest
from PIL import Image
from starlette.responses import Response
from starlette.testclient import TestClient

from benchmarks.web import connect, serving
from regionseek.errors import InvalidOption
from regionseek.web import limits
from regionseek.web.guard import Guard
from web_fixtures import site as site

SOME_ID = "0" * 32


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
    ids=str,
)
def test_only_its_own_host_and_origin_are_answered(site, headers, status):
    assert site.client.get("/api/collection", headers=headers).status_code == status


def test_a_token_is_made_unless_it_is_declined(site):
    assert len(site.server.token) >= 32
    assert httpx.get(f"{site.url}api/sample", trust_env=False).status_code == 401
    with serving(site.index.path, "--no-token") as server, connect(server) as client:
        assert server.token is None
        assert client.get("/api/sample").status_code == 200


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import regionseek; regionseek.Index().serve(port=0)"],
        ["-m", "regionseek", "serve", "--port=0", "--quiet"],
    ],
    ids=["python", "quiet"],
)
def test_the_printed_address_lets_its_reader_in(site, monkeypatch, arguments):
    monkeypatch.setenv("REGIONSEEK_INDEX", str(site.index.path))
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = httpx.URL(server.stdout.readline().strip())
            assert address.params["token"] != site.server.token
            with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
                assert client.get(address.copy_remove_param("token")).status_code == 401
                assert client.get(address).status_code == 200
        finally:
            server.terminate()


def test_idle_and_half_sent_connections_are_closed(site):
    url = httpx.URL(site.url)
    head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.server.token}\r\n"
    beginnings = [
        "",
        f"GET / {head}",
        f"GET /api/sample {head}\r\n",
        f"GET /api/sample {head}\r\nGET /",
        f"GET /api/sample {head}Content-Length: 9\r\n\r\nhalf",
        f"POST /api/search {head}Content-Length: 9\r\n\r\nhalf",
    ]
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection((url.host, url.port), 60)) for _ in beginnings]
        for connection, beginning in zip(connections, beginnings, strict=True):
            connection.sendall(beginning.encode())
        statuses = [connection.makefile("rb").read()[9:12] for connection in connections]  # reads until it is closed
    assert statuses == [b"", b"", b"200", b"200", b"200", b"408"]


def test_a_token_guards_everything_but_the_static_files(site):
    with serving(site.index.path, "--token", "open sesame") as server, connect(server) as client:
        for path in ("/", "/?token=wrong", "/api/sample", "/openapi.json", f"/api/images/{SOME_ID}/thumbnail"):
            assert client.get(path).status_code == 401
        assert client.get("/api/sample", headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert client.get("/api/sample", headers={"Authorization": "Bearer open sesame"}).status_code == 200
        assert 'name="token"' in client.get("/").text
        admission = client.get("/", params={"under": "a b", "token": "open sesame"})
        assert (admission.status_code, admission.headers["Location"]) == (303, "/?under=a+b")
        assert "HttpOnly" in admission.headers["Set-Cookie"]
        assert client.get("/api/sample").status_code == 200


@pytest.mark.parametrize(("host", "status"), [("192.0.2.1", 200), ("photos.example", 200), ("other.example", 403)])
def test_beyond_loopback_any_address_is_its_own_but_not_any_name(host, status):
    guard = Guard(Response(), "photos.example", 80, loopback=False, token="secret")
    assert TestClient(guard).get("/", headers={"Host": host, "Authorization": "Bearer secret"}).status_code == status


def only_line(done):
    (line,) = done.stderr.splitlines()
    return line


def test_it_will_not_start_beyond_loopback_without_a_token(cli, monkeypatch):
    # With no index either, nothing could be bound even if the rule were broken.
    monkeypatch.setenv("REGIONSEEK_TOKEN", "")
    assert "needs a token" in only_line(cli("serve", "--host", "0.0.0.0", "--no-token", expect=1))


def test_a_token_is_not_dropped_in_silence(index):
    with pytest.raises(InvalidOption, match="choose one"):
        index.serve(port=0, token="secret", no_token=True)


def test_a_missing_index_is_one_line(cli, tmp_path):
    assert "nowhere" in only_line(cli("serve", "--index", tmp_path / "nowhere", "--port", 0, expect=1))


def test_a_busy_port_is_one_line(cli, site):
    assert "--port" in only_line(cli("serve", "--index", site.index.path, "--port", httpx.URL(site.url).port, expect=1))


def test_without_the_extra_the_error_names_it():
    code = "import sys; sys.modules['uvicorn'] = None; import regionseek.web"
    stderr = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtra: The web page needs the extra 'web'" in stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["id", "like", "unlike", "query"])
def test_a_path_is_never_taken_for_an_image(site, name):
    response = site.client.get("/api/search", params={"id": site.id_of("turned.jpg"), name: str(site.query)})
    assert response.status_code == 400
    assert response.json()["detail"].startswith(f"{name}: ")


def test_a_path_is_no_upload_and_no_content_id(site):
    assert site.client.post("/api/search", content=str(site.query)).status_code == 400
    assert site.client.get("/api/images/..%2Fquery.jpg/thumbnail").status_code == 404
    assert site.client.get("/static/%2e%2e/guard.py").status_code == 404


def test_the_folder_control_tells_nothing_of_the_disk(index, photos, tmp_path):
    (tmp_path / "private").mkdir()
    (photos / "empty").mkdir()
    (photos / "link").symlink_to(tmp_path / "private")
    folders = [tmp_path / "private", tmp_path / "absent", tmp_path, "../private", "link", "empty", "absent", "~", "a\0"]
    with serving(index.path) as server, connect(server) as client:
        responses = [client.get("/api/sample", params={"under": str(folder)}) for folder in folders]
    assert {(response.status_code, response.json()["detail"]) for response in responses} == {
        (400, "no indexed image is in that folder; check its name")
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", limits.MAX_HITS + 1), ("k", 0), ("like", [SOME_ID] * (limits.MAX_EXAMPLES + 1)), ("download", "html")],
)
def test_parameters_beyond_their_limits_are_refused(site, name, value):
    response = site.client.post("/api/search", params={name: value}, content=site.query.read_bytes())
    assert response.status_code == 400
    assert response.json()["detail"].startswith(f"{name}: ")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_long_upload_is_refused_before_it_ends(site, chunked):
    size, url = limits.MAX_UPLOAD_BYTES + 1, httpx.URL(site.url)
    rest = f"Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n" if chunked else f"Content-Length: {size}\r\n\r\n"
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        head = f"POST /api/search HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.server.token}\r\n"
        connection.sendall(f"{head}{rest}".encode() + bytes(size * chunked))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_small_file_of_too_many_pixels_is_refused_from_its_header(site):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "PNG")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", 22_000, 22_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for path in ("/api/search", "/api/preview"):
        assert site.client.post(path, content=bytes(png)).status_code == 413


def test_a_form_upload_is_told_what_to_send(site):
    response = site.client.post("/api/search", files={"image": site.query.read_bytes()})
    assert response.status_code == 415
    assert "--data-binary" in response.json()["detail"]
