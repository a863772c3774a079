"""Take a plan's files in. Only content that the index does not hold is decoded, and only once."""

import time

from regionseek.errors import RegionseekError
from regionseek.ingest.batch import Described, Failed, Job
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.dispatch import Dispatcher
from regionseek.ingest.ledger import Ledger
from regionseek.ingest.options import IngestOptions
from regionseek.ingest.plan import Pending, Plan, pending_files
from regionseek.store import merging
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.writer import Writer

COMMIT_SECONDS = 7
COMMIT_ROWS = 16_384

# A job's file, and the content that it was found to hold (if it was hashed or known).
Ticket = tuple[Pending, bytes | None]


class Intake:
    def __init__(self, writer: Writer, contents: KnownContents, ledger: Ledger, dispatcher: Dispatcher[Ticket]) -> None:
        self._writer = writer
        self._contents = contents
        self._ledger = ledger
        self._dispatcher = dispatcher
        self._described: dict[bytes, int] = {}
        self._unreadable: dict[bytes, Failed] = {}
        self._copies: dict[bytes, list[Pending]] = {}  # waiting for another file of the same content

    def finish(self, plan: Plan, options: IngestOptions) -> None:
        files, last_commit = pending_files(plan), time.monotonic()
        committing = False
        try:
            while self._ledger.files_done < len(plan.pending):
                while self._dispatcher.wants_more and self._ledger.size < COMMIT_ROWS and (file := next(files, None)):
                    self._begin(file)
                for job, (file, expected), outcome in self._dispatcher.step():
                    self._receive(job, file, expected, outcome)
                if options.progress:
                    options.progress(self._ledger.files_done, len(plan.pending))
                if self._ledger.size >= COMMIT_ROWS or time.monotonic() - last_commit > COMMIT_SECONDS:
                    committing, last_commit = True, time.monotonic()
                    self._ledger.commit(self._writer)
                    merging.merge_during_ingest(self._writer)
                    committing = False
        except (KeyboardInterrupt, RegionseekError):
            if not committing:
                self._ledger.commit(self._writer)
            raise
        self._ledger.delete_vanished()
        self._ledger.commit(self._writer)

    def _begin(self, file: Pending) -> None:
        if file.content != NO_CONTENT:
            self._identified(file, self._contents.ids[file.content].tobytes())
        else:
            wanted = self._contents.missing_families(None) if file.surely_new else ()
            self._dispatcher.add(Job(file.path, file.size, wanted), (file, None))

    def _identified(self, file: Pending, content_id: bytes) -> None:
        if content_id in self._unreadable:
            self._ledger.add_failure(file, self._unreadable[content_id])
        elif content_id in self._described:
            self._ledger.add_file(file, self._described[content_id])
        elif content_id in self._copies:
            self._copies[content_id].append(file)
        elif missing := self._contents.missing_families(number := self._contents.number(content_id)):
            self._copies[content_id] = []
            self._dispatcher.add(Job(file.path, file.size, missing), (file, content_id))
        elif number is not None:
            self._ledger.add_file(file, number)

    def _receive(self, job: Job, file: Pending, expected: bytes | None, outcome: Described | Failed) -> None:
        copies = self._copies.pop(expected) if expected else []
        if isinstance(outcome, Failed):
            self._ledger.add_failure(file, outcome)
            if outcome.content_id:
                self._unreadable[outcome.content_id] = outcome
        else:
            self._ledger.report.bytes_read += job.size
            content_id = outcome.content_id
            if job.families and content_id not in self._described:
                number = self._contents.number(content_id)
                # The file may have changed since it was hashed, to content that needs other families.
                if self._contents.missing_families(number) == job.families:
                    self._described[content_id] = self._ledger.add_content(number, job.size, outcome)
            self._identified(file, content_id)
        if expected:
            for copy in copies:
                self._identified(copy, expected)
