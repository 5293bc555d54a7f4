"""A guard against DNS rebinding, in which a web page points its own name at this server, and reads the answers."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}|\[[0-9a-f:.]+\]")


class KnownHostsOnly:
    """Starlette's own middleware cannot admit every IP address, though none of them can be rebound."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", "", *map(_host_name, names)}  # A browser always sends a name.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and "*" not in self._names:
            name = _host_name(Headers(scope=scope).get("host", ""))
            if name not in self._names and not _ADDRESS.fullmatch(name):
                message = f"The host {name!r:.80} is not allowed. If it is yours, give it to the server's --allow-host."
                app = JSONResponse({"error": message}, 403)
        await app(scope, receive, send)


def _host_name(host: str) -> str:
    return re.sub(r":[0-9]*$", "", host.lower())
