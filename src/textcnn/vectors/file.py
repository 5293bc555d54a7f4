"""Streaming word2vec (binary and text), GloVe and fastText files, plain or compressed."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from fsspec.implementations.local import LocalFileSystem

from textcnn.runtime.errors import UserError, listing, require

Entries = Iterator[tuple[bytes, bytes]]  # a word, and its vector still unparsed


def read_vector_file(path: Path, keep: Callable[[str], bool]) -> tuple[dict[str, np.ndarray], int]:
    """The vectors of the words that `keep` accepts, in the file's order, and their dimension."""
    vectors: dict[str, np.ndarray] = {}
    try:
        with _open(path) as file:
            first = file.readline(2**20).removeprefix(b"\xef\xbb\xbf")
            require(b"\r" not in first.rstrip(), "its lines end in carriage returns alone")
            fields = first.split()
            has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
            dim = int(fields[1]) if has_header else _count_numbers(fields[1:])
            require(dim, "its first line is neither `COUNT DIMENSION` nor a word and its numbers")
            start = file.read(2**16) + file.readline(2**20) if has_header else first
            is_binary = has_header and _count_numbers(start.lstrip().partition(b"\n")[0].split()[-dim:]) < dim
            entries = _binary(start, file, dim) if is_binary else _text(chain(io.BytesIO(start), file), dim)
            total = 0
            for name, data in entries:
                total += 1
                # word2vec cuts long words at a byte count, even within a character.
                word = name.decode(errors="replace")
                if keep(word) and word not in vectors:
                    vector = np.frombuffer(data, "<f4") if is_binary else np.array(data.split(), np.float32)
                    require(len(vector) == dim and np.isfinite(vector).all(), f"{word!r} has a broken vector")
                    vectors[word] = vector
            if has_header:
                require(total >= int(fields[0]), f"it ends after {total:,} of its {int(fields[0]):,} words")
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise UserError(f"Cannot read {path} as word2vec, GloVe or fastText .vec vectors: {error}") from error
    return vectors, dim


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with LocalFileSystem().open(str(path), "rb", compression="infer") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        require(len(names) == 1, f"it holds {listing(names)}. Unpack the one that you want")
        with archive.open(names[0]) as file:
            yield io.BufferedReader(file)  # type: ignore[type-var]


def _count_numbers(fields: list[bytes]) -> int:
    """How many of the last fields are numbers."""
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _text(lines: Iterator[bytes], dim: int) -> Entries:
    for line in lines:
        if line := line.rstrip().replace(b"\t", b" "):
            # The word is all that comes before the last `dim` fields: some words hold spaces.
            inner_spaces = line.count(b" ") - dim
            require(inner_spaces >= 0, f"the line {line[:30].decode(errors='replace')!r} lacks {dim} numbers")
            *pieces, numbers = line.split(b" ", inner_spaces + 1)
            yield b" ".join(pieces).rstrip(b" "), numbers


def _binary(buffer: bytes, file: IO[bytes], dim: int) -> Entries:
    start = 0
    while True:
        space = buffer.find(b" ", start)
        end = space + 1 + 4 * dim
        if space >= 0 and end <= len(buffer):
            yield buffer[start:space].lstrip(b"\n"), buffer[space + 1 : end]
            start = end
        elif more := file.read(2**20):
            buffer, start = buffer[start:] + more, 0
        else:
            return
