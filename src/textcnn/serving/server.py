"""The socket, and the worker processes that answer on it."""

import errno
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from textcnn import stopping
from textcnn.batch.workers import exit_with_parent
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor
from textcnn.serving.app import create_app
from textcnn.serving.protocol import STALL_SECONDS, Protocol

_SERVER_OPTIONS: dict[str, Any] = {
    "http": Protocol,
    "ws": "none",
    "proxy_headers": False,
    "log_level": "error",  # Its warnings are of clients' mistakes, one for each request.
    "access_log": False,  # An address may hold a text.
    "timeout_keep_alive": 75,  # A load balancer, which usually waits 60 s, must be the one to close a connection.
    "timeout_graceful_shutdown": 25,  # Kubernetes kills after 30 s.
    "timeout_worker_healthcheck": 60,  # A worker answers only after its imports.
}


def serve(
    model: SavedModel,
    host: str,
    port: int,
    workers: int,
    max_body_bytes: int,
    allowed_hosts: Sequence[str],
    announce: Callable[[str], None],
) -> None:
    """Answer until a signal comes. `announce` gets the address, once clients can connect."""
    Predictor(model)  # A missing library fails here, with its message, and not in a worker.
    # Workers get the model and not its path, so one that is restarted after a retraining still agrees with the rest.
    start = partial(_start_worker, model, max_body_bytes, [host, *allowed_hosts])
    config = uvicorn.Config(start, factory=True, workers=workers, **_SERVER_OPTIONS)
    with _listen(host, port) as listener, suppress(stopping.Stopped):
        host, port, *_ = listener.getsockname()
        announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()


def _listen(host: str, port: int) -> socket.socket:
    require(host, "--host is empty. For every address of this machine, give 0.0.0.0.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is taken. Choose another with --port; 0 takes any free one.") from error
        raise UserError(f"Cannot listen on --host {host}, --port {port}: {error.strerror}.") from error
    # Where there is no uvloop, asyncio would leave this off, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux then drops a client that has stopped reading its answer.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * STALL_SECONDS)
    return listener


def _start_worker(*arguments: Any) -> Any:
    exit_with_parent()
    sys.setswitchinterval(0.0005)  # Beside a large request, a small one waits this long for the GIL, several times.
    return create_app(*arguments)
