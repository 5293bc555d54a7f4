"""Fetching files: from the mirror folder, else the cache, else the network. All three share one layout."""

import hashlib
import logging
import os
import shutil
import sys
from pathlib import Path

import platformdirs

from textcnn.config.schema import PinnedFile
from textcnn.files import whole_file
from textcnn.runtime.errors import UserError, require, root_cause

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5


def sha256(path: Path) -> str:
    """Of a file, or of a folder's names and files."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return hashlib.sha256(
            repr([(file.relative_to(path).as_posix(), sha256(file)) for file in files]).encode()
        ).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(file: PinnedFile) -> Path:
    if mirrored := _mirrored(file.path):
        require(
            _matches(mirrored, file),
            f"{mirrored} does not match its checksum. Delete it, or replace it with {file.url}",
        )
        return mirrored
    cached = cache_folder() / file.path
    if not (cached.is_file() and _matches(cached, file)):
        _download(file, cached)
    return cached


def fetch_from_hub(repo: str, revision: str, name: str) -> Path:
    folder = f"{repo.replace('/', '--')}--{revision.replace('/', '--')[:12]}"
    if mirrored := _mirrored(f"{folder}/{name}"):
        return mirrored
    cached = cache_folder() / folder / name
    if cached.is_file():
        return cached

    import huggingface_hub as hub
    from huggingface_hub.constants import ENDPOINT

    url = f"{ENDPOINT}/{repo}/resolve/{revision}/{name}"
    try:
        if isinstance(in_hub_cache := hub.try_to_load_from_cache(repo, name, revision=revision), str):
            with whole_file(cached) as partial:
                shutil.copyfile(in_hub_cache, partial)
        else:
            log.info("Downloading %s", url)
            hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)  # The download itself retries for minutes.
            hub.hf_hub_download(repo, name, revision=revision, local_dir=cache_folder() / folder)
    except Exception as error:  # The hub's client raises the errors of several libraries.
        raise UserError(
            f"Could not download {url} ({root_cause(error)}). Set HF_ENDPOINT to a mirror of the hub, or "
            f"TEXTCNN_MIRROR to a folder that holds {folder}/{name}. embedding=rand needs no download."
        ) from error
    return cached


def _download(file: PinnedFile, target: Path) -> None:
    import pooch

    log.info("Downloading %s", file.url)
    try:
        with whole_file(target) as partial:
            pooch.HTTPDownloader(sys.stderr.isatty(), 2**16, timeout=TIMEOUT_SECONDS)(file.url, partial, None)
            require(_matches(partial, file), "its checksum is wrong")
    except (OSError, UserError) as error:
        raise UserError(
            f"Could not download {file.url} ({root_cause(error)}). "
            f"Get it another way, and set TEXTCNN_MIRROR to a folder that holds it as {file.path}."
        ) from error


def _matches(path: Path, file: PinnedFile) -> bool:
    kind, _, digest = file.checksum.partition(":")
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % path.stat().st_size + path.read_bytes()).hexdigest() == digest
    return sha256(path) == digest


def _mirrored(path: str) -> Path | None:
    mirror = os.environ.get("TEXTCNN_MIRROR")
    if not mirror:
        return None
    require(Path(mirror).expanduser().is_dir(), f"TEXTCNN_MIRROR names {mirror}, which is not a folder.")
    candidate = Path(mirror).expanduser() / path
    return candidate if candidate.is_file() else None


def cache_folder() -> Path:
    return Path(os.environ.get("TEXTCNN_CACHE") or platformdirs.user_cache_dir("textcnn")).expanduser()
