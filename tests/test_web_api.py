import io
import os
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from benchmarks.web import connect, request_overhead, serving, soak
from regionseek import Index, Indexed
from regionseek.errors import ImageUnavailable
from regionseek.results.rows import json_row
from regionseek.search.methods import METHODS
from regionseek.web.thumbnails import cached_thumbnails
from scenes import save_scene
from web_fixtures import QUERY_SIZE
from web_fixtures import site as site


def assert_same_hits(response, expected):
    rows = [json_row(hit) for hit in expected]
    assert rows
    assert [{name: hit[name] for name in rows[0]} for hit in response.json()["hits"]] == rows


def size_of(response):
    return Image.open(io.BytesIO(response.content), formats=["JPEG"]).size


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 5, "method": "scene"}, {"blocks": "2,5", "weights": "shape=0"}, {"box": "60,40,200,150"}],
    ids=str,
)
def test_an_upload_finds_what_python_finds(site, options):
    image = site.query.read_bytes()
    response = site.client.post("/api/search", params=options, content=image)
    expected = site.index.search(image, **options)
    assert_same_hits(response, expected)
    assert response.json()["blocks"] == list(expected.answers[0].blocks)
    assert sum(response.json()["hits"][0]["shares"].values()) == pytest.approx(1)


def test_indexed_images_are_queries_and_examples(site):
    query, liked, unliked = (site.id_of(f"even/{name}.jpg") for name in ("00", "02", "04"))
    asked = {"id": query, "anywhere": True, "like": f"{liked}:0,0,64,42", "unlike": unliked, "under": "odd"}
    examples = {"like": Indexed(liked, (0, 0, 64, 42)), "unlike": Indexed(unliked)}
    expected = site.index.search(id=query, anywhere=True, under=site.photos / "odd", **examples)
    assert_same_hits(site.client.get("/api/search", params=asked | {"offset": 3}), expected[3:])


def test_a_download_is_the_table_of_the_results(site):
    image = site.query.read_bytes()
    response = site.client.post("/api/search?download=parquet", content=image)
    assert pq.read_table(io.BytesIO(response.content)).equals(site.index.search(image).to_arrow())


def test_thumbnails_are_upright_jpeg(site):
    assert size_of(site.client.get(f"/api/images/{site.id_of('turned.jpg')}/thumbnail")) == (128, 192)
    assert size_of(site.client.get(f"/api/images/{site.id_of('phone.heic')}/thumbnail")) == (192, 128)


def test_a_preview_states_the_size_of_the_original(site, tmp_path):
    response = site.client.post("/api/preview", content=save_scene(tmp_path / "a.tiff", 1, (2000, 500)).read_bytes())
    assert size_of(response) == (1600, 400)
    assert (response.headers["Image-Width"], response.headers["Image-Height"]) == ("2000", "500")


@pytest.mark.parametrize(
    ("folder", "cause", "place"),
    [("gone", "folder_offline", "gone"), ("replaced", "file_changed", "replaced/replaced.jpg")],
)
def test_a_file_that_is_no_longer_the_indexed_one_has_no_thumbnail(site, folder, cause, place):
    (image,) = site.client.get("/api/sample", params={"under": folder}).json()
    response = site.client.get(f"/api/images/{image['content_id']}/thumbnail")
    assert response.status_code == 404
    assert (response.json()["cause"], response.json()["about"]) == (cause, [str(site.photos / place)])
    assert str(site.photos / place) in response.json()["detail"]


def test_a_thumbnail_can_be_of_a_box(site):
    path = f"/api/images/{site.id_of('even/00.jpg')}/thumbnail"
    part = Image.open(io.BytesIO(site.client.get(path, params={"box": "40,30,100,60"}).content))
    expected = Image.open(site.photos / "even/00.jpg").crop((40, 30, 140, 90))
    assert np.abs(np.subtract(part, expected, dtype=int)).mean() < 5
    assert size_of(site.client.get(path)) == (192, 128)


def test_every_folder_counts(site):
    folders = ["odd names", str(site.photos / "even")]
    expected = site.index.search(site.query.read_bytes(), k=50, under=[site.photos / folder for folder in folders])
    assert len(expected) == 16
    assert_same_hits(
        site.client.post("/api/search", params={"under": folders, "k": 50}, content=site.query.read_bytes()), expected
    )
    drawn = site.client.get("/api/sample", params={"under": folders}).json()
    assert {image["paths"][0] for image in drawn} == {hit.path for hit in expected}
    assert site.client.get("/api/sample", params={"under": ["absent", "even"]}).status_code == 400


@pytest.mark.parametrize(
    ("typed", "meant"), [("evens", "even"), ("even ", "even"), ("EVEN", "even"), ("names", "odd names")]
)
def test_a_near_miss_of_a_folder_gets_a_suggestion(site, typed, meant):
    assert site.client.get("/api/sample", params={"under": typed}).json()["about"] == [meant]
    assert site.client.get("/api/folders", params={"near": typed}).json() == [meant]


def test_the_collection_lists_the_methods_that_run_and_names_the_defaults(site):
    collection = site.client.get("/api/collection").json()
    query = {"id": site.id_of("even/00.jpg"), "k": 1}
    for name, method in collection["methods"].items():
        asked = query | {"method": name, "anywhere": not method["in_place"]}
        assert site.client.get("/api/search", params=asked).json()["method"] == name
    assert {*collection["methods"], *collection["unavailable"]} == set(METHODS)
    assert "ingest --neural" in collection["unavailable"]["neural"]
    for default, anywhere in (("default_method", False), ("default_method_anywhere", True)):
        assert (
            site.client.get("/api/search", params=query | {"anywhere": anywhere}).json()["method"]
            == collection[default]
        )


def test_indexes_whose_neural_vectors_differ_offer_no_neural_method(neural_model, tmp_path):
    indexes = [Index(tmp_path / f"index{size}") for size in (126, 168)]
    for index, size in zip(indexes, (126, 168), strict=True):
        query = save_scene(tmp_path / str(size) / "a.jpg", size)
        index.ingest(query.parent, neural=True, neural_size=size, workers=1)
    with serving(indexes[0].path, "--index", indexes[1].path) as server, connect(server) as client:
        collection = client.get("/api/collection").json()
        assert collection["default_method"] == client.post("/api/search", content=query.read_bytes()).json()["method"]
        assert "neural" not in collection["methods"]


def test_the_thumbnail_cache_drops_the_least_recently_used(index, photos):
    first, second, third = images = index.sample(3, seed=0)
    jpeg = cached_thumbnails(sum(len(cached_thumbnails(0)(image, 100, None)) for image in images) - 1)
    for image in (first, second, first, third):
        jpeg(image, 100, None)
    shutil.rmtree(photos)
    assert jpeg(first, 100, None)
    assert jpeg(third, 100, None)
    with pytest.raises(ImageUnavailable):
        jpeg(second, 100, None)


def test_openapi_describes_the_api_and_no_page_loads_from_elsewhere(site):
    paths = site.client.get("/openapi.json").json()["paths"]
    assert {"k", "box", "like"} <= {parameter["name"] for parameter in paths["/api/search"]["post"]["parameters"]}
    assert [site.client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
    assert "default-src 'self'" in site.client.get("/").headers["Content-Security-Policy"]


def test_several_indexes_are_served_as_one_and_new_commits_are_seen(site, index, tmp_path):
    with serving(site.index.path, "--index", index.path) as server, connect(server) as client:
        assert client.get("/api/collection").json()["images"] == site.index.status().images + 12
        added = save_scene(tmp_path / "later" / "new.jpg", 200, QUERY_SIZE).resolve()
        index.ingest(added.parent, workers=1)
        response = client.post("/api/search", params={"under": str(added.parent)}, content=added.read_bytes())
        assert [hit["path"] for hit in response.json()["hits"]] == [str(added)]
        shutil.rmtree(index.path)
        assert client.get("/api/sample").status_code == 503


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="anonymous memory is read as Linux reports it")
def test_the_benchmarks_run(site, index):
    queries = [site.query] * 2
    assert list(map(len, request_overhead(index.path, queries))) == [2, 2]
    outcome = soak(index.path, queries, site.photos, seconds=2, clients=4)
    assert outcome.requests > 0 == outcome.errors
    assert 12 == outcome.images_at_start <= outcome.images_at_end <= Index(index.path).status().images
