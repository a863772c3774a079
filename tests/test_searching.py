import io
import shutil
from datetime import date

import numpy as np
import pytest
from PIL import Image

from reference import answer
from regionseek import Index, Indexed, InvalidOption, UnreadableImage
from scenes import save_scene, scene


def names(results):
    return sorted(hit.relative_path for hit in results)


def test_every_kind_of_query_gives_the_same_hits(index, photos):
    path = photos / "04.jpg"
    expected = index.search(path)
    for query in (
        str(path),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        expected[0].content_id,
        Image.open(path),
        np.asarray(Image.open(path)),
        expected[0],
    ):
        assert answer(index.search(query)) == answer(expected)
    assert answer(index.search(id=expected[0].content_id.upper())) == answer(expected)
    assert answer(index.search(like=path)) == answer(expected)
    assert expected.to_arrow()["path"].to_pylist() == [hit.path for hit in expected]


def test_among_copies_the_querys_own_path_is_first_and_all_are_self(index, photos):
    for name in ("a.jpg", "z.jpg"):
        shutil.copy(photos / "04.jpg", photos / name)
    index.ingest()
    assert [hit.relative_path for hit in index.search(photos / "z.jpg", 3)] == ["z.jpg", "04.jpg", "a.jpg"]
    assert answer(index.search(photos / "z.jpg", 5, exclude_self=True)) == answer(index.search(photos / "z.jpg"))[3:8]
    assert index.search(Image.open(photos / "z.jpg"), exclude_self=True)[0].distance > 0


def test_a_query_without_an_object_uses_all_blocks_and_says_so(index):
    [found] = index.search(np.zeros((50, 50, 3), np.uint8)).answers
    assert (found.blocks, found.fallback) == (tuple(range(1, 10)), True)


def test_thresholds_change_the_blocks_of_a_file_and_of_an_id(index, photos):
    hit = index.search(photos / "04.jpg")[0]
    wider = index.search(photos / "04.jpg", tau=0, alpha=0, beta=1)[0].blocks
    assert set(hit.blocks) < set(wider)
    assert index.search(id=hit.content_id, tau=0, alpha=0, beta=1)[0].blocks == wider


def test_filters_apply_before_the_top_k_is_cut(index, photos):
    for seed, (name, size, taken) in enumerate(
        [("tall", (300, 500), "2019:12:31 23:59:59"), ("wide", (900, 600), "2020:06:30 12:00:00")], 50
    ):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = taken
        save_scene(photos / "trip" / f"{name}.jpg", seed, size, exif=exif)
    save_scene(photos / "trip2" / "other.jpg", 60)
    index.ingest()
    query, tall, wide = photos / "00.jpg", "trip/tall.jpg", "trip/wide.jpg"
    cases = [
        ({"under": photos / "trip"}, [tall, wide]),
        ({"since": "2020"}, [wide]),
        ({"until": "2019-12"}, [tall]),
        ({"since": date(2019, 12, 31), "until": "2020-06-30"}, [tall, wide]),
        ({"min_size": "500x300"}, [tall, wide]),
        ({"min_size": "0.1 MP", "max_size": "0.2mp"}, [tall]),
        ({"min_size": f"{(photos / wide).stat().st_size}B"}, [wide]),
        ({"since": "2030"}, []),
    ]
    for filters, expected in cases:
        for effort in ({}, {"exhaustive": True}, {"candidates": 2}):
            assert names(index.search(query, 2, **filters, **effort)) == expected
    everything = index.search(query)
    assert list(index.search(query, max_distance=everything[3].distance)) == everything[:4]


def test_a_box_is_found_elsewhere_in_pixels_of_the_upright_original(index, photos, tmp_path):
    thing = np.random.default_rng(0).choice(np.array([(255, 0, 255), (0, 255, 255)], np.uint8), (10, 15))
    thing = np.kron(thing, np.ones((40, 40, 1), np.uint8))
    query, target = scene(70, (1800, 1200)), scene(71, (1800, 1200))
    query[100:500, 200:800], target[800:, 1200:] = thing, thing
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(target)).save(photos / "target.jpg", exif=exif)
    index.ingest()
    for results in (index.search(query, box=(200, 100, 600, 400)), index.search(thing, anywhere=True)):
        assert (results[0].relative_path, results[0].box) == ("target.jpg", (1200, 800, 600, 400))
    again = index.search(Indexed(results[0].content_id, results[0].box), anywhere=True)[0]
    assert (again.box, again.distance) == (results[0].box, pytest.approx(0, abs=0.01))
    assert index.search(photos / "00.jpg", anywhere=True)[0].box == (0, 0, 192, 128)
    assert index.search(photos / "00.jpg")[0].box is None


def test_one_unreadable_query_does_not_stop_a_batch(index, photos):
    results = index.search([photos / "00.jpg", b"junk", photos / "01.jpg"], 1)
    assert (names(results), len(results.failures)) == (["00.jpg", "01.jpg"], 1)
    with pytest.raises(UnreadableImage, match="no query could be used"):
        index.search([b"junk", b""])
    with pytest.raises(InvalidOption, match="a query is"):
        index.search(42)


def test_three_indexes_answer_as_one_of_everything(tmp_path):
    for seed in range(45):
        save_scene(tmp_path / "all" / str(seed % 3) / f"{seed}.jpg", seed % 40)
    whole = Index(tmp_path / "whole")
    whole.ingest([tmp_path / "all" / name for name in "012"])
    for name, folders in {"a": "0", "b": "1", "c": "20"}.items():  # one folder is in two of them
        Index(tmp_path / name).ingest([tmp_path / "all" / folder for folder in folders])
    together = Index([tmp_path / name for name in "abc"])
    for options in (
        {},
        {"method": "srob"},
        {"anywhere": True},
        {"exclude_self": True},
        {"under": tmp_path / "all" / "1"},
    ):
        assert list(together.search(tmp_path / "all", 7, **options)) == list(
            whole.search(tmp_path / "all", 7, **options)
        )
    with pytest.raises(InvalidOption, match="several indexes"):
        together.ingest()
