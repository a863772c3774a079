"""Our graphs and tokeniser give what transformers gives. REGIONSEEK_TORCH_PYTHON names a Python that has it."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from conftest import absent
from regionseek import models
from regionseek.models import DINOV2, SIGLIP2, runtime, siglip2, weights, words
from regionseek.models.base import unit

SIZES = (126, 210, 378)
TEXTS = [
    "cat",
    "A cup of coffee on a red saucer.",
    "an astronaut",
    "a rocket on its launch pad",
    "Adidas logo",
    "ein weißes Straßenschild, über Köln",
    "un café crème à emporter",
    "¿dónde está el niño?",
    "рыжая кошка",
    "Ένας ΠΎΡΑΥΛΟΣ",
    "İstanbul'da bir kedi",
    "一杯咖啡",
    "発射台のロケット",
    "우주 비행사",
    "قطة صغيرة",
    "חתול קטן",
    "एक कप कॉफ़ी",
    "แมวสีส้ม",
    "một tách cà phê",
    "🚀 🐈‍⬛ 𓃠 №42, 3.14% <b>bold</b> a_b\\c",
    "a very " * 40 + "long text",
]


def weights_of(model):
    path = weights.earlier_download(model.weights)
    if path is None:
        absent(f"the weights of {model.name} are not in the hub's cache")
    return {"name": model.name, "revision": model.weights.revision, "weights": str(path)}


@pytest.fixture(scope="module")
def photos():
    data = pytest.importorskip("skimage.data")
    images = data.chelsea(), data.coffee(), data.astronaut(), data.rocket()
    return [np.array(Image.fromarray(pixels).resize((384, 256))) for pixels in images]


@pytest.fixture(scope="module")
def expected(neural_model, text_model, photos, tmp_path_factory):
    python = os.environ.get("REGIONSEEK_TORCH_PYTHON") or (find_spec("transformers") and sys.executable)
    if not python:
        absent("to compare with transformers, install it and torch, or set REGIONSEEK_TORCH_PYTHON")
    folder = tmp_path_factory.mktemp("transformers")
    paths = [str(folder / f"{number}.png") for number in range(len(photos))]
    for path, pixels in zip(paths, photos, strict=True):
        Image.fromarray(pixels).save(path)
    request = {"photos": paths, "texts": TEXTS, "sizes": SIZES}
    request |= {"dinov2": weights_of(DINOV2), "siglip2": weights_of(SIGLIP2)}
    (folder / "request.json").write_text(json.dumps(request))
    script = Path(__file__).with_name("transformers_oracle.py")
    command = [python, script, folder / "request.json", folder / "expected.npz"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    return dict(np.load(folder / "expected.npz"))


def cosines(first, second):
    return (unit(np.asarray(first)) * unit(second)).sum(axis=-1)


def test_the_unquantised_graph_of_dinov2_is_the_same_function(expected, photos):
    from safetensors.numpy import load_file

    session = runtime.Session(DINOV2.build_graph(load_file(weights_of(DINOV2)["weights"]), quantised=False))
    for size in SIZES:
        outputs = [session.run(DINOV2.inputs(photo, size)) for photo in photos]
        assert cosines([one["tokens"][0] for one in outputs], expected[f"dinov2_tokens_{size}"]).min() >= 0.999
        assert cosines([one["attention"] for one in outputs], expected[f"dinov2_attention_{size}"]).min() >= 0.999


@pytest.mark.parametrize("size", SIZES)
def test_quantised_dinov2_is_close(expected, photos, size):
    tokens, theirs = [models.run(DINOV2.spec(size), photo) for photo in photos], expected[f"dinov2_tokens_{size}"]
    assert cosines([one.whole for one in tokens], theirs[:, 0]).min() >= 0.95
    assert cosines([one.patches for one in tokens], theirs[:, 1:]).mean(axis=1).min() >= 0.95


def test_the_quantised_image_tower_is_close(expected, photos):
    tokens = [models.run(SIGLIP2.spec(), photo) for photo in photos]
    assert cosines([one.whole for one in tokens], expected["whole"]).min() >= 0.98
    assert cosines([one.patches for one in tokens], expected["patches"]).mean(axis=1).min() >= 0.96


def test_the_tokens_are_the_same_in_many_languages(expected):
    assert [words.tokenise(text).tokens for text in TEXTS] == expected["tokens"].tolist()


def test_the_quantised_text_tower_is_close(expected):
    assert cosines([words.embed(SIGLIP2.spec(), text) for text in TEXTS], expected["words"]).min() >= 0.99


def test_words_score_each_photo_as_they_do_in_transformers(expected, photos):
    images = np.array([models.run(SIGLIP2.spec(), photo).whole for photo in photos])
    ours = np.array([words.embed(SIGLIP2.spec(), text) for text in TEXTS]) @ images.T
    theirs = unit(expected["words"]) @ unit(expected["whole"]).T
    assert np.abs(ours - theirs).max() < 0.02
    assert ours[:4].argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert expected["logit"] == pytest.approx([siglip2.LOGIT_SCALE, siglip2.LOGIT_BIAS])
