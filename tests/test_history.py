"""Whatever happens to a library, its index answers as one built at once."""

import io
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from PIL import Image

from inline import ingest_inline
from regionseek import Index
from scenes import scene


def encoded(seed):
    data = io.BytesIO()
    Image.fromarray(scene(seed, (48, 32))).save(data, "BMP")  # all of one size, so that sizes tell nothing
    return data.getvalue()


CONTENTS = st.sampled_from([*map(encoded, range(9)), b"not an image"])
NAMES = st.sampled_from([f"{folder}{name}.bmp" for folder in ("", "a/", "a/b/", "c/") for name in "xyz"])
PICKS = st.integers(0, 100)


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.work = Path(tempfile.mkdtemp()).resolve()
        self.root, self.index, self.clock = self.work / "root", Index(self.work / "index"), 0
        self.write("anchor.bmp", encoded(99))
        self.index.ingest(self.root)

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
        assert seen == len(self.files()) + 1 == report.images + report.failed

    @rule()
    def compact(self):
        self.index.compact()

    def teardown(self):
        self.index.ingest()
        at_once = Index(self.work / "at-once")
        at_once.ingest(self.root)
        for method in ("scene", "srob"):
            assert list(self.index.search(self.root, method=method)) == list(at_once.search(self.root, method=method))
        assert self.index.status(True).failures == at_once.status(True).failures
        assert self.index.verify().ok
        shutil.rmtree(self.work)


def test_any_history_ends_as_an_index_built_at_once():
    with pytest.MonkeyPatch.context() as monkeypatch:
        ingest_inline(monkeypatch)
        chosen = settings(max_examples=40, stateful_step_count=40, deadline=None, derandomize=True, database=None)
        run_state_machine_as_test(Library, settings=chosen)
