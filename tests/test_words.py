"""Search by words, with the real model, on the sample photos."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from benchmarks.web import connect, serving
from conftest import REPOSITORY
from regionseek import Index, models, warmup
from regionseek.errors import IndexUnavailable, InvalidOption, UnreadableImage
from regionseek.features.objects.extents import overlaps
from regionseek.features.text.regions import turned
from regionseek.models import words
from regionseek.search import region_ranking
from regionseek.search.matchers import combined

SAMPLES = REPOSITORY / "data" / "photos"
KINDS = ("astronaut", "brick", "cat", "coffee", "grass", "rocket")
CUP = 250, 20, 120, 90  # where it lies on the lawn


def sample(kind, number=0):
    return sorted((SAMPLES / kind).iterdir())[number]


def kinds(hits):
    return [hit.relative_path.split("/")[0] for hit in hits]


@pytest.fixture(scope="module")
def library(text_model, tmp_path_factory):
    """Three photos of each kind, and a lawn with a small cup in a corner. No test may change it."""
    data = pytest.importorskip("skimage.data")
    photos = tmp_path_factory.mktemp("words").resolve() / "photos"
    for kind in KINDS:
        (photos / kind).mkdir(parents=True)
        for number in range(3):
            shutil.copy(sample(kind, number), photos / kind)
    lawn = Image.fromarray(data.grass()).convert("RGB").resize((384, 288))
    lawn.paste(Image.fromarray(data.coffee()).crop((70, 10, 490, 390)).resize(CUP[2:]), CUP[:2])
    (photos / "lawn").mkdir()
    lawn.save(photos / "lawn" / "lawn.png")
    index = Index(photos.parent / "index")
    index.ingest(photos, text=True, workers=1)
    return index, photos


@pytest.mark.parametrize(
    ("text", "kind"),
    [("a cat", "cat"), ("ROCKET", "rocket"), ("eine Ziegelmauer", "brick"), ("宇航员", "astronaut"), ("кошка", "cat")],
)
def test_words_in_any_language_find_their_photos(library, text, kind):
    assert kinds(library[0].search(text=text, k=2)) == [kind] * 2


def test_a_small_thing_is_found_and_boxed(library):
    [hit] = [hit for hit in library[0].search(text="a cup of coffee", k=4) if kinds([hit]) == ["lawn"]]
    assert overlaps(np.array([hit.box]), np.array(CUP))[0] > 0.3


def test_a_distance_is_that_of_the_nearest_exported_vector(library, tmp_path):
    index, _ = library
    index.export(tmp_path / "all.parquet", "path,text")
    query = turned(words.embed(models.SIGLIP2.spec(), "a cat"))
    expected = {
        row["path"]: min(np.linalg.norm(region["vector"] - query) for region in row["text"])
        for row in pq.read_table(tmp_path / "all.parquet").to_pylist()
    }
    assert {hit.path: hit.distance for hit in index.search(text="a cat", k=99)} == pytest.approx(expected, abs=0.005)


def test_the_compiled_scan_gives_the_plain_answer(library, monkeypatch):
    index, photos = library
    monkeypatch.setattr(warmup, "INTERPRETED_BYTES", 0)
    monkeypatch.setattr(region_ranking, "SCANNED_ANYWAY", 0)
    monkeypatch.setattr(region_ranking, "SWEEP_IMAGES", 4)
    for options in ({"k": 1}, {"k": 99}, {"under": photos / "cat"}, {"not_text": "grass"}, {"like": sample("cat")}):
        hits = list(index.search(text="a cup", **options))
        assert hits
        assert hits == list(index.search(text="a cup", exhaustive=True, **options))


def test_the_good_hits_end_where_the_thing_does(library):
    index, _ = library
    [answer] = index.search(text="a cat").answers
    assert (kinds(answer.hits[: answer.good]), answer.remark) == (["cat"] * 3, None)
    assert answer.hits[2].probability >= 0.5 > answer.hits[3].probability
    assert list(index.search(text="a cat", good_only=True)) == answer.hits[:3]


def test_what_is_not_there_does_not_look_like_a_result(library, cli, tmp_path):
    index, _ = library
    [answer] = index.search(text="a giraffe").answers
    assert (answer.good, answer.remark) == (0, "no image seems to show this")
    assert not index.search(text="a giraffe", good_only=True)
    assert "No match" in cli("search", "--text", "a giraffe", "--index", index.path).stdout
    saved = cli("search", "--text", "a giraffe", "--output", tmp_path / "hits.csv", "--index", index.path)
    assert "no image seems to show this" in saved.stderr
    index.search(text="a giraffe <b>").write(tmp_path / "hits.html")
    page = (tmp_path / "hits.html").read_text()
    assert "No match" in page
    assert "a giraffe &lt;b&gt;" in page


def test_the_command_gives_pythons_rows_and_says_where_the_good_ones_end(library, cli):
    index, _ = library
    done = cli("search", "--text", "a cat", "--not-text", "a dog", "--json", "--index", index.path)
    hits = index.search(text="a cat", not_text="a dog")
    assert [(row["path"], row["probability"], tuple(row["box"])) for row in json.loads(done.stdout)] == [
        (hit.path, hit.probability, hit.box) for hit in hits
    ]
    assert "the good hits end at rank 3" in done.stderr


def test_words_combine_with_each_other_with_images_and_with_filters(library):
    index, photos = library

    def rank_of_lawn(*query, **options):
        return kinds(index.search(*query, **options)).index("lawn")

    assert rank_of_lawn(text=["a cup of coffee", "grass"]) == 0
    assert rank_of_lawn(text="grass", not_text="a cup of coffee") >= 3
    assert rank_of_lawn(sample("grass", 5), text="a cup of coffee") < rank_of_lawn(sample("grass", 5), method="text")
    assert rank_of_lawn(text="a cup of coffee", like=sample("grass")) < rank_of_lawn(
        text="a cup of coffee", unlike=sample("grass")
    )
    assert kinds(index.search(text="a cat", under=photos / "brick")) == ["brick"] * 3


def test_the_method_takes_an_image_or_a_box(library):
    index, photos = library
    assert index.status().families == ["text"]
    own = index.search(sample("cat"), method="text")[0]
    assert (own.distance, own.probability, own.box) == (0, None, (0, 0, own.width, own.height))
    assert kinds(index.search(sample("rocket", 5), 3, method="text")) == ["rocket"] * 3
    lawn = photos / "lawn" / "lawn.png"
    hits = index.search(lawn, 3, box=CUP, method="text", exclude_self=True)
    assert kinds(hits) == ["coffee"] * 3
    explained = index.explain(lawn, hits[0].path, box=CUP, method="text")
    assert (explained.distance, explained.match_box) == (hits[0].distance, hits[0].box)


def test_a_text_that_is_too_long_says_what_was_left_out(library):
    index, _ = library
    [note] = index.search(text="a cat" + " and" * 61 + " a dog").notes
    assert note.endswith('left out: "a dog"')
    assert not index.search(text="a cat" + " and" * 61).notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": " "}, "--text takes words"),
        ({"text": ["a cat", 7]}, "--text takes words"),
        ({"text": b"cat"}, "--text takes words"),
        ({"text": "caf\udce9"}, "UTF-8"),
        ({"not_text": "a cat"}, "there is no query"),
        ({"text": "a cat", "method": "regions"}, "only the method text"),
        ({"text": "a cat", "same": True}, "leave out --same"),
        ({"text": "a cat", "box": "1,1,9,9"}, "--box"),
        ({"text": "a cat", "blocks": "5"}, "no blocks"),
        ({"text": "a cat", "candidates": 5}, "--candidates"),
        ({"good_only": True}, "--text"),
    ],
)
def test_what_cannot_be_honoured_is_refused(library, options, message):
    with pytest.raises(InvalidOption, match=message):
        library[0].search(**options)


def test_http_takes_words(library):
    index, _ = library
    with serving(index.path) as server, connect(server) as client:
        document = client.get("/api/search", params={"text": "a cat", "not_text": ["a dog", "a car"]}).json()
        hits = index.search(text="a cat", not_text=["a dog", "a car"])
        assert [(row["path"], row["probability"]) for row in document["hits"]] == [
            (hit.path, hit.probability) for hit in hits
        ]
        assert (document["method"], document["good"]) == ("text", 3)
        upload = client.post("/api/search", params={"text": "a cat"}, content=sample("cat", 5).read_bytes()).json()
        assert upload["good"] == 3
        assert client.get("/api/search", params={"id": hits[0].content_id}).json()["good"] is None
        assert client.get("/api/search").status_code == client.get("/api/search?text=").status_code == 400


def test_an_index_without_the_family_says_how_to_add_it(index):
    with pytest.raises(IndexUnavailable, match="regionseek ingest --text"):
        index.search(text="a cat")


@pytest.mark.parametrize(
    ("query", "hinted"),
    [("a yellow flower", True), ("猫", True), ("flower.jpg", False), ("old photos/flower", False), ("IMG_7", False)],
)
def test_a_query_that_is_no_file_and_reads_like_words_gets_a_hint(index, query, hinted):
    with pytest.raises(UnreadableImage) as refusal:
        index.search(query)
    assert ("--text" in str(refusal.value)) == hinted


@pytest.mark.parametrize(("switches", "terms"), [({}, ["text"]), ({"full": True}, ["objects", "text"])])
def test_text_joins_the_default_for_a_box(library, neural_model, tmp_path, monkeypatch, switches, terms):
    index = Index(shutil.copytree(library[0].path, tmp_path / "index"))
    index.ingest(workers=1, **switches)
    monkeypatch.setitem(combined.CEILINGS, "text", combined.Ceiling(rank=6, highest=2))
    lawn = library[1] / "lawn" / "lawn.png"
    hits = index.search(lawn, 10, box=CUP)
    assert (hits.method, list(hits.weights)[: len(terms)]) == ("combined", terms)
    assert sorted(kinds(hits[:4])) == ["coffee", "coffee", "coffee", "lawn"]
    assert list(index.search(lawn, 99, box=CUP, exhaustive=True))[:10] == list(hits)
    for hit in hits[1::4]:
        assert hit.distance == pytest.approx(sum(hits.weights[term] * hit.distances[term] for term in hits.weights))
        explained = index.explain(lawn, hit.path, box=CUP)
        assert (explained.distance, explained.match_box) == (pytest.approx(hit.distance), hit.box)
