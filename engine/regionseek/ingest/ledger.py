"""What an ingest has learnt and not yet committed, and its counts."""

import os
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from regionseek.imaging import DECODER_VERSION
from regionseek.ingest.new_segment import DescribedContent, write_contents
from regionseek.ingest.options import Failure, IngestReport
from regionseek.ingest.plan import NO_ENTRY, Pending, Plan
from regionseek.ingest.root_columns import with_values
from regionseek.ingest.worker import RETRY_ALWAYS, Described, Failed
from regionseek.paths import folder_prefix
from regionseek.store.building import write_delta
from regionseek.store.column_writing import columns_after_ingest
from regionseek.store.file_table import FILE_SCHEMA, NO_CONTENT, deletions
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer


class Ledger:
    def __init__(self, plan: Plan, report: IngestReport, snapshot: Snapshot) -> None:
        self.report = report
        self.files_done = 0
        self.added_known_content = False
        self.offline_roots: dict[int, str] = {}  # those that were lost after their listing, and why
        self._next_entry = snapshot.manifest.next_entry
        self._first_new_content = self._next_content = snapshot.manifest.next_content
        self._families = set(snapshot.families)
        self._recomputed: set[int] = set()
        self._prefix_lengths = {root.number: len(folder_prefix(root.path)) for root in plan.roots}
        order = plan.gone_contents.argsort(kind="stable")
        self._gone_contents, self._gone_entries = plan.gone_contents[order], plan.gone_entries[order]
        self._claimed = np.zeros(len(order), np.int64)  # at a content's first place: how many of its files moved
        self._moved = np.zeros(len(order), bool)
        self._files: list[tuple] = []
        self._deleted: list[int] = []
        self._contents: list[DescribedContent] = []

    @property
    def size(self) -> int:
        return max(len(self._contents), len(self._files) // 8)

    def add_content(self, number: int | None, size: int, described: Described) -> int:
        """New content, or features for a known one."""
        if number is None:
            number, self._next_content = self._next_content, self._next_content + 1
        else:
            self.count_computed(number, described.vectors or ())
        self._contents.append(DescribedContent(number, size, described))
        self.report.decoded += 1
        return number

    def count_computed(self, number: int, features: Iterable[str]) -> None:
        if number not in self._recomputed:
            self._recomputed.add(number)
            for name in filter(self._families.__contains__, features):
                self.report.computed[name] = self.report.computed.get(name, 0) + 1

    def keep_content(self, number: int, size: int, described: Described) -> None:
        """An outdated content whose features stand."""
        self._contents.append(DescribedContent(number, size, described))
        self.report.rechecked += 1

    def add_file(self, file: Pending, content: int) -> None:
        self.files_done += 1
        if file.old_content == NO_CONTENT:
            if self._claim_vanished(content):
                self.report.moved += 1
            else:
                self.report.added += 1
                self.added_known_content |= content < self._first_new_content
        elif file.old_content != content:
            self.report.updated += 1
        elif content in self._recomputed:
            self.report.recomputed += 1
        else:
            self.report.unchanged += 1
        if not file.untouched or file.old_content != content:
            self._record(file, content)

    def add_failure(self, file: Pending, failure: Failed, kept_content: int | None = None) -> None:
        """With `kept_content`, the index already holds the file's content, and so the file stays an image."""
        self.files_done += 1
        self.report.failed += 1
        reason = failure.reason if kept_content is None else f"{failure.reason}; it stays indexed as it was"
        self.report.failures.append(Failure(os.fsdecode(file.path), reason))
        self.count_missing_extra(failure.retry)
        if kept_content is not None:
            self._record(file, kept_content)
        # A passing fault costs an indexed image nothing: its entry stays, and makes the next ingest try again.
        elif failure.retry is None or file.old_content == NO_CONTENT:
            self._record(file, NO_CONTENT, failure)

    def leave_offline(self, file: Pending) -> None:
        """It is at no fault, and its entry stays as it is, so the next ingest comes back to it."""
        self.files_done += 1

    def count_missing_extra(self, retry: str | None) -> None:
        if retry is not None and retry != RETRY_ALWAYS:
            self.report.missing_extras[retry] = self.report.missing_extras.get(retry, 0) + 1

    def delete_vanished(self) -> None:
        """Left to the end, when no vanished file can still turn out to have moved."""
        self._deleted += self._gone_entries[~self._moved].tolist()
        self.report.removed += int(np.count_nonzero(self._gone_contents[~self._moved] != NO_CONTENT))

    def _claim_vanished(self, content: int) -> bool:
        gone = self._gone_contents
        if not len(gone) or content == NO_CONTENT:
            return False
        first = int(gone.searchsorted(content))
        if first == len(gone) or (place := first + self._claimed[first]) == len(gone) or gone[place] != content:
            return False
        self._claimed[first] += 1
        self._moved[place] = True
        self._deleted.append(int(self._gone_entries[place]))
        return True

    def _record(self, file: Pending, content: int, failure: Failed | None = None) -> None:
        if file.old_entry != NO_ENTRY:
            self._deleted.append(file.old_entry)
        relative = file.path[self._prefix_lengths[file.root] :]
        facts = file.size, file.mtime_ns, file.ctime_ns, file.inode
        refusal = (failure.reason, failure.retry, DECODER_VERSION) if failure else (None, None, None)
        self._next_entry += 1  # first, so that an interrupt cannot leave a number to be used twice
        self._files.append((self._next_entry - 1, False, content, file.root, relative, *facts, *refusal, file.token))

    def commit(self, writer: Writer) -> None:
        segments, deltas, columns = writer.manifest.segments, writer.manifest.file_table, writer.manifest.columns
        if self._contents:
            segments += (write_contents(writer, self._contents),)
        if self._files or self._deleted:
            files, values = with_values(_table(self._files, FILE_SCHEMA), writer.manifest.roots)
            rows = pa.concat_tables([files, deletions(np.array(self._deleted, np.int64))])
            deltas += (write_delta(writer, rows),)
            columns = columns_after_ingest(writer, rows, values)
        writer.commit(
            segments=segments,
            file_table=deltas,
            columns=columns,
            next_entry=self._next_entry,
            next_content=self._next_content,
        )
        self._files, self._deleted, self._contents = [], [], []


def _table(rows: list[tuple], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()
