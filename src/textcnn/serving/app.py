"""The routes."""

import html
import logging
import re
import threading
import traceback
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from textcnn.runtime.errors import UserError
from textcnn.runtime.model import SavedModel
from textcnn.serving.schema import Error, Health, NotJSONError, Predictions, Query
from textcnn.serving.service import Service

log = logging.getLogger(__name__)

_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}|\[[0-9a-f:.]+\]")
_FIELD = '<label><span>{name}</span><textarea rows="{rows}" dir="auto" spellcheck="false" autofocus></textarea></label>'


def create_app(model: SavedModel, max_body_bytes: int, allowed_hosts: Sequence[str] = ()) -> FastAPI:
    service = Service(model)
    page = _page(model.columns)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=service.warm_up).start()
        yield

    app = FastAPIOffline(title="textcnn", version="1", redoc_url=None, lifespan=lifespan, telemetry=_NO_TELEMETRY)
    app.add_middleware(KnownHostsOnly, names=allowed_hosts)

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    # The body is read here and not by FastAPI, which would parse one of any size on the event loop.
    @app.post("/predict", **_documentation(model, max_body_bytes))
    async def predict(request: Request) -> Response:
        """Each prediction is what `textcnn predict` writes for that text."""
        body = await _read_body(request, max_body_bytes)
        try:
            return Response(await service.answer(body, request.is_disconnected), media_type="application/json")
        except UserError as error:
            raise HTTPException(400 if isinstance(error, NotJSONError) else 422, str(error)) from None
        except Exception as error:  # Its message may quote a text, so only its type and place are logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("A request failed with %s:\n%s", type(error).__name__, frames)
            raise HTTPException(500, f"The model failed with {type(error).__name__}.") from None

    @app.get("/health")
    async def health() -> Health:
        """Answers once the model is loaded."""
        return Health(classes=model.classes, columns=model.columns, multilabel=not model.task.exclusive)  # type: ignore[arg-type]

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    return app


class KnownHostsOnly:
    """A guard against DNS rebinding, in which a web page points its own name at this server, and reads the answers.

    Starlette's own middleware cannot admit every IP address, though none of them can be rebound.
    """

    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app = app
        self._names = {"localhost", "", *map(_host_name, names)}  # A browser always sends a name.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and "*" not in self._names:
            name = _host_name(Request(scope).headers.get("host", ""))
            if name not in self._names and not _ADDRESS.fullmatch(name):
                message = f"The host {name!r:.80} is not allowed. If it is yours, give it to the server's --allow-host."
                app = JSONResponse({"error": message}, 403)
        await app(scope, receive, send)


def _host_name(host: str) -> str:
    return re.sub(r":[0-9]*$", "", host.lower())


def _page(columns: Sequence[str]) -> str:
    """The fields are in the markup, where a browser restores each one's own text on going back."""
    names, rows = (columns, 2) if len(columns) > 1 else (["Text"], 4)
    fields = (_FIELD.format(name=html.escape(name), rows=rows) for name in names)
    page = files("textcnn.serving").joinpath("page.html").read_text("utf-8")
    return page.replace("<!-- fields -->", "\n".join(fields))


async def _read_body(request: Request, limit: int) -> bytes:
    """One that states its length is refused before any of it is read, and one in chunks as it passes the limit."""

    def check(size: int) -> None:
        if size > limit:
            advice = "Send fewer texts a request, or raise the server's --max-body-mb."
            raise HTTPException(413, f"The body is past the limit of {limit:,} bytes. {advice}")

    check(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            check(len(body))
    except ClientDisconnect:
        raise HTTPException(400, "The body ended early.") from None
    return bytes(body)


def _documentation(model: SavedModel, limit: int) -> dict[str, Any]:
    text = dict.fromkeys(model.columns, "a text") if len(model.columns) > 1 else "a text"
    content = {"schema": Query.model_json_schema(), "example": {"texts": [text], "top_k": 3, "explain": True}}
    errors = {400: "The body is not JSON", 413: f"The body is past {limit:,} bytes", 422: "A key or a value is wrong"}
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": content}}},
        "response_model": Predictions,
        "responses": {status: {"model": Error, "description": cause} for status, cause in errors.items()},
    }
