import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from regionseek.errors import InvalidOption, MissingExtra, RegionseekError
from regionseek.features import neural
from regionseek.features.neural import embedding, graph, model_files

SIZE = neural.DEFAULT_SIZE
EXTRA = ("onnxruntime", "onnx", "safetensors", "huggingface_hub")


@pytest.fixture(scope="module")
def weights():
    # Skipping through `require` keeps its setting of the runtime's telemetry ahead of the import.
    try:
        for module in EXTRA:
            model_files.require(module)
    except MissingExtra as error:
        pytest.skip(str(error))
    return model_files.download_weights()


@pytest.fixture(scope="module")
def model(weights, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REGIONSEEK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield neural.prepare(weights.parent)


@pytest.fixture(scope="module")
def photos():
    data = pytest.importorskip("skimage.data")
    images = {"cat": data.chelsea(), "coffee": data.coffee(), "astronaut": data.astronaut(), "rocket": data.rocket()}
    return {name: resized(image, 384, 256) for name, image in images.items()}


def resized(pixels, width, height):
    return np.array(Image.fromarray(pixels).resize((width, height)))


def decoded(codes):
    return (codes.astype(float) - neural.ZERO) / neural.SCALE


def cosines(first, second):
    return (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


def run_python(code, **environment):
    command = [sys.executable, "-c", f"import sys\nfrom regionseek.features import neural\n{code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=20)


def test_a_changed_copy_is_nearest_to_its_photo(model, photos):
    stored = np.array([decoded(neural.embed(photo, SIZE))[0] for photo in photos.values()])
    for position, photo in enumerate(photos.values()):
        similarity = stored @ decoded(neural.embed(photo[20:-20, :30:-1, ::-1], SIZE))[0]
        assert similarity[position] > 0.5 > np.delete(similarity, position).max()


@pytest.mark.parametrize("block", [1, 5, 6])
def test_a_pasted_object_is_found_in_its_block(model, photos, block):
    scene = resized(photos["rocket"], 384, 255)
    row, column = divmod(block, 3)
    scene[85 * row : 85 * (row + 1), 128 * column : 128 * (column + 1)] = resized(photos["cat"], 128, 85)
    query = neural.embed_part(photos["cat"], SIZE)
    assert (query.shape, query.dtype) == ((neural.DIMENSIONS,), np.uint8)
    assert (decoded(neural.embed(scene, SIZE))[1:] @ decoded(query)).argmax() == block


@pytest.mark.parametrize(
    ("height", "width", "size"), [(1, 1, SIZE), (1, 384, SIZE), (384, 2, neural.SIZES[0]), (50, 70, neural.SIZES[-1])]
)
def test_any_shape_gives_ten_unit_vectors(model, height, width, size):
    codes = neural.embed(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8), size)
    assert (codes.shape, codes.dtype) == ((10, neural.DIMENSIONS), np.uint8)
    assert np.linalg.norm(decoded(codes), axis=1) == pytest.approx(1, abs=0.02)


def test_vectors_do_not_depend_on_earlier_inputs_or_threads(model, photos):
    jobs = [(photo, size) for photo in photos.values() for size in (126, SIZE)]
    expected = [neural.embed(*job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        backwards = list(pool.map(lambda job: neural.embed(*job), reversed(jobs)))
    np.testing.assert_array_equal(backwards[::-1], expected)


@pytest.mark.parametrize("size", [0, 224, 420, 210.0, "210"])
def test_a_wrong_size_names_the_allowed_ones(size):
    with pytest.raises(InvalidOption, match="126, 168, 210"):
        neural.check_size(size)


def test_quantised_weights_cannot_saturate_sixteen_bits():
    matrix = np.random.default_rng(0).normal(size=(40, 6)) * [0, 1e-6, 1, 1, 10, 1e4]
    codes, steps = graph.quantise_columns(matrix)
    assert 2 * 255 * np.abs(codes.astype(int)).max() <= np.iinfo(np.int16).max
    assert (np.abs(codes * steps - matrix) <= 0.5001 * steps).all()


def test_a_wrong_checksum_is_refused(model, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(InvalidOption, match="does not match the checksum"):
        neural.prepare(tmp_path)


def test_a_missing_folder_is_named(model, tmp_path):
    with pytest.raises(InvalidOption, match=r"absent.*--model FOLDER"):
        neural.prepare(tmp_path / "absent")


def test_an_unusable_cache_names_the_way_out(weights, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path / "file"))
    with pytest.raises(RegionseekError, match="REGIONSEEK_CACHE"):
        neural.prepare(weights.parent)


@pytest.mark.parametrize("kept", [0, 1_000_000, None], ids=["empty", "truncated", "one bit"])
def test_a_damaged_graph_is_rebuilt(model, tmp_path, monkeypatch, kept):
    intact = model.read_bytes()
    damaged = bytearray(intact)
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / model.name).write_bytes(damaged[:kept])
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path))
    assert neural.prepare().read_bytes() == intact


def test_processes_may_prepare_at_once(model, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: run_python("neural.prepare()", REGIONSEEK_CACHE=str(tmp_path)), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert os.listdir(tmp_path) == [model.name]
    assert (tmp_path / model.name).read_bytes() == model.read_bytes()


def test_only_what_is_needed_is_imported(model):
    report = f"print([name for name in {EXTRA} if name in sys.modules])"
    use = "import numpy; neural.prepare(); neural.embed(numpy.zeros((1, 1, 3), 'uint8'), 126)"
    assert run_python(f"{report}\n{use}\n{report}").stdout.splitlines() == ["[]", "['onnxruntime']"]


@pytest.mark.parametrize("offline", ["0", "1"], ids=["refused", "offline"])
def test_no_network_says_what_to_do(weights, tmp_path, offline):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = run_python(
            "try: neural.prepare()\nexcept Exception as error: sys.exit(repr(error))",
            REGIONSEEK_CACHE=str(tmp_path),
            HF_HUB_CACHE=str(tmp_path),
            HF_HUB_OFFLINE=offline,
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
            no_proxy="127.0.0.1",
        )
    [message] = run.stderr.splitlines()
    assert message.startswith("RegionseekError('Cannot download")
    assert "--model FOLDER" in message


@pytest.mark.parametrize("module", ["onnxruntime", "onnx", "safetensors.numpy", "huggingface_hub"])
def test_a_missing_package_names_the_extra(weights, tmp_path, monkeypatch, module):
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=r"\[neural\]"):
        neural.prepare()


@pytest.mark.parametrize("size", [SIZE, 126, 378])
def test_the_unquantised_graph_agrees_with_transformers(weights, photos, size):
    reason = "install torch and transformers to compare with them"
    torch = pytest.importorskip("torch", reason=reason)
    transformers = pytest.importorskip("transformers", reason=reason)
    from safetensors.numpy import load_file

    processor = transformers.AutoImageProcessor.from_pretrained(neural.MODEL, do_resize=False, do_center_crop=False)
    reference = transformers.AutoModel.from_pretrained(neural.MODEL, attn_implementation="eager")
    session = embedding.open_session(graph.build_graph(load_file(weights), quantised=False))
    for photo in photos.values():
        with torch.inference_mode():
            expected = reference(**processor(resized(photo, size, size), return_tensors="pt"), output_attentions=True)
        tokens, attention = session.run(None, embedding.graph_inputs(photo, size))
        assert cosines(tokens, expected.last_hidden_state.numpy()).min() >= 0.999
        assert cosines(attention, expected.attentions[-1][0, :, 0].mean(0).numpy()) >= 0.999
