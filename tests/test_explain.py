import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from regionseek import Indexed, InvalidOption, RegionseekError
from scenes import save_scene, scene

MODES = [
    *({"method": method} for method in ("regions", "scene", "srob", "3rcs", "3rcs-l1")),
    {"blocks": "1,5", "weights": "color=2,shape=0"},
    {"tau": 0.3},
    {"box": "20,10,90,70"},
    {"anywhere": True},
]


@pytest.mark.parametrize("options", MODES, ids=str)
def test_the_numbers_are_those_of_search(index, photos, options):
    hit = index.search(photos / "01.jpg", k=4, **options)[-1]
    for match in (hit, hit.path):
        why = index.explain(photos / "01.jpg", match, **options)
        assert (why.distance, why.distances, why.match_box) == (hit.distance, hit.distances, hit.box)
        assert (why.blocks, why.match) == (hit.blocks, hit.path)
    for label, by_block in why.block_distances.items():
        assert np.mean(list(by_block.values())) == pytest.approx(hit.distances[label])


def test_only_the_block_that_was_painted_over_is_far(index):
    original = scene(40)
    painted = original.copy()
    painted[46:82, 132:188] = 255, 0, 255
    by_block = index.explain(original, painted, blocks="all").block_distances
    assert {label: [block for block, far in blocks.items() if far] for label, blocks in by_block.items()} == {
        "color": [6],
        "texture": [6],
    }


def test_the_picture_shows_the_selected_blocks_in_colour(index):
    def red_pixels(blocks):
        picture = Image.open(io.BytesIO(index.explain(red, blocks=blocks)._repr_png_()))
        return (np.asarray(picture) == (200, 0, 0)).all(axis=2).sum()

    red = Image.new("RGB", (300, 300), (200, 0, 0))
    assert red_pixels("1,5,9") / red_pixels("5") == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("size", [(1, 1), (2000, 3), (3, 2000)])
def test_a_blank_image_of_any_shape_falls_back_to_all_blocks(index, size):
    blank = Image.new("RGB", size, "grey")
    why = index.explain(blank, blank)
    assert (why.fallback, why.blocks, why.distance) == (True, tuple(range(1, 10)), 0)


@pytest.mark.parametrize("options", [{}, {"anywhere": True}], ids=str)
def test_indexed_images_need_no_files(index, photos, options):
    first, second = index.search(photos / "01.jpg", k=2)
    query = Indexed(first.content_id)
    online = index.explain(query, second, **options)
    shutil.rmtree(photos)
    offline = index.explain(query, second, **options)
    assert offline.to_dict() == online.to_dict()
    assert offline.png != online.png


def test_a_figure_is_replaced_but_a_photo_never(index, photos, tmp_path):
    index.explain(photos / "01.jpg", output=tmp_path / "why.png")
    second = index.explain(photos / "02.jpg", output=tmp_path / "why.png")
    assert (tmp_path / "why.png").read_bytes() == second.png
    photo = save_scene(tmp_path / "photo.png", 1)
    before = photo.read_bytes()
    with pytest.raises(RegionseekError, match="never overwritten"):
        index.explain(photos / "01.jpg", output=photo)
    assert photo.read_bytes() == before


def test_further_examples_are_refused(index, photos):
    with pytest.raises(InvalidOption, match="one query with one match"):
        index.explain(photos / "01.jpg", photos / "02.jpg", unlike=photos / "03.jpg")


def test_the_command(cli, index, photos, tmp_path):
    query = save_scene(tmp_path / f"{'long ' * 40}\udcff\n写真.jpg", 30)
    hit = index.search(query, k=1)[0]
    command = "explain", query, hit.content_id, "--index", index.path, "--output", tmp_path / "why.png"
    document = json.loads(cli(*command, "--json").stdout)
    assert (document["blocks"], document["distance"]) == (list(hit.blocks), hit.distance)
    assert document["fallback"] == index.search(query).answers[0].fallback
    assert list(document["block_distances"]["color"]) == list(map(str, hit.blocks))
    with Image.open(tmp_path / "why.png") as figure:
        assert figure.format == "PNG"
    assert f"distance {hit.distance:.4f}" in cli(*command).stdout
