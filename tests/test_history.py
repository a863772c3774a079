"""Whatever happens to a library, its index answers as one built at once."""

import io
import os
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from PIL import Image

from inline import ingest_inline
from regionseek import Index
from scenes import held, scene


def encoded(seed):
    data = io.BytesIO()
    Image.fromarray(scene(seed, (48, 32))).save(data, "BMP")  # all of one size, so that sizes tell nothing
    return data.getvalue()


CONTENTS = st.sampled_from([*map(encoded, range(9)), b"not an image"])
NAMES = st.sampled_from([f"{folder}{name}.bmp" for folder in ("", "a/", "a/b/", "c/") for name in "xyz"])
KEYS = st.sampled_from(["a", "A", "a/b", "../x.bmp"])
VALUES = st.dictionaries(st.sampled_from(["n", "m"]), st.integers(0, 2))
PICKS = st.integers(0, 100)


def answers(index, queries, method):
    """Without what depends on the index's folder: the paths of added images, and so the order of ties."""
    hits = index.search(queries, method=method)
    files = [replace(hit, rank=0, columns={}) for hit in hits if hit.key is None]
    return files, [(hit.query, hit.key, hit.distance) for hit in hits if hit.key is not None]


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.work = Path(tempfile.mkdtemp()).resolve()
        self.root, self.index, self.clock = self.work / "root", Index(self.work / "index"), 0
        self.write("anchor.bmp", encoded(99))
        self.index.ingest(self.root)
        self.items = {}  # by key: its bytes and its columns
        self.anchor = {}  # the columns of the one file that nothing else here can be taken for

    def files(self):
        return sorted(path for path in self.root.rglob("*.bmp") if path.name != "anchor.bmp")

    def pick(self, number):
        return self.files()[number % len(self.files())]

    def place(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    @rule(name=NAMES, content=CONTENTS)
    def write(self, name, content):
        self.place(name).write_bytes(content)
        self.clock += 1  # steps here can be quicker than the file system's clock
        os.utime(self.root / name, (self.clock, self.clock))

    @precondition(files)
    @rule(number=PICKS, name=NAMES)
    def move(self, number, name):
        self.pick(number).rename(self.place(name))

    @precondition(files)
    @rule(number=PICKS, name=NAMES)
    def copy(self, number, name):
        self.write(name, self.pick(number).read_bytes())

    @precondition(files)
    @rule(number=PICKS)
    def delete(self, number):
        self.pick(number).unlink()

    @precondition(lambda self: (self.root / "a").exists() and not (self.root / "c").exists())
    @rule()
    def rename_folder(self):
        (self.root / "a").rename(self.root / "c")

    @rule(check=st.sampled_from(["ctime", "mtime", "hash"]))
    def ingest(self, check):
        report = self.index.ingest(check=check)
        seen = report.added + report.updated + report.moved + report.unchanged + report.failed
        assert seen == len(self.files()) + 1 + len(self.items) == report.images + report.failed

    @rule()
    def compact(self):
        self.index.compact()

    @rule(key=KEYS, content=CONTENTS, values=VALUES)
    def add(self, key, content, values):
        if not self.index.add_many([(key, content, values)]).failed:
            self.items[key] = content, values
        self.check_items()

    @rule(key=KEYS)
    def delete_key(self, key):
        assert self.index.delete(key) == (self.items.pop(key, None) is not None)
        self.check_items()

    @rule(key=KEYS, value=st.none() | st.integers(0, 2))
    def annotate(self, key, value):
        table = {"key": [key, None], "path": ["nowhere", "anchor.bmp"], "n": [value, value]}
        report = self.index.annotate(table if self.items else {"path": ["anchor.bmp"], "n": [value]})
        assert report.annotated == 1 + (key in self.items)
        for values in (self.anchor, self.items.get(key, (None, {}))[1]):
            values.pop("n", None) if value is None else values.update(n=value)
        self.check_items()

    @rule()
    def touch_anchor(self):
        self.write("anchor.bmp", encoded(99))

    def check_items(self):
        assert held(self.index) == self.items
        rows = {key: values for key, (_, values) in self.items.items()} | {None: self.anchor}
        if any("n" in values for values in rows.values()):
            hits = self.index.search(encoded(0), where="n>=1")
            assert Counter(hit.key for hit in hits) == Counter(key for key in rows if rows[key].get("n", 0) >= 1)

    def teardown(self):
        self.index.ingest()
        self.check_items()
        at_once = Index(self.work / "at-once")
        at_once.ingest(self.root)
        at_once.add_many((key, content) for key, (content, _) in self.items.items())
        for method in ("scene", "srob"):
            assert answers(self.index, self.root, method) == answers(at_once, self.root, method)
        assert self.index.status(True).failures == at_once.status(True).failures
        assert self.index.verify().ok
        shutil.rmtree(self.work)


def test_any_history_ends_as_an_index_built_at_once():
    with pytest.MonkeyPatch.context() as monkeypatch:
        ingest_inline(monkeypatch)
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # nothing here can tell, and there are thousands
        chosen = settings(max_examples=40, stateful_step_count=40, deadline=None, derandomize=True, database=None)
        run_state_machine_as_test(Library, settings=chosen)
