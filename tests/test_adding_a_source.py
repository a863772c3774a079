"""A new source takes one file and one line of a table."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

from conftest import REPOSITORY

TOY = '''
"""Images in an SQLite table, under the paths sqlite://DATABASE.db/NAME."""

import errno
import io
import os
import sqlite3
from contextlib import closing

from regionseek.sources.source import Found, Listing, Opened


def select(path, query, *values):
    database = path.removeprefix("sqlite://").partition(".db")[0] + ".db"
    try:
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
            return connection.execute(query, values).fetchall()
    except sqlite3.Error:
        return None


class Toy:
    def recognises(self, path):
        return path.startswith("sqlite://")

    def look(self, path):
        return Found.COLLECTION if path.endswith(".db") and select(path, "select 1") else Found.NOTHING

    def list(self, request):
        root, listing = request.root, Listing()
        rows = select(root.path, "select name, length(data), revision from images")
        if rows is None:
            listing.unlistable.append(os.fsencode(root.path))
        for name, size, revision in rows or ():
            listing.offer(request.selection, os.fsencode(root.place(name)), size, b"%d" % revision)
        return listing

    def open(self, path):
        rows = select(path, "select data from images where name = ?", path.partition(".db/")[2])
        if not rows:
            raise FileNotFoundError(errno.ENOENT, "no such row")
        return Opened(io.BytesIO(rows[0][0]), len(rows[0][0]))

    def is_away(self, root):
        return self.look(root.path) is Found.NOTHING
'''
TABLE_LINE = '    "toy": "regionseek.sources.toy:Toy",\n'


def change(database, statement, *rows):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executemany(statement, rows) if rows else connection.execute(statement)


def test_a_toy_source_answers_as_the_same_photos_in_a_folder(cli, index, photos, tmp_path):
    package = shutil.copytree(REPOSITORY / "engine" / "regionseek", tmp_path / "engine" / "regionseek")
    (package / "sources" / "toy.py").write_text(TOY)
    table = package / "sources" / "__init__.py"
    table.write_text(table.read_text().replace("SOURCES = {\n", "SOURCES = {\n" + TABLE_LINE))

    def run(*arguments, expect=0):
        env = os.environ | {"PYTHONPATH": str(package.parent)}
        return json.loads(cli(*arguments, "--json", env=env, expect=expect).stdout)

    database = tmp_path / "album.db"
    root = f"sqlite://{database}"
    change(database, "create table images (name, data, revision)")
    rows = [(f"trip/{path.name}", path.read_bytes()) for path in photos.iterdir()]
    change(database, "insert into images values (?, ?, 1)", *rows, ("notes.txt", b""), ("private/a.jpg", b""))
    report = run("ingest", root, "--exclude", "private", "--workers", 1)
    assert (report["added"], report["failed"], report["passed_over"]) == (12, 0, {".txt": 1})

    # A box on an indexed image, and each picture of the sheet, need the image's bytes again.
    box, sheet = (20, 10, 120, 90), tmp_path / "hits.html"
    query = index.search(photos / "03.jpg")[0].content_id
    expected = index.search(id=query, box=box)
    hits = run("search", "--id", query, "--box", "20,10,120,90", "--under", f"{root}/trip", "--output", sheet)
    assert [(hit["path"], hit["distance"], tuple(hit["box"])) for hit in hits] == [
        (f"{root}/trip/{hit.relative_path}", hit.distance, hit.box) for hit in expected
    ]
    assert sheet.read_text().count("data:image/") >= 13

    # Only the token tells of this edit, and only the bytes that the new name holds another image.
    edited = (photos / "00.jpg").read_bytes()
    change(database, "update images set data = ?, revision = 2 where name = 'trip/00.jpg'", (edited[:-2] + b"\0\0",))
    change(database, "delete from images where name = 'trip/01.jpg'")
    change(database, "insert into images values ('new.jpg', ?, 1)", (bytes((photos / "01.jpg").stat().st_size),))
    report = run("ingest", "--workers", 1)
    assert report.items() >= {"updated": 1, "removed": 1, "moved": 0, "failed": 1, "unchanged": 10}.items()

    database.unlink()
    assert run("ingest", expect=3).items() >= {"offline": [root], "images": 11}.items()
