"""The one form that every failure takes over HTTP."""

from collections.abc import Sequence

from fastapi import Response

from regionseek.paths import as_text, printable
from regionseek.web import schemas


class Refused(Exception):
    """Raised to answer with a refusal. `cause` and `about` let a program act on it without reading the reason."""

    def __init__(self, status: int, reason: str, cause: schemas.Cause | None = None, about: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.status = status
        self.document = schemas.Refusal(detail=printable(reason), cause=cause, about=list(map(as_text, about)))

    def response(self) -> Response:
        body = self.document.model_dump_json(exclude_defaults=True)
        return Response(body, self.status, media_type="application/json")
