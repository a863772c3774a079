"""Adding, deleting and filtering over HTTP, on a real server that starts with no index."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest

from benchmarks.web import connect, serving
from regionseek import Index
from scenes import encoded_scene, held


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served") / "index"


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder, "--writable") as server, connect(server) as client:
        yield client


@pytest.fixture(autouse=True)
def emptied(client, folder):
    yield
    if len(index := Index(folder)):
        index.delete(*held(index))
        index.compact()


def put(client, key, image, **metadata):
    return client.put(f"/api/items/{quote(key, safe='')}", content=image, params={"metadata": json.dumps(metadata)})


def test_an_empty_index_is_served_and_only_its_health_needs_no_token(client):
    collection = client.get("/api/collection").json()
    assert (collection["images"], collection["writable"], collection["columns"]) == (0, True, [])
    assert client.get("/api/sample").json() == client.post("/api/search", content=encoded_scene(0)).json()["hits"] == []
    with httpx.Client(base_url=client.base_url, trust_env=False) as stranger:
        assert stranger.get("/api/health").json() == {"status": "ok"}
        assert put(stranger, "a", encoded_scene(0)).status_code == stranger.delete("/api/items/a").status_code == 401
    assert (
        client.put("/api/items/a", content=encoded_scene(0), headers={"Origin": "http://other.example"}).status_code
        == 403
    )


def test_an_item_is_put_found_filtered_replaced_and_deleted(client):
    first = put(client, "shoes/1", encoded_scene(0), price=12.5, shop="north", since="2024-06-30", width=3)
    assert (first.status_code, put(client, "b", encoded_scene(1), price=30, shop="north").status_code) == (201, 201)
    content_id = first.json()["content_id"]
    [hit] = client.post("/api/search", content=encoded_scene(1), params={"where": ["price<20", "since>2023"]}).json()[
        "hits"
    ]
    assert (hit["key"], hit["width"]) == ("shoes/1", 96)
    assert hit["columns"] == {"price": 12.5, "shop": "north", "since": "2024-06-30", "width": 3}
    assert client.get(f"/api/images/{content_id}/thumbnail").content.startswith(b"\xff\xd8")
    assert client.get("/api/search", params={"id": content_id, "download": "json"}).json()[0]["price"] == 12.5
    assert len(client.get("/api/sample", params={"where": "price>20"}).json()) == 1
    assert "no column cost" in client.get("/api/duplicates", params={"where": "cost>20"}).json()["detail"]
    price, shop, since, _ = client.get("/api/collection").json()["columns"]
    assert (price["min"], price["max"], shop["values"], since["type"]) == (
        12.5,
        30,
        [{"value": "north", "count": 2}],
        "date",
    )

    assert put(client, "b", encoded_scene(0)).status_code == 200
    assert {member["key"] for member in client.get("/api/duplicates").json()["groups"][0]["members"]} == {
        "shoes/1",
        "b",
    }
    assert [client.delete(f"/api/items/{key}").status_code for key in ("shoes/1", "b", "b")] == [204, 204, 404]
    assert client.get(f"/api/images/{content_id}/thumbnail").status_code == 404


def test_keys_arrive_as_they_were_sent_from_many_clients(client, folder):
    keys = ["../x", "a/b", "a%2Fb", "a/", "a", "a\n", "é", "e\u0301", "?#", "猫" * 1000]
    with ThreadPoolExecutor(5) as pool:
        assert {answer.status_code for answer in pool.map(lambda key: put(client, key, encoded_scene(2)), keys)} == {
            201
        }
    assert set(held(Index(folder))) == set(keys)


def test_bad_items_are_refused(client, folder):
    answers = [put(client, "a", b"junk"), put(client, "", encoded_scene(0)), put(client, "a", encoded_scene(0), x=[1])]
    answers.append(client.put("/api/items/%FF", content=encoded_scene(0)))
    assert [answer.status_code for answer in answers] == [400] * 4
    assert len(Index(folder)) == 0


def test_without_writable_nothing_can_be_changed(client, folder):
    put(client, "a", encoded_scene(0))
    with serving(folder) as server, connect(server) as reader:
        for answer in (put(reader, "a", encoded_scene(1)), reader.delete("/api/items/a")):
            assert (answer.status_code, answer.json()["cause"]) == (403, "read_only")
    assert held(Index(folder)) == {"a": (encoded_scene(0), {})}
