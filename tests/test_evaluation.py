import json
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from conftest import REPOSITORY
from regionseek import Index, InvalidOption, MissingExtra, RegionseekError
from regionseek.evaluation.metrics import measure_promotions, measure_ranks
from regionseek.output import FIGURE_MARK
from regionseek.search.matchers.grid import GridMatcher
from scenes import save_scene


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Three classes, with copies within and across classes and different files at equal distances."""
    root = tmp_path_factory.mktemp("classes")
    for seed in range(27):
        save_scene(root / "abc"[seed % 3] / f"{seed:02}.png", seed)
    for copy in ("a/copy.png", "b/copy.png", "c/00-copy.png"):
        shutil.copy(root / "a/00.png", root / copy)
    for level, folder in enumerate("cab", 1):
        save_scene(root / folder / "same-pixels.png", 1, compress_level=level)
    return root


@pytest.fixture(scope="module")
def labelled(classes, tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("labelled") / "index")
    index.ingest(classes, workers=1)
    return index


def by_definition(matches):
    """P@1 to P@20, weighted precision, average precision and the curve, from a whole ranking of booleans."""
    at = [sum(matches[:k]) / k for k in range(1, 101)]
    points = [(sum(matches[:k]), sum(matches[:k]) / k) for k in range(1, len(matches) + 1) if matches[k - 1]]
    curve = [max(value for found, value in points if 10 * found >= level * len(points)) for level in range(11)]
    return [at[0], at[4], at[9], at[14], at[19], sum(at) / 100, sum(value for _, value in points) / len(points), *curve]


def from_hits(rows):
    rankings = {}
    for row in sorted(rows, key=lambda row: row["rank"]):
        rankings.setdefault(row["query"], []).append(Path(row["path"]).parent == Path(row["query"]).parent)
    return {query: by_definition(matches) for query, matches in rankings.items()}


def flat(measures):
    return [*measures["precision"].values(), measures["weighted_precision"], measures["map"], *measures["curve"]]


def test_measures_of_a_ranking_worked_out_by_hand():
    precision, weighted, average, curve = measure_ranks(np.array([1, 4, 5, 200])).item()
    assert precision.tolist() == [1, 3 / 5, 3 / 10, 3 / 15, 3 / 20]
    assert weighted == pytest.approx((1 + 1 / 2 + 1 / 3 + 2 / 4 + sum(3 / k for k in range(5, 101))) / 100)
    assert average == pytest.approx((1 + 2 / 4 + 3 / 5 + 4 / 200) / 4)
    assert curve.tolist() == [1, 1, 1, 0.6, 0.6, 0.6, 0.6, 0.6, 0.02, 0.02, 0.02]


def test_the_command_agrees_with_figures_computed_from_search_output(cli, labelled, classes, tmp_path):
    cli("search", classes, "-k", 1000, "--index", labelled.path, "--output", tmp_path / "hits.parquet")
    expected = from_hits(pq.read_table(tmp_path / "hits.parquet").to_pylist())
    report = json.loads(cli("evaluate", "--index", labelled.path, "--json").stdout)
    assert list(report["precision"]) == ["1", "5", "10", "15", "20"]
    assert flat(report) == pytest.approx(np.mean(list(expected.values()), axis=0))
    assert list(report["per_class"]) == ["a", "b", "c"]
    for label, measures in report["per_class"].items():
        members = [figures for query, figures in expected.items() if Path(query).parent.name == label]
        assert flat(measures) == pytest.approx(np.mean(members, axis=0))


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in ("regions", "scene", "srob", "3rcs", "3rcs-l1")),
        {"exclude_self": True},
        {"weights": "color=2,shape=0", "blocks": "1,5"},
        {"alpha": 0.05, "tau": 0.3},
        {"anywhere": True},
        {"anywhere": True, "exclude_self": True},
    ],
    ids=str,
)
def test_each_query_ranks_as_its_search_does(labelled, classes, options):
    expected = from_hits(labelled.search(classes, 1000, **options).to_arrow().to_pylist())
    rows = labelled.evaluate(**options).to_arrow().to_pylist()
    assert [row["query"] for row in rows] == sorted(expected)
    for row in rows:
        _, query, _, *figures, curve = row.values()
        assert [*figures, *curve] == pytest.approx(expected[query]), query


@pytest.mark.parametrize("method", ["points", "objects", "combined"])
def test_matchers_off_the_grid_rank_as_their_searches_do(tmp_path, request, method):
    if method == "objects":
        request.getfixturevalue("neural_model")
    for photo in (REPOSITORY / "data" / "photos").glob("c*/*-[123].jpg"):
        (tmp_path / "photos" / photo.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, tmp_path / "photos" / photo.parent.name)
    Image.new("RGB", (64, 64), "grey").save(tmp_path / "photos" / "cat" / "blank.png")  # it has no points
    index = Index(tmp_path / "index")
    index.ingest(tmp_path / "photos", family="objects" if method == "objects" else "points", workers=1)
    rows = index.evaluate(method=method, exclude_self=True).to_arrow().to_pylist()
    assert len(rows) == 7
    for row in rows:
        hits = index.search(row["query"], 100, method=method, exclude_self=True)
        ranks = [hit.rank for hit in hits if Path(hit.path).parent.name == row["label"]]
        classmates = {"cat": 3, "coffee": 2}[row["label"]]
        assert row["average_precision"] == pytest.approx(sum(n / rank for n, rank in enumerate(ranks, 1)) / classmates)


def test_promotions_measure_as_each_ranking_would():
    random = np.random.default_rng(0)
    for _ in range(200):
        relevant = random.random(random.integers(2, 150)) < random.random()
        new_rank, never_found = random.integers(1, len(relevant)), [np.inf] * random.integers(3)
        relevant[-1] = True
        ranks = np.append(np.flatnonzero(relevant) + 1, never_found)
        promoted = np.flatnonzero((ranks >= new_rank) & (ranks < np.inf))
        for position, record in zip(promoted, measure_promotions(ranks, promoted, new_rank), strict=True):
            moved = np.insert(np.delete(relevant, int(ranks[position]) - 1), new_rank - 1, True)
            plain = measure_ranks(np.append(np.flatnonzero(moved) + 1, never_found))
            assert np.abs(np.hstack(record.item()) - np.hstack(plain.item())).max() < 1e-12


def test_anywhere_never_searches_with_a_picture_that_was_not_indexed(index, photos):
    expected = index.evaluate(queries=[photos / "00.jpg"], anywhere=True)
    save_scene(photos / "00.jpg", 77)
    evaluation = index.evaluate(queries=[photos / "00.jpg"], anywhere=True)
    assert len(evaluation.notes) == len(expected.notes) + 1 and "offline or changed" in evaluation.notes[-1]
    assert not evaluation.failures


def test_many_identical_files_are_ranked_once(tmp_path):
    def rankings(count):
        root, labels = tmp_path / str(count), ["path,label"]
        pictures = [save_scene(root / f"{seed}.png", seed) for seed in (1, 2)]
        for number in range(count):
            (root / str(number)).mkdir()
            (root / str(number) / "same.png").hardlink_to(pictures[number < 2])
            labels.append(f"{number}/same.png,{number % 2}")
        (tmp_path / "labels.csv").write_text("\n".join(labels))
        (index := Index(tmp_path / f"{count}.index")).ingest(root, workers=1)
        with mock.patch.object(GridMatcher, "scan", autospec=True, side_effect=GridMatcher.scan) as scan:
            assert index.evaluate(labels=tmp_path / "labels.csv").queries == count
        return scan.call_count

    assert rankings(50) == rankings(4000) == 2


def test_labels_may_span_several_roots(index, photos, tmp_path):
    index.ingest(save_scene(tmp_path / "more" / "new.jpg", 50).parent)
    (tmp_path / "labels.csv").write_text("path,label\n00.jpg,pair\nnew.jpg,pair\n")
    evaluation = index.evaluate(labels=tmp_path / "labels.csv")
    assert (evaluation.queries, evaluation.images) == (2, 13)


def test_the_summary_comes_last(cli, labelled):
    *_, about, header, figures = cli("evaluate", "--index", labelled.path, "--exclude-self").stdout.splitlines()
    expected = labelled.evaluate(exclude_self=True).precision[1]
    assert about.startswith("33 queries of 3 classes")
    assert (header.split()[:3], figures.split()[:3]) == (
        ["method", "queries", "P@1"],
        ["regions", "33", f"{expected:.3f}"],
    )


def test_images_are_not_read_and_a_file_in_two_indexes_counts_once(labelled, classes, tmp_path):
    second = Index(tmp_path / "index")
    second.ingest(shutil.copytree(classes, tmp_path / "photos"), workers=1)
    shutil.rmtree(tmp_path / "photos")
    twin = shutil.copytree(labelled.path, tmp_path / "twin")
    expected = labelled.evaluate().to_dict()
    assert second.evaluate().to_dict() == expected
    assert Index([labelled.path, twin]).evaluate().to_dict() == expected
    both = Index([labelled.path, second.path])
    with pytest.raises(InvalidOption, match="--under"):
        both.evaluate()
    assert both.evaluate(under=classes).to_dict() == expected


def test_several_methods_with_a_plot_and_a_table(cli, labelled, tmp_path):
    plot, output = tmp_path / "curves.png", tmp_path / "queries.parquet"
    arguments = "evaluate", "--index", labelled.path, "--method", "scene,srob", "--method", "3rcs"
    report = json.loads(cli(*arguments, "--json", "--plot", plot, "--output", output).stdout)
    assert list(report["methods"]) == ["scene", "srob", "3rcs"]
    assert flat(report) == flat(report["methods"]["scene"]) != flat(report["methods"]["srob"])
    assert FIGURE_MARK.items() <= Image.open(plot).info.items()
    rows = [row for row in pq.read_table(output).to_pylist() if row["method"] == "srob"]
    assert np.mean([row["average_precision"] for row in rows]) == pytest.approx(report["methods"]["srob"]["map"])
    assert f"{report['methods']['3rcs']['weighted_precision']:.3f}" in cli(*arguments).stdout


def test_labels_stay_text_in_the_terminal_and_the_plot(cli, labelled, classes, tmp_path):
    names = {"a": "$\\broken{$", "b": "[red]\x1b[2J", "c": "猫"}
    labels = tmp_path / "labels.csv"
    labels.write_text("".join(f"{path},{names[path.parent.name]}\n" for path in classes.glob("*/*")), "utf-8")
    done = cli("evaluate", "--index", labelled.path, "--labels", labels, "--plot", tmp_path / "plot.png")
    assert "[red]\\x1b[2J" in done.stdout
    assert "Warning" not in done.stderr


def test_a_missing_plot_extra_is_reported_before_any_work(labelled, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(MissingExtra, match="plot"):
        labelled.evaluate(plot=tmp_path / "plot.png", progress=lambda *_: pytest.fail("work began"))


def test_listed_queries_may_be_outside_the_index_or_unusable(cli, labelled, classes, tmp_path):
    outside = save_scene(tmp_path / "b" / "new.png", 99)
    (tmp_path / "b" / "broken.png").write_text("not an image")
    queries = [classes / "a/03.png", outside, tmp_path / "b/broken.png", tmp_path / "b/absent.png"]
    (tmp_path / "list.txt").write_text("\n".join(map(str, queries)))
    done = cli("evaluate", "--index", labelled.path, "--queries", tmp_path / "list.txt", "--json", expect=3)
    report = json.loads(done.stdout)
    assert (report["queries"], len(report["failures"])) == (2, 2)
    matches = [Path(hit.path).parent.name == "b" for hit in labelled.search(outside, 1000)]
    assert flat(report["per_class"]["b"]) == pytest.approx(by_definition(matches))


def test_a_sample_is_seeded(labelled):
    first, again, other = (labelled.evaluate(sample=6, seed=seed).methods["regions"].paths for seed in (0, 0, 1))
    assert first == again != other
    assert len(set(first)) == 6
    assert labelled.evaluate(sample=1000).queries == 33


def test_unlabelled_images_are_misses_and_a_class_of_one_is_no_query(index, photos, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\n00.jpg,pair\n01.jpg,pair\n02.jpg,single\n")
    evaluation = index.evaluate(labels=tmp_path / "labels.csv", exclude_self=True)
    ranks = [
        next(hit.rank for hit in index.search(photos / query, exclude_self=True) if hit.relative_path == other)
        for query, other in (("00.jpg", "01.jpg"), ("01.jpg", "00.jpg"))
    ]
    assert list(evaluation.per_class) == ["pair"]
    assert evaluation.map == pytest.approx(np.mean(1 / np.array(ranks)))
    assert evaluation.precision[20] == 1 / 20
    assert all(cause in " ".join(evaluation.notes) for cause in ("no label", "only image", "ends after 12"))
    (tmp_path / "labels.csv").write_text("path,label\n00.jpg,one\n01.jpg,two\n")
    with pytest.raises(RegionseekError, match="no query has another image"):
        index.evaluate(labels=tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": True, "method": "regions,scene"}, "one method"),
        ({"tune": True, "method": "3rcs"}, "one term"),
        ({"tune": True, "sample": 1}, "two different queries"),
        ({"sample": 0}, "at least 1"),
        ({"method": "regions,sift"}, "no method sift"),
        ({"output": "figures.txt"}, ".parquet"),
    ],
)
def test_options_that_cannot_work_are_refused(labelled, options, message):
    with pytest.raises(InvalidOption, match=message):
        labelled.evaluate(**options)
