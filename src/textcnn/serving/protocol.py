"""uvicorn's fast HTTP parser, with its gaps closed. Its pure Python one doubles a request's time."""

import asyncio
import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 2**16
STALL_SECONDS = 20
MIN_PROGRESS_BYTES = 10_000  # in that time, so that a byte now and then does not hold a connection
_TIMED_OUT = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n"
    b'{"error": "The request stalled before its end."}'
)
_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: *h2c(?=\r\n|$)", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    _header_bytes: int | None = 0  # of this request so far; None within its body
    _stall_timer: asyncio.TimerHandle | None = None  # uvicorn's own runs only from a response to the next byte.
    _progress_bytes = 0  # since that timer started

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._progress_bytes += len(data)
        if not self._stall_timer or self._progress_bytes >= MIN_PROGRESS_BYTES:
            self._restart_timer()
        if self._header_bytes is not None:
            headers, end, body = data.partition(b"\r\n\r\n")
            self._header_bytes += len(headers)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.send_400_response(f"The headers are past the limit of {MAX_HEADER_BYTES:,} bytes.")
                return
            # Java's client makes this offer by default, and httptools would then drop the body.
            data = _OFFER_OF_HTTP2.sub(b"", headers) + end + body
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.pipeline:  # The next request has begun.
            self._restart_timer()
        else:
            self._stop_timer()
        super().on_response_complete()

    def _restart_timer(self) -> None:
        self._stop_timer()
        self._stall_timer = self.loop.call_later(STALL_SECONDS, self._time_out)
        self._progress_bytes = 0

    def _stop_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
            self._stall_timer = None

    def _time_out(self) -> None:
        is_unanswered = self.cycle is not None and not self.cycle.response_complete
        if self.pipeline or (is_unanswered and not self.cycle.more_body):
            return  # It is the client that waits.
        if is_unanswered or self._header_bytes:
            self.transport.write(_TIMED_OUT)
        self.transport.close()
