"""What roots take in and keep out: other spellings, links between them, new places, and very many of them."""

import cProfile
import json
import os
import shutil
import unicodedata

import pytest

from inline import ingest_inline
from regionseek import Index
from scenes import save_scene


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    ingest_inline(monkeypatch)


def indexed(index):
    return sorted(path for image in index.sample(10_000) for path in image.paths)


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_match_however_they_are_stored(photos, tmp_path, stored, typed):
    root = photos.rename(tmp_path / unicodedata.normalize(typed, "Été"))  # so the whole path is in neither form
    save_scene(root / unicodedata.normalize(stored, "Privé/Noël.jpg"), 50)
    folder, file = (unicodedata.normalize(typed, name) for name in ("Privé", "Privé/Noël.jpg"))
    index = Index(tmp_path / "index")
    for glob in (folder, file, "Priv?", root / folder):
        assert index.ingest(root, exclude=str(glob), clear_excludes=True).images == 12
    assert index.ingest(clear_excludes=True).images == 13
    assert len(index.search(root / "00.jpg", under=root / folder)) == 1

    assert index.remove(root / folder) == 1
    (root / unicodedata.normalize(stored, "Privé")).rename(root / folder)  # as a copy from another system does
    assert index.ingest().images == 12
    assert (index.ingest(root / folder).images, index.status().removed) == (13, [])


@pytest.mark.parametrize("target", ["private/", "private/inner", ""])
def test_a_removed_root_does_not_come_back_through_a_link(index, photos, tmp_path, target):
    private = save_scene(tmp_path / "drive" / "private" / "inner" / "a.jpg", 50).parent.parent
    (photos / "link").symlink_to(tmp_path / "drive" / target)
    assert index.ingest(private, photos).images == 13
    assert index.remove(private) == 1
    assert (index.ingest().images, index.status().removed) == (12, [str(private)])
    assert (index.ingest(private).images, index.status().removed) == (13, [])


@pytest.mark.parametrize("targets", [("", ""), ("", "inner"), ("inner", "")])
@pytest.mark.parametrize("together", [True, False])
def test_a_folder_that_two_roots_link_to_is_indexed_once(tmp_path, targets, together):
    files = [save_scene(tmp_path / "outside" / name, seed) for seed, name in enumerate(["a.jpg", "inner/b.jpg"])]
    roots = [tmp_path / "one", tmp_path / "two"]
    for root, target in zip(roots, targets, strict=True):
        root.mkdir()
        (root / "link").symlink_to(tmp_path / "outside" / target)
    index = Index(tmp_path / "index")
    for given in [roots, roots] if together else [*roots, *roots, []]:
        assert index.ingest(given).offline == []
    assert sorted(map(os.path.realpath, indexed(index))) == list(map(str, files))
    assert index.duplicates() == []


def test_a_linked_folder_passes_to_the_next_root_unless_it_was_removed(photos, tmp_path):
    roots = [save_scene(tmp_path / name / "own.jpg", seed).parent for seed, name in enumerate("abc", 50)]
    for root in roots:
        (root / "link").symlink_to(photos)
    index = Index(tmp_path / "index")
    index.ingest(roots)
    (roots[0] / "link").unlink()
    assert (index.ingest().moved, index.status().images) == (12, 15)
    assert index.remove(roots[1] / "link") == 12
    assert index.ingest().images == 3


def test_an_ingest_of_the_new_place_suggests_a_relocate_that_works(cli, index, photos, tmp_path):
    index.ingest(exclude="00.jpg")
    assert index.ingest(shutil.copytree(photos, tmp_path / "backup")).relocations == []
    index.remove(tmp_path / "backup")

    new = photos.rename(tmp_path / "new place")
    done = cli("ingest", new, "--index", index.path, "--json")
    assert json.loads(done.stdout)["relocations"] == [{"old": str(photos), "new": str(new)}]
    assert f"regionseek relocate {photos} '{new}'" in done.stderr
    assert index.relocate(photos, new) == 11
    assert [(root.path, root.images, root.excludes) for root in index.status().roots] == [(str(new), 11, ["00.jpg"])]
    report = index.ingest()
    assert (report.unchanged, report.images, report.offline) == (11, 11, [])


def test_remove_takes_hits(index, photos):
    results = index.search(photos / "00.jpg")
    assert index.remove(results[0], results[1:3]) == 3
    assert indexed(index) == sorted(hit.path for hit in results[3:])


def test_the_work_grows_with_the_number_of_roots_and_not_with_its_square(photos, tmp_path):
    def calls(count):
        roots = [tmp_path / f"library{count}" / str(number) for number in range(count)]
        for root in roots:
            root.mkdir(parents=True)
            os.link(photos / "00.jpg", root / "a.jpg")
        index = Index(tmp_path / f"index{count}")
        with cProfile.Profile() as profile:
            assert index.ingest(roots, exclude="drafts").added == index.ingest().unchanged == count
            assert len(index.status().roots) == count
            assert len(index.search(photos / "00.jpg", k=count, under=roots[1:])) == count - 1
            assert index.remove(roots[::2]) == count // 2
        return sum(entry.callcount for entry in profile.getstats())

    calls(2)  # imports are calls too
    assert calls(1500) < 12 * calls(150)


def test_files_that_are_passed_over_are_counted_by_extension(cli, photos):
    for name in ("a.MOV", "b.mov", "c.svg", "README", "Thumbs.db", ".hidden.txt", "drafts/a.txt"):
        (photos / name).parent.mkdir(exist_ok=True)
        (photos / name).touch()
    save_scene(photos / "a.tga", 50)
    save_scene(photos / "a.jpg_large", 51, format="JPEG")
    done = cli("ingest", photos, "--exclude", "drafts", "--json", "--workers", 1)
    assert json.loads(done.stdout).items() >= {"added": 14, "passed_over": {".mov": 2, ".svg": 1, "": 1}}.items()
    assert "passed over 4 files" in done.stderr and "2 .mov" in done.stderr


def test_the_previews_of_apple_photos_are_skipped(tmp_path):
    library = tmp_path / "Pictures" / "Photos Library.photoslibrary"
    kept = [save_scene(library / "originals/A/a.jpeg", 1), save_scene(library.parent / "resources/b.jpg", 2)]
    save_scene(library / "resources/derivatives/A/a_1_105_c.jpeg", 1, quality=50)
    index = Index(tmp_path / "index")
    index.ingest(library.parent)
    assert indexed(index) == list(map(str, kept))
