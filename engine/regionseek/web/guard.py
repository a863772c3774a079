"""Who may ask: the checks of Host, Origin and token that every request passes."""

import hashlib
import hmac
import ipaddress
import re
import socket

from starlette.datastructures import URL, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regionseek.web.pages import SIGN_IN_PAGE
from regionseek.web.refusals import Refused

SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::\d+)?")


class Guard:
    def __init__(self, app: ASGIApp, host: str, port: int, loopback: bool, token: str | None) -> None:
        self._app = app
        self._loopback = loopback
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower()} | (set() if loopback else {machine, f"{machine}.local"})
        self._secret = _digest(token) if token else None
        self._cookie = f"regionseek-{port}"  # browsers share cookies between the ports of a host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFETY_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        request = Request(scope)
        responder = self._refuse_stranger(request) or self._ask_for_token(request) or self._app
        await responder(scope, receive, send_safely)

    def _refuse_stranger(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own(host):
            return Refused(403, "the Host header does not name this server; use the address that it printed").response()
        foreign_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # An <img> on another site sends no Origin. A link from there to the page itself is harmless.
        embedded = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/"
        return Refused(403, "requests from other sites are refused").response() if foreign_origin or embedded else None

    def _is_own(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot do that with a bare address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match[1] or match[2]
        try:
            return ipaddress.ip_address(name).is_loopback or not self._loopback
        except ValueError:
            return name in self._names

    def _ask_for_token(self, request: Request) -> Response | None:
        path, secret = request.scope["path"], self._secret
        if secret is None or path.startswith("/static/") or path == "/api/health":
            return None
        if path == "/" and hmac.compare_digest(_digest(request.query_params.get("token", "")), secret):
            admission = RedirectResponse(str(URL(path="/", query=request.url.query).remove_query_params("token")), 303)
            admission.set_cookie(self._cookie, secret, httponly=True, samesite="lax")
            return admission
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = _digest(bearer) if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        if hmac.compare_digest(offered.encode(), secret.encode()):
            return None
        advice = "the token is missing or wrong; reload the page, or send Authorization: Bearer TOKEN"
        challenge = FileResponse(SIGN_IN_PAGE, 401) if path == "/" else Refused(401, advice).response()
        challenge.headers.update({"WWW-Authenticate": "Bearer", "Cache-Control": "no-store"})
        return challenge


def _digest(token: str) -> str:
    """Of one length and fit for a cookie, whatever characters the token has."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
