"""Images that are added and deleted by key."""

import io
import shutil
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from inline import ingest_inline
from regionseek import Index, IndexBusy, InvalidOption, RegionseekError, UnreadableImage
from regionseek.store.writer import open_writer
from scenes import encoded_scene, held, scene


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    ingest_inline(monkeypatch)


@pytest.fixture
def empty(tmp_path):
    return Index(tmp_path / "added.index")


def test_added_bytes_answer_as_the_same_files_do(index, photos, empty):
    for path in sorted(photos.iterdir()):
        empty.add(path.name, path.read_bytes())
    for options in ({}, {"box": (10, 10, 60, 50)}, {"method": "srob"}):
        as_files, as_items = (each.search(photos / "03.jpg", **options) for each in (index, empty))
        assert [(hit.relative_path, hit.distance, hit.box) for hit in as_files] == [
            (hit.key, hit.distance, hit.box) for hit in as_items
        ]
        assert {hit.key for hit in as_files} == {None}
    hit = empty.search(photos / "03.jpg")[1]
    assert empty.search(hit.path, box=(5, 5, 70, 50))[0].key == empty.search(hit, box=(5, 5, 70, 50))[0].key == hit.key
    assert empty.search(hit)._repr_html_().count("data:image/jpeg") == 13
    report = empty.ingest()
    assert (report.unchanged, report.decoded, report.removed) == (12, 0, 0)


def test_an_empty_index_has_no_images_and_is_still_true(empty):
    assert len(empty) == 0
    assert (empty or None) is empty
    with pytest.raises(UnreadableImage, match="'bad'"):
        empty.add("bad", b"not an image")
    assert not empty.path.exists()


def test_a_key_is_replaced_with_its_columns_and_deleted(empty):
    assert not empty.add("a", encoded_scene(1), {"n": 1, "colour": "red"}).replaced
    assert empty.add("a", encoded_scene(2), {"n": 2}).replaced
    empty.add("b", encoded_scene(2))
    assert held(empty) == {"a": (encoded_scene(2), {"n": 2}), "b": (encoded_scene(2), {})}
    assert [len(group) for group in empty.duplicates()] == [2]
    empty.add("a", encoded_scene(2))
    with pytest.raises(UnreadableImage):
        empty.add("a", encoded_scene(3)[:40])
    assert (empty.delete("b", "b", "never added"), empty.delete("b"), len(empty)) == (1, 0, 1)
    assert held(empty) == {"a": (encoded_scene(2), {})}


def test_a_key_is_text_and_never_a_path(empty, tmp_path):
    keys = ["../x", "..", ".", "a/b", "a%2Fb", "a\\b", "/etc/x", "A", "a", "a ", "é", unicodedata.normalize("NFD", "é")]
    keys += ["CON", "x.zip", "s3://b/k", "\0\n", "=1+1", "猫" * 4096, ".hidden", "added"]
    before = set(tmp_path.iterdir())
    empty.add_many((key, encoded_scene(number)) for number, key in enumerate(keys))
    empty.ingest(exclude="*")
    assert held(empty) == {key: (encoded_scene(number), {}) for number, key in enumerate(keys)}
    assert set(tmp_path.iterdir()) - before == {empty.path}
    assert empty.delete("a", "é", "a/b") == 3
    assert set(held(empty)) == set(keys) - {"a", "é", "a/b"}
    for key in ("", 7, b"a", "\udc80", "k" * 4097):
        with pytest.raises(InvalidOption, match="key"):
            empty.add(key, encoded_scene(0))


def test_an_image_is_given_in_any_form_that_a_query_is(empty, photos):
    path, pixels = photos / "00.jpg", scene(5)
    forms = {"path": path, "file": io.BytesIO(path.read_bytes()), "array": pixels, "pil": Image.fromarray(pixels)}
    assert empty.add_many(forms.items()).added == 4
    kept = held(empty)
    assert kept["path"][0] == kept["file"][0] == path.read_bytes()
    assert np.array_equal(Image.open(io.BytesIO(kept["array"][0])), pixels)
    assert [(hit.key, hit.distance) for hit in empty.search(pixels, k=2)] == [("array", 0), ("pil", 0)]


def test_values_keep_their_types(empty):
    noon = datetime(2024, 6, 30, 12, tzinfo=timezone(timedelta(hours=2)))
    values = {"t": "x", "i": np.int32(3), "f": 0.5, "b": np.True_, "d": date(2024, 1, 2), "w": noon, "no": float("nan")}
    empty.add("a", encoded_scene(0), values)
    in_utc = noon.astimezone(UTC).replace(tzinfo=None)
    assert held(empty)["a"][1] == {"t": "x", "i": 3, "f": 0.5, "b": True, "d": date(2024, 1, 2), "w": in_utc}
    empty.add("b", encoded_scene(1), {"i": 2.5, "f": 1, "d": in_utc})
    assert held(empty)["a"][1]["d"] == datetime(2024, 1, 2)
    assert [hit.key for hit in empty.search(encoded_scene(0), where="i>2.7")] == ["a"]
    for wrong in ({"i": "three"}, {"t": 4}, {"x": [1]}, {"": 1}, {"x": float("inf")}, {"x": 2**70}, {"f": True}):
        with pytest.raises(InvalidOption):
            empty.add("c", encoded_scene(2), wrong)
    assert len(empty) == 2
    assert empty.verify().unaccounted == []


def test_add_many_on_workers_reports_each_item_and_decodes_a_content_once(empty, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr("regionseek.items.adding.COMMIT_ROWS", 16)
    items = [(f"k{number}", encoded_scene(number % 30), {"n": number}) for number in range(40)]
    items += [("bad", b"junk"), ("bad too", b"junk"), ("k0", encoded_scene(50), {"n": -1})]
    report = empty.add_many(iter(items), workers=1)
    assert (report.added, report.replaced, report.failed, report.decoded) == (40, 1, 2, 31)
    assert [failure.key for failure in report.failures] == ["bad", "bad too"]
    assert held(empty) == {item[0]: item[1:] for item in items if len(item) == 3}
    size = empty.status().bytes
    assert empty.add_many(items[1:40], workers=1).decoded == 0
    assert empty.status().bytes < size + sum(len(item[1]) for item in items) / 4


def test_threads_queue_and_each_finds_its_image_at_once(empty):
    def add(number):
        Index(empty.path).add(str(number), encoded_scene(number), wait=0)
        return empty.search(encoded_scene(number), k=1)[0].key

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add, range(16))) == list(map(str, range(16)))


def test_another_writer_is_waited_for_as_long_as_was_asked(empty):
    import filelock

    empty.add("a", encoded_scene(0))
    other = filelock.FileLock(empty.path / "writer.lock", thread_local=False)
    other.acquire()
    with pytest.raises(IndexBusy, match=r"waited 0\.05 s.*An ingest keeps other writers out"):
        empty.add("b", encoded_scene(1), wait=0.05)
    threading.Timer(0.2, other.release).start()
    empty.add("b", encoded_scene(1), wait=600)
    with open_writer(empty.path), pytest.raises(IndexBusy):  # its own thread must not wait for ever
        empty.delete("a", wait=0)
    assert len(empty) == 2


def test_compact_erases_deleted_and_replaced_bytes_keys_and_columns(empty):
    for number in range(6):
        empty.add(f"key-{number}", encoded_scene(number), {"note": f"secret-{number}"})
    empty.delete("key-1")
    empty.add("key-2", encoded_scene(9))
    empty.compact()
    files = [path for path in empty.path.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert [encoded_scene(number) in stored for number in range(4)] == [True, False, False, True]
    text = "".join(str(pq.read_table(path).to_pydict()) for path in files if path.suffix == ".parquet")
    assert [word in text for word in ("key-0", "secret-0", "key-1", "secret-1", "secret-2")] == [True, True] + [
        False
    ] * 3
    assert empty.ingest().unchanged == len(held(empty)) == 5


def test_an_index_that_is_moved_or_copied_keeps_its_images(empty, tmp_path):
    empty.add("a", encoded_scene(0), {"n": 1})
    copy, moved = Index(shutil.copytree(empty.path, tmp_path / "copy")), Index(tmp_path / "moved")
    empty.path.rename(moved.path)
    copy.add("a", encoded_scene(1))
    assert moved.ingest().unchanged == 1
    assert held(moved) == {"a": (encoded_scene(0), {"n": 1})}
    assert held(copy) == {"a": (encoded_scene(1), {})}


def test_a_later_family_is_computed_from_the_kept_bytes(empty):
    empty.add("a", encoded_scene(0), {"n": 1})
    assert empty.ingest(points=True).computed == {"points": 1}
    empty.add("b", encoded_scene(1))
    assert empty.status().incomplete == {}
    assert held(empty)["a"][1] == {"n": 1}


def test_labels_may_name_images_by_key(empty, tmp_path):
    empty.add_many((f"sku/{number}", encoded_scene(number)) for number in range(4))
    (tmp_path / "labels.csv").write_text("key,label\nsku/0,a\nsku/1,a\nsku/2,b\nsku/3,b\nsku/4,b\n")
    notes = empty.evaluate(labels=tmp_path / "labels.csv").notes
    assert [note.rpartition("; ")[2] for note in notes if "label" in note] == ["the first is sku/4 on line 6"]


def test_remove_and_relocate_leave_added_images_alone(photos, tmp_path):
    index = Index(photos / "index")
    index.ingest(photos)
    added = index.add("a", encoded_scene(40))
    with pytest.raises(RegionseekError, match="only copy"):
        index.remove(added.path)
    shutil.copytree(photos, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("index"))
    assert index.relocate(photos, tmp_path / "elsewhere") == 12
    assert index.remove(tmp_path) == 12
    index.compact()
    assert held(index) == {"a": (encoded_scene(40), {})}


def test_a_folder_of_the_users_may_be_called_added(photos, empty):
    (photos.parent / "manifest.json").write_text("{}")
    assert empty.ingest(photos.rename(photos.parent / "added")).added == 12
    assert empty.status().roots[0].kind == "folder"


def test_bytes_are_read_back_and_deleted_by_a_list_of_keys(empty):
    empty.add_many([("a", encoded_scene(0)), ("b/c", encoded_scene(1)), ("a", encoded_scene(2))])
    assert (empty.read("a"), empty.read("b/c")) == (encoded_scene(2), encoded_scene(1))
    assert empty.delete(["a", "b/c"], "d") == 2
    with pytest.raises(InvalidOption, match="no image has the key 'a'"):
        empty.read("a")


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray])
def test_transparency_and_sixteen_bits_are_kept(empty, form):
    colours = scene(1)
    for pixels in (np.dstack([colours, scene(2)[..., 0]]), colours[..., 0].astype(np.uint16) * 251):
        empty.add("a", form(pixels))
        assert np.array_equal(Image.open(io.BytesIO(empty.read("a"))), pixels)
        assert empty.search(form(pixels))[0].distance == 0


def test_a_path_that_cannot_be_read_is_named(empty, tmp_path):
    with pytest.raises(UnreadableImage, match=r"for 'a': .*nowhere\.jpg: "):
        empty.add("a", tmp_path / "nowhere.jpg")


def test_a_busy_thread_is_not_called_a_process(empty, monkeypatch):
    empty.add("a", encoded_scene(0))
    monkeypatch.setattr("regionseek.store.locking.BRIEF_WAIT", 0.01)
    with open_writer(empty.path), ThreadPoolExecutor(1) as other, pytest.raises(IndexBusy, match="another thread"):
        other.submit(empty.compact).result()
