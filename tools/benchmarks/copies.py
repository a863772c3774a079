"""`duplicates` on a large collection with copies in it, and on crowds of near-identical frames."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.collection import collection, photos
from benchmarks.measuring import Row, built_index, duration, linked_copy, memory_row, run_watched, scratch, under
from regionseek import Index

MEMORY = 2e9
FRAMES = 20_000


def _write_copy(source: Path, folder: Path, number: int) -> Path:
    """In turn: the same bytes, half the size, a rougher JPEG, a WebP and a PNG."""
    with Image.open(source) as image:
        match number % 5:
            case 0:
                shutil.copy(source, target := folder / f"{number}.jpg")
            case 1:
                half = image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)
                half.save(target := folder / f"{number}.jpg")
            case 2:
                image.save(target := folder / f"{number}.jpg", quality=50)
            case 3:
                image.save(target := folder / f"{number}.webp", method=2)
            case _:
                image.save(target := folder / f"{number}.png", compress_level=1)
    return target


def _timed(index: Path, *options: str) -> tuple[float, int, dict[str, int]]:
    """Seconds, peak memory, and the group of each path that is in one."""
    table = index.with_suffix(".parquet")
    taken, peak = run_watched("duplicates", "--index", index, "--output", table, "--quiet", *options)
    rows = pq.read_table(table).to_pydict()
    return taken, peak, dict(zip(rows["path"], rows["group"], strict=True))


def strict_copies(work: Path, sizes: list[int], size: int = 100_000) -> Iterator[Row]:
    images = sorted(collection(work, size).rglob("*.jpg"))
    copied = [images[position] for position in np.random.default_rng(0).permutation(size)[: size // 10]]
    with scratch(work) as place:
        (folder := Path(place, "copies")).mkdir()
        pairs = [(str(source), str(_write_copy(source, folder, number))) for number, source in enumerate(copied)]
        index = linked_copy(built_index(work, size).path, Path(place, "index"))
        Index(index).ingest(folder)
        taken, peak, group_of = _timed(index)
    found = sum(source in group_of and group_of[source] == group_of.get(copy) for source, copy in pairs)
    what = f"`duplicates`, {size:,} images and {len(pairs):,} copies of them"
    others = len(group_of.keys() - {path for pair in pairs for path in pair})
    yield under(what, [taken], 60)._replace(result=f"{found / len(pairs):.1%} found, and {others} other files")
    yield memory_row("that", peak, MEMORY)


def points_index(work: Path, size: int) -> Index:
    """Made on first use, and kept for later runs."""
    index = Index(work / "points.index") if size == 100_000 else Index(work / f"{size}-points.index")
    if not index.path.exists() or index.status().images != size:
        index.ingest(collection(work, size), points=True)
    index.rebuild()
    return index


def _tenth(work: Path, size: int, place: Path) -> Path:
    index = Index(place / "tenth.index")
    index.ingest(sorted(collection(work, size).rglob("*.jpg"))[: size // 10], points=True)
    return index.path


def similar_images(work: Path, sizes: list[int], size: int = 100_000) -> Iterator[Row]:
    """Nearly the worst case: the collection is made of crops of 3,000 photos, so every image has versions."""
    with scratch(work) as place:
        taken, peak, group_of = _timed(linked_copy(points_index(work, size).path, Path(place, "index")), "--similar")
        tenth = _timed(_tenth(work, size, Path(place)), "--similar")[0]
    what, groups = f"`duplicates --similar`, {size:,} images", len(set(group_of.values()))
    yield under(what, [taken], 300)._replace(result=f"{len(group_of):,} of them in {groups:,} groups")
    yield memory_row("that", peak, MEMORY)
    ratio = f"{taken / tenth:.1f}x the time"
    yield Row(f"the same, against {size // 10:,} of them", duration(taken), duration(tenth), ratio)


def similar_frames(work: Path, sizes: list[int], count: int = FRAMES) -> Iterator[Row]:
    """Small frames of one scene, across which a spot moves, each with its own grain."""
    scene, random = cv2.resize(cv2.imread(str(photos()[0])), (192, 128)), np.random.default_rng(0)
    with scratch(work) as place:
        for number in range(count):
            frame = cv2.add(scene, random.integers(0, 4, scene.shape, np.uint8))
            cv2.circle(frame, random.integers((192, 128)).tolist(), 4, (255, 255, 255), -1)
            folder = Path(place, "frames", "tenth" if number < count // 10 else "rest")
            folder.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / f"{number}.jpg"), frame)
        index, times = Index(Path(place, "index")), []
        for folder in (Path(place, "frames", "tenth"), Path(place, "frames")):
            index.ingest(folder, points=True)
            taken, _, group_of = _timed(index.path, "--similar")
            times.append(taken)
    what = f"`duplicates --similar`, {count:,} near-identical frames, against {count // 10:,}"
    result = f"{times[1] / times[0]:.1f}x the time; groups: {len(set(group_of.values())):,}"
    yield Row(what, duration(times[1]), duration(times[0]), result, "under 20x", times[1] < 20 * times[0])
