"""Take a plan's files in. Only content that the index lacks, or has misread, is decoded, and only once."""

import logging
import time
from typing import NamedTuple

from regionseek.errors import RegionseekError
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.dispatch import Dispatcher
from regionseek.ingest.ledger import Ledger
from regionseek.ingest.options import IngestOptions
from regionseek.ingest.plan import Pending, Plan, pending_files
from regionseek.ingest.worker import Described, Failed, Job, Redated, Result
from regionseek.store import merging
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.writer import Writer

COMMIT_SECONDS = 7
COMMIT_ROWS = 16_384
MOST_KNOWN_IDS = 256

log = logging.getLogger(__name__)


class Subject(NamedTuple):
    """What a job is about."""

    file: Pending
    expected_id: bytes | None = None  # of its content, if the file was hashed or is known


class Intake:
    def __init__(
        self, writer: Writer, contents: KnownContents, ledger: Ledger, dispatcher: Dispatcher[Subject]
    ) -> None:
        self._writer = writer
        self._contents = contents
        self._ledger = ledger
        self._dispatcher = dispatcher
        self._settled: dict[bytes, int] = {}  # the contents that this ingest is done with, and their numbers
        self._unreadable: dict[bytes, Failed] = {}
        self._copies: dict[bytes, list[Pending]] = {}  # waiting for another file of the same content

    def finish(self, plan: Plan, options: IngestOptions) -> None:
        files, last_commit = pending_files(plan), time.monotonic()
        committing = False
        try:
            while self._ledger.files_done < len(plan.pending):
                while self._dispatcher.wants_more and self._ledger.size < COMMIT_ROWS and (file := next(files, None)):
                    self._begin(file)
                for job, subject, result in self._dispatcher.step():
                    self._receive(job, subject, result)
                if options.progress:
                    options.progress(self._ledger.files_done, len(plan.pending))
                if self._ledger.size >= COMMIT_ROWS or time.monotonic() - last_commit > COMMIT_SECONDS:
                    committing, last_commit = True, time.monotonic()
                    self._ledger.commit(self._writer)
                    merging.merge_during_ingest(self._writer)
                    committing = False
                    log.info("committed %d of %d files", self._ledger.files_done, len(plan.pending))
        except (KeyboardInterrupt, RegionseekError):
            if not committing:
                self._ledger.commit(self._writer)
            raise
        self._ledger.delete_vanished()
        self._ledger.commit(self._writer)

    def _begin(self, file: Pending) -> None:
        if file.root in self._ledger.offline_roots:
            self._ledger.leave_offline(file)
        elif file.content != NO_CONTENT:
            self._identified(file, self._contents.ids[file.content].tobytes())
        elif file.has_no_twin and (known := self._contents.ids_of_size(file.size, MOST_KNOWN_IDS)) is not None:
            # Hashed and decoded in one job, since a second would download or inflate it again.
            job = Job(file.path, file.size, self._contents.missing_families(None), unless=known)
            self._dispatcher.add(job, Subject(file))
        else:
            wanted = self._contents.missing_families(None) if file.surely_new else ()
            self._dispatcher.add(Job(file.path, file.size, wanted), Subject(file))

    def _identified(self, file: Pending, content_id: bytes) -> None:
        if content_id in self._settled:
            self._ledger.add_file(file, self._settled[content_id])
        elif content_id in self._unreadable:
            self._ledger.add_failure(file, self._unreadable[content_id])
        elif content_id in self._copies:
            self._copies[content_id].append(file)
        else:
            number = self._contents.number(content_id)
            job = Job(file.path, file.size, self._contents.missing_families(number), self._contents.old_decoder(number))
            if job.may_decode:
                self._copies[content_id] = []
                self._dispatcher.add(job, Subject(file, content_id))
            elif number is not None:
                self._ledger.add_file(file, number)

    def _receive(self, job: Job, subject: Subject, result: Result) -> None:
        file, expected_id = subject
        copies = self._copies.pop(expected_id) if expected_id else []
        if isinstance(result, Failed):
            self._failed(file, result)
        elif isinstance(result, Described):
            self._described(file, result)
        elif expected_id:
            self._redated(file, expected_id, result)
        if expected_id:
            for copy in copies:
                self._identified(copy, expected_id)

    def _described(self, file: Pending, described: Described) -> None:
        self._ledger.report.bytes_read += file.size
        content_id = described.content_id
        if described.vectors and content_id not in self._settled:
            number = self._contents.number(content_id)
            # The file may have changed since it was hashed, to content that needs other families.
            if described.vectors.keys() >= set(self._contents.missing_families(number)):
                self._settled[content_id] = self._ledger.add_content(number, file.size, described)
        self._identified(file, content_id)

    def _redated(self, file: Pending, content_id: bytes, redated: Redated) -> None:
        if (number := self._contents.number(content_id)) is not None and content_id not in self._settled:
            self._ledger.keep_content(number, file.size, self._contents.stored(number)._replace(taken=redated.taken))
            self._settled[content_id] = number
        self._identified(file, content_id)

    def _failed(self, file: Pending, failure: Failed) -> None:
        if failure.offline:
            self._ledger.offline_roots.setdefault(file.root, failure.reason)
            self._ledger.leave_offline(file)
            return
        number = self._contents.number(failure.content_id) if failure.content_id else None
        if failure.content_id is None or number is None:
            self._ledger.add_failure(file, failure)
            if failure.content_id:
                self._unreadable[failure.content_id] = failure
            return
        # These very bytes were decoded once, so their features stay, whatever today's decoder says of them.
        is_final = failure.retry is None and not self._contents.missing_families(number)
        if is_final and failure.content_id not in self._settled:
            self._ledger.keep_content(number, file.size, self._contents.stored(number))
        self._settled[failure.content_id] = number
        self._ledger.add_failure(file, failure, kept_content=number)
