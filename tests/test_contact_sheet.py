import base64
import io
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from regionseek.render.contact_sheet import NOTEBOOK_HITS, write_page
from scenes import save_scene, scene


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def images(self):
        sources = (attributes["src"] for tag, attributes in self.elements if tag == "img")
        encoded = (source.removeprefix("data:image/jpeg;base64,") for source in sources)
        return [Image.open(io.BytesIO(base64.b64decode(text, validate=True))) for text in encoded]

    def boxes(self):
        """x, y, w, h as shares of the picture."""
        styles = (attributes["style"] for _, attributes in self.elements if attributes.get("class") == "rs-box")
        return np.array([re.findall(r"([\d.]+)%", style) for style in styles], float) / 100


@pytest.fixture
def written(tmp_path):
    def write(results):
        results.write(tmp_path / "hits.html")
        return Page((tmp_path / "hits.html").read_text("utf-8"))

    return write


def test_a_streamed_batch_shows_each_query_and_then_its_hits(index, photos, written):
    answers = index.search(photos, k=3).answers
    page = written(index.search_batch(photos, k=3))
    paths = [path for answer in answers for path in (answer.name, *(hit.path for hit in answer.hits))]
    for shown, path in zip(page.images(), paths, strict=True):
        assert np.abs(np.asarray(shown, int) - np.asarray(Image.open(path))).mean() < 5
    distances = [text for text in page.texts if re.fullmatch(r"\d\.\d{4}", text)]
    assert distances == [f"{hit.distance:.4f}" for answer in answers for hit in answer.hits]


def test_writing_starts_before_the_last_answer_is_made(index, photos):
    results, file, sizes = index.search(photos / "01.jpg", k=1), io.BytesIO(), []

    def answers():
        for _ in range(400):
            sizes.append(file.tell())
            yield results.answers[0]

    write_page(answers(), results.method, results.weights, file)
    assert sizes[-1] > file.tell() / 2


def test_shares_are_weighted(index, photos, written):
    results = index.search(photos / "01.jpg", k=1, exclude_self=True, weights="color=1,texture=3,shape=0")
    color = results[0].distances["color"] / results[0].distance
    assert [text for text in written(results).texts if text.endswith("%")] == [f"{color:.0%}", f"{1 - color:.0%}"]


def test_blocks_and_boxes_are_drawn_in_place(index, photos, written):
    in_place = written(index.search(photos / "01.jpg", k=1, blocks="3,4"))
    assert in_place.boxes() * 3 == pytest.approx(np.array([[2, 0, 1, 1], [0, 1, 1, 1]]), abs=0.001)
    results = index.search(photos / "01.jpg", k=2, box="20,10,90,70")
    expected = np.array([(20, 10, 90, 70), *(hit.box for hit in results)])
    assert written(results).boxes() * (192, 128, 192, 128) == pytest.approx(expected, abs=0.02)


def test_names_stay_text_and_nothing_is_loaded(index, photos, written):
    query = save_scene(photos / '"><script src=x>&amp;\n\udcff.jpg', 30)
    index.ingest(workers=1)
    page = written(index.search(query, k=1))
    assert '"><script src=x>&amp;\\n\\xff.jpg' in page.texts
    assert not {tag for tag, _ in page.elements} & {"script", "link", "a", "iframe"}
    assert len(page.images()) == 2


def test_offline_images_get_a_placeholder(index, photos, written):
    results = index.search([scene(1), index.search(photos / "02.jpg")[0]], k=2)
    shutil.rmtree(photos)
    page = written(results)
    assert (len(page.images()), page.texts.count("offline or changed")) == (1, 5)


def test_a_notebook_gets_a_bounded_part_with_styles_of_its_own(index, photos):
    page = Page(index.search(photos, k=12)._repr_html_())
    assert sum(attributes.get("alt", "").startswith("hit") for _, attributes in page.elements) == NOTEBOOK_HITS
    assert any(f"{NOTEBOOK_HITS} of 144 hits" in text for text in page.texts)
    selectors = [part.strip() for rule in re.findall(r"([^{}]+)\{", page.texts[0]) for part in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".regionseek"}
