"""Groups of copies, for a client that may leave before they are found. They are never cached: files may have gone."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from fastapi import Request

from regionseek.duplicates import Duplicates, Member
from regionseek.index import Index
from regionseek.paths import as_text
from regionseek.web import limits, schemas
from regionseek.web.folders import resolve_folders
from regionseek.web.refusals import Refused

LISTENING_SECONDS = 1


class Copies:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._worker = ThreadPoolExecutor(1, "duplicates")  # one comparison already takes all cores

    async def find(self, request: Request, asked: schemas.DuplicatesParameters) -> schemas.DuplicatesResponse:
        abandoned = Event()
        job = asyncio.wrap_future(self._worker.submit(self._compare, asked, abandoned))
        try:
            while not job.done() and not await request.is_disconnected():
                await asyncio.wait([job], timeout=LISTENING_SECONDS)
        finally:
            abandoned.set()
        return _document(await job)

    def _compare(self, asked: schemas.DuplicatesParameters, abandoned: Event) -> Duplicates:
        def stop_if_abandoned(*_: int) -> None:
            if abandoned.is_set():
                raise Refused(408, "the client has left")

        stop_if_abandoned()
        under = resolve_folders(self._index, asked.under)
        return self._index.find_duplicates(under, where=asked.where, similar=asked.similar, progress=stop_if_abandoned)


def _document(found: Duplicates) -> schemas.DuplicatesResponse:
    groups = [
        schemas.Group(files=len(group), members=list(map(_row, group[: limits.MAX_MEMBERS])))
        for group in found.groups[: limits.MAX_GROUPS]
    ]
    notes = []
    if found.left_out:
        notes.append(as_text(f"files left out: {len(found.left_out):,}, such as this: {found.left_out[0]}"))
    if len(found.groups) > len(groups):
        notes.append(f"these are the first {len(groups):,} groups; regionseek duplicates lists all")
    return schemas.DuplicatesResponse(found=len(found.groups), groups=groups, notes=notes)


def _row(member: Member) -> schemas.MemberRow:
    return schemas.MemberRow.model_validate(vars(member) | {"path": as_text(member.path)})
