import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regionseek import RegionseekError
from regionseek.evaluation.labels import file_labels, folder_labels

PATHS = ["/photos/a/1.jpg", "/photos/a/2.jpg", "/photos/b/2.jpg", "/photos/b/cafe\u0301.jpg"]
EXPECTED = {"/photos/a/1.jpg": "cat", "/photos/b/2.jpg": "dog"}


@pytest.fixture
def read(tmp_path):
    def labels_in(content):
        (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return file_labels(tmp_path / "labels.csv", PATHS, ["/photos"])

    return labels_in


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/1.jpg,cat\nb/2.jpg,dog",
        "\ufeffPath;LABEL\r\na\\1.jpg;cat\r\nb\\2.jpg;dog\r\n",
        "File name\tClass\r/photos/a/1.jpg\tcat\r./b/2.jpg\tdog\r",
        "sep=;\nMy photos, 2024;;\n;;\n;label;path\n;cat;1.jpg\n\n;;\n;dog;photos/b/2.jpg\n",
        'path, label, note\n a/1.jpg , "cat", "one, two"\npath,label,note\nb/2.jpg,dog \na/2.jpg,\n1.jpg,cat\n',
        "a/1.jpg,cat\nb/2.jpg,dog\n",
        "picture;species\na/1.jpg;cat\nb/2.jpg;dog\n",
    ],
)
def test_the_ways_a_table_is_saved_give_the_same_labels(read, text):
    assert read(text) == (EXPECTED, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,label\n\n2.jpg,cat\n", "line 3: 2.jpg could be /photos/a/2.jpg or /photos/b/2.jpg"),
        ("path,label\na/1.jpg,cat\n1.jpg,dog\n", "line 3: 1.jpg is labelled dog, but cat on line 2"),
        ("path,class,category\na/1.jpg,cat,pet\n", "line 1: the columns class and category"),
        ("path,label\na/1.jpg,cat,tabby\n", "line 2: 3 cells"),
        ('path,label\na/1.jpg,"cat\nb/2.jpg,dog\n', "line 2: .* close its quotes"),
        ("path,label\n,cat\n", "line 2: the label cat has no path"),
        ("path,label\nc/9.jpg,cat\n", "c/9.jpg on line 2"),
        ("path,label\n", "labels no image"),
        ("just some text\n", "no header row"),
        ("path,label\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_unclear_input_is_refused_with_its_place_and_cause(read, content, message):
    with pytest.raises(RegionseekError, match=message):
        read(content)


def test_unknown_files_and_near_identical_labels_are_noted(read):
    labels, notes = read("path,label\na/1.jpg,cat\ngone.jpg,cat\nb/caf\u00e9.jpg,Cat\n")
    assert labels == {PATHS[0]: "cat", PATHS[3]: "Cat"}
    assert "gone.jpg on line 3" in notes[0]
    assert "cat and Cat" in notes[1]


def test_parquet_labels_may_be_numbers(tmp_path):
    file = tmp_path / "labels.parquet"
    pq.write_table(pa.table({"label": [7, None, 8], "relative_path": ["a/1.jpg", "a/2.jpg", "b/2.jpg"]}), file)
    assert file_labels(file, PATHS, ["/photos"]) == ({PATHS[0]: "7", PATHS[2]: "8"}, [])


def test_folders_of_one_name_are_one_class_and_that_is_noted():
    labels, notes = folder_labels(["/train/cats/1.jpg", "/test/cats/1.jpg"])
    assert list(labels.values()) == ["cats", "cats"]
    assert "/train/cats and /test/cats" in notes[0]
