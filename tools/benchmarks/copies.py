"""`duplicates` on a large collection with copies in it, and on crowds of near-identical frames."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.collection import collection
from benchmarks.measuring import Row, built_index, linked_copy, memory_row, run_watched, scratch, under
from regionseek import Index

MEMORY = 2e9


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
