import os
import subprocess
import sys
from pathlib import Path

import pytest

from regionseek import Index, RegionseekError, models
from scenes import save_scene

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED_DATA = Path(os.environ.get("REGIONSEEK_DATA", REPOSITORY.parent / "shared" / "data"))


def absent(reason):
    """A contributor may lack the data, a browser or the model; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED_DATA / "wang").is_dir():
        absent("the public photo sets are absent; point REGIONSEEK_DATA at them")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def private_default_index(tmp_path, monkeypatch):
    monkeypatch.setenv("REGIONSEEK_INDEX", str(tmp_path / "default.index"))


@pytest.fixture(scope="session")
def wang(shared_data):
    return (shared_data / "wang").resolve()


@pytest.fixture(scope="session")
def wang_index(wang, tmp_path_factory):
    """Shared by many tests, so none may change it."""
    index = Index(tmp_path_factory.mktemp("wang") / "index")
    index.ingest(wang)
    return index


@pytest.fixture(scope="session")
def neural_model():
    try:
        models.prepare(models.DINOV2.spec())
    except RegionseekError as error:
        absent(str(error))


@pytest.fixture(scope="session")
def text_model():
    """Only CI fetches it unasked."""
    try:
        if os.environ.get("CI"):
            models.prepare(models.SIGLIP2.spec())
        elif not models.is_prepared(models.SIGLIP2):
            pytest.skip("search by words needs a model of 1.5 GB; tools/test --fetch-models gets it")
    except RegionseekError as error:
        absent(str(error))


@pytest.fixture
def photos(tmp_path):
    """A folder of twelve made-up photos, 00.jpg to 11.jpg."""
    folder = tmp_path / "photos"
    for seed in range(12):
        save_scene(folder / f"{seed:02}.jpg", seed)
    return folder


@pytest.fixture
def index(tmp_path, photos):
    index = Index(tmp_path / "index")
    index.ingest(photos, workers=1)
    return index


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a new process."""

    def run(*arguments, expect=0, **keywords):
        command = [sys.executable, "-m", "regionseek", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **{"text": True, "timeout": 120} | keywords)
        assert done.returncode == expect, done.stderr
        return done

    return run
