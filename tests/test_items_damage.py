"""Added bytes are the only copy: no kill, damage or repair may lose one that could be kept."""

import json
import shutil
import subprocess
import sys

import pytest

from inline import ingest_inline
from regionseek import Index, IndexDamaged, UnreadableImage
from scenes import encoded_scene, held

EXPECTED = {f"k{n}": (encoded_scene(n % 4), {"n": n}) for n in (0, 1, 3, 4, 5)} | {"k1": (encoded_scene(9), {"n": -1})}


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    ingest_inline(monkeypatch)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    index = Index(tmp_path_factory.mktemp("items") / "index")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("regionseek.store.pack_writing.GROUP_BYTES", 1)
        index.add_many((f"k{n}", encoded_scene(n % 4), {"n": n}) for n in range(6))
        index.add("k1", *EXPECTED["k1"])
        index.delete("k2")
    return index.path


@pytest.fixture
def index(original, tmp_path):
    return Index(shutil.copytree(original, tmp_path / "index"))


@pytest.mark.parametrize("lost", ["manifest*", "files/*", "segments/*", "segments/*.color.*", "derived/*", "[mf]*"])
def test_all_comes_back_after_the_loss_of_anything_else(index, lost):
    for path in list(index.path.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    index.ingest()
    assert held(index) == EXPECTED
    index.compact()
    assert held(index) == EXPECTED
    assert index.verify().ok


def test_all_comes_back_after_the_loss_of_any_one_delta(original, tmp_path):
    for number, delta in enumerate(json.loads((original / "manifest.json").read_text())["file_table"]):
        index = Index(shutil.copytree(original, tmp_path / str(number)))
        (index.path / delta["name"]).unlink()
        index.ingest()
        assert held(index) == EXPECTED


def test_add_does_not_start_afresh_where_the_manifests_are_lost(index):
    for path in index.path.glob("manifest*"):
        path.unlink()
    with pytest.raises(IndexDamaged, match="run regionseek ingest"):
        index.add("new", encoded_scene(20))


def test_images_added_since_a_backup_outlive_its_restoring(index, original):
    index.add("new", encoded_scene(20))
    index.add("k0", encoded_scene(21))
    index.compact()
    shutil.copytree(original, index.path, dirs_exist_ok=True)
    index.ingest()
    images = {key: data for key, (data, _) in held(index).items()}
    assert images == {key: data for key, (data, _) in EXPECTED.items()} | {
        "new": encoded_scene(20),
        "k0": encoded_scene(21),
    }


def test_a_damaged_pack_costs_only_the_images_that_were_hit(index):
    [pack] = [path for path in index.path.glob("items/*") if encoded_scene(3) in path.read_bytes()]
    damaged = pack.read_bytes().replace(encoded_scene(3), bytes(len(encoded_scene(3))))
    pack.write_bytes(damaged)
    assert index.verify().damaged == [str(pack)]
    with pytest.raises(IndexDamaged):
        index.compact()
    assert index.ingest().repaired == [f"items/{pack.name}"]
    index.compact()
    assert held(index) == EXPECTED | {"k3": (None, {"n": 3})}
    assert index.verify().unaccounted == [f"{pack}.damaged"]
    assert pack.with_name(f"{pack.name}.damaged").read_bytes() == damaged
    index.add("k3", *EXPECTED["k3"])
    assert held(index) == EXPECTED


def test_the_images_of_a_missing_pack_are_offline_until_it_is_back(index, tmp_path):
    index.compact()
    shutil.move(index.path / "items", tmp_path / "away")
    report = index.ingest()
    assert (len(report.offline), report.removed, len(index)) == (5, 0, 5)
    shutil.move(tmp_path / "away", index.path / "items")
    assert index.ingest().offline == []
    assert held(index) == EXPECTED


def test_a_replaced_image_is_not_read_in_place_of_a_missing_one(index):
    [pack] = [path for path in index.path.glob("items/*") if encoded_scene(9) in path.read_bytes()]
    away = shutil.move(pack, index.path.parent)
    assert index.read("k3") == encoded_scene(3)
    for _ in ("before a repair", "after it"):
        with pytest.raises(UnreadableImage, match="damaged or missing"):
            index.read("k1")
        index.ingest()
    assert index.search(encoded_scene(9))[0].key == "k1"
    shutil.move(away, pack)
    index.ingest()
    assert held(index) == EXPECTED


def test_damaged_columns_are_reported_and_set_aside(index):
    index.compact()
    index.add("new", encoded_scene(20), {"n": 20})
    newest = max(index.path.glob("columns/*"))
    newest.write_bytes(newest.read_bytes()[:-20])
    assert index.verify().damaged == [str(newest)]
    with pytest.raises(IndexDamaged):
        index.search(encoded_scene(0), where="n=0")
    assert index.ingest().repaired == [f"columns/{newest.name}"]
    assert held(index) == EXPECTED | {"new": (encoded_scene(20), {})}


# Each forked child dies at its Nth sync, rename or deletion, and prints a line for each call that has returned.
KILLED_WRITERS = """
import os, shutil, sys
import regionseek.items.adding, regionseek.store.merging, faiss, pyarrow.compute
from regionseek import Index
from scenes import encoded_scene

def write(index):
    index.add("new", encoded_scene(20), {"n": 20})
    yield
    index.add("k0", encoded_scene(21), {"n": 21})
    yield
    index.delete("k3")
    yield
    index.compact()
    yield

def dying(call, left):
    def counted(*arguments, **keywords):
        left[0] -= 1
        return call(*arguments, **keywords) if left[0] else os._exit(9)
    return counted

for step in range(1, 10_000, 7):
    folder = shutil.copytree(sys.argv[1], f"{sys.argv[2]}/{step}")
    if not os.fork():
        left = [step]
        os.fsync, os.replace, os.unlink = (dying(call, left) for call in (os.fsync, os.replace, os.unlink))
        for _ in write(Index(folder)):
            print(step, flush=True)
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_after_a_kill_at_any_step_every_acknowledged_change_is_there(original, tmp_path, request):
    (work := tmp_path / "killed").mkdir()
    command = [sys.executable, "-c", KILLED_WRITERS, original, work]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=request.path.parent)
    states = [EXPECTED, EXPECTED | {"new": (encoded_scene(20), {"n": 20})}]
    states.append(states[-1] | {"k0": (encoded_scene(21), {"n": 21})})
    states += [{key: value for key, value in states[-1].items() if key != "k3"}] * 2
    reached = set()
    for folder in work.iterdir():
        index, acknowledged = Index(folder), done.stdout.split().count(folder.name)
        reached.add(acknowledged)
        assert (found := held(index)) in states[acknowledged : acknowledged + 2]
        index.ingest()
        assert held(index) == found
        assert index.verify().ok
    assert reached == {0, 1, 2, 3, 4}
