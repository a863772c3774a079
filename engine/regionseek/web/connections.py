"""Close connections that wait on a silent client. Uvicorn only times the pause after a response, up to any byte."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from regionseek.web.limits import IDLE_SECONDS


class TimedConnection(H11Protocol):
    """A client has IDLE_SECONDS to send a request's head, and as long to take some more of a response.

    A body is timed by what reads it.
    """

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(IDLE_SECONDS, self._close_if_idle, self.transport.get_write_buffer_size())

    def _close_if_idle(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        answering = self.cycle is not None and not self.cycle.response_complete
        if unsent != unsent_before or (answering and not unsent):
            self._start_timer()
        else:
            self.transport.abort()
