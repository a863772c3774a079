"""Compute the features of items: a few in this process, and many on ingest's workers."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cache

from regionseek import models
from regionseek.features.families import compile_if_it_pays, features
from regionseek.imaging import MAX_PIXELS
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.dispatch import Dispatcher
from regionseek.ingest.executor import LocalExecutor
from regionseek.ingest.options import IngestOptions
from regionseek.ingest.worker import Described, Failed, Job, Settings, describe_bytes
from regionseek.items.item import Item
from regionseek.store.manifest import Manifest
from regionseek.store.snapshot import Snapshot

BYTES_IN_FLIGHT = 128 * 2**20

_prepare_model = cache(models.prepare)  # it reads the whole model to check it


def pixel_limit(manifest: Manifest) -> int:
    return manifest.max_pixels or MAX_PIXELS


def _settings(manifest: Manifest, compiled: bool = False) -> Settings:
    for spec in manifest.recipe.models:
        _prepare_model(spec)
    versions = {name: feature.version for name, feature in features(manifest.recipe).items()}
    return Settings(versions=versions, recipe=manifest.recipe, max_pixels=pixel_limit(manifest), compiled=compiled)


def describe_here(item: Item, manifest: Manifest) -> None:
    outcome = describe_bytes(item.data, list(features(manifest.recipe).values()), _settings(manifest))
    assert isinstance(outcome, Described | Failed)  # the others need a limit on memory, or an older decoder
    item.outcome, item.recipe = outcome, manifest.recipe


def described_by_workers(
    items: Iterator[Item], expected: int, snapshot: Snapshot, options: IngestOptions
) -> Generator[Item, None, None]:
    """In their order. A content that the index has, or that an earlier item has, is passed on as it is."""
    known, seen = KnownContents(snapshot), set[bytes]()
    line, undecoded, size = deque[Item](), set[int](), 0
    with closing(LocalExecutor(options.workers)) as executor:
        settings = _settings(snapshot.manifest, compile_if_it_pays(expected // executor.workers))
        dispatcher = Dispatcher[Item](executor, settings, options.timeout)
        failures: dict[bytes, Failed] = {}
        while True:
            while dispatcher.wants_more and size < BYTES_IN_FLIGHT and (item := next(items, None)):
                line.append(item)
                size += len(item.data)
                is_new = item.outcome is None and item.content_id not in seen
                if is_new and known.missing_families(known.number(item.content_id)):
                    seen.add(item.content_id)
                    undecoded.add(id(item))
                    dispatcher.add(Job(b"", len(item.data), tuple(settings.versions), data=item.data), item)
            if not line:
                return
            for _, item, result in dispatcher.step() if undecoded else ():
                assert isinstance(result, Described | Failed)
                item.outcome, item.recipe = result, settings.recipe
                undecoded.remove(id(item))
                if isinstance(result, Failed):
                    failures[item.content_id] = result
            while line and id(line[0]) not in undecoded:
                item = line.popleft()
                size -= len(item.data)
                # A copy of bytes that crashed a worker must not be tried in this process.
                item.outcome = item.outcome or failures.get(item.content_id)
                yield item
