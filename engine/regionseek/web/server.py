"""Listen on an address and run the application."""

import ipaddress
import os
import secrets
import socket
from collections.abc import Callable
from functools import partial

import uvicorn

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.index import WAIT_SECONDS, Index
from regionseek.web.application import application
from regionseek.web.connections import TimedConnection
from regionseek.web.guard import Guard

SHUTDOWN_SECONDS = 3
TOKEN_BYTES = 24


def serve(
    index: Index,
    host: str,
    port: int,
    token: str | None,
    ready: Callable[[str], None] | None,
    no_token: bool = False,
    writable: bool = False,
) -> None:
    """Serve until interrupted. `ready` is given the page's address once it can be opened.

    A token that is made here is part of that address. One that was given is not, so that it reaches no log.
    """
    if not 0 <= port <= 65535:
        raise InvalidOption(f"the port must be from 0 to 65535, not {port}")
    family, address = _resolve(host, port)
    loopback = ipaddress.ip_address(address[0]).is_loopback
    if no_token and token:
        raise InvalidOption("--no-token and a token (--token or REGIONSEEK_TOKEN) are both given; choose one")
    if no_token and not loopback:
        raise InvalidOption(f"other machines could reach {host}, so it needs a token; leave out --no-token")
    made_token = None if token or no_token else secrets.token_urlsafe(TOKEN_BYTES)
    if writable:
        from regionseek.items.adding import create_if_missing

        create_if_missing(index.path, WAIT_SECONDS)
    if index.overview().images:  # a missing or damaged index fails now, and not in the browser
        index.sample(1)
    with _listen(family, address) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(application(index, writable), host, port, loopback, token or made_token),
            http=TimedConnection,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        announce = ready or partial(print, flush=True)
        page = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        announce(f"{page}?token={made_token}" if made_token else page)
        uvicorn.Server(config).run([listener])


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise InvalidOption(f"cannot find the host {host!r}; give a name or address of this machine") from error
    return family, address


def _listen(family: socket.AddressFamily, address: tuple) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        place, reason = f"{address[0]} port {address[1]}", os.strerror(error.errno or 0)
        raise RegionseekError(f"cannot listen on {place}: {reason}; choose another --port or --host") from error
    # Connections inherit this. Without it a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
