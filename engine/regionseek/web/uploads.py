"""An image that is sent as the body of a request. It stays in memory and is dropped with the request."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from starlette.requests import ClientDisconnect

from regionseek.errors import UnreadableImage
from regionseek.imaging import read_header
from regionseek.web.limits import (
    IDLE_SECONDS,
    MAX_UPLOAD_BYTES,
    MAX_UPLOAD_DECODING_BYTES,
    UPLOAD_SECONDS,
    UPLOADS_AT_ONCE,
)
from regionseek.web.refusals import Refused

BODY_DESCRIPTION = {
    "requestBody": {
        "required": True,
        "description": f"The bytes of an image file, {MAX_UPLOAD_BYTES:,} at most.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Uploads:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(UPLOADS_AT_ONCE)

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[bytes]:
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise Refused(415, "send the image itself as the body, as curl --data-binary @FILE does")
        _check_size(int(request.headers.get("content-length", 0)))
        async with self._places:
            yield await _read(request)


async def _read(request: Request) -> bytes:
    body, clock = bytearray(), asyncio.get_running_loop()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS), asyncio.timeout(IDLE_SECONDS) as silence:
            async for chunk in request.stream():
                silence.reschedule(clock.time() + IDLE_SECONDS)
                body += chunk
                _check_size(len(body))  # a chunked body states no length
    except (TimeoutError, ClientDisconnect):
        raise Refused(408, f"the upload stalled, or did not finish within {UPLOAD_SECONDS} seconds") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise Refused(413, f"an upload may have {MAX_UPLOAD_BYTES // 10**6} MB at most; send a smaller copy")


def checked_upload(image: bytes) -> bytes:
    """The image, unless its header shows that a small file would unpack into too much memory."""
    try:
        header = read_header(image)
    except UnreadableImage as error:
        raise UnreadableImage(f"cannot read the image: {error}") from error
    if header.decoding_bytes > MAX_UPLOAD_DECODING_BYTES:
        raise Refused(413, "the image has too many pixels for an upload; send a smaller copy")
    return image
