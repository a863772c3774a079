"""Where a model's weights and graph come from, and what happens when they cannot be had."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from regionseek import Index, models
from regionseek.errors import InvalidOption, MissingExtra, RegionseekError
from regionseek.models import DINOV2, cache, weights, words

SPEC = DINOV2.spec()
EXTRA = ("onnxruntime", "onnx", "safetensors", "huggingface_hub")
pytestmark = pytest.mark.usefixtures("neural_model")


@pytest.fixture(scope="module")
def weights_folder(neural_model):
    return (weights.earlier_download(DINOV2.weights) or weights.download(DINOV2.weights)).parent


@pytest.fixture(scope="module")
def intact(neural_model):
    return cache.load_part(DINOV2)


@pytest.fixture
def empty_cache(intact, tmp_path, monkeypatch):
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def hub_requests(tmp_path, monkeypatch):
    """New processes find no earlier download, and a hub on this machine that refuses and records every request."""
    requests = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield requests
        server.shutdown()


def run_python(code):
    start = "import sys, numpy\nfrom regionseek import models\nspec = models.DINOV2.spec(378)\n"
    return subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True, timeout=120)


def test_a_wrong_checksum_is_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InvalidOption, match="does not match the checksum"):
        models.prepare(SPEC, tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InvalidOption, match=r"absent.*--model FOLDER"):
        models.prepare(SPEC, tmp_path / "absent")


def test_an_unusable_cache_stops_ingest_but_not_search(weights_folder, intact, empty_cache):
    empty_cache.touch()
    with pytest.raises(RegionseekError, match="REGIONSEEK_CACHE"):
        models.prepare(SPEC, weights_folder)
    assert cache.load_part(DINOV2) == intact


@pytest.mark.parametrize("kept", [0, 1_000_000, None], ids=["empty", "truncated", "one bit"])
def test_a_damaged_graph_is_built_again(weights_folder, intact, empty_cache, kept):
    models.prepare(SPEC)
    [path] = empty_cache.iterdir()
    damaged = bytearray(intact)
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged[:kept])
    assert cache.load_part(DINOV2) == intact == path.read_bytes()


def test_a_search_never_downloads(cli, weights_folder, empty_cache, hub_requests, photos, tmp_path):
    own = shutil.copytree(weights_folder, tmp_path / "weights")
    query = shutil.move(photos / "00.jpg", tmp_path)
    Index().ingest(photos, model=own, neural_size=126, workers=1)
    expected = cli("search", query, "--json").stdout
    [graph] = empty_cache.glob("*.onnx")

    graph.write_bytes(b"damaged")
    assert cli("search", query, "--json").stdout == expected

    graph.write_bytes(b"damaged")
    shutil.rmtree(own)
    [message] = cli("search", query, expect=1).stderr.splitlines()
    assert "regionseek ingest --neural" in message
    assert not hub_requests

    assert "--model FOLDER" in cli("ingest", "--neural", expect=1).stderr
    assert hub_requests


def test_without_a_network_ingest_says_what_to_do(empty_cache, hub_requests, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run = run_python("try: models.prepare(spec)\nexcept Exception as error: sys.exit(repr(error))")
    [message] = run.stderr.splitlines()
    assert message.startswith("RegionseekError('Cannot download")
    assert "--model FOLDER" in message


def test_processes_may_prepare_at_once(weights_folder, intact, empty_cache):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(run_python, ["models.prepare(spec)"] * 3))
    assert [run.returncode for run in runs] == [0, 0, 0]
    [name] = os.listdir(empty_cache)
    assert (empty_cache / name).read_bytes() == intact


def test_only_what_is_needed_is_imported():
    report = f"print([name for name in {EXTRA} if name in sys.modules])"
    use = "models.prepare(spec); models.run(spec, numpy.zeros((1, 1, 3), 'uint8'))"
    assert run_python(f"{report}\n{use}\n{report}").stdout.splitlines() == ["[]", "['onnxruntime']"]


@pytest.mark.parametrize("module", ["onnxruntime", "onnx", "safetensors", "huggingface_hub"])
def test_a_missing_package_names_the_extra(weights_folder, empty_cache, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=r"\[neural\]"):
        models.prepare(SPEC)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize(("first", "megabytes"), [("models.prepare(spec)", 40), ("models.run(small, pixels)", 8)])
def test_a_lack_of_memory_is_a_memory_error_that_passes(first, megabytes):
    run = run_python(f"""
import psutil, resource
small, pixels = models.DINOV2.spec(126), numpy.zeros((9, 9, 3), "uint8")
{first}
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + {megabytes} * 2**20, -1))
try:
    models.run(spec, pixels)
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(models.run(spec, pixels).side)
""")
    assert (run.stdout.splitlines(), run.stderr) == (["there is not enough memory to run the model", "27"], "")


def test_words_survive_a_damaged_token_table_and_never_download(text_model, monkeypatch, tmp_path):
    tokens = words.tokenise("a cat").tokens
    expected = words.embeddings(tokens)
    [table] = cache.cache_folder().glob(f"siglip2-*-v{models.SIGLIP2.graph_version}-*.tokens")
    with (tmp_path / table.name).open("wb") as holes:
        holes.truncate(table.stat().st_size)
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path))
    monkeypatch.setattr(weights, "earlier_download", lambda file: None)
    monkeypatch.setattr(weights, "download", lambda *_: pytest.fail("a search downloaded"))
    with pytest.raises(RegionseekError, match="regionseek ingest --text"):
        words.embeddings(tokens)
    monkeypatch.setattr(words, "load_part", lambda *_: table.read_bytes())
    assert (words.embeddings(tokens) == expected).all()
