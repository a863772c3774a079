"""Images added by key, and filters on the user's columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.collection import collection, query_photos
from benchmarks.measuring import Row, at_most, built_index, linked_copy, run, scratch, seconds, under
from regionseek import Index

SIZE = 100_000
ADDS = 1000
QUERIES = 100
PROCESSES = 7


def _in_turn(searches: Sequence[Callable[[bytes], object]]) -> list[list[float]]:
    """The times of each kind of search. They alternate, so that all meet the same load, after a round to warm up."""
    queries = [path.read_bytes() for path in query_photos()[: 2 * QUERIES]]
    times = [[seconds(partial(search, query)) for search in searches] for query in queries]
    return np.transpose(times[QUERIES:]).tolist()


def _new_images(count: int) -> Iterator[bytes]:
    """Photos that no collection has. Where they run out, a few more bytes at the end make another content."""
    photos = query_photos()[2 * QUERIES :]
    return (photos[number % len(photos)].read_bytes() + b"%d" % number for number in range(count))


def single_adds(work: Path, sizes: list[int]) -> Iterator[Row]:
    before = built_index(work, SIZE)
    with scratch(work) as place:
        index = Index(linked_copy(before.path, Path(place, "index")))
        times = [
            seconds(partial(index.add, f"item-{number}", image, {"price": number, "shop": "north"}))
            for number, image in enumerate(_new_images(ADDS))
        ]
        yield under(f"a warm `add` with two columns, to {SIZE:,} images", times[1:], 0.1)
        after, plain = _in_turn([index.search, before.search])
        yield at_most(f"`Index.search` after {ADDS:,} adds, against before", after, plain, 1.5)
        yield under("a warm `delete`", [seconds(partial(index.delete, f"item-{n}")) for n in range(ADDS // 20)], None)


def bulk_adds(work: Path, sizes: list[int]) -> Iterator[Row]:
    """Into new indexes, so that both sides decode every image. Reading the files counts for both."""
    folder = collection(work, SIZE)
    paths = sorted(folder.rglob("*.jpg"))
    for path in paths:
        path.read_bytes()
    with scratch(work) as place:
        items = ((path.stem, path.read_bytes(), {"folder": path.parent.name}) for path in paths)
        added = seconds(partial(Index(Path(place, "added")).add_many, items))
        ingested = seconds(partial(Index(Path(place, "files")).ingest, folder))
    yield at_most(f"`add_many` of {SIZE:,} JPEGs, against `ingest` of the files", [added], [ingested], 1.3)


def filtered_search(work: Path, sizes: list[int]) -> Iterator[Row]:
    plain = built_index(work, SIZE)
    paths, random = sorted(map(str, collection(work, SIZE).rglob("*.jpg"))), np.random.default_rng(0)
    table = {
        "path": paths,
        "split": random.choice(["train", "test"], SIZE, p=[0.8, 0.2]),
        "label": [f"class {number}" for number in random.integers(100, size=SIZE)],
        "price": random.uniform(0, 100, SIZE).round(2),
    }
    with scratch(work) as place:
        index = Index(linked_copy(plain.path, Path(place, "index")))
        yield under(f"`annotate` {SIZE:,} images with three columns", [seconds(partial(index.annotate, table))], None)
        searches = {
            "that 80% meet": partial(index.search, where="split=train"),
            "that 1% meet": partial(index.search, where="label=class 7"),
            "that is new each time": lambda query: index.search(query, where=f"price<{random.uniform(1, 99)}"),
        }
        *filtered, unfiltered = _in_turn([*searches.values(), plain.search])
        for name, times in zip(searches, filtered, strict=True):
            yield at_most(f"`Index.search` with a condition {name}, against no columns", times, unfiltered, 1.5)
        commands = [("--index", index.path, "--where", "split=train"), ("--index", plain.path)]
        cold = np.transpose(
            [[run("search", query, *rest) for rest in commands] for query in query_photos()[:PROCESSES]]
        )
        yield at_most("`search --where` as a command, against no columns", *cold.tolist(), 1.5)
