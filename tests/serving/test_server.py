"""`textcnn serve` as a process, and its pages in a browser."""

import http.client
import json
import os
import shutil
import signal
import socket
import time
from contextlib import contextmanager

import psutil
import pytest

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


def test_a_server_that_cannot_start_says_why(cli, stored_model):
    folder = stored_model()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken" in cli("serve", folder, f"--port={port}", ok=False).err
    assert "no model folder" in cli("serve", "missing", ok=False).err
    for option, value in {"--port": 70_000, "--workers": 0, "--max-body-mb": "nan", "--host": ""}.items():
        assert option in cli("serve", folder, option, value, ok=False).err


@pytest.mark.slow
def test_the_pages_in_a_browser(stored_model, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    classes = ["<img src=x onerror=alert(1)>", "billing", "delivery", "returns", "technical"]
    subject, body = "😀👨‍👩‍👧 <script>alert(2)</script>", "<b>I</b> &amp; 𠮷 forgot my password"
    folder = stored_model(classes=classes, columns=["<i>subject</i>", "body"])
    with serving(folder) as (_, port), playwright.sync_playwright() as driver:
        page, requested, faults = driver.chromium.launch(executable_path=chromium).new_page(), [], []
        page.on("request", lambda request: requested.append(request.url))
        for event in ("dialog", "pageerror"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_label("<i>subject</i>").fill(subject)
        page.get_by_label("body").fill(body)

        query = {"texts": [f"{subject} {body}"], "explain": True}
        [expected] = ask(port, "POST", "/predict", json.dumps(query))[1]["predictions"]
        phrases = [phrase["text"] for phrase in sorted(expected["explanation"], key=lambda phrase: phrase["start"])]
        playwright.expect(page.locator("#text")).to_have_text(expected["text"], timeout=30_000)
        assert "password" in "".join(phrases)
        assert page.locator("mark").all_text_contents() == phrases
        assert page.locator("#answer").text_content() == f"{classes[0]} · {expected['probability']:.1%}"
        assert page.locator("tr").count() == len(classes)
        assert not page.locator("img, b, i, #result script").count()

        page.get_by_role("link", name="API").click()
        page.get_by_text("/predict").first.click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        playwright.expect(page.locator(".live-responses-table")).to_contain_text('"explanation"', timeout=30_000)
    assert not faults
    assert all(url.startswith(f"http://127.0.0.1:{port}/") for url in requested)
