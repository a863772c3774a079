"""An index that release 0.1.0 made, by its own code, is brought up to date by one ingest."""

import io
import os
import shutil
import subprocess
import tarfile

import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from conftest import REPOSITORY
from inline import ingest_inline
from regionseek import Index, UnreadableImage
from regionseek.imaging import read_header
from regionseek.ingest import dispatch, intake, worker
from scenes import save_scene, scene

RELEASE = "f6a8af3"
IMAGES = 8


@pytest.fixture(scope="module")
def released(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE, "engine"], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as sources:
        sources.extractall(folder, filter="data")

    photos = folder / "photos"
    for seed in range(5):
        save_scene(photos / f"{seed}.jpg", seed)
    save_scene(photos / "twin.jpg", 50, (1080, 240), quality=95)
    pillow_heif.from_pillow(Image.fromarray(scene(50, (1080, 240)))).save(photos / "twin.heic", quality=90)
    text = PngImagePlugin.PngInfo()
    text.add_text("Creation Time", "2019-06-15T10:00:00")
    save_scene(photos / "dated.png", 51, pnginfo=text)
    save_scene(photos / "refused.png", 52, format="ICO")
    env = os.environ | {"PYTHONPATH": str(folder / "engine")}
    cli("ingest", photos, "--index", folder / "index", "--workers", 1, env=env)
    return folder


@pytest.fixture
def photos(released):
    return released / "photos"


@pytest.fixture
def index(released, tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    return Index(shutil.copytree(released / "index", tmp_path / "index"))


@pytest.fixture
def decoded(monkeypatch):
    decode, contents = worker.decode, []
    monkeypatch.setattr(worker, "decode", lambda data, **limits: contents.append(data) or decode(data, **limits))
    return contents


def distance_of_twin(index, photos):
    return next(hit.distance for hit in index.search(photos / "twin.jpg") if hit.relative_path == "twin.heic")


def test_only_what_a_fix_affects_is_decoded_again(cli, index, photos, decoded, tmp_path):
    assert (index.status().outdated, index.status().failed) == (IMAGES, 1)
    assert f"{IMAGES} images from an older decoder" in cli("status", "--index", index.path).stdout
    sheared = distance_of_twin(index, photos)

    report = index.ingest()
    assert sorted(decoded) == sorted((photos / name).read_bytes() for name in ("twin.heic", "refused.png"))
    assert (report.added, report.recomputed, report.rechecked, report.failed) == (1, 1, IMAGES - 1, 0)
    assert index.search(photos / "twin.jpg", exclude_self=True)[0].relative_path == "twin.heic"
    assert distance_of_twin(index, photos) < sheared / 2
    assert [hit.relative_path for hit in index.search(photos / "0.jpg", since="2019")] == ["dated.png"]
    assert (index.status().outdated, index.ingest().rechecked, index.verify().ok) == (0, 0, True)

    fresh = Index(tmp_path / "fresh")
    fresh.ingest(photos)
    assert list(index.search(photos)) == list(fresh.search(photos))


def test_it_goes_on_after_an_interrupt(index, decoded, monkeypatch):
    for module, name, value in [
        (intake, "COMMIT_SECONDS", 0),
        (dispatch, "TASK_FILES", 1),
        (dispatch, "TASKS_A_WORKER", 1),
    ]:
        monkeypatch.setattr(module, name, value)

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.ingest(workers=1, progress=interrupt)
    assert index.status().outdated == IMAGES - 3
    assert index.ingest().rechecked == IMAGES - 4
    assert (index.status().outdated, len(decoded)) == (0, 2)


def test_offline_images_keep_what_they_have(index, photos, tmp_path):
    query = (photos / "twin.jpg").read_bytes()
    before = list(index.search(query))
    photos.rename(tmp_path / "away")
    try:
        assert index.ingest().offline == [str(photos)]
    finally:
        (tmp_path / "away").rename(photos)
    assert (list(index.search(query)), index.status().outdated) == (before, IMAGES)


@pytest.mark.parametrize(("error", "waiting"), [(UnreadableImage("damaged"), 0), (MemoryError(), 1)])
def test_an_image_that_fails_to_decode_again_stays(index, photos, monkeypatch, error, waiting):
    decode, before = worker.decode, distance_of_twin(index, photos)

    def failing(data, **limits):
        if read_header(data).format == "HEIF":
            raise error
        return decode(data, **limits)

    monkeypatch.setattr(worker, "decode", failing)
    assert [path for path, _ in index.ingest().failures] == [str(photos / "twin.heic")]
    assert (distance_of_twin(index, photos), index.status().outdated) == (before, waiting)
    assert index.ingest().failed == waiting
