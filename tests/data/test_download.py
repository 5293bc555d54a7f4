import hashlib
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from textcnn import UserError
from textcnn.config.schema import PinnedFile
from textcnn.data.download import fetch

from helpers import free_port, shell

CONTENT = b"0 some rows\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/rows.txt").write_bytes(CONTENT)
    monkeypatch.setenv("TEXTCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TEXTCNN_MIRROR", raising=False)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/rows.txt"
        yield PinnedFile("set/rows.txt", url, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}")
        server.shutdown()


def test_a_copy_of_the_cache_is_a_mirror(served, tmp_path, monkeypatch):
    assert fetch(served).read_bytes() == CONTENT
    (tmp_path / "site/rows.txt").unlink()
    monkeypatch.setenv("TEXTCNN_MIRROR", str((tmp_path / "cache").rename(tmp_path / "mirror")))
    assert fetch(served) == tmp_path / "mirror/set/rows.txt"

    fetch(served).write_bytes(b"edited")
    with pytest.raises(UserError, match="checksum"):
        fetch(served)


def test_a_git_blob_id_is_a_checksum_too(served, tmp_path):
    blob = shell("hash-object", "--no-filters", tmp_path / "site/rows.txt", program=["git"]).out.strip()
    assert fetch(replace(served, checksum=f"git:{blob}")).read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(served):
    fetch(served).write_bytes(CONTENT[:3])
    assert fetch(served).read_bytes() == CONTENT


@pytest.mark.parametrize("fault", [lambda path: path.write_bytes(CONTENT[:3]), lambda path: path.unlink()])
def test_a_failed_download_leaves_nothing(served, tmp_path, fault):
    fault(tmp_path / "site/rows.txt")
    with pytest.raises(UserError, match=f"{served.url}.*TEXTCNN_MIRROR"):
        fetch(served)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_an_unreachable_hub_names_the_ways_round(tmp_path):
    endpoint = f"http://127.0.0.1:{free_port()}"
    env = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "TEXTCNN_CACHE": str(tmp_path)}
    error = shell("train", "embedding=static", "tracking=none", cwd=tmp_path, env=env, ok=False).err
    assert all(word in error for word in (f"{endpoint}/FacebookAI/roberta-base", "HF_ENDPOINT", "TEXTCNN_MIRROR"))
    assert "Traceback" not in error


def test_the_hub_is_asked_by_a_program_that_has_imported_nothing_else(tmp_path):
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path), "TEXTCNN_CACHE": str(tmp_path)}
    code = "from textcnn.data.download import fetch_from_hub; fetch_from_hub('a/b', 'main', 'c')"
    assert "Could not download" in shell("-c", code, program=[sys.executable], env=env, ok=False).err
