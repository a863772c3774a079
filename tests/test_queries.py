"""What callers may pass as queries, boxes and keywords."""

import dataclasses
import json
import os
import subprocess
import sys
import typing

import numpy as np
import pytest
import threadpoolctl
from PIL import Image

import regionseek
from conftest import REPOSITORY
from reference import answer
from regionseek import ImageUnavailable, InvalidOption
from regionseek.evaluation import EvaluationKeywords, EvaluationOptions
from regionseek.ingest.options import IngestKeywords, IngestOptions
from regionseek.search.options import SearchKeywords, SearchOptions
from scenes import save_scene


def test_fractional_and_overhanging_boxes_are_rounded_and_clipped(index, photos):
    query = photos / "04.jpg"  # 192x128
    for given, meant in [
        ((10.4, 19.6, 50.2, 40.1), (10, 20, 51, 40)),
        (np.array([-20, 100, 80, 500], np.float32), (0, 100, 60, 28)),
        ("150.0, -3, 100, 60", (150, 0, 42, 57)),
    ]:
        results = index.search(query, box=given)
        assert results.answers[0].box == meant
        assert list(results) == list(index.search(query, box=meant))
    for box, cause in [((192, 0, 5, 5), "outside"), ((0.1, 0.2, 0.5, 0.5), "in pixels"), ((0, 0, np.nan, 5), "four")]:
        with pytest.raises(InvalidOption, match=cause):
            index.search(query, box=box)


def test_buffers_are_bytes(index, photos):
    data = (photos / "04.jpg").read_bytes()
    assert list(index.search(bytearray(data))) == list(index.search(memoryview(data))) == list(index.search(data))


def test_no_k_gives_all_within_the_distance(index, photos):
    everything = index.search(photos / "04.jpg", 100)
    assert list(index.search(photos / "04.jpg", None, max_distance=everything[9].distance)) == everything[:10]
    with pytest.raises(InvalidOption, match="max_distance"):
        index.search(photos / "04.jpg", None)


def test_an_empty_list_of_folders_is_nowhere(index, photos):
    assert not index.search(photos / "04.jpg", under=[])
    assert not index.sample(3, under=[])
    assert not index.duplicates(under=[])


def test_a_date_filter_counts_the_images_with_no_date(index, photos):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:06:01 10:00:00"
    save_scene(photos / "dated.jpg", 50, exif=exif)
    index.ingest(workers=1)
    assert index.search(photos / "04.jpg", since="2019").notes == [
        "the date filter left out 12 images with no date taken"
    ]
    assert not index.search(photos / "04.jpg").notes


def test_an_overwritten_file_is_never_taken_for_the_indexed_image(index, photos, tmp_path):
    hit = index.search(photos / "04.jpg")[0]
    save_scene(photos / "04.jpg", 77)
    for options in ({"box": (10, 10, 50, 50)}, {"tau": 0.3}):
        with pytest.raises(ImageUnavailable, match="has changed"):
            index.search(id=hit.content_id, **options)
    index.search(id=hit.content_id, k=1).write(tmp_path / "hits.html")
    assert "<img" not in (tmp_path / "hits.html").read_text()


@pytest.mark.parametrize(
    "table",
    [
        "path,x,y,w,h\n{a},10,20,60,50\n{b},,,,\n",
        "My crops\n\nImage;Label;Left;Top;Width;Height\r\n{a};cup;10,2;20;59,8;50\r\n;;;;;\r\n{b};cat;;;;\r\n",
        'file,box\n{a},"[10, 20, 60, 50]"\n{b},\n',
    ],
)
def test_each_query_of_a_list_can_have_its_own_box(cli, index, photos, table):
    first, second = photos / "04.jpg", photos / "05.jpg"
    expected = answer(index.search(first, 3, box=(10, 20, 60, 50))) + answer(index.search(second, 3, anywhere=True))
    assert answer(index.search([(first, (10, 20, 60, 50)), second], 3)) == expected
    (photos.parent / "queries.csv").write_text(table.format(a="photos/04.jpg", b=second))
    done = cli("search", "--from", photos.parent / "queries.csv", "-k", 3, "--json", "--index", index.path)
    assert [(row["path"], row["distance"]) for row in json.loads(done.stdout)] == expected


def test_a_folder_of_queries_that_cannot_be_listed_is_a_failure(index, photos, monkeypatch):
    save_scene(photos / "locked" / "a.jpg", 50)
    scandir = os.scandir

    def refusing(folder):
        if os.fsdecode(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)  # permissions do not stop root, who runs CI
    results = index.search(photos, 1)
    assert len(results) == 12
    assert results.failures == [f"cannot list {photos / 'locked'}, so its queries are left out"]


@pytest.mark.parametrize(
    ("keywords", "options"),
    [(SearchKeywords, SearchOptions), (IngestKeywords, IngestOptions), (EvaluationKeywords, EvaluationOptions)],
)
def test_the_typed_keywords_are_the_options(keywords, options):
    assert set(typing.get_type_hints(keywords)) == {field.name for field in dataclasses.fields(options)} - {"k"}


def test_mypy_rejects_a_misspelt_keyword(tmp_path):
    pytest.importorskip("mypy")
    script = tmp_path / "script.py"
    script.write_text("from regionseek import Index\n\nIndex().search('a.jpg', exclude_slef=True, anywhere=True)\n")
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "engine", script], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert 'Unexpected keyword argument "exclude_slef"' in done.stdout
    assert "Found 1 error" in done.stdout


def test_the_package_shows_only_its_public_names():
    assert dir(regionseek) == sorted(regionseek.__all__)
    assert all(hasattr(regionseek, name) for name in dir(regionseek))


def test_verbose_shows_the_engines_log(cli, index, photos):
    search = "search", photos / "04.jpg", "--index", index.path
    assert "searching 12 images by regions" in cli(*search, "--verbose").stderr
    assert not cli(*search).stderr


@pytest.mark.parametrize("fault", ["damaged", "unwritable"])
def test_numbas_cache_cannot_stop_a_search(tmp_path, fault):
    (tmp_path / "loop.py").write_text(
        "from regionseek.compiling import compiled\n\n\n"
        "@compiled('int64(int64)')\ndef double(number):\n    return 2 * number\n\n\nprint(double(21))\n"
    )

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=environment, text=True)

    assert run() == "42\n"
    for path in (files := list(tmp_path.glob("cache/*/*.nb?"))):
        path.write_bytes(path.read_bytes()[:20])
        if fault == "unwritable":
            path.unlink()
            path.mkdir()
    assert files
    assert run() == "42\n"


@pytest.mark.parametrize("command", [(), ("search",), ("ingest",)])
def test_help_shows_no_value_after_a_flag(cli, command):
    assert "bool" not in cli(*command, "--help").stdout.lower()


def test_a_box_of_an_example_or_of_an_explained_image_counts(index, photos):
    query, example, box = photos / "04.jpg", photos / "05.jpg", (10, 10, 50, 50)
    liked = list(index.search(query, like=[(example, box)]))
    assert liked == list(index.search(query, like=[(example, box)], anywhere=True))
    assert liked != list(index.search(query, like=[example], anywhere=True))
    assert index.explain((query, box), example).distance == index.explain(query, example, box=box).distance
    assert list(index.search((query, "10,10,50,50"))) == list(index.search(query, box=box))
    hit = index.search(query, box=box)[0]
    assert hit.box is not None
    assert index.search((hit, None)).answers[0].box is None


def test_slices_of_one_mapped_array_are_different_queries(index, photos, tmp_path):
    np.save(tmp_path / "all.npy", [np.asarray(Image.open(photos / name)) for name in ("04.jpg", "05.jpg")])
    mapped = np.load(tmp_path / "all.npy", mmap_mode="r")
    results = index.search([mapped[0], mapped[1], mapped[1].copy()], np.int64(1), candidates=np.int64(12))
    assert [hit.relative_path for hit in results] == ["04.jpg", "05.jpg", "05.jpg"]
    assert results[0].query_id != results[1].query_id == results[2].query_id


@pytest.mark.parametrize("options", [{"weights": "color=0,texture=0"}, {"anywhere": True}, {}])
@pytest.mark.parametrize("images", [40, 300])
def test_candidates_are_counted_in_images_even_among_plain_pictures(tmp_path, options, images):
    (folder := tmp_path / "plain").mkdir()
    for number, colour in enumerate(np.random.default_rng(0).integers(0, 256, (images, 3)).tolist()):
        Image.new("RGB", (48, 48), tuple(colour)).save(folder / f"{number}.png")
    index = regionseek.Index(tmp_path / "plain.index")
    index.ingest(folder, workers=1)
    assert len(index.search(folder / "0.png", 30, candidates=30, **options)) == 30


def test_a_file_in_two_indexes_is_listed_the_same_by_every_search(index, photos, tmp_path):
    inner = regionseek.Index(tmp_path / "outer.index")
    save_scene(photos / "b" / "12.jpg", 12)
    index.ingest(workers=1)
    inner.ingest(photos / "b", workers=1)
    both = regionseek.Index([index.path, inner.path])
    for options in ({}, {"box": (0, 0, 90, 90)}):
        found = list(both.search(photos / "b" / "12.jpg", 3, **options))
        assert found == list(both.search(photos / "b" / "12.jpg", 3, exhaustive=True, **options))
        assert len({hit.path for hit in found}) == 3


def test_the_callers_blas_threads_are_left_as_they_were(index, photos):
    index.ingest(points=True, workers=1)
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.ThreadpoolController()
        counts = [library["num_threads"] for library in before.info()]
        index.search(photos, same=True)
        assert [library["num_threads"] for library in before.info()] == counts
