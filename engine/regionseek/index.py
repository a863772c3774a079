"""The public facade. It coordinates and holds no algorithm; what a plain search does not need is imported late."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Unpack

from regionseek import warmup
from regionseek.catalog import images
from regionseek.catalog.corpus import Corpus
from regionseek.catalog.filters import Filters
from regionseek.index_folders import IndexFolders
from regionseek.output import replacing
from regionseek.parsing import parse_content_id, positive_integer
from regionseek.paths import PathLike, resolve, resolve_all
from regionseek.results import Batch, Results
from regionseek.search.batching import anywhere_if_boxed, gather_queries
from regionseek.search.choosing import default_method
from regionseek.search.hits import Hit
from regionseek.search.inputs import GivenImage, GivenImages, normalised
from regionseek.search.options import SearchKeywords, SearchOptions
from regionseek.search.searcher import Searcher
from regionseek.store.snapshot import Reader

if TYPE_CHECKING:
    from regionseek.annotating.annotate import AnnotateReport
    from regionseek.duplicates import Duplicates, DuplicatesKeywords
    from regionseek.evaluation import Evaluation, EvaluationKeywords
    from regionseek.explanation import Explanation
    from regionseek.ingest.options import IngestKeywords, IngestReport
    from regionseek.items.adding import Added, AddReport
    from regionseek.items.item import AddedImage, GivenItem, Metadata
    from regionseek.overview import Overview
    from regionseek.status import Status
    from regionseek.store.repair import Verification
    from regionseek.vectors import Vectors

WAIT_SECONDS = 30.0  # for another process that is writing


class Index(IndexFolders):
    """An index in a folder, which the first ingest or add makes. It follows later commits and may be shared by threads.

    With no folder: REGIONSEEK_INDEX, or else the user data folder. Several folders are searched as one.
    """

    def ingest(self, *paths: PathLike | Iterable[PathLike], **options: Unpack[IngestKeywords]) -> IngestReport:
        """Add folders, archives and buckets as roots, or single files; with none, refresh all roots.

        Takes the fields of `IngestOptions`.
        """
        from regionseek.ingest.options import IngestOptions
        from regionseek.ingest.pipeline import ingest

        settings = IngestOptions(**options)
        places = [path for group in paths for path in resolve_all(group)]
        if settings.watch:
            from regionseek.ingest.watching.loop import watch

            return watch(self.path, places, settings)
        report = ingest(self.path, places, settings)
        if settings.dry_run:
            return report
        if report.images - report.added < warmup.LARGE_INDEX <= report.images:
            warmup.compile_ahead()
        return replace(report, default_method=default_method(Corpus(self._snapshots(), Filters()))[0])

    def add(
        self, key: str, image: AddedImage, metadata: Metadata | None = None, *, wait: float = WAIT_SECONDS
    ) -> Added:
        """Keep an image and its columns in the index under a key, in place of any that the key had.

        The image is bytes, a path, a binary file, a PIL image or an RGB array. On return it is durable and searchable.
        Threads queue; another process that is writing is given `wait` seconds, and then IndexBusy is raised.
        """
        from regionseek.items.adding import add

        return add(self._reader, (key, image, metadata), wait)

    def add_many(
        self, items: Iterable[GivenItem], *, workers: int | None = None, wait: float = WAIT_SECONDS
    ) -> AddReport:
        """As `add` for each tuple of its arguments, on all cores. Unreadable images are skipped and reported."""
        from regionseek.ingest.options import IngestOptions
        from regionseek.items.adding import add_many

        return add_many(self._reader, items, IngestOptions(workers=workers), wait)

    def read(self, key: str) -> bytes:
        """The bytes of an added image, as the index keeps them."""
        from regionseek.items.reading import read

        return read(self._snapshot(), key)

    def delete(self, *keys: str | list[str], wait: float = WAIT_SECONDS) -> int:
        """Delete added images, and return how many of the keys there were. `compact` erases their bytes."""
        from regionseek.items.adding import delete

        flat = [key for group in keys for key in (group if isinstance(group, list | tuple | set) else [group])]
        return delete(self._reader, flat, wait)

    def annotate(self, table: PathLike | Any, *, wait: float = WAIT_SECONDS) -> AnnotateReport:
        """Attach the columns of a CSV or Parquet file, a DataFrame or an Arrow table to images, by `path` or `key`."""
        from regionseek.annotating.annotate import annotate

        return annotate(self.path, table, wait)

    def search(
        self,
        query: GivenImages | None = None,
        k: int | None = 20,
        *,
        id: str | Sequence[str] = (),
        **options: Unpack[SearchKeywords],
    ) -> Results:
        """The k nearest images to a path, bytes, a PIL image, an RGB array or a hit; or to each of a list or folder.

        A pair `(image, box)` gives a query its own box, and `id` names indexed images as queries. Takes the fields
        of `SearchOptions`.
        """
        return self.search_batch(query, k, id=id, **options).collect()

    def search_batch(
        self,
        query: GivenImages | None = None,
        k: int | None = 20,
        *,
        id: str | Sequence[str] = (),
        **options: Unpack[SearchKeywords],
    ) -> Batch:
        """As `search`, but the answers come one by one, so any number of queries fits in memory."""
        queries = gather_queries(query, id, SearchOptions(k=k, **options))
        searcher = Searcher(self._snapshots(), queries.options)
        return Batch(searcher, queries.images, skip_errors=not queries.is_single, unlisted=queries.unlisted)

    def explain(
        self,
        query: GivenImage,
        match: GivenImage | None = None,
        output: PathLike | None = None,
        **options: Unpack[SearchKeywords],
    ) -> Explanation:
        """Why a query selects its blocks and how far each is from a match's; drawn to a .png if `output` is given."""
        from regionseek.explanation import explain

        image = normalised(query)
        searcher = Searcher(self._snapshots(), anywhere_if_boxed(SearchOptions(**options), [image]))
        return explain(searcher, image, None if match is None else normalised(match), output)

    def evaluate(self, **options: Unpack[EvaluationKeywords]) -> Evaluation:
        """Measure retrieval against labels. Takes the fields of `EvaluationOptions`."""
        from regionseek.evaluation import EvaluationOptions, evaluate

        return evaluate(self._snapshots(), EvaluationOptions(**options))

    def duplicates(
        self,
        under: PathLike | Sequence[PathLike] | None = None,
        *,
        where: str | Sequence[str] | None = None,
        **options: Unpack[DuplicatesKeywords],
    ) -> list[list[str]]:
        """Groups of paths of identical, resized and recompressed copies, the one to keep first. Nothing is deleted.

        Takes the fields of `DuplicatesKeywords`.
        """
        return self.find_duplicates(under, where=where, **options).paths()

    def find_duplicates(
        self,
        under: PathLike | Sequence[PathLike] | None = None,
        *,
        where: str | Sequence[str] | None = None,
        **options: Unpack[DuplicatesKeywords],
    ) -> Duplicates:
        """As `duplicates`, with each member's relation, size and date, and the files that were left out."""
        from regionseek.duplicates import find_duplicates

        return find_duplicates(self._corpus(under=under, where=where), **options)

    def image(self, content_id: str) -> images.IndexedImage:
        """The paths and size of the image with a content id."""
        return images.look_up(self._corpus(), parse_content_id(content_id))

    def sample(
        self,
        count: int,
        under: PathLike | Sequence[PathLike] | None = None,
        seed: int | None = None,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        where: str | Sequence[str] | None = None,
    ) -> list[images.IndexedImage]:
        """Some images of the collection, drawn at random."""
        corpus = self._corpus(under=under, since=since, until=until, where=where)
        return images.sample(corpus, positive_integer("count", count), seed)

    def vectors(
        self,
        family: str,
        *,
        under: PathLike | Sequence[PathLike] | None = None,
        where: str | Sequence[str] | None = None,
    ) -> Vectors:
        """The images' paths in order, and a float32 array with a family's whole-image vector for each."""
        from regionseek.vectors import vectors

        return vectors(self._corpus(under=under, where=where), family)

    def overview(self) -> Overview:
        """The number of images, the roots and folders, and which methods can be used. Works on several indexes."""
        from regionseek.overview import Overview

        return Overview(self._snapshots())

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8765,
        token: str | None = None,
        ready: Callable[[str], None] | None = None,
        *,
        no_token: bool = False,
        writable: bool = False,
    ) -> None:
        """Serve the web page until interrupted; its address is printed, or passed to `ready`.

        With no `token`, one is made and is part of the address. `no_token` lets in every user, on loopback only.
        `writable` lets them add and delete images by key.
        """
        from regionseek.web import serve

        serve(self, host, port, token, ready, no_token, writable)

    def export(self, path: PathLike, columns: str | Sequence[str] | None = None) -> int:
        """Write one row an image to a .parquet file, and return how many."""
        from regionseek.export import export_schema, write_export

        snapshot = self._snapshot()
        snapshot.require_images()
        snapshot.require_no_gaps()
        schema = export_schema(snapshot, columns)
        with replacing(path, (".parquet",)) as file:
            return write_export(snapshot, schema, file)

    def status(self, failed: bool = False) -> Status:
        """Roots, counts and sizes; with `failed`, also each unreadable file and the reason."""
        from regionseek.status import status

        return status(self._snapshot(), failed)

    def verify(self) -> Verification:
        """Check every stored file against its checksum. The next ingest repairs what this finds."""
        from regionseek.store.repair import verify

        return verify(Reader(self.path).snapshot())

    def rebuild(self, all: bool = False) -> int:
        """Make the FAISS and sketch files that are missing or damaged, or all of them, and return how many."""
        from regionseek.store.repair import rebuild
        from regionseek.store.writer import open_writer

        with open_writer(self.path) as writer:
            made = rebuild(writer, all)
            writer.snapshot.require_sound()
            return made

    def compact(self) -> Status:
        """Merge segments and erase what is kept of vanished files and of deleted or replaced images."""
        from regionseek.store.merging import compact
        from regionseek.store.writer import open_writer

        with open_writer(self.path) as writer:
            writer.snapshot.require_sound()
            compact(writer)
        return self.status()

    def remove(self, *paths: PathLike | Hit | Iterable[PathLike | Hit]) -> int:
        """Forget roots, folders, files or hits for good, and return how many files. The images are not touched."""
        from regionseek.roots import remove
        from regionseek.store.writer import open_writer

        items = [item for group in paths for item in ([group] if isinstance(group, str | os.PathLike | Hit) else group)]
        with open_writer(self.path) as writer:
            return remove(writer, [item.path if isinstance(item, Hit) else item for item in items])

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Tell the index that a root has a new mount point, and return how many files it holds."""
        from regionseek.roots import relocate
        from regionseek.store.writer import open_writer

        with open_writer(self.path) as writer:
            return relocate(writer, old, resolve(new))
