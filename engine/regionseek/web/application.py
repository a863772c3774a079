"""The page and the API, with each kind of failure turned into a refusal."""

import mimetypes

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from regionseek import __version__
from regionseek.errors import ImageUnavailable, IndexDamaged, IndexUnavailable, RegionseekError
from regionseek.index import Index
from regionseek.web.collection import explain_unavailable
from regionseek.web.pages import SEARCH_PAGE, STATIC
from regionseek.web.refusals import Refused
from regionseek.web.routes import api


def application(index: Index, writable: bool = False) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(title="regionseek", version=__version__, docs_url=None, redoc_url=None)
    app.include_router(api(index, writable), prefix="/api")
    # The Windows registry can call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(SEARCH_PAGE)

    @app.exception_handler(Refused)
    async def refuse(_: Request, refused: Refused) -> Response:
        return refused.response()

    @app.exception_handler(ImageUnavailable)
    def unavailable_image(_: Request, error: ImageUnavailable) -> Response:  # not async: it looks at the disk
        return explain_unavailable(index.overview(), error).response()

    @app.exception_handler(RegionseekError)
    async def expected_failure(_: Request, error: RegionseekError) -> Response:
        return Refused(503 if isinstance(error, IndexUnavailable | IndexDamaged) else 400, str(error)).response()

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return Refused(400, f"{first['loc'][1]}: {first['msg']}").response()

    return app
