"""The page's search by words, with the real model."""

import shutil

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from benchmarks.web import connect, serving
from conftest import REPOSITORY
from regionseek import Index
from web_browser import PAGE_SIZE, by_every_device
from web_browser import browser as browser
from web_browser import device as device
from web_browser import tabs as tabs
from web_browser import user as user
from web_fixtures import Site

CUP = "a cup of coffee"


@pytest.fixture(scope="module")
def site(text_model, tmp_path_factory):
    photos = tmp_path_factory.mktemp("words").resolve() / "photos"
    for kind in ("brick", "cat", "coffee"):
        (photos / kind).mkdir(parents=True)
        for number in (1, 2, 3):
            shutil.copy(REPOSITORY / "data/photos" / kind / f"{kind}-{number}.jpg", photos / kind)
    index = Index(photos.parent / "index")
    index.ingest(photos, text=True, workers=1)
    with serving(index.path) as server, connect(server) as client:
        yield Site(server, client, index, photos, REPOSITORY / "data/queries/cat.jpg")


@by_every_device
def test_words_give_boxed_hits_that_are_divided_where_the_good_ones_end(user, site):
    user.visit(site.server)
    expect(user.page.locator("#needs-text")).to_be_hidden()
    with user.answers_delayed():
        user.search_for("a cat")
        user.search_for(CUP)
    hits = site.index.search(text=CUP, k=PAGE_SIZE)
    user.sees(hits)
    assert 0 < hits.answers[0].good < len(hits)
    expect(user.page.locator(".card .found")).to_have_count(len(hits))
    expect(user.page.locator(".card:has(~ .divider)")).to_have_count(hits.answers[0].good)
    user.press(f"Open {hits[0].relative_path}")
    user.reads("#viewer", f"Fits the words: {hits[0].probability:.0%}")


def test_words_that_fit_nothing_do_not_look_like_a_result(user, site):
    user.visit(site.server, text="a giraffe")
    user.reads("#banners", site.index.search(text="a giraffe").answers[0].remark.split(";")[0][1:])
    expect(user.page.locator(".card:has(~ .divider)")).to_have_count(0)
    expect(user.page.locator(".card .cell").first).not_to_have_css("opacity", "1")


@by_every_device
def test_words_are_refined_by_other_words_and_by_marks(user, site):
    user.visit(site.server, text=CUP)
    user.page.get_by_label("Without").fill("a spoon")
    user.page.keyboard.press("Enter")
    hits = site.index.search(text=CUP, not_text="a spoon", k=PAGE_SIZE)
    user.sees(hits)
    user.press(user.on_hit(hits[-1], "More like this"))
    refined = site.index.search(text=CUP, not_text="a spoon", like=hits[-1], k=PAGE_SIZE)
    user.sees(refined)
    assert pq.read_table(user.download("Parquet"))["path"].to_pylist() == [hit.path for hit in refined]


def test_one_bar_takes_words_or_a_photo_and_the_history_keeps_both(user, site):
    words = '<img src=x onerror=alert(1)> & "cat"'
    user.visit(site.server)
    user.page.keyboard.press("/")
    user.page.keyboard.type(words + "\n")
    user.sees(site.index.search(text=words, k=PAGE_SIZE))
    user.reads("#query-name", words)
    user.upload(site.query)
    user.sees(site.index.search(site.query.read_bytes(), k=PAGE_SIZE))
    expect(user.page.locator("#words")).to_have_value("")
    user.page.go_back()
    user.sees(site.index.search(text=words, k=PAGE_SIZE))
    expect(user.page.locator("#words")).to_have_value(words)
    user.search_for(" ")
    expect(user.page.locator("#welcome")).to_be_visible()
