"""Some of the tensors of a remote safetensors file, downloaded by HTTP ranges into a valid file of their own."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from textcnn.downloads.cache import ProgressBar, sha256
from textcnn.downloads.retry import with_retries
from textcnn.runtime.errors import UserError, require

MAX_HEADER_BYTES = 10**8  # as in the format's own reader
MAX_SHARE = 0.9  # Above it the whole file is downloaded, which also serves any other use.


class Subset(NamedTuple):
    name: str  # of the folder that holds it
    files: str  # a pattern for the files that it applies to
    keeps: Callable[[str], bool]  # by a tensor's name


class RemoteFile(NamedTuple):
    url: str  # at one commit, so that all ranges are of the same file
    size: int
    checksum: str


class _RangesUnsupportedError(Exception):
    pass


@dataclass(frozen=True)
class SubsetDownload:
    source: RemoteFile
    header: bytes  # of the new file
    ranges: list[tuple[int, int]]  # of the source, which follow that header

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.ranges)

    def save(self, target: Path) -> None:
        """Goes on from where an earlier attempt at the same source stopped."""
        target.parent.mkdir(parents=True, exist_ok=True)
        version = hashlib.sha256(repr(self).encode()).hexdigest()[:16]
        unfinished = target.with_name(f".{target.name}.{version}.partial")
        with FileLock(target.with_name(f".{target.name}.lock")):
            if target.exists():  # Another run was faster.
                return
            with_retries(partial(self._append_rest, unfinished))
            if unfinished.stat().st_size != len(self.header) + self.size:
                unfinished.unlink()
                raise UserError("its length is wrong")
            _source_note(target).write_text(self.source.checksum, "utf-8")
            unfinished.replace(target)

    def _append_rest(self, path: Path) -> None:
        with path.open("ab") as file:
            file.write(self.header[file.tell() :])
            done = file.tell() - len(self.header)
            with ProgressBar(total=self.size, initial=done) as bar:
                for start, end in self.ranges:
                    if start + done < end:
                        for chunk in _read(self.source, start + done, end):
                            bar.update(file.write(chunk))
                    done = max(done - (end - start), 0)


def plan_download(source: RemoteFile, subset: Subset) -> SubsetDownload | None:
    """None if it is better to download the whole file. What is wrong with one is reported when it is read."""
    try:
        data_start, tensors = _read_header(source)
        kept = sorted(filter(subset.keeps, tensors), key=lambda name: tensors[name]["data_offsets"])
        header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
        ranges: list[tuple[int, int]] = []
        size = 0
        for name in kept:
            start, end = (data_start + offset for offset in tensors[name]["data_offsets"])
            require(data_start <= start <= end <= source.size, "a tensor lies outside the file")
            header[name] = tensors[name] | {"data_offsets": [size, size + end - start]}
            size += end - start
            is_adjacent = ranges and ranges[-1][1] == start
            ranges.append((ranges.pop()[0] if is_adjacent else start, end))
    except (_RangesUnsupportedError, ValueError, KeyError, TypeError):
        return None
    if not 0 < size <= MAX_SHARE * source.size:
        return None
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 8)  # so that the tensors are aligned
    return SubsetDownload(source, len(encoded).to_bytes(8, "little") + encoded, ranges)


def source_sha256(path: Path) -> str:
    """For a subset, the checksum of the whole file. A run's record is then the same whichever of them it read."""
    note = _source_note(path)
    return note.read_text("utf-8") if note.is_file() else sha256(path)


def _source_note(path: Path) -> Path:
    return path.with_name(f"{path.name}.source")


def _read_header(source: RemoteFile) -> tuple[int, dict[str, Any]]:
    """Where the data starts, and each tensor's type, shape and offsets."""

    def read(start: int, end: int) -> bytes:
        require(start < end <= min(source.size, MAX_HEADER_BYTES), "it has no header")
        return with_retries(lambda: b"".join(_read(source, start, end)))

    data_start = 8 + int.from_bytes(read(0, 8), "little")
    tensors = dict(json.loads(read(8, data_start)))
    tensors.pop("__metadata__", None)
    return data_start, tensors


def _read(source: RemoteFile, start: int, end: int) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    # The client drops the token when it follows a redirect to another host.
    with get_session().stream("GET", source.url, headers=headers, timeout=timeout, follow_redirects=True) as response:
        hf_raise_for_status(response)
        if response.headers.get("Content-Range") != f"bytes {start}-{end - 1}/{source.size}":
            raise _RangesUnsupportedError("the server did not send the range that was asked for")
        yield from response.iter_bytes()
