"""The user's columns: attached from a table, filtered by, shown in results, and kept with their files."""

import csv
import json
import operator
import shutil
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inline import ingest_inline
from regionseek import Index, InvalidOption, RegionseekError
from scenes import encoded_scene, save_scene

ROWS = {
    f"{n:02}.jpg": {
        "split": ["train", "test", "café, or not"][n % 3],
        "price": None if n == 5 else n * 2.5,
        "stock": n - 3,
        "sold": n % 2 == 0,
        "day": date(2023 + n % 2, n + 1, 15),
    }
    for n in range(11)
}
NO_VALUES = dict.fromkeys(ROWS["00.jpg"])


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    ingest_inline(monkeypatch)


@pytest.fixture
def annotated(index):
    index.annotate(pa.Table.from_pylist([{"path": name} | row for name, row in ROWS.items()]))
    return index


def columns(index, **options):
    return {hit.relative_path: hit.columns for hit in index.search(encoded_scene(0), k=100, **options)}


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


def test_a_csv_file_gives_the_same_values_as_a_typed_table(index, tmp_path, cli):
    with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file, delimiter=";")
        table.writerows([["Our photos"], ["File name", *NO_VALUES], [], ["gone.jpg", "train"]])
        table.writerows(
            [name, *(row | {"price": str(row["price"] or 0).replace(".", ",")}).values()] for name, row in ROWS.items()
        )
    done = cli("annotate", tmp_path / "t.csv", "--index", index.path, expect=3)
    assert "split (text), price (number), stock (integer), sold (boolean), day (date)" in done.stdout
    assert "gone.jpg on line 4" in done.stderr
    assert columns(index) == ROWS | {"11.jpg": NO_VALUES, "05.jpg": ROWS["05.jpg"] | {"price": 0}}
    found = cli(
        "search",
        tmp_path / "photos/04.jpg",
        "--index",
        index.path,
        "--where",
        "split=test",
        "--where",
        "stock<2",
        "--json",
    )
    assert [(row["relative_path"], row["day"], row["key"]) for row in json.loads(found.stdout)] == [
        ("04.jpg", "2023-05-15", None),
        ("01.jpg", "2024-02-15", None),
    ]


@pytest.mark.parametrize(
    ("cells", "values", "noted"),
    [
        (["007", "12"], ["007", "12"], True),
        (["1,234", "5"], ["1,234", "5"], True),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"], True),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"], True),
        (["NA", "DE"], ["NA", "DE"], False),
        (["N/A", "-1.5"], [None, -1.5], False),
        (["TRUE", ""], [True, None], False),
        (["2024-06-30", "2024-06-30T12:00:00+02:00"], [datetime(2024, 6, 30), datetime(2024, 6, 30, 10)], False),
    ],
)
def test_cells_that_could_be_misread_stay_text(index, tmp_path, cells, values, noted):
    report = index.annotate(written(tmp_path, f'path,x\n00.jpg,"{cells[0]}"\n01.jpg,"{cells[1]}"\n'))
    assert [columns(index)[name]["x"] for name in ("00.jpg", "01.jpg")] == values
    assert any("line 2" in note for note in report.notes) == noted


def test_a_point_beside_semicolons_may_stand_between_thousands(index, tmp_path):
    assert index.annotate(written(tmp_path, "path;a;b\n00.jpg;1.200;1.25\n")).columns == {"a": "text", "b": "number"}
    assert index.annotate(written(tmp_path, "path,a\n00.jpg,1.200\n")).columns == {"a": "number"}


def test_a_table_that_cannot_be_right_changes_nothing(annotated, tmp_path):
    tables = {
        "path,stock\n00.jpg,1\n00.jpg,2\n": "line 3: 00.jpg has other values on line 2",
        "path,stock\n00.jpg,many\n": "stock holds integer values.*'many'",
        "path,stock\nnowhere.jpg,1\n": "no row .* nowhere.jpg on line 2",
        "name,stock\n00.jpg,1\n": "key or path",
        "path,a,a\n00.jpg,1,2\n": "two columns named a",
        'path,split\n00.jpg,"open\n01.jpg,x\n': "line 2; check its quotes",
    }
    for text, message in tables.items():
        with pytest.raises(RegionseekError, match=message):
            annotated.annotate(written(tmp_path, text))
    assert columns(annotated) == ROWS | {"11.jpg": NO_VALUES}


def test_a_later_table_changes_only_its_own_cells_and_finds_keys(annotated, tmp_path):
    annotated.add("007", encoded_scene(1), {"stock": 1})
    annotated.annotate(written(tmp_path, "key,path,split,size\n007,,5,2\n,00.jpg,,3\n"))
    found = columns(annotated)
    assert found["007"] == NO_VALUES | {"stock": 1, "split": "5", "size": 2}
    assert found["00.jpg"] == ROWS["00.jpg"] | {"split": None, "size": 3}
    assert found["01.jpg"] == ROWS["01.jpg"] | {"size": None}
    assert annotated.annotate({"path": ["007", "00.jpg"], "size": ["S", "M"]}).columns == {"size": "text"}


def test_where_filters_before_the_cut_as_python_would(annotated, photos):
    signs = {
        "=": operator.eq,
        "!=": operator.ne,
        "<": operator.lt,
        "<=": operator.le,
        ">": operator.gt,
        ">=": operator.ge,
    }
    cases = {
        f"{name} {sign} {value}": {
            path for path, row in ROWS.items() if row[name] is not None and test(row[name], value)
        }
        for name, value in [("price", 10), ("stock", -1), ("stock", 0.5), ("day", date(2023, 5, 15))]
        for sign, test in signs.items()
    }
    numbered = {
        "split=train": [0, 3, 6, 9],
        '"split" == "cafe\u0301, or not"': [2, 5, 8],
        "split not in (train, 'café, or not')": [1, 4, 7, 10],
        "stock IN (0,1)": [3, 4],
        "price is null": [5, 11],
        "split is not null": range(11),
        "sold=False": [1, 3, 5, 7, 9],
        "day=2024": [1, 3, 5, 7, 9],
        "day<=2023-03": [0, 2],
        "split=TRAIN": [],
    }
    cases |= {text: {f"{n:02}.jpg" for n in numbers} for text, numbers in numbered.items()}
    everything = [hit.relative_path for hit in annotated.search(photos / "02.jpg")]
    for text, expected in cases.items():
        hits = annotated.search(photos / "02.jpg", k=3, where=text)
        assert [hit.relative_path for hit in hits] == [name for name in everything if name in expected][:3], text
        assert {image.paths[0][-6:] for image in annotated.sample(20, where=text)} == expected, text


def test_a_condition_that_cannot_mean_what_it_says_is_refused(annotated):
    refusals = {
        "splt=train": "no column splt; choose from split",
        "split": "cannot read the condition",
        "split=": "lacks a value",
        "split=null": "NAME is null",
        "split!=NULL": "NAME is not null",
        "split in ()": "lacks a value",
        "split=train and price<20": "repeat --where",
        "split<>train": "repeat --where",
        "split<20": "holds text",
        "price<cheap": "a number",
        "sold=maybe": "true or false",
        "day>01/02/2024": "cannot read the date",
    }
    for text, message in refusals.items():
        with pytest.raises(InvalidOption, match=message):
            columns(annotated, where=text)


def test_copies_are_told_apart_in_search_duplicates_and_evaluate(index, photos, tmp_path):
    for name in ("x", "y"):
        shutil.copy(photos / "00.jpg", photos / f"{name}.jpg")
    index.ingest()
    index.annotate({"path": ["00.jpg", "x.jpg", "y.jpg", "01.jpg"], "set": ["a", "a", "b", "a"]})
    assert set(columns(index, where="set=b")) == {"y.jpg"}
    assert index.duplicates(where="set=a", output=tmp_path / "d.parquet") == [
        [str(photos / "00.jpg"), str(photos / "x.jpg")]
    ]
    assert pq.read_table(tmp_path / "d.parquet")["set"].to_pylist() == ["a", "a"]
    assert index.duplicates(where="set=b") == []
    assert index.evaluate(where="set=a").images == 3


def test_names_like_ours_and_formulas_are_safe_in_every_format(index, photos, tmp_path):
    values = {
        "Rank": 7,
        "user_Rank": 8,
        "distance": "far",
        "=sum": "=1+1",
        "color": "<b>red</b>",
        "entry": 5,
        "key": "C",
    }
    index.annotate({"path": ["00.jpg"]} | {name: [value] for name, value in values.items()})
    results = index.search(photos / "00.jpg", k=2)
    assert results[0].columns == values
    for suffix in ("parquet", "json", "csv", "html"):
        results.write(tmp_path / f"hits.{suffix}")
    expected = {
        "rank": 1,
        "distance": 0,
        "key": None,
        "user_user_Rank": 7,
        "user_Rank": 8,
        "user_distance": "far",
        "user_key": "C",
    }
    for row in (
        pq.read_table(tmp_path / "hits.parquet").to_pylist()[0],
        json.loads((tmp_path / "hits.json").read_text())[0],
    ):
        assert row.items() >= (expected | {"=sum": "=1+1"}).items()
    assert next(csv.DictReader((tmp_path / "hits.csv").read_text().splitlines()))["'=sum"] == "'=1+1"
    assert "color: &lt;b&gt;red" in (tmp_path / "hits.html").read_text()
    index.add("a/b", encoded_scene(0), {"Rank": 1})
    index.export(tmp_path / "all.parquet", "relative_path, key, Rank, user_color, color")
    rows = {row["relative_path"]: row for row in pq.read_table(tmp_path / "all.parquet").to_pylist()}
    assert [
        (rows[name]["key"], rows[name]["Rank"], rows[name]["user_color"]) for name in ("00.jpg", "01.jpg", "a%2Fb")
    ] == [
        (None, 7, "<b>red</b>"),
        (None, None, None),
        ("a/b", 1, None),
    ]


def test_columns_follow_files_that_are_moved_swapped_edited_or_away(annotated, photos, tmp_path):
    (photos / "00.jpg").rename(photos / "moved.jpg")
    for old, new in (("01", "swap"), ("02", "01"), ("swap", "02")):
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    save_scene(photos / "03.jpg", 50)
    shutil.copy(photos / "04.jpg", photos / "copy.jpg")
    (photos / "06.jpg").rename(tmp_path / "away.jpg")
    (photos / "07.jpg").unlink()
    annotated.ingest()
    (tmp_path / "away.jpg").rename(photos / "back.jpg")
    save_scene(photos / "07.jpg", 51)
    annotated.ingest()
    annotated.compact()
    was = {"moved": "00", "01": "02", "02": "01", "03": "03", "04": "04", "back": "06", "copy": None, "07": None}
    found = columns(annotated)
    assert {name: found[f"{name}.jpg"] for name in was} == {
        name: ROWS.get(f"{old}.jpg", NO_VALUES) for name, old in was.items()
    }


def test_copies_in_a_renamed_folder_keep_their_own_columns(tmp_path):
    for name in ("train/1.jpg", "test/1.jpg", "val/1.jpg"):
        save_scene(tmp_path / "root" / "old" / name, 0)
    index = Index(tmp_path / "index")
    index.ingest(tmp_path / "root")
    index.annotate({"path": ["train/1.jpg", "val/1.jpg"], "set": ["train", "val"]})
    (tmp_path / "root" / "old").rename(tmp_path / "root" / "new")
    index.ingest()
    assert {path: row["set"] for path, row in columns(index).items()} == {
        "new/train/1.jpg": "train",
        "new/val/1.jpg": "val",
        "new/test/1.jpg": None,
    }


@pytest.mark.parametrize("lost", ["manifest*", "files/*", "segments/*"])
def test_columns_outlive_repair_and_salvage(annotated, photos, lost):
    for path in list(annotated.path.glob(lost)):
        path.unlink()
    annotated.ingest(photos)
    assert columns(annotated) == ROWS | {"11.jpg": NO_VALUES}


def test_relocate_keeps_columns_and_remove_forgets_them(annotated, photos, tmp_path):
    moved = photos.rename(tmp_path / "moved")
    annotated.ingest(moved)
    annotated.annotate({"path": [str(moved / "11.jpg")], "stock": [99]})
    annotated.relocate(photos, moved)
    annotated.remove(moved / "00.jpg")
    annotated.ingest(moved / "00.jpg")
    assert columns(annotated) == ROWS | {"00.jpg": NO_VALUES, "11.jpg": NO_VALUES | {"stock": 99}}


def test_several_indexes_share_one_set_of_columns(annotated, tmp_path):
    other = Index(tmp_path / "other")
    other.add("k", encoded_scene(0), {"stock": 0.5, "shop": "north", "sold": "soon"})
    both = Index([annotated.path, other.path])
    assert set(columns(both, where=["stock>0", "stock<2"])) == {"k", "04.jpg"}
    rows = both.search(encoded_scene(0), where=["shop is null", "stock=1"]).to_arrow().to_pylist()
    assert [(row["stock"], row["shop"], row["sold"]) for row in rows] == [(1.0, None, "true")]
    assert len(both) == 13


def test_vectors_are_the_exported_ones_as_floats(annotated, tmp_path):
    annotated.add("k", encoded_scene(0), {"split": "train"})
    annotated.export(tmp_path / "all.parquet")
    table = pq.read_table(tmp_path / "all.parquet").sort_by("path")
    paths, vectors = annotated.vectors("color")
    scale = json.loads(table.schema.metadata[b"families"])["color"]["scale"]
    assert (paths, vectors.dtype) == (table["path"].to_pylist(), np.float32)
    assert np.allclose(vectors, np.array(table["color"].to_pylist()) / scale)
    assert annotated.vectors("color", where="split=train").vectors.shape == (5, 256)
    assert annotated.vectors("color", where="split=none").vectors.shape == (0, 256)
    with pytest.raises(InvalidOption, match=r"no family hue; choose from .*color"):
        annotated.vectors("hue")


def test_beside_keys_a_file_name_is_a_column_and_beside_paths_a_key_is(index, tmp_path):
    index.add("a", encoded_scene(1))
    report = index.annotate(written(tmp_path, "key,filename,x\na,front.jpg,1\ngone,00.jpg,2\n"))
    assert [row.name for row in report.unmatched] == ["gone"]
    index.annotate({"key": ["shard-7"], "path": ["01.jpg"], "x": [3]})
    found = columns(index)
    assert found["a"] == {"filename": "front.jpg", "x": 1, "key": None}
    assert found["00.jpg"] == {"filename": None, "x": None, "key": None}
    assert found["01.jpg"] == {"filename": None, "x": 3, "key": "shard-7"}


def test_only_a_csv_file_may_pad_its_keys(index, tmp_path):
    index.add("a", encoded_scene(1))
    assert index.annotate(written(tmp_path, "key,x\na ,1\n")).annotated == 1
    assert [row.name for row in index.annotate({"key": ["a", "a "], "x": [2, 3]}).unmatched] == ["a "]


def test_a_spreadsheets_serial_dates_are_pointed_out_and_can_be_put_right(index, tmp_path):
    report = index.annotate(written(tmp_path, "path,Release Date,price,day\n00.jpg,45473,45473,3\n"))
    [note] = report.notes
    assert "Release Date is kept as numbers" in note
    assert index.annotate(written(tmp_path, "path,Release Date\n00.jpg,2024-06-30\n")).notes == []
    assert list(columns(index, where="Release Date=2024-06")) == ["00.jpg"]


def test_a_condition_takes_a_time_with_a_zone_as_a_table_does(index, tmp_path):
    index.annotate(written(tmp_path, "path,at\n00.jpg,2024-06-30T12:00:00+02:00\n01.jpg,2024-06-30T12:00:00Z\n"))
    assert list(columns(index, where="at=2024-06-30T12:00:00+02:00")) == ["00.jpg"]
    assert list(columns(index, where="at>2024-06-30T10:00Z")) == ["01.jpg"]
    assert list(columns(index, where="at<2024-06-30 06:30:00.5-0500")) == ["00.jpg"]
