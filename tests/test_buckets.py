"""Object storage, on a real S3 server."""

import json
import os
import shutil
import traceback
from types import SimpleNamespace

import pytest

from containers import jpeg
from inline import ingest_inline
from regionseek import Index, RegionseekError, sources
from regionseek.web.folders import resolve_folders
from s3_server import KEY, SECRET, s3  # noqa: F401
from test_cluster import cluster  # noqa: F401

ROOT = "s3://album/trip"
PAGE = 1000


@pytest.fixture
def index(tmp_path, monkeypatch):
    ingest_inline(monkeypatch)
    return Index(tmp_path / "index")


def put(server, key, data):
    (server.bucket / key).parent.mkdir(parents=True, exist_ok=True)
    (server.bucket / key).write_bytes(data)


@pytest.fixture
def server(s3):  # noqa: F811
    for seed in range(12):
        put(s3, f"trip/{'cats' if seed < 6 else 'dogs'}/{seed}.jpg", jpeg(seed))
    put(s3, "trips/other.jpg", jpeg(50))
    return s3


def test_a_refresh_downloads_only_what_changed(index, server):
    put(server, "trip/a b+c%20é?.jpg", jpeg(20))
    assert (index.ingest(ROOT).added, server.requests["get_object"]) == (13, 13)
    server.requests.clear()
    assert (index.ingest().unchanged, server.requests) == (13, {"list_objects_v2": 1})

    put(server, "trip/cats/0.jpg", jpeg(0)[:-3] + b"\1\xff\xd9")  # of the same size
    put(server, "trip/new.jpg", jpeg(21))
    (server.bucket / "trip/cats/1.jpg").unlink()
    (server.bucket / "trip/cats/2.jpg").rename(server.bucket / "trip/moved.jpg")
    report = index.ingest()
    assert (report.updated, report.added, report.removed, report.moved, report.decoded) == (1, 1, 1, 1, 2)
    assert server.requests["get_object"] == 3


def test_a_listing_that_fails_on_its_second_page_deletes_nothing(index, server):
    for number in range(PAGE):
        put(server, f"trip/d{number}.txt", b"")  # between the cats and the dogs
    report = index.ingest(ROOT)
    assert (report.added, report.passed_over) == (12, {".txt": PAGE})
    server.requests.clear()
    server.stop_at = "list_objects_v2", 2
    report = index.ingest()
    assert server.requests["list_objects_v2"] == 2
    assert (report.offline, report.removed, report.images) == ([ROOT], 0, 12)
    assert "cannot be reached" in report.offline_reasons[ROOT]
    assert index.status().roots[0].offline == [ROOT]

    server.requests.clear()
    assert (len(index.search(jpeg(7), under=f"{ROOT}/dogs")), server.requests) == (6, {})
    server.start()
    report = index.ingest()
    assert (report.offline_reasons, report.unchanged) == ({}, 12)


def test_a_server_that_stops_during_the_downloads_blames_no_image(index, server, monkeypatch):
    monkeypatch.setattr("regionseek.sources.buckets.PAUSE_SECONDS", 3600)
    monkeypatch.setattr(sources.source("bucket"), "_outages", {})
    server.stop_at = "get_object", 5
    report = index.ingest(ROOT)
    assert (report.added, report.failed, report.offline, server.requests["get_object"]) == (4, 0, [ROOT], 5)
    assert (index.status().failed, index.status().roots[0].offline) == (0, [ROOT])
    server.start()
    report = index.ingest()
    assert (report.added, report.unchanged, report.offline) == (8, 4, [])


def test_an_object_that_the_server_refuses_fails_alone(index, server, monkeypatch):
    import s3fs
    from botocore.exceptions import ClientError

    call = s3fs.S3FileSystem._call_s3

    async def refusing(self, method, *arguments, **keywords):
        if keywords.get("Key") == "trip/cats/1.jpg":  # as S3 answers for an object with an encryption key of its own
            raise s3fs.errors.translate_boto_error(ClientError({"Error": {"Code": "400"}}, "HeadObject"))
        return await call(self, method, *arguments, **keywords)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", refusing)
    report = index.ingest(ROOT)
    assert (report.added, report.failed, report.offline) == (11, 1, [])
    assert "refused" in report.failures[0].reason


def test_an_empty_or_missing_bucket_is_offline(index, server):
    index.ingest(ROOT)
    for folder in (server.bucket / "trip", server.bucket):
        shutil.rmtree(folder)
        report = index.ingest()
        assert (report.offline, report.images) == ([ROOT], 12)


def test_what_cannot_be_a_root_is_refused_with_the_cause(index, server, monkeypatch):
    causes = {"s3://other": "no such bucket", f"{ROOT}/cats/0.jpg": "on its own", f"{ROOT}/0.tar": "local disks"}
    causes |= {"s4://album": "only s3://", "s3://": "names no bucket", "s3://my album/trip": "not a valid name"}
    for path, cause in causes.items():
        with pytest.raises(RegionseekError, match=cause):
            index.ingest(path)
    with pytest.raises(RegionseekError, match="local folder"):
        Index(f"{ROOT}/index")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(RegionseekError, match="access is denied"):
        index.ingest(ROOT)
    assert not index.path.exists()


def test_credentials_appear_nowhere(cli, index, server, tmp_path, monkeypatch):
    index.ingest(ROOT)
    shown = []
    typed = [f"s3://{KEY}:{SECRET}@album/trip", f"S3://{KEY}@album", f"{ROOT}/0.jpg?X-Amz-Credential={KEY}"]
    for path in typed:
        (listed := tmp_path / "list.txt").write_text(path)
        for call in (
            index.ingest,
            index.remove,
            index.search,
            lambda path: index.search(jpeg(0), under=path),
            lambda path: index.relocate(ROOT, path),
            lambda _, listed=listed: index.evaluate(queries=listed),
        ):
            with pytest.raises(RegionseekError, match="holds credentials") as refusal:
                call(path)
            shown += traceback.format_exception(refusal.value)

    server.stop()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{KEY}:endpoint-password@127.0.0.1:{server.port}")
    done = cli("ingest", "--verbose", "--index", index.path, "--json", expect=3)
    assert json.loads(done.stdout)["offline"] == [ROOT]
    stored = [path.read_bytes().decode("latin-1") for path in index.path.rglob("*") if path.is_file()]
    everything = "".join([*shown, done.stdout, done.stderr, *stored])
    assert not any(secret in everything for secret in (KEY, SECRET, "endpoint-password"))


def test_paths_in_a_bucket_work_as_those_in_a_folder(index, server, tmp_path):
    index.ingest(f"{ROOT}/")
    hits = index.search(f"{ROOT}/cats/1.jpg", under=f"{ROOT}/cats")
    assert (len(hits), hits[0].path, hits[0].distance) == (6, f"{ROOT}/cats/1.jpg", 0)
    assert resolve_folders(index, ["cats", f"{ROOT}/dogs"]) == [f"{ROOT}/cats", f"{ROOT}/dogs"]
    (labels := tmp_path / "labels.csv").write_text(f"path,label\n{ROOT}/cats/0.jpg,a\ndogs/6.jpg,a\n")
    assert (index.evaluate().queries, index.evaluate(labels=labels).queries) == (12, 2)

    assert (index.remove(hits[0]), index.remove(f"{ROOT}/dogs"), index.ingest().images) == (1, 6, 5)
    assert (index.ingest(hits[0].path).added, index.ingest(f"{ROOT}/dogs").added) == (1, 6)
    assert (index.ingest("s3://album").added, index.ingest().unchanged) == (1, 13)
    assert index.remove("s3://album") == 13


def test_a_folder_that_was_uploaded_is_relocated_without_decoding(index, server):
    index.ingest(server.bucket / "trip")
    assert index.relocate(server.bucket / "trip", ROOT) == 12
    report = index.ingest()
    assert (report.unchanged, report.decoded) == (12, 0)


def test_an_object_that_is_also_seen_as_a_file_is_no_copy_of_itself(index, server):
    assert index.ingest(ROOT, server.bucket / "trip").added == 24
    assert index.duplicates() == []
    put(server, "trip/dogs/0.jpg", jpeg(0))
    os.utime(server.bucket / "trip/dogs/0.jpg", (0, (server.bucket / "trip/cats/0.jpg").stat().st_mtime))
    index.ingest()
    assert index.duplicates(under=ROOT) == [[f"{ROOT}/cats/0.jpg", f"{ROOT}/dogs/0.jpg"]]
    assert index.duplicates() == [[f"{server.bucket}/trip/cats/0.jpg", f"{server.bucket}/trip/dogs/0.jpg"]]


def test_a_mounted_bucket_is_no_copy_of_itself_whatever_times_it_shows(index, server, tmp_path, monkeypatch):
    mounted = shutil.copytree(server.bucket / "trip/cats", tmp_path / "mounted")
    for path in mounted.iterdir():
        os.utime(path, (0, 0))
    index.ingest(ROOT, mounted)
    assert len(index.duplicates()) == 6
    table = [SimpleNamespace(mountpoint=str(mounted), fstype="fuse.rclone")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: table)
    assert index.duplicates() == []


def test_dask_workers_read_from_the_bucket_themselves(index, server, cluster):  # noqa: F811
    cluster.add_workers(1)
    assert index.ingest(ROOT, cluster=cluster.address).added == 12
    assert server.requests["get_object"] == 0
