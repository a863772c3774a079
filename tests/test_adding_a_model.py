"""A new model takes one file and one line of a table."""

import hashlib
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from conftest import REPOSITORY

safetensors = pytest.importorskip("safetensors.numpy", reason="needs the extra neural")

TOY = '''
"""Sees each of 3x3 patches as its mean colour, projected on eight axes."""

import numpy as np
from PIL import Image

from regionseek.models.base import Model, Tokens, Weights, unit
from regionseek.models.graph import GraphBuilder


class Toy(Model):
    name = "examples/toy"
    weights = Weights(repository=name, revision="main", sha256="SHA256")
    graph_version = 1
    dimensions = 8
    sizes = (3,)
    default_size = 3

    def build_graph(self, tensors):
        graph = GraphBuilder()
        tokens = graph.node("MatMul", "colours", tensors["axes"])
        return graph.serialise("toy", inputs={"colours": (9, 3)}, outputs={"tokens": (tokens, (9, 8))})

    def inputs(self, pixels, size):
        small = Image.fromarray(pixels).resize((size, size), Image.Resampling.BOX)
        return {"colours": np.asarray(small, np.float32).reshape(9, 3) - 128}

    def tokens(self, outputs):
        return Tokens(unit(outputs["tokens"].mean(axis=0)), unit(outputs["tokens"]), np.ones(9, np.float32))
'''
TABLE_LINE = "from regionseek.models.toy import Toy; MODELS[Toy.name] = Toy()\n"
RED, GREEN, BLUE = (250, 10, 10), (10, 250, 10), (10, 10, 250)


def save_flag(path, *colours, width=90):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.array([colours], np.uint8)).resize((width, 60), Image.Resampling.NEAREST).save(path)
    return path


def test_a_toy_model_is_ingested_and_searched(cli, tmp_path):
    weights = tmp_path / "weights" / "model.safetensors"
    weights.parent.mkdir()
    safetensors.save_file({"axes": np.tile(np.eye(3, dtype=np.float32), 3)[:, :8].copy()}, weights)
    package = shutil.copytree(REPOSITORY / "engine" / "regionseek", tmp_path / "engine" / "regionseek")
    (package / "models" / "toy.py").write_text(TOY.replace("SHA256", hashlib.sha256(weights.read_bytes()).hexdigest()))
    with open(package / "models" / "table.py", "a") as table:
        table.write(TABLE_LINE)
    env = os.environ | {"PYTHONPATH": str(package.parent), "REGIONSEEK_CACHE": str(tmp_path / "cache")}

    flags = {"same": (RED, GREEN, BLUE), "near": (RED, GREEN, GREEN), "far": (BLUE, BLUE, RED)}
    for name, colours in flags.items():
        save_flag(tmp_path / "flags" / f"{name}.png", *colours)
    cli("ingest", tmp_path / "flags", "--family", "toy", "--model", weights.parent, "--workers", 1, env=env)
    query = save_flag(tmp_path / "query.png", *flags["same"], width=120)
    hits = json.loads(cli("search", query, "--method", "toy", "--blocks", "4,5,6", "--json", env=env).stdout)
    assert [hit["relative_path"] for hit in hits] == ["same.png", "near.png", "far.png"]
    assert hits[0]["toy_distance"] == 0 < hits[1]["toy_distance"]
    assert "has the family toy" in cli("search", query, expect=1).stderr
