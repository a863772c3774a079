"""A browser on the served page, and a user's hands: mouse, fingers and keys, with a server that can be kept waiting."""

import shutil
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import absent

PAGE_SIZE = 24
DESKTOP = {"viewport": {"width": 1100, "height": 640}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        absent("no chromium is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-gpu"]
        )


@pytest.fixture(scope="module")
def tabs(browser):
    """One tab for each device, shared by a module's tests: a new one costs more than most tests do."""
    opened = {}

    def tab(device):
        if device not in opened:
            screen = PHONE if device == "touch" else DESKTOP
            # Painting is most of the tests' cost, and half the scale has a quarter of the pixels.
            context = browser.new_context(
                **screen,
                device_scale_factor=0.5,
                reduced_motion="reduce",
                permissions=["clipboard-read", "clipboard-write"],
            )
            context.set_default_timeout(60_000)
            opened[device] = context.new_page()
        return opened[device]

    return tab


@pytest.fixture
def device():
    """Tests that are parametrized by it run by "touch" and "keyboard" too."""
    return "mouse"


by_every_device = pytest.mark.parametrize("device", ["mouse", "touch", "keyboard"])


@pytest.fixture
def user(tabs, device):
    """Fails the test on a script error, an alert, or a request to anywhere but loopback."""
    page, surprises = tabs("touch" if device == "touch" else "mouse"), []
    listeners = {
        "pageerror": lambda error: surprises.append(error),
        "dialog": lambda dialog: (surprises.append(dialog.message), dialog.dismiss()),
        "request": lambda request: "http://127.0.0.1:" in request.url or surprises.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield User(page, device)
    page.unroute_all(behavior="ignoreErrors")
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not surprises


class User:
    def __init__(self, page, device):
        self.page = page
        self.device = device

    def visit(self, server, **search):
        self.page.goto(f"{server.url}?{urlencode({'token': server.token} | search, doseq=True)}")
        self.settle()

    def settle(self):
        expect(self.page.locator("#results")).to_have_attribute("aria-busy", "false")

    def upload(self, path):
        self.page.set_input_files("#file", path)
        self.settle()

    def search_for(self, words):
        self.page.get_by_label("Words", exact=True).fill(words)
        self.page.keyboard.press("Enter")

    def asked(self, name):
        """A parameter of the page's address."""
        return parse_qs(urlsplit(self.page.evaluate("location.href")).query).get(name, [])

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, target):
        target = self.button(target) if isinstance(target, str) else target
        {"mouse": target.click, "touch": target.tap, "keyboard": lambda: target.press("Enter")}[self.device]()

    def on_hit(self, hit, label):
        return self.page.locator(f'.card[data-id="{hit.content_id}"]').get_by_label(label)

    def place(self, selector, x=0.5, y=0.5):
        """On the screen, from shares of an element's width and height."""
        frame = self.page.locator(selector).bounding_box()
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    def drag(self, *strokes):
        """Each stroke is a (start, end) pair of places; several are the fingers of one gesture."""
        if self.device != "touch":
            ((start, end),) = strokes
            for place, change in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
                self.page.mouse.move(*place, steps=3)
                change()
            return
        screen = self.page.context.new_cdp_session(self.page)
        for share in (0, 0.25, 0.5, 0.75, 1, 1):
            fingers = [{"x": x0 + share * (x1 - x0), "y": y0 + share * (y1 - y0)} for (x0, y0), (x1, y1) in strokes]
            screen.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if share else "touchStart", "touchPoints": fingers}
            )
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        screen.detach()

    def drop(self, path):
        """As from a file manager."""
        screen = self.page.context.new_cdp_session(self.page)
        dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            screen.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": dragged})
        screen.detach()

    @contextmanager
    def answers_delayed(self, requests="**/api/search?*"):
        """The requests made meanwhile reach the server afterwards, the last first."""
        held, holding = [], True
        self.page.route(requests, lambda route: held.append(route) if holding else route.continue_())
        yield
        holding = False
        for route in reversed(held):
            route.continue_()

    def download(self, label):
        with self.page.expect_download() as started:
            self.press(label)
        return started.value.path()

    def sees(self, hits):
        assert hits
        expect(self.page.locator(".card .number")).to_have_text([f"{hit.distance:.3f}" for hit in hits])
        self.settle()
        shown = self.page.locator(".card .name").evaluate_all("names => names.map((name) => name.title)")
        assert shown == [hit.path for hit in hits]

    def reads(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)
