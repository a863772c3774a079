"""One served collection for the tests of the web page and its API."""

from pathlib import Path
from typing import NamedTuple

import httpx
import pillow_heif
import pytest
from PIL import ExifTags, Image

from benchmarks.web import Server, connect, serving
from regionseek import Index
from scenes import save_scene, scene

HOSTILE_NAME = "<img src=x onerror=alert(1)>.jpg"
SPACED_NAME = " two  spaces .jpg"
QUERY_SIZE = 600, 400


class Site(NamedTuple):
    server: Server
    client: httpx.Client
    index: Index
    photos: Path
    query: Path

    @property
    def url(self):
        return self.server.url

    def id_of(self, name):
        return self.index.search(self.photos / name, k=1)[0].content_id


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """No test may change it."""
    folder = tmp_path_factory.mktemp("site").resolve()
    photos = folder / "photos"
    for seed in range(30):
        taken = Image.Exif()
        taken.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2020:01:{seed + 1:02} 12:00:00"
        save_scene(photos / ("even", "odd")[seed % 2] / f"{seed:02}.jpg", seed, exif=taken)
    save_scene(photos / SPACED_NAME, 36)
    save_scene(photos / "odd names" / HOSTILE_NAME, 30)
    quarter_turn = Image.Exif()
    quarter_turn[0x0112] = 6
    save_scene(photos / "turned.jpg", 31, exif=quarter_turn)
    pillow_heif.from_pillow(Image.fromarray(scene(32))).save(photos / "phone.heic")
    gone = save_scene(photos / "gone" / "gone.jpg", 33)
    replaced = save_scene(photos / "replaced" / "replaced.jpg", 34)
    index = Index(folder / "index")
    index.ingest(photos, workers=1)
    gone.unlink()
    save_scene(replaced, 35)
    with serving(index.path) as server, connect(server) as client:
        yield Site(server, client, index, photos, save_scene(folder / "query.jpg", 100, QUERY_SIZE))
