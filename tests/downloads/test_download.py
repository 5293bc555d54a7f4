"""Downloads, from a mock of the hub on loopback."""

import hashlib
import json
import logging
import os
import re
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants

from textcnn import UserError
from textcnn.config.schema import DatasetSettings, PinnedFile, VectorSettings
from textcnn.data.hub import hub_checksums
from textcnn.downloads.cache import fetch, sha256
from textcnn.downloads.hub_repo import HubRepo
from textcnn.downloads.tensor_subset import source_sha256
from textcnn.vectors.tables import vector_files

from helpers import free_port, shell

CONTENT = b"0 some rows\n"


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files` by name. Each request first takes the next of its method's `server.faults`."""

    def do_GET(self):
        server, name = self.server, self.path.rpartition("/")[2]
        server.requests.append((self.command, name, self.headers["User-Agent"]))
        fault = server.faults[self.command].pop(0) if server.faults[self.command] else None
        if fault == "dropped":
            return
        content = server.files.get(name, b"")
        status, headers = 200 if name in server.files else 404, {"ETag": hashlib.sha256(content).hexdigest()}
        if server.takes_ranges and (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            status, headers["Content-Range"] = 206, f"bytes {asked[1]}-{asked[2]}/{len(content)}"
            content = content[int(asked[1]) : int(asked[2]) + 1]
        self.send_response(fault if isinstance(fault, int) else status)
        headers["Content-Length"] = len(content)
        headers |= {"X-Repo-Commit": "0" * 40, "X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": f"{server.url}/xet"}
        for header, value in (headers | server.headers).items():
            self.send_header(header, value)
        self.end_headers()
        if self.command == "GET":
            server.sent.append(content[:3] if fault == "cut" else content)
            self.wfile.write(server.sent[-1])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """As with HF_ENDPOINT set, and none of the hub client's other variables."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.faults, server.headers = {"rows.txt": CONTENT}, {"GET": [], "HEAD": []}, {}
        server.requests, server.waits, server.sent, server.takes_ranges = [], [], [], True
        monkeypatch.setenv("TEXTCNN_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("TEXTCNN_MIRROR", raising=False)
        monkeypatch.setattr("time.sleep", server.waits.append)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        for name in ("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE"):
            monkeypatch.setattr(constants, name, False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def pinned(server):
    return PinnedFile("set/rows.txt", f"{server.url}/rows.txt", f"sha256:{hashlib.sha256(CONTENT).hexdigest()}")


def from_hub():
    return HubRepo("a/b", "main").fetch(["rows.txt"])[0]


def downloaded(server):
    return [name for method, name, _ in server.requests if method == "GET"]


def test_a_copy_of_the_cache_is_a_mirror(server, pinned, tmp_path, monkeypatch):
    assert fetch(pinned).read_bytes() == from_hub().read_bytes() == CONTENT
    server.files.clear()
    monkeypatch.setenv("TEXTCNN_MIRROR", str((tmp_path / "cache").rename(tmp_path / "mirror")))
    assert fetch(pinned) == tmp_path / "mirror/set/rows.txt"
    assert from_hub() == tmp_path / "mirror/a--b--main/rows.txt"

    fetch(pinned).write_bytes(b"edited")
    with pytest.raises(UserError, match="checksum"):
        fetch(pinned)


def test_a_large_file_is_hashed_again_only_when_it_has_changed(server, tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: float("inf"))
    for content in (b"a" * 10**7, b"b" * 10**7):
        (path := tmp_path / "large").write_bytes(content)
        os.utime(path, (0, 0))
        assert sha256(path) == hashlib.sha256(content).hexdigest()
        with monkeypatch.context() as patch:
            patch.delattr(hashlib, "file_digest")
            assert sha256(path) == hashlib.sha256(content).hexdigest()


def test_a_git_blob_id_is_a_checksum_too(pinned):
    blob = shell("hash-object", "--stdin", program=["git"], stdin=CONTENT).out.strip()
    assert fetch(replace(pinned, checksum=f"git:{blob}")).read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(pinned):
    fetch(pinned).write_bytes(CONTENT[:3])
    assert fetch(pinned).read_bytes() == CONTENT


@pytest.mark.parametrize("files", [{"rows.txt": CONTENT[:3]}, {}])
def test_a_wrong_or_missing_file_fails_at_once_and_leaves_nothing(server, pinned, tmp_path, files):
    server.files = files
    with pytest.raises(UserError, match=f"{pinned.url}.*TEXTCNN_MIRROR"):
        fetch(pinned)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [429, 500, 503, "dropped", "cut"])
def test_a_transient_failure_is_retried(server, pinned, fault):
    for download in (lambda: fetch(pinned), from_hub):
        server.faults = {"HEAD": [fault], "GET": [fault]}
        assert download().read_bytes() == CONTENT
        assert not server.faults["GET"]


def test_retries_wait_as_long_as_the_server_asks_and_end(server):
    server.faults["HEAD"], server.headers = [503] * 9, {"Retry-After": "3"}
    with pytest.raises(UserError, match=r"503.*HF_ENDPOINT"):
        from_hub()
    assert server.waits == [3, 3, 8]


def test_the_probe_for_a_dataset_is_retried(server, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
    server.faults["GET"] = [503]
    with pytest.raises(UserError, match="404"):
        hub_checksums(DatasetSettings(name="hub", path="a/b"))


def test_a_mirror_of_the_hub_is_used_without_xet_or_telemetry(server):
    assert from_hub().read_bytes() == CONTENT
    assert {name for _, name, _ in server.requests} == {"rows.txt"}
    assert not any("torch/" in agent for _, _, agent in server.requests)


SHARDS = {"embeddings.word_embeddings.weight": "1.safetensors", "layer.weight": "2.safetensors"}


@pytest.mark.parametrize(
    ("absent", "run", "used"),
    [
        ("", False, "tokenizer.json model.safetensors"),
        ("", True, "config.json tokenizer.json model.safetensors"),
        ("tokenizer.json", False, "config.json vocab.txt model.safetensors"),
        ("model.safetensors", False, "model.safetensors.index.json tokenizer.json 1.safetensors"),
    ],
)
def test_only_the_files_that_are_used_are_downloaded_and_only_once(server, caplog, absent, run, used):
    names = ["config.json", "tokenizer.json", "vocab.txt", "model.safetensors", "pytorch_model.bin", *SHARDS.values()]
    server.files = {name: b"x" * 1000 for name in names if name != absent}
    server.files["model.safetensors.index.json"] = json.dumps({"weight_map": SHARDS}).encode()
    settings = VectorSettings(repo="a/b", run=run)
    caplog.set_level(logging.INFO, "textcnn")
    files = vector_files(settings)
    assert set(downloaded(server)) == set(used.split())
    assert f"Downloading {len([name for name in used.split() if name in names])}.00kB" in caplog.text

    server.requests.clear()
    assert vector_files(settings) == files
    assert not server.requests


TENSORS = {f"encoder.layer.{n}.layer.1.weight": np.full(2500, n, np.float32) for n in range(12)}
TENSORS["embeddings.word_embeddings.weight"] = np.arange(5000, dtype=np.float32)
LAYERS = [*TENSORS][:3] + [*TENSORS][-1:]


@pytest.fixture
def encoder(server):
    server.files = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": safetensors.numpy.save(TENSORS)}
    return server


def fetch_weights(**options):
    return vector_files(VectorSettings(repo="a/b", **options))[-1]


def assert_holds(path, names):
    np.testing.assert_equal(safetensors.numpy.load_file(path), {name: TENSORS[name] for name in names})


@pytest.mark.parametrize(
    ("options", "names", "size"),
    [({}, LAYERS[-1:], 20), ({"run": True, "layers": 3}, LAYERS, 50), ({"run": True}, TENSORS, 141)],
)
def test_only_the_tensors_that_are_used_are_downloaded(encoder, caplog, tmp_path, monkeypatch, options, names, size):
    assert_holds(path := fetch_weights(**options), names)
    assert f"Downloading {size}" in caplog.text
    assert sum(map(len, encoder.sent)) < (size + 2) * 1000
    assert source_sha256(path) == hashlib.sha256(encoder.files["model.safetensors"]).hexdigest()

    encoder.requests.clear()
    monkeypatch.setenv("TEXTCNN_MIRROR", str((tmp_path / "cache").rename(tmp_path / "mirror")))
    assert_holds(fetch_weights(**options), names)
    assert not encoder.requests


def test_a_whole_file_serves_every_subset_and_a_subset_only_itself(encoder):
    fetch_weights()
    assert_holds(whole := fetch_weights(run=True), TENSORS)
    encoder.requests.clear()
    assert fetch_weights(run=True, layers=3) == whole
    assert not encoder.requests


def test_a_server_without_ranges_sends_the_whole_file(encoder):
    encoder.takes_ranges = False
    assert_holds(fetch_weights(), TENSORS)


@pytest.mark.parametrize("has_changed", [False, True])
def test_a_subset_resumes_unless_the_file_has_changed(encoder, has_changed):
    original = encoder.files["model.safetensors"]
    if has_changed:
        encoder.files["model.safetensors"] = safetensors.numpy.save({name: -TENSORS[name] for name in TENSORS})
    # After the header, the two small files and a first range, the second range keeps breaking off.
    encoder.faults["GET"] = [None] * 5 + ["cut"] * 4
    with pytest.raises(UserError, match="Could not download"):
        fetch_weights(run=True, layers=3)
    encoder.sent.clear()
    encoder.files["model.safetensors"] = original
    assert_holds(fetch_weights(run=True, layers=3), LAYERS)
    assert sum(map(len, encoder.sent[2:])) == (50_000 if has_changed else 10_000 - 4 * 3)


def test_a_files_size_is_announced(pinned, caplog):
    fetch(pinned)
    assert f"Downloading 12.0B from {pinned.url}" in caplog.text


@pytest.mark.parametrize(
    ("repo", "code", "message"),
    [
        ("a/b", "RepoNotFound", "HF_TOKEN"),
        ("a/b", "RevisionNotFound", "no revision main.*vectors=hub"),
        ("a/b", "EntryNotFound", "no PyTorch weights.*vectors.revision"),
        ("my/own/folder", "EntryNotFound", "vectors.path"),
    ],
)
def test_a_wrong_repository_is_explained(server, repo, code, message):
    server.headers = {"X-Error-Code": code}
    with pytest.raises(UserError, match=message):
        vector_files(VectorSettings(repo=repo))


def test_an_unreachable_hub_fails_at_once_and_names_the_alternatives(tmp_path):
    endpoint = f"http://127.0.0.1:{free_port()}"
    env = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "TEXTCNN_CACHE": str(tmp_path)}
    code = "import time; time.sleep = exit; from textcnn.downloads.hub_repo import HubRepo\n"
    code += "HubRepo('a/b', 'main').fetch(['c'])"
    error = shell("-c", code, program=[sys.executable], env=env, ok=False).err.splitlines()[-1]
    assert all(word in error for word in (f"{endpoint}/a/b", "refused", "HF_ENDPOINT", "TEXTCNN_MIRROR"))
