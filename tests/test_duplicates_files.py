"""Links, moves, edits and offline roots: deleting all but the first of every group never loses a picture."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from PIL import Image, ImageDraw

from copies import groups_in
from regionseek import Index, RegionseekError
from regionseek.errors import IndexUnavailable
from scenes import save_scene, scene


def test_a_file_is_listed_once_by_its_own_name(tmp_path):
    real = save_scene(tmp_path / "c-real.jpg", 1)
    (tmp_path / "a-link.jpg").symlink_to(real)
    os.link(real, tmp_path / "d-hard.jpg")
    assert groups_in(tmp_path) == []
    shutil.copy(real, tmp_path / "e-copy.jpg")
    assert groups_in(tmp_path) == [["c-real.jpg", "e-copy.jpg"]]


def test_a_folder_that_two_roots_or_indexes_link_to_holds_no_copies(photos, tmp_path):
    roots = [tmp_path / name for name in "ab"]
    for root in roots:
        root.mkdir()
        (root / "linked").symlink_to(photos)
        Index(root.with_suffix(".index")).ingest(root, workers=1)
    Index(tmp_path / "both").ingest(roots, workers=1)
    assert Index(tmp_path / "both").duplicates() == []
    assert Index([tmp_path / "both", *(root.with_suffix(".index") for root in roots)]).duplicates() == []


def test_a_bind_mount_holds_no_copies(photos, tmp_path):
    (tmp_path / "mounted").mkdir()
    inside = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount --bind "$0" "$1"'
    if not shutil.which("unshare") or subprocess.run([*inside, mount, photos, tmp_path / "mounted"]).returncode:
        pytest.skip("this user may not make mounts")
    run = '"$2" -m regionseek'
    ingests = f'{run} ingest -q "$0" && {run} ingest -q --index "$3" "$1"'
    script = f'{mount} && {ingests} && {run} duplicates --json --index "$3" --index "$REGIONSEEK_INDEX"'
    done = subprocess.run(
        [*inside, script, photos, tmp_path / "mounted", sys.executable, tmp_path / "second"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == "[]\n"


def test_a_moved_library_is_no_copy_of_its_old_self(index, photos, tmp_path, cli):
    photos.rename(tmp_path / "moved")
    index.ingest(tmp_path / "moved", workers=1)
    listed = cli("duplicates", "--index", index.path)
    assert listed.stdout == ""
    assert f"Left out: {photos / '00.jpg'} is offline" in listed.stderr


def test_a_file_that_has_changed_is_left_out_even_with_its_size_and_time_kept(tmp_path):
    paths = [save_scene(tmp_path / "images" / f"{name}.bmp", 1) for name in "abc"]
    index = Index(tmp_path / "index")
    index.ingest(tmp_path / "images", workers=1)
    before = paths[0].stat()
    os.utime(save_scene(paths[0], 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    found = index.find_duplicates()
    assert found.paths() == [[str(paths[1]), str(paths[2])]]
    assert [(error.path, error.changed) for error in found.left_out] == [(str(paths[0]), True)]


@cache
def saved(picture, form):
    """Pictures 0 and 1 differ by one digit, as do 2 and 3."""
    image, file = Image.fromarray(scene(picture // 2)), io.BytesIO()
    ImageDraw.Draw(image).rectangle((40, 40, 140, 70), "white")
    ImageDraw.Draw(image).text((50, 45), f"Total {picture}", "black", font_size=16)
    if form == "small":
        image = image.resize((144, 96))
    image.save(file, "PNG" if form == "lossless" else "JPEG")
    return file.getvalue()


PICTURES, FORMS = range(4), ("lossless", "lossy", "small")
ROOTS, FOLDERS = st.sampled_from("ab"), st.sampled_from(["a", "b", "outside"])
PLACES = st.tuples(FOLDERS, st.sampled_from(["1.jpg", "2.jpg", "3.png"]))


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.picture_of = {saved(picture, form): picture for picture in PICTURES for form in FORMS}
        self.indexes = {root: Index(self.top / f"{root}.index") for root in "ab"}

    def teardown(self):
        shutil.rmtree(self.top)

    @initialize()
    def start(self):
        for folder, form in zip(("a", "b", "outside"), FORMS, strict=True):
            (self.top / folder).mkdir()
            for picture, name in enumerate(["1.jpg", "2.jpg"]):
                (self.top / folder / name).write_bytes(saved(picture, form))
        for root, index in self.indexes.items():
            index.ingest(self.top / root, workers=1)

    @rule(place=PLACES, picture=st.sampled_from(PICTURES), form=st.sampled_from(FORMS))
    def write_or_edit(self, place, picture, form):
        with suppress(OSError):
            self.top.joinpath(*place).write_bytes(saved(picture, form))

    @rule(source=PLACES, goal=PLACES, how=st.sampled_from([os.symlink, os.link, os.rename, shutil.copy]))
    def link_move_or_copy(self, source, goal, how):
        with suppress(OSError):
            how(self.top.joinpath(*source), self.top.joinpath(*goal))

    @rule(root=ROOTS, folder=FOLDERS)
    def link_a_folder(self, root, folder):
        with suppress(OSError):
            (self.top / root / f"to-{folder}").symlink_to(self.top / folder)

    @rule(root=ROOTS)
    def unplug_or_plug_in(self, root):
        here, away = self.top / root, self.top / f"{root}-away"
        os.rename(*((here, away) if here.exists() else (away, here)))

    @rule(root=ROOTS, index=ROOTS)
    def ingest(self, root, index):
        with suppress(RegionseekError):
            self.indexes[index].ingest(self.top / root, workers=1)

    def pictures(self):
        """By reading every file that is no link, online or not."""
        files = (Path(folder, name) for folder, _, names in os.walk(self.top) for name in names)
        return {
            self.picture_of[file.read_bytes()]
            for file in files
            if file.suffix in (".jpg", ".png") and not file.is_symlink()
        }

    @rule()
    def delete_all_but_the_firsts(self):
        before = self.pictures()
        try:
            groups = Index([index.path for index in self.indexes.values()]).duplicates()
        except IndexUnavailable:  # both are empty
            return
        shown = [{self.picture_of[Path(path).read_bytes()] for path in group} for group in groups]
        assert all(len(pictures) == 1 for pictures in shown)
        for path in (path for _, *others in groups for path in others):
            os.unlink(path)
        assert self.pictures() == before
        assert [{self.picture_of[Path(group[0]).read_bytes()]} for group in groups] == shown


TestLibrary = Library.TestCase
TestLibrary.settings = settings(
    max_examples=10, stateful_step_count=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
