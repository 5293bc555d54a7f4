"""gzip, bzip2, xz and zstd: known by a file's first bytes when it is read, and by its name when it is written."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from backports import zstd

from textcnn.runtime.errors import UserError

MAGIC_BYTES = 10
_MAGIC = {
    ".gz": re.compile(rb"\x1f\x8b"),
    ".bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),  # then a block, or the end of an empty file
    ".xz": re.compile(rb"\xfd7zXZ|\x5d\0\0"),  # or its forerunner, lzma
    ".zst": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # pzstd starts with a skippable frame.
}
_SUFFIXES = {suffix: suffix for suffix in _MAGIC} | {".gzip": ".gz", ".zstd": ".zst"}
_ZSTD_WINDOW_LOG = 31 if sys.maxsize > 2**32 else 30  # Large dumps are packed with `zstd --long=31`.


def without_compression(name: PurePath) -> PurePath:
    """`rows.csv` for `rows.csv.gz`."""
    return name.with_suffix("") if name.suffix.lower() in _SUFFIXES else name


def compression_of(start: bytes) -> str | None:
    return next((kind for kind, magic in _MAGIC.items() if magic.match(start)), None)


@contextmanager
def decompressed(file: IO[bytes], kind: str | None) -> Iterator[IO[bytes]]:
    if kind is None:
        yield file
        return
    try:
        with _wrap(file, kind, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        if getattr(error, "errno", None):  # The system's, such as a full disk.
            raise
        raise UserError(f"It cannot be unpacked ({error}). Copy or pack it again.") from error


@contextmanager
def open_compressed(path: Path, suffix: str) -> Iterator[IO[bytes]]:
    """To write. Any other suffix gives a plain file."""
    kind = _SUFFIXES.get(suffix.lower())
    with path.open("wb") as file, _wrap(file, kind, "wb") if kind else file as stream:
        yield stream


def _wrap(file: IO[bytes], kind: str, mode: Any) -> Any:
    if kind == ".gz":  # With no name or time in its header, the same rows give the same bytes.
        return gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)
    if kind == ".zst":
        options: Any = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG} if mode == "rb" else None
        return zstd.ZstdFile(file, mode, options=options)
    return bz2.BZ2File(file, mode) if kind == ".bz2" else lzma.LZMAFile(file, mode)
