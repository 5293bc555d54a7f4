"""Opening a user's file, whose format is inferred from its content."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import IO, Any

from textcnn.data.files.binary import excel_table, parquet_table
from textcnn.data.files.columns import TEXT_NAMES
from textcnn.data.files.delimited import SEPARATORS, find_separator, split_records
from textcnn.data.files.folders import class_table, folder_files, zip_files
from textcnn.data.files.header import grid_table
from textcnn.data.files.json_rows import is_json, json_table
from textcnn.data.files.table import SAMPLE_ROWS, ReadOptions, Record, Table, errors_in, to_cell
from textcnn.data.files.textfile import detect_encoding, read_lines
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import normalise
from textcnn.runtime.limits import check_unpacked

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_UNPACKING_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|bz2|xz|zip)$")
_BOOKKEEPING = re.compile(r"_(SUCCESS|temporary|started_|committed_|(common_|spark_)?metadata)")  # as Spark leaves
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?!\S))?")


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Errors in reading the table, and in the caller's use of it, name the file."""
    require(path.exists(), f"There is no file {path}")
    with errors_in(path), ExitStack() as stack:
        try:
            yield _open(path, options, stack, may_unpack=True)
        except _UNPACKING_ERRORS as error:
            raise UserError(f"It cannot be unpacked ({error}). Copy or pack it again.") from error


def folder_tables(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files to read as tables, by name, and those left out. A folder with a text a file has no tables."""
    require(not (folder / "_delta_log").exists(), f"{folder} is a Delta table, which keeps its deleted rows in files.")
    names = [name for name in sorted(folder_files(folder)) if not any(map(_BOOKKEEPING.match, name.parts))]
    suffixes = {folder / name: Path(_COMPRESSED_SUFFIX.sub("", name.name.lower())).suffix for name in names}
    if set(suffixes.values()).isdisjoint(_TABLE_SUFFIXES):
        return [], []
    tables = [path for path, suffix in suffixes.items() if suffix in (*_TABLE_SUFFIXES, ".txt")]
    return tables, sorted(suffixes.keys() - tables)


def _open(path: Path, options: ReadOptions, stack: ExitStack, may_unpack: bool = False) -> Table:
    if path.is_dir():
        files = folder_files(path)
        tables = [name for name in files if name.suffix.lower() in _TABLE_SUFFIXES]
        require(not tables, f"This folder holds tables, not a text a file. Name one: {listing(tables)}")
        return class_table(files, options)
    if not path.is_file():  # A pipe can be read only once.
        path = _copy(path.open("rb"), path.name, stack)
    file = stack.enter_context(path.open("rb"))
    start = file.read(262)
    file.seek(0)
    require(start[257:] != b"ustar", "It is a tar archive. Unpack it, and give the file or folder that it holds.")
    if start.startswith(b"PAR1"):
        return parquet_table(file, options)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return excel_table(file, options)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _open_zip(file, options, stack, may_unpack)
    for magic, unpack in _COMPRESSED.items():
        if start.startswith(magic) and may_unpack:
            return _open(_copy(unpack(path), path.stem, stack), options, stack)
    return _open_text(path, options.encoding or detect_encoding(file, options), options)


def _open_zip(file: IO[bytes], options: ReadOptions, stack: ExitStack, may_unpack: bool) -> Table:
    archive = zipfile.ZipFile(file)
    check_unpacked(sum(member.file_size for member in archive.infolist()), "It")
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        file.seek(0)
        return excel_table(file, options)
    require(may_unpack, "It is an archive within an archive. Unpack it first.")
    require(not any(member.flag_bits & 1 for member in archive.infolist()), "It has a password. Unpack it first.")
    files = zip_files(archive, options.encoding)
    tables = [name for name in files if name.suffix.lower() in _TABLE_SUFFIXES or len(files) == 1]
    if not tables and len({name.parent for name in files}) == 1 and not options.plain_lines:
        tables = list(files)  # With no folders there are no classes.
    if not tables:
        return class_table(files, options)
    require(len(tables) == 1, f"It holds several tables: {listing(tables)}. Unpack it, and name one.")
    return _open(_copy(io.BytesIO(files[tables[0]]()), tables[0].name, stack), options, stack)


def _copy(stream: IO[bytes], name: str, stack: ExitStack) -> Path:
    """To a temporary file with the same suffix."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="textcnn-", ignore_cleanup_errors=True))
    path = Path(folder, f"table{Path(name).suffix}")
    with stream, path.open("wb") as file:
        while block := stream.read(2**22):
            check_unpacked(file.tell() + len(block), "It")
            file.write(block)
    return path


def _open_text(path: Path, encoding: str, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    lines = read_lines(path.open("rb"), encoding, options)
    head = [] if suffix in _JSON_SUFFIXES else list(islice(lines, SAMPLE_ROWS))
    lines = chain(head, lines)
    filled = [line for line in head if line.strip()]
    first = filled[0].strip() if filled else ""
    if suffix in _JSON_SUFFIXES or first == "[" or (first.startswith(('{"', "[{")) and is_json(first)):
        return json_table(lambda: read_lines(path.open("rb"), encoding, options), suffix, encoding, options)

    may_be_header = not _FASTTEXT_LABEL.search(first) and any(separator in first for separator in SEPARATORS)
    if sum("__label__" in line for line in filled) > len(filled) / 2 and not may_be_header:
        quoted = replace(options, quoting=options.quoting if "\t" in first else False)
        records = split_records(lines, "\t", quoted, head)
        return Table(["text", "label"], map(_fasttext_record, records), f"fastText, {encoding}")

    separator = (options.separator or find_separator(filled)).replace(r"\t", "\t")
    require(len(separator) == 1 and separator not in '"\r\n', "The separator must be one character, and no quote mark.")
    if options.plain_lines and suffix not in _TABLE_SUFFIXES and not _is_table(filled, separator, options):
        return Table.of_lines(map(str.removesuffix, lines, repeat("\n")), f"lines, {encoding}")
    records = split_records(lines, separator, options, head)
    return grid_table(records, options, f"cells separated by {separator!r}, {encoding}", separator)


def _is_table(lines: list[str], separator: str, options: ReadOptions) -> bool:
    """Whether a text file has columns, rather than one text a line."""
    if options.separator or options.header:
        return True
    if not lines:
        return False
    cells = lines[0].strip().split(separator)
    names = {*TEXT_NAMES, *map(normalise, options.expected)}
    has_header = len(cells) > 1 and ", " not in lines[0] and not names.isdisjoint(map(normalise, cells))
    return has_header or all("\t" in line.strip() for line in lines)


def _fasttext_record(record: Record) -> Record:
    line = "\t".join(record.cells)
    labels = _FASTTEXT_LABEL.findall(line)
    return Record(record.line, [_FASTTEXT_LABEL.sub("", line).strip(), to_cell(labels or None)])
