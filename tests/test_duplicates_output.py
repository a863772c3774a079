"""The duplicates command: its listing, --between and --output."""

import csv
import json
import shutil
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from PIL import Image

from copies import taken_at
from regionseek import Index
from regionseek.errors import InvalidOption
from scenes import save_scene

AWKWARD = "=<b>\x1b[31m.jpg"


@pytest.fixture
def split(tmp_path):
    """One photo is in both folders, and another twice in `train`. Each folder has an index of its own."""
    train, test = tmp_path / "train", tmp_path / "test"
    save_scene(train / "leaked.jpg", 1, exif=taken_at("12:30:00"))
    shutil.copy(save_scene(train / "twice.jpg", 2), train / "twice2.jpg")
    save_scene(test / "own.jpg", 3)
    Image.open(train / "leaked.jpg").resize((96, 64)).save(test / AWKWARD)
    for folder in (train, test):
        Index(folder.with_suffix(".index")).ingest(folder, workers=1)
    return Index([train.with_suffix(".index"), test.with_suffix(".index")]), train, test


def test_between_keeps_the_groups_that_reach_both_folders(split, tmp_path):
    index, train, test = split
    leak = [[str(train / "leaked.jpg"), str(test / AWKWARD)]]
    assert len(index.duplicates()) == 2
    assert index.duplicates(between=(train, test)) == index.duplicates(between=[test, train]) == leak
    assert index.duplicates(between=(tmp_path, test)) == leak
    for wrong, words in (([train], "two folders"), ([train, train], "twice"), ([train, "/elsewhere"], "outside")):
        with pytest.raises(InvalidOption, match=words):
            index.duplicates(between=wrong)


def test_the_command(split, cli):
    index, train, test = split
    command = "duplicates", "--index", index.paths[0], "--index", index.paths[1]
    assert json.loads(cli(*command, "--json", "--under", test).stdout) == []
    assert json.loads(cli(*command, "--json").stdout) == index.duplicates()
    listed = cli(*command, "--between", train, test, "--quiet")
    first, second = (line.split() for line in listed.stdout.splitlines())
    assert first[:2] + first[3:] == ["first", "192x128", "KB", "taken", "2024-06-30", "12:30", f"{train}/leaked.jpg"]
    assert (second[0], second[1], second[4], second[-1]) == ("resized", "96x64", "saved", f"{test}/=<b>\\x1b[31m.jpg")
    assert listed.stderr == ""


def test_tables_have_a_row_a_file(split, tmp_path):
    index, train, _ = split
    for suffix in ("parquet", "csv", "json"):
        groups = index.duplicates(output=tmp_path / f"groups.{suffix}")
    rows = pq.read_table(tmp_path / "groups.parquet").to_pylist()
    assert [(row["group"], row["relation"]) for row in rows] == [
        (1, "first"),
        (1, "resized"),
        (2, "first"),
        (2, "identical"),
    ]
    assert [row["path"] for row in rows] == groups[0] + groups[1]
    facts = [rows[0][name] for name in ("score", "width", "height", "bytes", "taken")]
    assert facts == [1, 192, 128, (train / "leaked.jpg").stat().st_size, datetime(2024, 6, 30, 12, 30)]
    assert 0.95 < rows[1]["score"] < 1
    with open(tmp_path / "groups.csv", newline="") as file:
        texts = list(csv.DictReader(file)), json.loads((tmp_path / "groups.json").read_text())
    for text in texts:
        assert [(list(row), row["path"]) for row in text] == [(list(row), row["path"]) for row in rows]
        assert text[0]["taken"] == "2024-06-30T12:30:00"


def test_the_sheet_shows_every_file_and_keeps_names_as_text(split, tmp_path):
    split[0].duplicates(output=tmp_path / "groups.html")
    sheet = (tmp_path / "groups.html").read_text()
    assert (sheet.count("<section"), sheet.count("<img")) == (2, 4)
    assert "=&lt;b&gt;\\x1b[31m.jpg" in sheet


def test_a_bad_output_is_refused_before_any_work(split, tmp_path):
    with pytest.raises(InvalidOption, match=r"\.parquet or"):
        split[0].duplicates(output=tmp_path / "groups.txt", progress=pytest.fail)
