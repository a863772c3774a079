import csv
import shutil
from urllib.parse import parse_qs, urlsplit

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

from web_fixtures import HOSTILE_NAME, QUERY_SIZE
from web_fixtures import site as site

PAGE_SIZE = 24


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("no chromium is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, site):
    """Fails the test on a script error, an alert or a request to anywhere else."""
    surprises = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", surprises.append)
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: site.url in request.url or surprises.append(request.url))
        page.goto(site.server.sign_in_url)
        settle(page)
        yield page
    assert not surprises


def settle(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false", timeout=60_000)


def upload(page, path):
    page.set_input_files("#file", path)
    settle(page)


def in_address(page, name):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)[name][0]


def assert_shown(page, hits):
    assert hits
    expect(page.locator(".card .number")).to_have_text([f"{hit.distance:.3f}" for hit in hits], timeout=60_000)
    shown = page.locator(".card .name").evaluate_all("names => names.map((name) => name.title)")
    assert shown == [hit.path for hit in hits]


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path()


def test_upload_drag_give_feedback_and_download(page, site):
    image = site.query.read_bytes()
    upload(page, site.query)
    assert_shown(page, site.index.search(image, k=PAGE_SIZE))

    canvas = page.locator("#canvas").bounding_box()
    for share, press in ((0.75, page.mouse.down), (0.25, page.mouse.up)):
        page.mouse.move(canvas["x"] + share * canvas["width"], canvas["y"] + share * canvas["height"], steps=3)
        press()
    box = [int(number) for number in in_address(page, "box").split(",")]
    assert box == pytest.approx([150, 100, 300, 200], abs=3)
    hits = site.index.search(image, k=PAGE_SIZE, box=box)
    assert_shown(page, hits)
    expect(page.locator(".card .box")).to_have_count(PAGE_SIZE)

    for hit, label in ((hits[3], "More like this"), (hits[0], "Less like this")):
        page.locator(f'.card[data-id="{hit.content_id}"]').get_by_label(label).click()
        settle(page)
    refined = site.index.search(image, k=PAGE_SIZE, box=box, like=hits[3], unlike=hits[0])
    assert_shown(page, refined)

    assert pq.read_table(download(page, "Parquet")).equals(refined.to_arrow())
    with open(download(page, "CSV"), newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == [hit.path for hit in refined]


def test_blocks_method_weights_folder_and_pages(page, site):
    image = site.query.read_bytes()
    upload(page, site.query)
    page.get_by_role("button", name="Next").click()
    assert_shown(page, site.index.search(image, k=2 * PAGE_SIZE)[PAGE_SIZE:])
    expect(page.get_by_role("button", name="Next")).to_be_disabled()

    blocks = set(site.index.search(image).answers[0].blocks)
    expect(page.locator('#blocks [aria-pressed="true"]')).to_have_count(len(blocks))
    page.get_by_label("Block 1").click()
    page.select_option("#method", "srob")
    page.get_by_label("Weight of shape").fill("0")
    page.fill("#folder", "odd")
    page.keyboard.press("Enter")
    options = {"blocks": blocks ^ {1}, "method": "srob", "weights": {"shape": 0}, "under": site.photos / "odd"}
    assert_shown(page, site.index.search(image, **options))


def test_back_and_forward_bring_uploads_back(page, site):
    heic = site.photos / "phone.heic"
    upload(page, site.query)
    upload(page, heic)
    expect(page.locator("#canvas img")).to_have_js_property("naturalWidth", 192)
    page.go_back()
    assert_shown(page, site.index.search(site.query, k=PAGE_SIZE))
    expect(page.locator("#canvas img")).to_have_js_property("naturalWidth", QUERY_SIZE[0])
    page.go_forward()
    assert_shown(page, site.index.search(heic, k=PAGE_SIZE))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("choose it again")


@pytest.mark.parametrize(("kind", "field"), [("drop", "dataTransfer"), ("paste", "clipboardData")])
def test_a_query_is_dropped_or_pasted(page, site, kind, field):
    script = """([kind, field, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "query.jpg"));
        dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, { [field]: transfer }));
    }"""
    query = site.photos / "turned.jpg"
    page.evaluate(script, [kind, field, list(query.read_bytes())])
    assert_shown(page, site.index.search(query, k=PAGE_SIZE))


def test_a_hostile_file_name_is_text(page, site):
    page.get_by_label(f"Search with {HOSTILE_NAME}").click()
    expect(page.locator(".card bdi").first).to_have_text(HOSTILE_NAME, timeout=60_000)
    expect(page.locator("#query-name")).to_contain_text(HOSTILE_NAME)
    page.get_by_label(f"Open odd names/{HOSTILE_NAME}").click()
    expect(page.locator("#viewer h2")).to_contain_text(HOSTILE_NAME)
    expect(page.locator('img[src="x"]')).to_have_count(0)


def test_the_keyboard_alone_is_enough(page, site):
    page.get_by_label("Search with 00.jpg").press("Enter")
    settle(page)
    query = site.id_of("even/00.jpg")
    held = []
    page.route(f"**/api/images/{query}?*", lambda route: held.append(route), times=1)
    page.get_by_role("button", name="Box", exact=True).press("Enter")
    page.keyboard.press("Shift+ArrowRight")
    for route in held:  # a response that comes after the key must not undo it
        route.continue_()
    hits = site.index.search(id=query, k=PAGE_SIZE, box=(48, 32, 103, 64))
    assert_shown(page, hits)

    page.locator(".card .cell").first.press("ArrowRight")
    for key in ("Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#viewer .path")).to_contain_text(hits[2].path)
    for key in ("Escape", "+"):
        page.keyboard.press(key)
    assert_shown(page, site.index.search(id=query, k=PAGE_SIZE, box=(48, 32, 103, 64), like=hits[1]))
    page.keyboard.press("s")
    assert_shown(page, site.index.search(id=hits[1].content_id, k=PAGE_SIZE))


def test_offline_images_and_errors_are_shown_at_phone_width(page, site, tmp_path):
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.get_by_label("Search with gone.jpg")).to_have_text("Offline")
    (tmp_path / "notes.jpg").write_text("not a picture")
    upload(page, tmp_path / "notes.jpg")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the image")
    upload(page, site.query)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
