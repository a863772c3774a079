"""How a search is shaped on the page: blocks, the box, modes and filters."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from web_browser import PAGE_SIZE, by_every_device
from web_browser import browser as browser
from web_browser import device as device
from web_browser import tabs as tabs
from web_browser import user as user
from web_fixtures import site as site


@pytest.fixture(scope="module")
def query(site):
    """Of 192 by 128 pixels."""
    return site.id_of("even/00.jpg")


def box_of(user):
    return [int(number) for number in user.asked("box")[0].split(",")]


@pytest.mark.parametrize("device", ["mouse", "touch"])
def test_the_box_is_moved_and_resized_by_dragging(user, site, query):
    user.visit(site.server, id=query)
    with user.answers_delayed():
        user.press("Box")
        assert box_of(user) == [48, 32, 96, 64]
        user.drag((user.place("#canvas", 0.5, 0.5), user.place("#canvas", 0.375, 0.5)))
        assert box_of(user) == pytest.approx([24, 32, 96, 64], abs=1)
        user.drag((user.place("#box", 1, 1), user.place("#canvas", 0.875, 0.875)))
        assert box_of(user) == pytest.approx([24, 32, 144, 80], abs=1)
        user.drag((user.place("#box", 0.5, 0), user.place("#canvas", 0.5, 0.125)))
        assert box_of(user) == pytest.approx([24, 16, 144, 96], abs=1)
    user.sees(site.index.search(id=query, k=PAGE_SIZE, box=box_of(user)))


@pytest.mark.parametrize("device", ["keyboard"])
def test_the_box_is_moved_and_resized_by_keys(user, site, query):
    user.visit(site.server, id=query)
    with user.answers_delayed():
        user.press("Box")
        user.page.keyboard.down("ArrowLeft")
    user.settle()  # an answer that comes while a key is down must not undo it
    user.page.keyboard.up("ArrowLeft")
    user.page.keyboard.press("Shift+ArrowRight")
    user.sees(site.index.search(id=query, k=PAGE_SIZE, box=(41, 32, 103, 64)))
    user.page.keyboard.press("Escape")
    user.sees(site.index.search(id=query, k=PAGE_SIZE))


def test_what_is_too_small_is_called_so(user, site, query, tmp_path):
    user.visit(site.server, id=query)
    user.drag((user.place("#canvas", 0.2, 0.5), user.place("#canvas", 0.8, 0.5)))
    user.reads("#toast", "too small")
    assert not user.asked("box")
    user.visit(site.server, id=query, box="5,5,1,1")
    user.reads("#notice", "The box is too small")
    Image.new("RGB", (1, 1)).save(tmp_path / "dot.png")
    user.upload(tmp_path / "dot.png")
    user.reads("#notice", "The photo is too small")
    expect(user.page.locator(".card")).to_have_count(0)
    expect(user.button("Try again")).to_be_hidden()


@by_every_device
def test_quick_block_clicks_each_count_once_even_before_the_first_answer(user, site):
    image = site.query.read_bytes()
    automatic = set(site.index.search(image).answers[0].blocks)
    user.visit(site.server)
    with user.answers_delayed():
        user.page.set_input_files("#file", site.query)
        for block in (1, 5):
            user.press(f"Block {block}")
    user.sees(site.index.search(image, k=PAGE_SIZE, blocks=automatic ^ {1, 5}))
    with user.answers_delayed("**/api/**"):
        for block in (2, 3, 3, 4):
            user.press(f"Block {block}")
    user.sees(site.index.search(image, k=PAGE_SIZE, blocks=automatic ^ {1, 2, 4, 5}))
    user.press("Select automatically")
    expect(user.page.locator('#blocks [aria-pressed="true"]')).to_have_count(len(automatic))
    user.reads("#hint", "a guess at the subject")


@by_every_device
def test_each_mode_keeps_its_method_weights_blocks_and_box(user, site, query):
    in_place = {"method": "srob", "weights": "shape=0", "blocks": "2,5"}
    user.visit(site.server, id=query, **in_place)
    user.press("Box")
    user.reads("#toast", "the method srob and your weights")
    user.page.keyboard.press("ArrowRight")
    box = box_of(user)
    for mode in ("Anywhere", "Blocks"):
        user.press(mode)
    user.sees(site.index.search(id=query, k=PAGE_SIZE, **in_place))
    user.press("Box")
    user.sees(site.index.search(id=query, k=PAGE_SIZE, box=box))


def test_methods_and_weights_are_behind_a_fold_and_explained(user, site, query):
    user.visit(site.server, id=query)
    expect(user.page.locator("#method")).to_be_hidden()
    user.press(user.page.get_by_text("Method and weights"))
    user.page.select_option("#method", "srob")
    user.reads("#method-summary", "SROB paper")
    user.page.get_by_label("Weight of shape").fill("0")
    user.sees(site.index.search(id=query, k=PAGE_SIZE, method="srob", weights={"shape": 0}))
    assert all(user.page.locator("#weights small").all_inner_texts())
    user.reads("#unavailable", "regionseek ingest --neural")


def test_without_points_the_page_names_the_command_that_adds_them(user, site, query):
    user.visit(site.server, id=query, box="24,16,144,96")
    expect(user.page.locator("#needs-points")).to_be_visible()
    user.press("This very thing")
    user.reads("#banners .problem code", "regionseek ingest --points")
    user.press("Undo")
    user.sees(site.index.search(id=query, k=PAGE_SIZE, box="24,16,144,96"))
    expect(user.button("Things like this")).to_have_attribute("aria-pressed", "true")


def test_without_the_text_family_the_page_names_the_command_that_adds_it(user, site):
    user.visit(site.server)
    expect(user.page.locator("#needs-text")).to_be_visible()
    user.search_for("a cat")
    user.reads("#notice code", "regionseek ingest --text")
    user.press("Start over")
    expect(user.page.locator("#words")).to_have_value("")


@by_every_device
def test_clearing_the_folder_clears_the_filter_and_loses_no_click(user, site, query):
    user.visit(site.server, id=query, under="odd")
    user.press("Clear the folder")
    hits = site.index.search(id=query, k=PAGE_SIZE)
    user.sees(hits)
    user.page.keyboard.type("even")
    user.press(user.on_hit(hits[0], "More like this"))  # leaving the field applies it
    assert (user.asked("under"), user.asked("like")) == (["even"], [hits[0].content_id])


@by_every_device
def test_a_near_miss_of_a_folder_keeps_the_hits_and_gets_a_suggestion(user, site, query):
    user.visit(site.server, id=query)
    user.page.fill("#folder", "evens ")
    expect(user.page.locator("#folders option")).to_have_count(1)
    expect(user.page.locator("#folders option")).to_have_attribute("value", "even")
    user.page.keyboard.press("Enter")
    user.reads("#banners", "No indexed image is in that folder")
    user.sees(site.index.search(id=query, k=PAGE_SIZE))
    expect(user.button("Try again")).to_be_hidden()
    user.press("Use even")
    user.sees(site.index.search(id=query, k=PAGE_SIZE, under=site.photos / "even"))
    expect(user.page.locator("#folder")).to_have_value("even")


@by_every_device
def test_dates_filter_the_sample_and_the_hits(user, site):
    user.visit(site.server)
    user.press(user.page.locator("#dates summary"))
    user.page.fill("#since", "2020-01-02")
    user.page.fill("#until", "2020-01-05")
    expect(user.page.locator(".card")).to_have_count(4)
    user.press("Search with 01.jpg")
    hits = site.index.search(site.photos / "odd/01.jpg", since="2020-01-02", until="2020-01-05")
    user.sees(hits)
    (note,) = hits.notes
    user.reads("#banners", note[1:])


@pytest.mark.parametrize("device", ["touch"])
def test_fingers_on_the_photo_scroll_and_zoom(user, site, query):
    user.visit(site.server, id=query)
    user.drag((user.place("#canvas", 0.4, 0.9), user.place("#canvas", 0.5, 0.5)))
    expect(user.page.locator("html")).not_to_have_js_property("scrollTop", 0)
    assert not user.asked("box") + user.asked("blocks")

    user.visit(site.server, id=query, box="24,16,144,96")
    user.drag(*((user.place("#canvas", 0.5 + side / 8), user.place("#canvas", 0.5 + side / 2)) for side in (-1, 1)))
    assert user.page.evaluate("visualViewport.scale") > 1
    assert box_of(user) == [24, 16, 144, 96]
