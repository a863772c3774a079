"""The page and the API on an index with points: this very thing, things like it, and copies."""

import shutil

import pyarrow.parquet as pq
import pytest
from PIL import Image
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

CORNER = 60, 40  # where the cup is pasted into a photo of grass
CUP = 160, 20, 270, 280


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finding").resolve()
    photos, query = folder / "photos", REPOSITORY / "data/queries/coffee.jpg"
    for name in ("astronaut", "coffee", "rocket", "brick"):
        shutil.copytree(REPOSITORY / "data/photos" / name, photos / name)
    x, y, width, height = CUP
    lawn = Image.open(REPOSITORY / "data/photos/grass/grass-1.jpg").convert("RGB").resize((600, 400), Image.BICUBIC)
    lawn.paste(Image.open(query).crop((x, y, x + width, y + height)), CORNER)
    lawn.save(photos / "pasted.png")
    shutil.copytree(photos / "rocket", photos / "backup")
    for name in ("astronaut", "brick"):
        for number in (1, 2, 3):
            with Image.open(photos / name / f"{name}-{number}.jpg") as original:
                original.save(photos / "backup" / f"{name}  {number}.png")
    index = Index(folder / "index")
    index.ingest(photos, points=True, workers=1)
    with serving(index.path) as server, connect(server) as client:
        yield Site(server, client, index, photos, query)


def test_the_api_gives_the_outline_and_matches_of_the_very_thing(site):
    asked = {"box": ",".join(map(str, CUP)), "same": True}
    hits = site.client.post("/api/search", params=asked, content=site.query.read_bytes()).json()["hits"]
    assert {hit["relative_path"].partition("/")[0] for hit in hits} == {"coffee", "pasted.png"}
    assert [hit["matches"] for hit in hits] == [hit.matches for hit in site.index.search(site.query, **asked)]
    (pasted,) = (hit for hit in hits if hit["relative_path"] == "pasted.png")
    (left, top), (right, bottom) = CORNER, (CORNER[0] + CUP[2], CORNER[1] + CUP[3])
    corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    assert pasted["outline"] == [pytest.approx(corner, abs=5) for corner in corners]


def test_the_collection_gives_the_terms_that_a_search_uses(site):
    collection, query = site.client.get("/api/collection").json(), {"id": site.id_of("pasted.png"), "anywhere": True}
    for name in (collection["default_method_anywhere"], "points"):
        assert (
            site.client.get("/api/search", params=query | {"method": name}).json()["weights"]
            == collection["methods"][name]["anywhere"]
        )
    assert (
        site.client.get("/api/search", params=query).json()["method"]
        == collection["default_method_anywhere"]
        != "regions"
    )


@by_every_device
def test_things_like_this_and_this_very_thing(user, site):
    query, box = site.id_of("pasted.png"), (*CORNER, *CUP[2:])
    user.visit(site.server, id=query, box=",".join(map(str, box)))
    alike = site.index.search(id=query, box=box, k=PAGE_SIZE)
    user.sees(alike)
    checked = [hit for hit in alike if hit.outline]
    expect(user.page.locator(".card .badge")).to_have_text([f"{hit.matches} points" for hit in checked])
    expect(user.page.locator(".divider + .card")).to_have_attribute("data-rank", str(checked[-1].rank + 1))
    assert pq.read_table(user.download("Parquet"))["outline"] == alike.to_arrow()["outline"]

    with user.answers_delayed():
        for choice in ("This very thing", "Things like this", "This very thing"):
            user.press(choice)
    same = site.index.search(id=query, box=box, same=True)
    user.sees(same)
    drawn = user.page.locator(".card polygon").evaluate_all(
        "all => all.map(({ points }) => [...points].map(({ x, y }) => [x, y]))"
    )
    assert drawn == [list(map(list, hit.outline)) for hit in same]

    user.page.fill("#folder", "rocket")
    user.page.keyboard.press("Enter")
    user.reads("#notice", "No image could be confirmed")
    user.press("Show things like this")
    user.sees(site.index.search(id=query, box=box, under=site.photos / "rocket"))


def test_a_plain_query_is_said_to_have_too_little_detail(user, site, tmp_path):
    Image.new("RGB", (200, 200), "red").save(tmp_path / "red.png")
    user.visit(site.server)
    user.upload(tmp_path / "red.png")
    for choice in ("Anywhere", "This very thing"):
        user.press(choice)
    user.reads("#notice", "The query has too little detail to check.")


@by_every_device
def test_copies_are_shown_side_by_side(user, site):
    def sees(groups):
        expect(user.page.locator("#copies .path")).to_have_text([path for group in groups for path in group])
        assert [row.locator(".card").count() for row in user.page.locator("#copies > li").all()] == list(
            map(len, groups)
        )

    groups = site.index.duplicates()
    assert len(groups) == 14
    user.visit(site.server)
    with user.answers_delayed("**/api/duplicates?*"):
        user.press(user.page.get_by_role("link", name="Copies"))
        user.reads("#summary", "Comparing the files")
    sees(groups[:12])
    user.press("Next")
    sees(groups[12:])
    user.page.fill("#folder", "rocket")
    user.page.keyboard.press("Enter")
    user.reads("#notice", "No copies")


def test_a_copy_that_has_gone_is_not_offered_again(index, photos):
    copy = shutil.copy(photos / "00.jpg", photos / "copy.jpg")
    index.ingest(workers=1)
    with serving(index.path) as server, connect(server) as client:
        (group,) = client.get("/api/duplicates").json()["groups"]
        assert {member["bytes"] for member in group["members"]} == {copy.stat().st_size}
        (photos / "00.jpg").unlink()
        answer = client.get("/api/duplicates").json()
    assert answer["groups"] == []
    assert "00.jpg" in answer["notes"][0]


def test_similar_photos_are_shown_apart_from_copies(user, site):
    (group,) = site.index.duplicates(site.photos / "coffee", similar=True)
    user.visit(site.server, copies=True, under="coffee")
    user.reads("#notice", "No copies")
    user.press("Similar")
    expect(user.page.locator("#copies .path")).to_have_text(group)
    user.reads("#copies-advice", "not safe to delete")
    expect(user.page.get_by_text("best copy")).to_have_count(0)
