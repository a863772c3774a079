import json
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from regionseek import Index, __version__


@pytest.fixture
def in_index(index, photos, monkeypatch):
    monkeypatch.setenv("REGIONSEEK_INDEX", str(index.path))
    monkeypatch.chdir(photos)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("search 00.jpg --index nowhere", "there is no index at"),
        ("compact --index nowhere", "there is no index at"),
        ("search missing.jpg", "missing.jpg: No such file"),
        ("search ../index/manifest.json", "not an image"),
        ("search --from 00.jpg", "one path a line"),
        ("search 00.jpg -k 0", "k must be"),
        ("search 00.jpg --weights color", "color=0.1,texture=0.4"),
        ("search 00.jpg --weights hue=1", "color, texture, shape"),
        ("search 00.jpg --weights color=-1", "weight of color"),
        ("search 00.jpg --weights color=nan", "weight of color"),
        ("search 00.jpg --weights color=0,texture=0,shape=0", "all weights are 0"),
        ("search 00.jpg --blocks 0,10", "from 1 to 9"),
        ("search 00.jpg --box 200,100,500,500", "192x128"),
        ("search 00.jpg --box 1,1,0,5", "192x128"),
        ("search 00.jpg --anywhere --method srob", "in place"),
        ("search 00.jpg --method neural", "ingest --neural"),
        ("search 00.jpg --since 01/02/2024", "2024-06-30"),
        ("search 00.jpg --under typo", "does not exist"),
        ("search 00.jpg --output 01.jpg", "must end in"),
        (f"search --id {'0' * 32}", "no indexed image"),
        ("export 01.jpg", "must end in .parquet"),
        ("export no/such.parquet", "does not exist"),
        ("export ../all.parquet --columns path,colr", "no column colr"),
        ("ingest typo", "does not exist"),
        ("ingest --workers 0", "workers must be"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(cli, in_index, photos, arguments, cause):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    done = cli(*arguments.split(), expect=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in photos.iterdir()} == before


def test_wrong_usage_and_version(cli):
    assert "give an image" in cli("search", expect=2).stderr
    assert cli("--version").stdout == f"regionseek {__version__}\n"


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_that_holds_something_else_is_left_untouched(cli, photos, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text('{"name": "mine"}')
    for index in (tmp_path / "mine", tmp_path / "mine" / name):
        assert "something other than" in cli("ingest", photos, "--index", index, expect=1).stderr
    assert os.listdir(tmp_path / "mine") == [name]


def test_an_empty_index_says_so(cli, photos, tmp_path):
    (tmp_path / "bare").mkdir()
    assert "no images found" in cli("ingest", tmp_path / "bare").stdout
    assert "is empty" in cli("search", photos / "00.jpg", expect=1).stderr


def test_json_and_parquet_hold_the_same_rows_and_join_to_the_export(cli, in_index, tmp_path):
    rows = json.loads(cli("search", "00.jpg", "01.jpg", "--weights", "Colour=2", "-k", 4, "--json").stdout)
    cli("search", "00.jpg", "01.jpg", "--weights", "color=2", "-k", 4, "--output", tmp_path / "hits.PARQUET")
    table = pq.read_table(tmp_path / "hits.PARQUET")
    assert table.to_pylist() == rows
    weights = json.loads(table.schema.metadata[b"weights"])
    assert (weights["color"], table.schema.metadata[b"method"]) == (2, b"regions")
    for row in rows:
        assert row["distance"] == pytest.approx(sum(w * row[f"{label}_distance"] for label, w in weights.items()))

    assert json.loads(cli("export", tmp_path / "all.parquet", "--json").stdout)["images"] == 12
    exported = pq.read_table(tmp_path / "all.parquet", columns=["path", "content_id", "width"])
    assert table.select(["path", "content_id"]).join(exported, ["path", "content_id"])["width"].to_pylist() == [192] * 8


def test_the_table_shows_each_terms_share(cli, in_index, index):
    title, header, _, second = cli("search", "00.jpg", "-k", 2).stdout.splitlines()
    hit = index.search("00.jpg")[1]
    assert str(index.path) in title
    assert header.split() == ["rank", "distance", "color", "texture", "shape", "path"]
    assert second.split()[2] == f"{0.25 * hit.distances['color'] / hit.distance:.0%}"


def test_queries_from_stdin_by_id_and_from_a_list(cli, in_index, index, photos, tmp_path):
    expected = [hit.path for hit in index.search("05.jpg")]
    assert (
        cli("search", "-", "--paths", input=(photos / "05.jpg").read_bytes(), text=False).stdout.decode().split()
        == expected
    )
    content_id = index.search("05.jpg")[0].content_id
    (tmp_path / "list").write_text("05.jpg\nmissing.jpg\n")
    done = cli("search", "--from", tmp_path / "list", "--paths", "--stats", expect=3)
    assert done.stdout.split() == expected
    assert "missing.jpg" in done.stderr and "scored 12" in done.stderr
    (photos / "05.jpg").unlink()
    assert cli("search", "--id", content_id, "--paths").stdout.split() == expected


def test_a_script_without_a_main_guard_can_ingest(photos, tmp_path):
    (tmp_path / "script.py").write_text(f"import regionseek\nprint(regionseek.Index().ingest({str(photos)!r}).added)")
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "12\n"
    assert Index().status().images == 12


def test_a_table_given_as_a_list_is_refused(cli, in_index, index, tmp_path):
    index.export(tmp_path / "all.parquet")
    assert "is not a list" in cli("search", "--from", tmp_path / "all.parquet", expect=1).stderr
