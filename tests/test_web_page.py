"""The page's main flows, and what is done with hits."""

import csv

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from web_browser import PAGE_SIZE, by_every_device
from web_browser import browser as browser
from web_browser import device as device
from web_browser import tabs as tabs
from web_browser import user as user
from web_fixtures import HOSTILE_NAME, QUERY_SIZE, SPACED_NAME
from web_fixtures import site as site


@pytest.fixture
def hits(user, site):
    """All hits of an indexed image, whose first page is open."""
    query = site.id_of("even/00.jpg")
    user.visit(site.server, id=query)
    return site.index.search(id=query, k=100)


def test_upload_drag_give_feedback_and_download(user, site):
    image = site.query.read_bytes()
    user.visit(site.server)
    user.upload(site.query)
    user.sees(site.index.search(image, k=PAGE_SIZE))

    user.drag((user.place("#canvas", 0.75, 0.75), user.place("#canvas", 0.25, 0.25)))
    box = [int(number) for number in user.asked("box")[0].split(",")]
    assert box == pytest.approx([150, 100, 300, 200], abs=3)
    hits = site.index.search(image, k=PAGE_SIZE, box=box)
    user.sees(hits)
    expect(user.page.locator(".card .found")).to_have_count(PAGE_SIZE)

    user.press(user.on_hit(hits[3], "More like this"))
    liked = site.index.search(image, k=PAGE_SIZE, box=box, like=hits[3])
    user.sees(liked)
    user.press(user.on_hit(liked[5], "Less like this"))
    refined = site.index.search(image, k=PAGE_SIZE, box=box, like=hits[3], unlike=liked[5])
    user.sees(refined)

    assert pq.read_table(user.download("Parquet")).equals(refined.to_arrow())
    with open(user.download("CSV"), newline="") as file:
        assert [row["path"] for row in csv.DictReader(file)] == [hit.path for hit in refined]


def test_back_and_forward_bring_uploads_back(user, site):
    page, heic = user.page, site.photos / "phone.heic"
    user.visit(site.server)
    user.upload(site.query)
    user.upload(heic)
    expect(page.locator("#canvas img")).to_have_js_property("naturalWidth", 192)
    page.go_back()
    user.sees(site.index.search(site.query, k=PAGE_SIZE))
    expect(page.locator("#canvas img")).to_have_js_property("naturalWidth", QUERY_SIZE[0])
    page.go_forward()
    user.sees(site.index.search(heic, k=PAGE_SIZE))
    page.reload()
    user.reads("#notice", "choose it again")
    expect(user.button("Try again")).to_be_hidden()


def test_a_query_is_dropped_or_pasted(user, site):
    user.visit(site.server)
    user.drop(site.query)
    user.sees(site.index.search(site.query, k=PAGE_SIZE))
    paste = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "query.jpg"));
        dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    user.page.evaluate(paste, list((site.photos / "turned.jpg").read_bytes()))
    user.sees(site.index.search(site.photos / "turned.jpg", k=PAGE_SIZE))


def test_a_hostile_file_name_is_text(user, site):
    user.visit(site.server)
    user.press(f"Search with {HOSTILE_NAME}")
    expect(user.page.locator(".card bdi").first).to_have_text(HOSTILE_NAME)
    user.reads("#query-name", HOSTILE_NAME)
    user.press(f"Open odd names/{HOSTILE_NAME}")
    user.reads("#viewer h2", HOSTILE_NAME)
    expect(user.page.locator('img[src="x"]')).to_have_count(0)


def test_the_keys_that_the_page_shows_work(user, site, hits):
    user.page.get_by_text("Keys").press("Enter")
    expect(user.page.get_by_text("search from this hit")).to_be_visible()
    user.page.locator(".card .cell").first.press("ArrowRight")
    for key in ("Enter", "ArrowRight", "Escape", "+"):
        user.page.keyboard.press(key)
    user.sees(site.index.search(id=hits[0].content_id, k=PAGE_SIZE, like=hits[2]))
    user.page.keyboard.press("s")
    user.sees(site.index.search(id=hits[2].content_id, k=PAGE_SIZE))
    for _ in range(2):
        user.page.go_back()
    user.sees(hits[:PAGE_SIZE])
    expect(user.page.locator("#viewer")).to_be_hidden()


@by_every_device
def test_the_opened_hit_steps_across_pages_and_back_returns_to_it(user, hits):
    def step(by):
        if user.device == "touch":
            user.drag((user.place("#viewer-picture", 0.5 + by / 4), user.place("#viewer-picture", 0.5 - by / 4)))
        elif user.device == "keyboard":
            user.page.keyboard.press("ArrowRight" if by > 0 else "ArrowLeft")
        else:
            user.press("Next match" if by > 0 else "Previous match")

    user.press(user.on_hit(hits[PAGE_SIZE - 1], "Open"))
    with user.answers_delayed():
        for by in (1, 1, 1, -1):
            step(by)
    last_seen = hits[PAGE_SIZE + 1]
    user.reads("#viewer .path", last_seen.path)
    user.page.go_back()
    expect(user.page.locator("#viewer")).to_be_hidden()
    user.sees(hits[PAGE_SIZE:])
    expect(user.on_hit(last_seen, "Open")).to_be_focused()
    expect(user.button("Next")).to_be_disabled()


@by_every_device
def test_a_path_is_copied_with_its_spaces(user, site):
    user.visit(site.server, id=site.id_of(SPACED_NAME), open=1)
    user.page.evaluate("navigator.clipboard.writeText('')")
    user.press("Copy the path")
    user.reads("#toast", "copied")
    assert user.page.evaluate("navigator.clipboard.readText()") == str(site.photos / SPACED_NAME)
    assert user.page.locator("#viewer .path bdi").inner_text() == str(site.photos / SPACED_NAME)
    user.press("Close")
    expect(user.page.locator(".card .cell").first).to_be_focused()


@by_every_device
def test_quick_marks_each_count_and_bring_the_best_hits_into_view(user, site, hits):
    with user.answers_delayed():
        for hit, label in ((hits[20], "More"), (hits[21], "More"), (hits[22], "Less")):
            user.press(user.on_hit(hit, f"{label} like this"))
        expect(user.page.locator(".card .cell").first).not_to_be_in_viewport()
    user.sees(site.index.search(id=hits[0].content_id, k=PAGE_SIZE, like=hits[20:22], unlike=hits[22]))
    expect(user.page.locator(".card .cell").first).to_be_in_viewport()
    assert len({chip.get_attribute("aria-label") for chip in user.page.locator(".example").all()}) == 3
    user.press("Remove example 2 of “More like this”")
    assert user.asked("like") == [hits[20].content_id]


@pytest.mark.parametrize("answer_between", [False, True])
def test_a_double_click_marks_one_photo(user, hits, answer_between):
    mouse = user.page.mouse
    user.on_hit(hits[5], "More like this").hover()
    for count in (1, 2):
        mouse.down(click_count=count)
        mouse.up(click_count=count)
        if answer_between:
            user.settle()
    assert user.asked("like") == [hits[5].content_id]


def test_an_answer_does_not_move_what_is_being_pressed(user, hits):
    with user.page.expect_response("**/api/search?*"), user.answers_delayed():
        user.press(user.on_hit(hits[6], "More like this"))
        user.on_hit(hits[2], "Less like this").hover()
        user.page.mouse.down()
    user.page.mouse.up()
    assert (user.asked("like"), user.asked("unlike")) == ([hits[6].content_id], [hits[2].content_id])


def test_an_answer_does_not_replace_the_opened_hit(user, site, hits):
    refined = site.index.search(id=hits[0].content_id, k=PAGE_SIZE, like=hits[9])
    assert refined[1].path != hits[1].path
    with user.page.expect_request_finished(lambda request: "/api/search" in request.url), user.answers_delayed():
        user.press(user.on_hit(hits[9], "More like this"))
        user.press(user.on_hit(hits[1], "Open"))
    user.press("Copy the path")
    user.reads("#toast", "copied")
    user.reads("#viewer .path", hits[1].path)
    user.press("Close")
    user.sees(refined)


def test_a_mark_too_many_is_explained_and_the_hits_stay(user, site):
    query, *others = site.index.search(site.photos / "even/00.jpg", k=17)
    user.visit(site.server, id=query.content_id, like=[hit.content_id for hit in others])
    user.press(user.page.locator('.card .like[aria-pressed="false"]').first)
    user.reads("#toast", "At most 16 photos can be marked")
    user.sees(site.index.search(id=query.content_id, k=PAGE_SIZE, like=others))


def test_a_page_past_the_end_shows_the_last(user, site, hits):
    user.visit(site.server, id=hits[0].content_id, page=99)
    user.sees(hits[PAGE_SIZE:])
    user.reads("#summary", f"25\N{EN DASH}{len(hits)} of {len(hits)}")


@pytest.mark.parametrize("device", ["mouse", "touch"])
def test_hits_can_be_cropped_to_the_found_part(user, site):
    query = site.id_of("even/00.jpg")
    user.visit(site.server, id=query, box="0,0,64,42")
    hit = site.index.search(id=query, box=(0, 0, 64, 42))[0]
    assert hit.box[:2] == (0, 0)
    user.press("Crop")
    margin = round(0.12 * hit.box[2])
    expect(user.page.locator(".card img").first).to_have_js_property("naturalWidth", hit.box[2] + margin)
    user.press(user.on_hit(hit, "Open"))
    expect(user.page.locator("#viewer img")).to_have_js_property("naturalWidth", hit.box[2] + margin)
    user.press(user.page.locator("#viewer-crop"))
    expect(user.page.locator("#viewer img")).to_have_js_property("naturalWidth", hit.width)


@pytest.mark.parametrize("device", ["touch"])
def test_a_phone_has_large_targets_and_nothing_overhangs(user, hits):
    sizes = user.page.locator(":is(.card .icon, header button, header summary, #modes button):visible").evaluate_all(
        "buttons => buttons.flatMap((button) => [button.offsetWidth, button.offsetHeight])"
    )
    assert min(sizes) >= 36
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360
