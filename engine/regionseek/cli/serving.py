"""The command `serve`."""

import os
import sys
from typing import Annotated

from typer import Option

from regionseek.cli.console import conclude
from regionseek.cli.options import IndexFolders, Json, Quiet, open_index


def serve(
    index: IndexFolders = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free port.")] = 8765,
    token: Annotated[
        str | None, Option(metavar="SECRET", envvar="REGIONSEEK_TOKEN", help="What visitors must give to get in.")
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Search in a browser, or through a JSON API."""
    from regionseek import allocator

    allocator.share_heaps()
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own pool has a heap for each thread too
    opened = open_index(index)
    folders = list(map(str, opened.paths))

    def announce(url: str) -> None:
        conclude(f"Serving {', '.join(folders)} at {url} (Ctrl+C stops)", as_json, quiet, {"url": url}, indexes=folders)
        sys.stdout.flush()

    opened.serve(host, port, token, announce)
