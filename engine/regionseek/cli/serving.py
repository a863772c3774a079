"""The command `serve`."""

import os
import sys
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

from typer import Option

from regionseek.cli.console import conclude
from regionseek.cli.options import IndexFolders, Json, Quiet, open_index


def serve(
    index: IndexFolders = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free port.")] = 8765,
    token: Annotated[
        str | None,
        Option(
            metavar="SECRET",
            envvar="REGIONSEEK_TOKEN",
            help="What visitors must give to get in. Without it, one is made and printed in the address.",
        ),
    ] = None,
    no_token: Annotated[
        bool, Option("--no-token", help="Let in every user of this machine. On loopback only.")
    ] = False,
    writable: Annotated[
        bool, Option("--writable", help="Let whoever gets in add and delete images by key. Makes a missing index.")
    ] = False,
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
        made_token = dict(parse_qsl(urlsplit(url).query)).get("token")
        summary = url if quiet else f"Serving {', '.join(folders)} at {url} (Ctrl+C stops)"
        # Nobody could get in without the token, so even --quiet prints an address that has one.
        conclude(summary, as_json, quiet and not made_token, {"url": url, "token": made_token}, indexes=folders)
        sys.stdout.flush()

    opened.serve(host, port, token, announce, no_token=no_token, writable=writable)
