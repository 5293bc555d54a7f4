"""`textcnn serve` as a process."""

import asyncio
import http.client
import json
import os
import select
import signal
import socket
import time
from contextlib import contextmanager

import psutil
import pytest

from textcnn.serving import protocol
from textcnn.serving.service import Service

from helpers import is_listening, start

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")
BODY = b'{"texts": ["I forgot my secret password"]}'


@contextmanager
def serving(folder, *options):
    """The process and its port, once it answers."""
    with start("serve", folder, "--port=0", *options) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), server.communicate()
            port = int(address.rpartition(":")[2])
            assert ask(port, "GET", "/health?text=secret")[0] == 200
            yield server, port
        finally:
            server.kill()


def ask(port, *request, **options):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(*request, **options)
    with connection.getresponse() as response:
        return response.status, json.load(response)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_request_is_finished_on_sigterm_and_no_text_is_logged(stored_model, workers):
    with serving(stored_model(), f"--workers={workers}", "--max-body-mb=0.001") as (server, port):
        # Java's client offers HTTP/2 in this way.
        upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
        assert ask(port, "POST", "/predict", BODY, upgrade)[0] == 200
        assert ask(port, "POST", "/predict", BODY[:-5])[0] == 400
        assert ask(port, "POST", "/predict", BODY * 10_000)[0] == 413
        assert ask(port, "POST", "/predict", iter([BODY] * 10_000))[0] == 413

        head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
        with socket.create_connection(("127.0.0.1", port), 60) as endless:
            endless.sendall(b"GET / HTTP/1.1\r\nCookie: ".ljust(2**16 + 1, b"x"))
            assert b"headers are past the limit" in endless.makefile("rb").read()
        with socket.create_connection(("127.0.0.1", port), 60) as quitter:
            quitter.sendall(head % 99 + BODY)
        with socket.create_connection(("127.0.0.1", port), 60) as client:
            client.sendall(head % len(BODY))
            assert b"100 Continue" in client.recv(100)
            server.send_signal(signal.SIGTERM)
            time.sleep(0.6 * workers)
            client.sendall(BODY)
            assert b'"label": "account"' in client.makefile("rb").read()
        out, err = server.communicate()
    assert server.returncode == 0
    assert (out, err.count("\n"), err[:7]) == ("", 1, "Serving")


@pytest.mark.slow
def test_workers_end_with_a_parent_that_is_killed(stored_model):
    with serving(stored_model(), "--workers=2") as (server, port):
        assert len(psutil.Process(server.pid).children()) >= 2
        server.kill()
        server.communicate(timeout=60)  # The workers hold its pipes.
    assert not is_listening(port)


HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
REQUEST = HEAD % len(BODY) + BODY


@pytest.fixture
def connection(serve, stored_model, monkeypatch):
    """To a server with little patience."""
    monkeypatch.setattr(protocol, "STALL_SECONDS", 0.3)
    with socket.create_connection(("127.0.0.1", serve(stored_model())), 30) as client:
        yield client


def statuses(connection):
    """Of all responses, once the server has closed the connection."""
    return [int(response[:3]) for response in connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [(b"", []), (REQUEST[:30], [408]), (REQUEST[:-5], [408]), (REQUEST + REQUEST[:-5], [200, 408])],
    ids=["nothing", "headers", "body", "pipelined"],
)
def test_a_stalled_client_is_timed_out(connection, sent, expected):
    connection.sendall(sent)
    assert statuses(connection) == expected


def test_a_byte_now_and_then_holds_no_connection(connection):
    connection.sendall(HEAD % 1000)
    for _ in range(600):
        if select.select([connection], [], [], 0.05)[0]:
            break
        connection.sendall(b" ")
    else:
        pytest.fail("The connection is still open.")
    assert b" 408 " in connection.recv(100)


def test_a_slow_answer_and_an_idle_connection_are_no_stall(connection, monkeypatch):
    async def slow_answer(*_):
        await asyncio.sleep(0.5)
        return b"{}"

    monkeypatch.setattr(Service, "answer", slow_answer)
    connection.sendall(REQUEST)
    time.sleep(1)
    connection.sendall(REQUEST[:30])
    assert statuses(connection) == [200, 408]


def test_a_server_that_cannot_start_says_why(cli, stored_model):
    folder = stored_model()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken" in cli("serve", folder, f"--port={port}", ok=False).err
    assert "no model folder" in cli("serve", "missing", ok=False).err
    for option, value in {"--port": 70_000, "--workers": 0, "--max-body-mb": "nan", "--host": ""}.items():
        assert option in cli("serve", folder, option, value, ok=False).err
