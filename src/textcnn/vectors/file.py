"""Word vectors from a word2vec (binary or text), GloVe or fastText file, plain or compressed."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from textcnn.data.files.compression import compression_of, decompressed
from textcnn.runtime.errors import UserError, listing, require
from textcnn.vectors.source import ExtraWords

Entries = Iterator[tuple[bytes, bytes]]  # a word, and its vector still unparsed

MAX_LINE_BYTES = 2**20


class VectorFile:
    """The vectors of the given words and of the file's first entries. No others are held in memory.

    Files and tokenizers differ on letter case. A word takes the entry with its own spelling, or else the first that
    differs only in case.
    """

    def __init__(self, path: Path, words: Sequence[str], extra: ExtraWords) -> None:
        wanted = {word.lower() for word in words}
        common: dict[str, None] = {}

        def keep(entry: str) -> bool:
            if len(common) < extra.limit and (token := extra.as_token(entry)):
                common[token] = None
                wanted.add(entry.lower())
            return entry.lower() in wanted

        try:
            with _open(path) as file:
                self._exact, self.dim = _read(file, keep)
        except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"Cannot read {path} as word2vec, GloVe or fastText .vec vectors: {error}") from error
        self._lowercased = {entry.lower(): vector for entry, vector in reversed(self._exact.items())}
        self.common_words = list(common)

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        found = (word for word in words if word.lower() in self._lowercased)
        return {word: self._exact.get(word, self._lowercased[word.lower()]) for word in found}


def _read(file: IO[bytes], keep: Callable[[str], bool]) -> tuple[dict[str, np.ndarray], int]:
    """The vectors of the words that `keep` accepts, in the file's order, and their dimension."""
    first_line = file.readline(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
    require(b"\r" not in first_line.rstrip(), "its lines end in carriage returns alone")
    fields = first_line.split()
    if len(fields) == 2 and all(field.isdigit() for field in fields):  # a header
        promised, dim = map(int, fields)
        start = file.read(2**16) + file.readline(MAX_LINE_BYTES)
        first_entry = start.lstrip().partition(b"\n")[0]
        is_binary = _count_trailing_numbers(first_entry.split()[-dim:]) < dim
    else:
        promised, dim = 0, _count_trailing_numbers(fields[1:])
        start, is_binary = first_line, False
    require(dim, "its first line is neither `COUNT DIMENSION` nor a word and its numbers")

    entries = _binary_entries(start, file, dim) if is_binary else _text_entries(chain(io.BytesIO(start), file), dim)
    vectors: dict[str, np.ndarray] = {}
    total = 0
    for name, data in entries:
        total += 1
        word = name.decode(errors="replace")  # word2vec cuts long words at a byte count, even within a character.
        if keep(word) and word not in vectors:
            vector = np.frombuffer(data, "<f4") if is_binary else np.array(data.split(), np.float32)
            require(len(vector) == dim and np.isfinite(vector).all(), f"{word!r} has a broken vector")
            vectors[word] = vector
    require(total >= promised, f"it ends after {total:,} of its {promised:,} words")
    return vectors, dim


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file, decompressed(file, compression_of(file.peek())) as stream:
            yield stream
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        require(len(names) == 1, f"it holds {listing(names)}. Unpack the one that you want")
        with archive.open(names[0]) as member:
            yield io.BufferedReader(member)  # type: ignore[type-var]


def _count_trailing_numbers(fields: list[bytes]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _text_entries(lines: Iterator[bytes], dim: int) -> Entries:
    for line in lines:
        if line := line.rstrip().replace(b"\t", b" "):
            # The word is all that comes before the last `dim` fields: some words hold spaces.
            inner_spaces = line.count(b" ") - dim
            require(inner_spaces >= 0, f"the line {line[:30].decode(errors='replace')!r} lacks {dim} numbers")
            *pieces, numbers = line.split(b" ", inner_spaces + 1)
            yield b" ".join(pieces).rstrip(b" "), numbers


def _binary_entries(buffer: bytes, file: IO[bytes], dim: int) -> Entries:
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
