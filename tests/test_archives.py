"""Zip, tar and Parquet files as roots."""

import gc
import json
import math
import os
import random
import struct
import tarfile
import tracemalloc
from contextlib import suppress

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cachetools import LRUCache

from containers import IMAGE, WRITERS, files_of, jpeg, write_archive, write_parquet, write_tar, write_zip
from inline import ingest_inline
from regionseek import Index, RegionseekError, sources
from regionseek.ingest.worker import Failed
from regionseek.sources.archives import opening, parquet

every_format = pytest.mark.parametrize("suffix", WRITERS)
SIX = [(f"{'cats' if seed < 3 else 'dogs'}/{seed}.jpg", jpeg(seed)) for seed in range(6)]


@pytest.fixture
def index(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path_factory.mktemp("cache")))
    ingest_inline(monkeypatch)
    return Index(tmp_path / "index")


def held(index):
    """Each image's bytes, read through its path."""
    return {hit.relative_path: sources.read(hit.path) for hit in index.search(jpeg(0), k=100)}


def as_in_a_new_process():
    opening._opened.cache_clear()
    opening._delete_unused_lists.cache_clear()


@every_format
def test_awkward_names_stay_inside_and_apart(index, tmp_path, suffix):
    names = ["../up.jpg", "/top/a.jpg", "./b//c.jpg", "twice.jpg", "twice~1.jpg", "twice.jpg", "é 猫.JPG"]
    junk = ["__MACOSX/b/._c.jpg", "._twice.jpg", ".git/x.jpg"] if suffix != "parquet" else []
    archive = write_archive(tmp_path / f"a.{suffix}", [(name, jpeg(seed)) for seed, name in enumerate(names + junk)])
    report = index.ingest(archive)
    assert (report.added, report.failed, report.offline) == (7, 0, [])
    expected = ["up.jpg", "top/a.jpg", "b/c.jpg", "twice~2.jpg", "twice~1.jpg", "twice.jpg", "é 猫.JPG"]
    assert held(index) == {name: jpeg(seed) for seed, name in enumerate(expected)}
    assert set(os.listdir(tmp_path)) <= {archive.name, "index"}


def test_names_in_other_encodings(index, tmp_path):
    tar = write_tar(tmp_path / "a.tar", [("caf\udce9.jpg", jpeg(0))])
    zipped = write_zip(tmp_path / "a.zip", [("AA.jpg", jpeg(1)), ("dos\\B.jpg", jpeg(2))])
    zipped.write_bytes(zipped.read_bytes().replace(b"AA.jpg", "é.jpg".encode()).replace(b"B.jpg", b"\x81.jpg"))
    index.ingest(tar, zipped)
    as_in_a_new_process()
    assert held(index) == {"caf\udce9.jpg": jpeg(0), "é.jpg": jpeg(1), "dos/ü.jpg": jpeg(2)}


def edit_first_entry(path, offset, value):
    data = bytearray(path.read_bytes())
    start = data.index(b"PK\x01\x02") + offset
    data[start : start + len(value)] = value
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("offset", "value", "reason"),
    [(8, b"\1", "encrypted"), (10, b"\x63", "compression"), (16, b"1234", "CRC"), (24, b"\xff\xff", "shorter")],
)
def test_a_bad_member_of_a_zip_fails_alone(index, tmp_path, offset, value, reason):
    edit_first_entry(archive := write_zip(tmp_path / "a.zip", SIX), offset, value)
    report = index.ingest(archive)
    assert (report.added, [failure.path for failure in report.failures]) == (5, [f"{archive}/cats/0.jpg"])
    assert reason in report.failures[0].reason
    assert index.ingest().failures == []


@pytest.mark.parametrize(("stated", "reason"), [(None, "over the limit"), (1000, "CRC")])
def test_a_member_never_expands_past_the_limit(index, tmp_path, monkeypatch, stated, reason):
    monkeypatch.setattr("regionseek.content.MAX_FILE_BYTES", 10**6)
    archive = write_zip(tmp_path / "a.zip", [("bomb.jpg", bytes(30 * 10**6))])
    if stated:
        edit_first_entry(archive, 24, struct.pack("<I", stated))
    assert reason in index.ingest(archive).failures[0].reason
    tracemalloc.start()
    with pytest.raises(RegionseekError, match=reason):
        sources.read(f"{archive}/bomb.jpg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@every_format
def test_a_replaced_archive_costs_only_its_new_images(index, tmp_path, suffix):
    index.ingest(archive := write_archive(tmp_path / f"a.{suffix}", SIX))
    changed = [("new.jpg", jpeg(7)), ("cats/0.jpg", jpeg(8)), ("renamed.jpg", jpeg(1)), *SIX[3:]]
    write_archive(archive, changed)
    report = index.ingest()
    assert (report.added, report.updated, report.moved, report.removed, report.unchanged) == (1, 1, 1, 1, 3)
    assert report.decoded == 2
    assert held(index) == dict(changed)
    assert index.ingest().bytes_read == 0


@every_format
def test_a_missing_or_cut_archive_is_offline(index, tmp_path, suffix):
    index.ingest(archive := write_archive(tmp_path / f"a.{suffix}", SIX))
    whole = archive.read_bytes()
    cuts = [0, 100, len(whole) // 4]
    if suffix == "tar":  # in a header, in an image and between two members
        with tarfile.open(archive) as tar:
            cuts += [tar.getmembers()[3].offset + extra for extra in (100, 600, 0)]
    for data in [None, *(whole[:cut] for cut in cuts), whole[: cuts[-1]] + bytes(2**23)]:
        archive.unlink() if data is None else archive.write_bytes(data)
        report = index.ingest()
        assert (report.offline, report.removed, report.images) == ([str(archive)], 0, 6)
        assert report.offline_reasons[str(archive)]
        assert index.status().roots[0].offline == [str(archive)]
    archive.write_bytes(whole)
    report = index.ingest()
    assert (report.offline, report.decoded, held(index)) == ([], 0, dict(SIX))


@every_format
def test_random_damage_is_reported_and_never_raised(index, tmp_path, suffix):
    whole, draw = write_archive(tmp_path / f"whole.{suffix}", SIX).read_bytes(), random.Random(0)
    for number in range(150):
        data = bytearray(whole)
        for _ in range(3):  # the ends hold the headers
            data[int(draw.gauss(0, 500)) % len(data)] = draw.randrange(256)
        (archive := tmp_path / f"{number}.{suffix}").write_bytes(data)
        for name in opening.open_archive(suffix, str(archive)).members.by_name:
            with suppress(RegionseekError):
                assert isinstance(sources.read(f"{archive}/{name}"), bytes)


def test_what_cannot_be_a_root_is_refused_with_the_cause(index, tmp_path):
    (tmp_path / "text.zip").write_text("not found")
    pq.write_table(pa.table({"url": ["a"], "caption": ["b"]}), tmp_path / "links.parquet")
    write_tar(tmp_path / "a.tar.gz", SIX, "w:gz")
    write_tar(tmp_path / "gzipped.tar", SIX, "w:gz")
    write_zip(tmp_path / "a.zip", SIX)
    write_parquet(tmp_path / "paths.parquet", [(name, None) for name, _ in SIX])
    write_tar(tmp_path / "a.tar.bz2", SIX, "w:bz2")
    whole = (tmp_path / "a.zip").read_bytes()
    (tmp_path / "split.zip").write_bytes(whole[:-18] + b"\3" + whole[-17:])  # its number among the parts
    causes = {
        "paths.parquet": "not their bytes",
        "split.zip": "join the parts",
        "a.tar.bz2": "decompress",
        "text.zip": "not a zip",
        "links.parquet": r"columns \(url, caption\)",
        "a.tar.gz": "decompress",
        "gzipped.tar": "decompress",
        "a.zip/birds": "does not exist",
        "a.zip/cats/0.jpg": "on its own",
    }
    for name, cause in causes.items():
        with pytest.raises(RegionseekError, match=cause):
            index.ingest(tmp_path / name)
    assert not index.path.exists()


def test_a_folder_of_shards_says_how_to_take_them_in(cli, index, tmp_path):
    (folder := tmp_path / "set.zip").mkdir()  # a folder, whatever its name
    samples = [member for name, data in SIX for member in ((name, data), (name.replace("jpg", "cls"), b"1"))]
    shards = [write_tar(folder / f"{number}.tar", samples[number * 4 : number * 4 + 4]) for number in range(3)]
    shards[0].write_bytes(shards[0].read_bytes() + shards[2].read_bytes())  # joined, as by cat
    shards.pop().unlink()
    assert "regionseek ingest FOLDER/*.tar" in cli("ingest", folder, "--index", index.path).stderr
    index.ingest(shards)
    report = index.ingest(folder)
    assert (report.unchanged, report.passed_over, report.offline) == (6, {".cls": 6}, [])


@every_format
def test_an_untouched_archive_is_scanned_once_by_all_processes(index, tmp_path, monkeypatch, suffix):
    archive = write_archive(tmp_path / f"a.{suffix}", SIX)
    scans, gather = [], opening.gather
    monkeypatch.setattr(opening, "gather", lambda reader: scans.append(1) or gather(reader))
    for step in (lambda: index.ingest(archive), index.ingest, lambda: held(index)):
        as_in_a_new_process()
        step()
    assert len(scans) == 1

    kept = opening.open_archive(suffix, str(archive))._list_path
    kept.write_bytes(kept.read_bytes().replace(b"cats/0", b"cats/9"))
    as_in_a_new_process()
    assert (held(index), len(scans)) == (dict(SIX), 2)
    monkeypatch.setenv("REGIONSEEK_CACHE", str(archive))  # where no folder can be made
    as_in_a_new_process()
    assert held(index) == dict(SIX)


def test_lists_that_nothing_reads_any_more_are_deleted(index, tmp_path):
    used, unused, new = (write_tar(tmp_path / f"{number}.tar", [SIX[number]]) for number in range(3))
    index.ingest(used, unused)
    lists = [opening.open_archive("tar", str(archive))._list_path for archive in (used, unused, new)]
    for path in lists[:2]:
        os.utime(path, (0, 0))
    as_in_a_new_process()
    index.ingest(used)
    index.ingest(new)
    assert [path.exists() for path in lists] == [True, False, True]
    assert sources.read(f"{unused}/cats/1.jpg") == jpeg(1)


def test_no_row_is_skipped_for_where_its_image_once_lay(index, tmp_path):
    paths = ["/home/a/.cache/huggingface/x/0.jpg", "recycler/1.jpg", ".2.jpg", "kept/3.jpg", "C:\\a\\.b\\4.jpg"]
    index.ingest(write_parquet(tmp_path / "a.parquet", [(path, jpeg(seed)) for seed, path in enumerate(paths)]))
    names = ["0.jpg", "1.jpg", "2.jpg", "kept/3.jpg", "4.jpg"]
    assert held(index) == {name: jpeg(seed) for seed, name in enumerate(names)}


def test_row_groups_are_read_once_whatever_the_order_of_the_names(index, tmp_path, monkeypatch):
    members = [(f"{seed * 37 % 200}.jpg", jpeg(seed, (24, 16))) for seed in range(200)]
    archive = write_parquet(tmp_path / "a.parquet", members, group_rows=50)
    reads, read_group = [], parquet.Parquet._read_group
    monkeypatch.setattr(parquet.Parquet, "_read_group", lambda *given: reads.append(given[1]) or read_group(*given))
    monkeypatch.setattr(parquet.Parquet, "_batches", LRUCache(1))
    monkeypatch.setattr("regionseek.ingest.worker.TASK_SECONDS", math.inf)
    monkeypatch.setattr("regionseek.ingest.worker.describe_bytes", lambda *_: Failed("not decoded"))
    assert index.ingest(archive).failed == 200
    assert reads == [0, 1, 2, 3] * 2  # to list, and to decode


def test_rows_without_names_or_bytes_and_several_image_columns(index, tmp_path):
    rows = [
        {"bytes": jpeg(0), "path": None},
        None,
        {"bytes": None, "path": "elsewhere.jpg"},
        {"bytes": jpeg(1), "path": "zip://cats/1.jpg::https://user:secret@example.org/all.zip"},
    ]
    masks = [{"bytes": jpeg(9), "path": "m"}, None, None, None]
    pq.write_table(pa.table({"a": pa.array(rows, IMAGE), "b": pa.array(masks, IMAGE)}), tmp_path / "a.parquet")
    report = index.ingest(tmp_path / "a.parquet")
    assert held(index) == {"a/0.jpg": jpeg(0), "a/1.jpg": jpeg(1), "b/m.jpg": jpeg(9)}
    assert "not the image's bytes" in report.failures[0].reason


def test_the_other_columns_of_a_parquet_file_are_the_users(index, tmp_path):
    def write(members, labels):
        features = {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
        write_parquet(tmp_path / "a.parquet", members, features, group_rows=2, label=labels, tags=[["x"]] * 6)

    def passing(condition):
        return sorted(hit.relative_path for hit in index.search(jpeg(0), where=condition))

    write(SIX, [0, 0, 0, 1, 1, -1])
    index.ingest(tmp_path / "a.parquet")
    assert passing("label=1") == passing("label_name=dog") == ["dogs/3.jpg", "dogs/4.jpg"]
    write(SIX[::-1], [1, None, 0, 0, 0, 1])
    assert index.ingest().decoded == 0
    assert passing("label_name=dog") == ["cats/0.jpg", "dogs/5.jpg"]
    assert passing("label is null") == ["dogs/4.jpg"]


@every_format
def test_paths_in_an_archive_work_as_those_in_a_folder(cli, index, tmp_path, suffix):
    # A link to a file of another name, as in Hugging Face's cache.
    write_archive(tmp_path / f"b.{suffix}", SIX).rename(tmp_path / "blob")
    (archive := tmp_path / f"a.{suffix}").symlink_to("blob")
    index.ingest(archive)
    hits = index.search(f"{archive}/cats/1.jpg", under=archive / "cats")
    assert (len(hits), hits[0].path, hits[0].distance) == (3, f"{archive}/cats/1.jpg", 0)
    (queries := tmp_path / "queries.txt").write_text(f"a.{suffix}/cats/1.jpg\n")
    assert index.evaluate(queries=queries).queries == 1
    rows = json.loads(cli("search", "--from", queries, "--index", index.path, "--json").stdout)
    assert rows[0]["path"] == hits[0].path

    assert (index.remove(hits[0]), index.remove(archive / "dogs"), index.ingest().images) == (1, 3, 2)
    assert (index.ingest(hits[0].path).added, index.ingest(archive / "dogs").added) == (1, 3)
    assert (index.ingest().unchanged, index.status().images) == (6, 6)

    moved = archive.rename(tmp_path / f"moved.{suffix}")
    assert index.relocate(archive, moved) == 6
    assert index.ingest().unchanged == 6
    assert index.remove(moved) == 6


def test_a_folder_can_be_relocated_into_an_archive_and_back(index, photos, tmp_path):
    index.ingest(photos)
    archive = write_zip(tmp_path / "a.zip", [(f"photos/{name}", data) for name, data in files_of(photos)])
    for old, new in ((photos, archive / "photos"), (archive / "photos", photos)):
        assert index.relocate(old, new) == 12
        report = index.ingest()
        assert (report.unchanged, report.decoded, report.offline) == (12, 0, [])


def test_one_member_under_two_paths_is_no_copy_of_itself(index, tmp_path):
    archive = write_tar(tmp_path / "a.tar", SIX)
    with tarfile.open(archive, "a") as tar:
        link = tarfile.TarInfo("link.jpg")
        link.type, link.linkname = tarfile.LNKTYPE, "cats/0.jpg"
        tar.addfile(link)
    os.link(archive, tmp_path / "hard.tar")
    (tmp_path / "soft.tar").symlink_to(archive)
    assert index.ingest(tmp_path.glob("*.tar")).added == 21
    assert index.duplicates() == []
    other = write_zip(tmp_path / "b.zip", [("x.jpg", jpeg(1)), ("y.jpg", jpeg(1))])
    index.ingest(other)
    assert index.duplicates() == [[f"{archive}/cats/1.jpg", f"{other}/x.jpg", f"{other}/y.jpg"]]


@every_format
def test_many_shards_are_not_all_open_at_once(index, tmp_path, suffix):
    shards = [write_archive(tmp_path / f"{number}.{suffix}", SIX[:1]) for number in range(100)]
    before = len(psutil.Process().open_files())
    assert index.ingest(shards).added == 100
    gc.collect()
    assert len(psutil.Process().open_files()) < before + 50
