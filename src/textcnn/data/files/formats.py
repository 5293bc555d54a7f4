"""Opening a user's file, whose format is told by its content."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from textcnn.data.files.binary import excel_table, parquet_table
from textcnn.data.files.columns import TEXT_NAMES, plain_name
from textcnn.data.files.delimited import SEPARATORS, find_separator, split_records
from textcnn.data.files.folders import class_table, folder_files, zip_files
from textcnn.data.files.header import grid_table
from textcnn.data.files.json_rows import is_json, json_table
from textcnn.data.files.table import SAMPLE_ROWS, Hints, Record, Table, to_cell
from textcnn.data.files.textfile import detect_encoding, read_lines
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import check_unpacked

_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods", ".parquet")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?!\S))?")


@contextmanager
def open_table(path: Path, hints: Hints) -> Iterator[Table]:
    """Errors in reading it, and in the caller's use of it, come to name the file."""
    require(path.exists(), f"There is no file {path}")
    try:
        with ExitStack() as stack:
            yield _open(path, hints, stack, may_unpack=True)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, NotImplementedError) as error:
        raise UserError(f"{path}: It cannot be unpacked ({error}). Copy or pack it again.") from error


def _open(path: Path, hints: Hints, stack: ExitStack, may_unpack: bool) -> Table:
    if path.is_dir():
        files = folder_files(path)
        tables = [name for name in files if name.suffix.lower() in _TABLE_SUFFIXES]
        require(not tables, f"This folder holds tables, not a text a file. Name one: {listing(tables)}")
        return class_table(files, hints.encoding)
    if not path.is_file():  # A pipe can be read only once.
        return _open(_unpack(stack.enter_context(path.open("rb")), path.name, stack), hints, stack, may_unpack)
    with path.open("rb") as file:
        start = file.read(262)
    require(start[257:] != b"ustar", "It is a tar archive. Unpack it, and give the file or folder that it holds.")
    if start.startswith(b"PAR1"):
        return parquet_table(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return excel_table(path, hints)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_zip(path, hints, stack, may_unpack)
    for magic, unpacker in _STREAMS.items():
        if start.startswith(magic) and may_unpack:
            return _open(_unpack(stack.enter_context(unpacker(path)), path.stem, stack), hints, stack, False)
    return _open_text(path, hints)


def _open_zip(path: Path, hints: Hints, stack: ExitStack, may_unpack: bool) -> Table:
    archive = stack.enter_context(zipfile.ZipFile(path))
    check_unpacked(sum(member.file_size for member in archive.infolist()), "It")
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return excel_table(path, hints)
    require(may_unpack, "It is an archive within an archive. Unpack it first.")
    require(not any(member.flag_bits & 1 for member in archive.infolist()), "It has a password. Unpack it first.")
    files = zip_files(archive, hints.encoding)
    tables = [name for name in files if name.suffix.lower() in _TABLE_SUFFIXES or len(files) == 1]
    if not tables and len({name.parent for name in files}) == 1 and not hints.plain_lines:
        tables = list(files)  # With no folders there are no classes.
    if not tables:
        return class_table(files, hints.encoding)
    require(len(tables) == 1, f"It holds several tables: {listing(tables)}. Unpack it, and name one.")
    (unpacked := _temporary(tables[0].name, stack)).write_bytes(files[tables[0]][1]())
    return _open(unpacked, hints, stack, False)


def _unpack(stream: IO[bytes], name: str, stack: ExitStack) -> Path:
    with (path := _temporary(name, stack)).open("wb") as file:
        while block := stream.read(2**22):
            check_unpacked(file.tell() + len(block), "It")
            file.write(block)
    return path


def _temporary(name: str, stack: ExitStack) -> Path:
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="textcnn-", ignore_cleanup_errors=True))
    return Path(folder, f"table{Path(name).suffix}")


def _open_text(path: Path, hints: Hints) -> Table:
    encoding, suffix = hints.encoding or detect_encoding(path), path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return json_table(path, encoding)
    head = list(islice(read_lines(path, encoding), SAMPLE_ROWS))
    filled = [line.strip() for line in head if line.strip()]
    if filled and (filled[0] == "[" or (filled[0].startswith(('{"', "[{")) and is_json(filled[0]))):
        return json_table(path, encoding)
    lines = enumerate((line.removesuffix("\n") for line in read_lines(path, encoding)), 1)
    first = filled[0] if filled else ""
    may_be_header = not _FASTTEXT_LABEL.search(first) and any(separator in first for separator in SEPARATORS)
    if sum(bool(_FASTTEXT_LABEL.search(line)) for line in filled) > len(filled) / 2 and not may_be_header:
        labelled = (_fasttext_record(number, line) for number, line in lines if line.strip())
        return Table(["text", "label"], labelled, f"fastText, {encoding}")
    separator = (hints.separator or find_separator(head)).replace(r"\t", "\t")
    require(len(separator) == 1 and separator not in '"\r\n', "The separator must be one character, and no quote mark.")
    names = {*TEXT_NAMES, *map(plain_name, hints.columns)}
    is_table = (
        suffix in _TABLE_SUFFIXES
        or hints.separator
        or hints.header
        or (separator in first and not names.isdisjoint(map(plain_name, first.split(separator))) and ", " not in first)
        or (filled and all("\t" in line for line in filled))
    )
    if hints.plain_lines and not is_table:
        return Table(["text"], (Record(number, [line]) for number, line in lines), f"lines, {encoding}")
    records = split_records(read_lines(path, encoding), separator)
    return grid_table(records, hints, f"cells separated by {separator!r}, {encoding}", separator)


def _fasttext_record(number: int, line: str) -> Record:
    labels = _FASTTEXT_LABEL.findall(line)
    return Record(number, [_FASTTEXT_LABEL.sub("", line).strip(), to_cell(labels) if labels else ""])
