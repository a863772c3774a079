"""The page, the API and the form that errors take."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from regionseek import __version__
from regionseek.errors import IndexDamaged, IndexUnavailable, RegionseekError
from regionseek.index import Index
from regionseek.paths import printable
from regionseek.web.routes import api

STATIC = Path(__file__).with_name("static")


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": printable(reason)}, status)


def application(index: Index) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(title="regionseek", version=__version__, docs_url=None, redoc_url=None)
    app.include_router(api(index), prefix="/api")
    # The Windows registry can call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.exception_handler(RegionseekError)
    async def expected_failure(_: Request, error: RegionseekError) -> Response:
        return refusal(503 if isinstance(error, IndexUnavailable | IndexDamaged) else 400, str(error))

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][1]}: {first['msg']}")

    return app
