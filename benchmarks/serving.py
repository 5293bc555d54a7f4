"""`textcnn serve` against MLflow's server: one worker each, one text a request, with the client on the same machine."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

import textcnn
from benchmarks.cases import Case
from benchmarks.workload import Table
from textcnn import console
from textcnn.export.mlflow_model import save_pyfunc

HOST = "127.0.0.1"
CONNECTIONS = 64
SHORT_SECONDS, LONG_SECONDS = 5, 60
TIMEOUT_SECONDS = 60
EXPLAINED_TEXTS = 1000


class Server(NamedTuple):
    arguments: list[str]  # of Python
    path: str
    key: str  # that holds the texts


class Exchange(NamedTuple):
    request: bytes
    label: str  # that the first answer must have


@dataclass
class Load:
    latencies: list[float] = field(default_factory=list)  # of the right answers
    errors: int = 0
    seconds: float = 0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def measure(folder: Path) -> Table:
    os.environ.update(console.ENVIRONMENT)
    case = Case("banking77", folder)
    texts = [row.text for row in case.unseen_rows]
    labels = textcnn.load(case.model).predict(texts).tolist()  # This also leaves the kernels compiled.
    ours = Server(["-m", "textcnn", "serve", str(case.model)], "/predict", "texts")
    with tempfile.TemporaryDirectory() as work:
        save_pyfunc(case.model, Path(work, "model"))
        arguments = ["-m", "mlflow", "models", "serve", "-m", f"{work}/model", "--env-manager", "local"]
        theirs = _figures(Server(arguments, "/invocations", "inputs"), texts, labels, is_ours=False)
    table = [["", "textcnn", "MLflow", "Ratio"]]
    for name, value in _figures(ours, texts, labels, is_ours=True).items():
        if name in theirs:
            ratio = value / theirs[name] if name.startswith("Requests") else theirs[name] / value
            table.append([name, _show(value), _show(theirs[name]), f"{ratio:.1f}x"])
        else:
            table.append([name, _show(value), "", ""])
    return table


def _show(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _figures(server: Server, texts: list[str], labels: list[str], is_ours: bool) -> dict[str, float]:
    singles = [Exchange(_request(server, [text]), label) for text, label in zip(texts, labels, strict=True)]
    if not is_ours:  # Its copy of the kernels is compiled apart.
        with _running(server) as (_, port):
            _wait_until_ready(port, singles)
    started = time.perf_counter()
    with _running(server) as (process, port):
        _wait_until_ready(port, singles)
        figures = {"Seconds to the first answer": time.perf_counter() - started}
        asyncio.run(_load(port, singles, 1, SHORT_SECONDS / 2))  # to warm up
        alone = asyncio.run(_load(port, singles, 1, SHORT_SECONDS))
        crowded = asyncio.run(_load(port, singles, CONNECTIONS, LONG_SECONDS if is_ours else SHORT_SECONDS))
        figures["Milliseconds a request, median"] = 1000 * median(alone.latencies)
        figures["Requests a second, 1 connection"] = alone.rate
        figures[f"Requests a second, {CONNECTIONS} connections"] = crowded.rate
        figures["MB of memory after that"] = sum(part.memory_info().rss for part in _family(process)) / 1e6
        if is_ours:
            figures[f"Errors in {LONG_SECONDS} s at {CONNECTIONS} connections"] = crowded.errors
            large = Exchange(_request(server, texts[:EXPLAINED_TEXTS], explain=True), labels[0])
            beside = asyncio.run(_load_beside(port, singles, large))
            figures[f"Milliseconds, while {EXPLAINED_TEXTS:,} texts are explained"] = 1000 * median(beside.latencies)
    return figures


def _request(server: Server, texts: list[str], **options: object) -> bytes:
    body = json.dumps({server.key: texts, **options})
    headers = f"Host: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST {server.path} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


@contextmanager
def _running(server: Server) -> Iterator[tuple[psutil.Process, int]]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *server.arguments, "--host", HOST, "--port", str(port)]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process, port
    finally:
        for part in _family(process):
            with suppress(psutil.NoSuchProcess):
                part.kill()
        process.wait()


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def _wait_until_ready(port: int, exchanges: list[Exchange]) -> None:
    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
    while not asyncio.run(_load(port, exchanges, 1, 0)).latencies:
        if time.monotonic() > deadline:
            raise SystemExit("A server gave no answer.")
        time.sleep(0.02)


async def _load_beside(port: int, singles: list[Exchange], large: Exchange) -> Load:
    _, load = await asyncio.gather(_load(port, [large], 1, SHORT_SECONDS), _load(port, singles, 1, SHORT_SECONDS))
    return load


async def _load(port: int, exchanges: list[Exchange], connections: int, seconds: float) -> Load:
    """On bare streams, since an HTTP library would be slower than the server. A wrong label counts as an error."""
    load, turns, started = Load(), cycle(exchanges), time.perf_counter()

    async def client() -> None:
        writer = None
        while True:
            (request, label), sent = next(turns), time.perf_counter()
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    if writer is None:
                        reader, writer = await asyncio.open_connection(HOST, port)
                    writer.write(request)
                    if await _read_label(reader) != label:
                        raise ValueError("a wrong label")
                load.latencies.append(time.perf_counter() - sent)
            except (OSError, EOFError, ValueError):
                load.errors, writer = load.errors + 1, None
            if time.perf_counter() - started > seconds:
                break
        if writer:
            writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    load.seconds = time.perf_counter() - started
    return load


async def _read_label(reader: asyncio.StreamReader) -> str:
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head.lower())
    if not length or not head.startswith(b"HTTP/1.1 200"):
        raise ValueError(head)
    return json.loads(await reader.readexactly(int(length[1])))["predictions"][0]["label"]
