"""uvicorn's fast HTTP parser, with two gaps closed. Its pure Python one has neither, and doubles a request's time."""

import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 2**16
_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: *h2c(?=\r\n|$)", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    _header_bytes: int | None = 0  # of this request so far; None within its body

    def data_received(self, data: bytes) -> None:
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
