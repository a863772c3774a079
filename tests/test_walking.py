import base64
import csv
import json
import os
import shutil

import pyarrow.parquet as pq

from regionseek import Index
from scenes import save_scene

ODD_NAMES = [
    b"caf\xe9.jpg",
    b"line\nbreak.jpg",
    b"[bold]x[red].jpg",
    b"\x1b[31mred.jpg",
    b"=1+1.jpg",
    "é 日本.JPEG".encode(),
]


def test_junk_links_and_pipes_do_no_harm(photos, tmp_path):
    for junk in (".hidden.jpg", "._00.jpg", ".cache/a.jpg", "@eaDir/a.jpg", "#recycle/a.jpg", "$RECYCLE.BIN/a.jpg"):
        save_scene(photos / junk, 50)
    save_scene(tmp_path / "neighbour" / "a.jpg", 51)
    save_scene(photos / "real" / "A.JpEg", 52)
    save_scene(photos / "folder.jpg" / "really-a-png.jpg", 53, format="PNG")
    for name, target in {
        "loop": ".",
        "up": "..",
        "alias": "real",
        "dangling.jpg": "none",
        "self.jpg": "self.jpg",
    }.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe.jpg")
    index = Index(photos / "index")
    report = index.ingest(photos)
    assert (report.added, report.failed, report.offline) == (14, 0, [])
    assert index.search(photos / "real" / "A.JpEg")[0].relative_path == "real/A.JpEg"
    assert index.ingest(hidden=True).added == 2
    assert index.ingest().unchanged == 16


def test_odd_names_survive_ingest_display_and_export(cli, photos, tmp_path):
    root = tmp_path / os.fsdecode(b"r\xf6ot [1]")
    root.mkdir()
    paths = [os.fsencode(root) + b"/" + name for name in ODD_NAMES]
    for number, path in enumerate(paths):
        shutil.copy(photos / f"{number:02}.jpg", os.fsdecode(path))
    where = "--index", tmp_path / os.fsdecode(b"\xffindex")
    cli("ingest", root, *where)
    query = os.fsdecode(paths[0])

    shown = cli("search", query, *where).stdout + cli("status", *where).stdout
    assert all(text in shown for text in (r"caf\xe9.jpg", r"line\nbreak.jpg", "[bold]x[red].jpg", r"\x1b[31mred"))
    assert "\x1b" not in shown
    assert sorted(cli("search", query, "-0", *where, text=False).stdout.split(b"\0")[:-1]) == sorted(paths)
    assert len(cli("search", query, "--paths", *where, text=False).stdout.splitlines()) == len(paths)
    rows = json.loads(cli("search", query, "--json", *where).stdout)
    assert sorted(base64.b64decode(row["path_bytes"]) for row in rows) == sorted(paths)

    cli("export", tmp_path / "all.parquet", *where)
    assert sorted(pq.read_table(tmp_path / "all.parquet")["path_bytes"].to_pylist()) == sorted(paths)
    cli("search", query, "--output", tmp_path / "hits.csv", *where)
    with open(tmp_path / "hits.csv", newline="", encoding="utf-8") as file:
        assert {"'=1+1.jpg", "line\nbreak.jpg", "é 日本.JPEG"} <= {row["relative_path"] for row in csv.DictReader(file)}
