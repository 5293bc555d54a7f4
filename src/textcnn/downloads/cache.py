"""Fetching files from the mirror folder, the cache or the network, in that order. Mirror and cache share a layout."""

import hashlib
import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
from tqdm import tqdm

from textcnn.config.schema import PinnedFile
from textcnn.console import hides_progress
from textcnn.downloads.retry import with_retries
from textcnn.runtime.errors import UserError, require, root_cause
from textcnn.runtime.files import walk, whole_file

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
REMEMBER_FROM_BYTES = 10**7
SETTLE_SECONDS = 2


def fetch(file: PinnedFile) -> Path:
    """A local copy of the file, with the right checksum."""
    if mirrored := find_in_mirror(file.path):
        require(
            _has_checksum(mirrored, file.checksum),
            f"{mirrored} does not match its checksum. Delete it, or replace it with {file.url}",
        )
        return mirrored
    cached = cache_folder() / file.path
    if not (cached.is_file() and _has_checksum(cached, file.checksum)):
        _download(file, cached)
    return cached


def find_in_mirror(path: str) -> Path | None:
    mirror = os.environ.get("TEXTCNN_MIRROR")
    if not mirror:
        return None
    folder = Path(mirror).expanduser()
    require(folder.is_dir(), f"TEXTCNN_MIRROR names {mirror}, which is not a folder.")
    return folder / path if (folder / path).is_file() else None


def cache_folder() -> Path:
    return Path(os.environ.get("TEXTCNN_CACHE") or platformdirs.user_cache_dir("textcnn")).expanduser()


def sha256(path: Path) -> str:
    """The digest of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        files = sorted(file for file in walk(path) if file.is_file())
        digests = [(file.relative_to(path).as_posix(), sha256(file)) for file in files]
        return hashlib.sha256(repr(digests).encode()).hexdigest()
    status = path.stat()
    # A file that was just written could change again within the same tick of its clock.
    if status.st_size < REMEMBER_FROM_BYTES or time.time() - max(status.st_mtime, status.st_ctime) < SETTLE_SECONDS:
        return _read_sha256(path)
    return _remembered_sha256(path, status)


def _remembered_sha256(path: Path, status: os.stat_result) -> str:
    """As git does, this takes a file whose size and times are unchanged to be the same."""
    version = (str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = cache_folder() / "checksums" / hashlib.sha256(ascii(version).encode()).hexdigest()[:32]
    with suppress(OSError):
        if digest := note.read_text("ascii"):
            return digest
    digest = _read_sha256(path)
    with suppress(OSError), whole_file(note) as partial:  # The cache may be read-only.
        partial.write_text(digest, "ascii")
    return digest


def _read_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def announce(size: int | None, source: object) -> None:
    """As a warning, so that a Python session also sees why it waits."""
    amount = f"{tqdm.format_sizeof(size, 'B')} from " if size else ""
    log.warning("Downloading %s%s to %s", amount, source, cache_folder())


class ProgressBar(tqdm):
    """Shown only by a command, and only on a terminal."""

    def __init__(self, **options: Any) -> None:
        options.update(unit="B", unit_scale=True, leave=False, disable=hides_progress())
        super().__init__(**options)


def _stream(url: str, target: Path) -> None:
    import requests

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        announce(size, url)
        with target.open("wb") as file, ProgressBar(total=size) as bar:
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))


def _download(file: PinnedFile, target: Path) -> None:
    try:
        with whole_file(target) as partial:
            with_retries(lambda: _stream(file.url, partial))
            require(_has_checksum(partial, file.checksum), "its checksum is wrong")
    except (OSError, UserError) as error:
        raise UserError(
            f"Could not download {file.url} ({root_cause(error)}). "
            f"Get it another way, and set TEXTCNN_MIRROR to a folder that holds it as {file.path}."
        ) from error


def _has_checksum(path: Path, checksum: str) -> bool:
    kind, _, digest = checksum.partition(":")
    if kind == "git":
        blob = b"blob %d\0" % path.stat().st_size + path.read_bytes()
        return hashlib.sha1(blob).hexdigest() == digest
    return _read_sha256(path) == digest
