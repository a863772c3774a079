"""What the page says and does when the token, the files, the index or the server are not as they were."""

import csv
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.web import Server, serving
from regionseek import Index
from scenes import save_scene, scene
from web_browser import PAGE_SIZE, by_every_device
from web_browser import browser as browser
from web_browser import device as device
from web_browser import tabs as tabs
from web_browser import user as user


class Library(NamedTuple):
    server: Server
    index: Index
    root: Path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Each test adds a folder of its own, which it may change."""
    folder = tmp_path_factory.mktemp("library").resolve()
    index = Index(folder / "index")
    index.ingest(save_scene(folder / "photos" / "first.jpg", 0).parent, workers=1)
    with serving(index.path) as server:
        yield Library(server, index, folder / "photos")


def add_folder(library, name, count):
    """The hits, within a new folder of photos that are nowhere else, of its first."""
    start = library.index.status().images * 100
    paths = [save_scene(library.root / name / f"{number:02}.jpg", start + number) for number in range(count)]
    library.index.ingest(workers=1)
    return library.index.search(paths[0], k=count, under=library.root / name)


@by_every_device
def test_a_wrong_token_gets_a_message_and_the_right_one_opens_the_bookmark(user, library):
    page, (hit, *_) = user.page, library.index.search(library.root / "first.jpg")
    bookmark = f"{library.server.url}?id={hit.content_id}&blocks=5"
    page.context.clear_cookies()
    page.goto(f"{bookmark}&token=stale")
    user.reads("#complaint", "That token is wrong")
    page.reload()
    expect(page.locator("#complaint")).to_be_hidden()
    page.fill("#token", "mistyped")
    user.press("Open")
    user.reads("#complaint", "That token is wrong")
    assert page.evaluate("location.href") == bookmark
    page.fill("#token", library.server.token)
    user.press("Open")
    user.sees(library.index.search(id=hit.content_id, k=PAGE_SIZE, blocks=[5]))
    assert page.evaluate("location.href") == bookmark


def test_each_absent_picture_has_its_cause_and_returns_by_itself(user, library):
    hits = add_folder(library, "absent", 4)
    Path(hits[1].path).unlink()
    save_scene(Path(hits[2].path), 1)
    away = library.root.rename(library.root.with_name("unplugged"))
    try:
        user.visit(library.server, id=hits[0].content_id, under="absent")
        expect(user.page.locator(".card .cell")).to_have_text(["Folder offline"] * 4)
        user.reads("#banners", f"The folder {library.root} is offline")
        user.press("Box")
        user.reads("#banners .problem", f"The folder {library.root} is offline")
    finally:
        away.rename(library.root)
    expect(user.page.locator("#banners")).to_be_empty()
    expect(user.page.locator("#canvas img")).to_have_js_property("naturalWidth", 192)
    for hit, words in zip(hits, ["", "File missing", "Edited since indexing", ""], strict=True):
        expect(user.on_hit(hit, "Open")).to_have_text(words)


def test_a_dropped_folder_a_renamed_file_and_a_file_that_is_no_image(user, library, tmp_path):
    user.visit(library.server)
    user.drop(tmp_path)
    user.reads("#toast", "That is a folder")
    (tmp_path / "notes.jpg").write_text("not a picture")
    user.upload(tmp_path / "notes.jpg")
    user.reads("#notice", "Cannot read the image")
    expect(user.button("Try again")).to_be_hidden()
    chosen = save_scene(tmp_path / "chosen.jpg", 7)
    user.upload(chosen)
    renamed = chosen.rename(tmp_path / "renamed.jpg")
    user.press("Anywhere")
    user.sees(library.index.search(renamed, k=PAGE_SIZE, anywhere=True))


def test_a_hung_a_stopped_and_a_restarted_server_are_told_apart(user, library):
    hits = add_folder(library, "server", 2)
    with serving(library.index.path) as server:
        user.visit(server, id=hits[0].content_id, under="server")
        process = psutil.Process(server.pid)
        process.suspend()
        try:
            user.press("Anywhere")
            user.reads("#banners", "The server has not answered yet")
        finally:
            process.resume()
        user.settle()
        expect(user.page.locator("#banners")).to_be_empty()
    user.press("Crop")
    expect(user.page.locator(".card .cell")).to_have_text(["Server not answering"] * 2)
    user.press("Blocks")
    user.reads("#banners .problem", "The server does not answer")
    with serving(library.index.path, "--port", server.url.split(":")[2].rstrip("/")) as restarted:
        user.press("Sign in")
        user.page.fill("#token", restarted.token)
        user.press("Open")
        user.sees(hits)


def test_after_an_ingest_downloads_and_pages_agree_with_the_screen_or_say_so(user, library):
    hits = add_folder(library, "growing", 30)
    folder = library.root / "growing"

    def add_copy(name):
        shutil.copy(hits[0].path, folder / name)
        library.index.ingest(workers=1)
        return library.index.search(id=hits[0].content_id, k=50, under=folder)

    user.visit(library.server, id=hits[0].content_id, under="growing")
    grown = add_copy("copy 1.jpg")
    user.press("CSV")
    user.reads("#toast", "Nothing was downloaded")
    user.reads("#banners", "The collection has changed")
    user.sees(grown[:PAGE_SIZE])
    add_folder(library, "elsewhere", 1)  # changes no hit, so it stops nothing
    with open(user.download("CSV"), newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == [hit.path for hit in grown[:PAGE_SIZE]]

    grown = add_copy("copy 2.jpg")
    user.press("Next")
    user.sees(grown[PAGE_SIZE:])
    user.reads("#banners", "The collection has changed")
    expect(user.page.locator("#summary")).to_have_text("25\N{EN DASH}32 of 32")


def test_a_deleted_mark_or_query_is_explained_and_the_hits_stay(user, library):
    query, marked, other, _ = add_folder(library, "deleted", 4)
    user.visit(library.server, id=query.content_id, under="deleted", like=marked.content_id)
    library.index.remove(marked.path)
    user.press(user.on_hit(other, "Less like this"))
    user.reads("#banners", "A marked photo is no longer in the index")
    remaining = library.index.search(id=query.content_id, under=library.root / "deleted", unlike=other)
    user.sees(remaining)
    library.index.remove(query.path)
    user.press("Anywhere")
    user.reads("#banners", "This photo is no longer in the index")
    user.sees(remaining)
    expect(user.button("Try again")).to_be_hidden()


def test_paging_past_the_last_hit_that_is_served_is_explained(user, library):
    (library.root / "many").mkdir()
    first = library.root / "many" / "0.jpg"
    Image.fromarray(scene(5, (32, 32))).save(first)
    for number in range(1, 1010):
        shutil.copy(first, first.with_stem(str(number)))
    library.index.ingest(workers=1)
    hits = library.index.search(first, k=1000, under=first.parent)
    user.visit(library.server, id=hits[0].content_id, under="many", page=41)
    with user.answers_delayed():
        user.button("Next").click(click_count=3)
    user.sees(hits[41 * PAGE_SIZE :])
    user.reads("#banners", "The page ends at 1,000 hits")
    expect(user.button("Next")).to_be_disabled()
