"""The page's filter on the user's columns, on images that were added by key."""

from datetime import date

import pytest
from playwright.sync_api import expect

from benchmarks.web import connect, serving
from regionseek import Index
from scenes import save_scene
from web_browser import PAGE_SIZE, by_every_device
from web_browser import browser as browser
from web_browser import device as device
from web_browser import tabs as tabs
from web_browser import user as user
from web_fixtures import Site

SHELF = "<b>shelf</b> name"
SHELVES = ['top, "left"', "null", None]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns").resolve()
    index = Index(folder / "index")
    for seed in range(12):
        values = {"price": seed + 0.5, "sold": seed % 2 == 0, "listed": date(2024, 1, seed + 1)}
        index.add(f"sku/{seed}", save_scene(folder / "photo.jpg", seed), values | {SHELF: SHELVES[seed % 3]})
    with serving(index.path) as server, connect(server) as client:
        yield Site(server, client, index, folder, save_scene(folder / "query.jpg", 3))


def add_condition(user, column, comparison, value=None):
    user.page.select_option("#column", column)
    user.page.select_option("#comparison", label=comparison)
    if value is not None:
        user.page.fill("#value", value)
    user.press("Add")


@by_every_device
def test_conditions_filter_the_hits_and_can_be_taken_off(user, site):
    image = site.query.read_bytes()
    user.visit(site.server)
    user.upload(site.query)
    user.press(user.page.locator("#columns summary"))
    with user.answers_delayed():
        add_condition(user, "price", "<", "8")
        add_condition(user, SHELF, "is", SHELVES[0])
    hits = site.index.search(image, k=PAGE_SIZE, where=["price<8", f'"{SHELF}"="top, ""left"""'])
    assert {hit.key for hit in hits} == {"sku/0", "sku/3", "sku/6"}
    user.sees(hits)
    user.press("Remove price<8")
    expect(user.page.locator(".card")).to_have_count(4)
    user.page.keyboard.press("Escape")
    user.press(user.page.locator(".card .cell").first)
    for text in ("key sku/3", "price 3.5", "listed 2024-01-04", f"{SHELF} {SHELVES[0]}"):
        user.reads("#viewer .values", text)


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        (("sold", "is", "true"), 6),
        (("listed", "≥", "2024-01-11"), 2),
        ((SHELF, "is", "null"), 4),
        ((SHELF, "is not empty"), 8),
    ],
)
def test_each_type_of_column_filters_the_sample(user, site, condition, count):
    user.visit(site.server)
    user.press(user.page.locator("#columns summary"))
    add_condition(user, *condition)
    expect(user.page.locator(".card")).to_have_count(count)


def test_a_bookmark_with_an_unknown_column_names_it(user, site):
    user.visit(site.server, where="prize<8")
    user.reads("#notice", "prize")
    user.press("Start over")
    expect(user.page.locator(".card")).to_have_count(12)


def test_an_empty_index_says_how_to_fill_it(user, tmp_path):
    with serving(tmp_path / "index", "--writable") as server:
        user.visit(server)
        user.reads("#notice code", "regionseek ingest")
