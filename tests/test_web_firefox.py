"""The page's main flow in Firefox, which Playwright drives only in a build of its own."""

import json
import shutil
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from conftest import absent
from web_browser import PAGE_SIZE
from web_fixtures import site as site

PREFERENCES = {
    "marionette.port": 0,
    # It talks to the page's server and to nothing else.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


def wait_for(condition):
    return Wait(None, timeout=120).until(lambda _: condition())


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        absent("no firefox is on PATH")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    port_file = tmp_path / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = Marionette("127.0.0.1", int(wait_for(lambda: port_file.exists() and port_file.read_text())))
            driver.start_session({"strictFileInteractability": False})
            driver.timeout.implicit = 60
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_upload_drag_mark_open_and_go_back(firefox, site):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def wait_to_see(hits):
        read = """return [...document.querySelectorAll('[aria-busy="false"] .card .name')].map((name) => name.title)"""
        wait_for(lambda: firefox.execute_script(read) == [hit.path for hit in hits])

    def drag(start, end):
        """From and to offsets from the middle of the query, as shares of its size."""
        canvas, mouse = find("#canvas"), firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        start, end = ((round(x * canvas.rect["width"]), round(y * canvas.rect["height"])) for x, y in (start, end))
        mouse.pointer_move(*start, origin=canvas).pointer_down().pointer_move(
            *end, origin=canvas
        ).pointer_up().perform()
        return [int(number) for number in parse_qs(urlsplit(firefox.get_url()).query)["box"][0].split(",")]

    image = site.query.read_bytes()
    firefox.navigate(site.server.sign_in_url)
    find(".card")
    find("#file").send_keys(str(site.query))
    wait_to_see(site.index.search(image, k=PAGE_SIZE))

    assert drag((-0.25, -0.25), (0.25, 0.25)) == pytest.approx([150, 100, 300, 200], abs=4)
    box = drag((0, 0), (0.1, 0))
    assert box == pytest.approx([210, 100, 300, 200], abs=6)
    hits = site.index.search(image, k=PAGE_SIZE, box=box)
    wait_to_see(hits)
    find('[data-rank="4"] .like').click()
    refined = site.index.search(image, k=PAGE_SIZE, box=box, like=hits[3])
    wait_to_see(refined)

    find('[data-rank="1"] .cell').click()
    firefox.get_active_element().send_keys(Keys.ARROW_RIGHT)
    assert find("#viewer .path").get_property("textContent") == refined[1].path
    wait_for(lambda: find("#viewer img").get_property("naturalWidth") or find("#viewer .picture").text)
    firefox.go_back()
    wait_for(lambda: firefox.get_active_element() == find('[data-rank="2"] .cell'))
