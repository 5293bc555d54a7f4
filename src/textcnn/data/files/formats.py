"""Opening a user's file, folder or pipe, whose format is inferred from its content."""

import io
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain, repeat
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO

from textcnn.data.files.annotations import refuse_other_formats
from textcnn.data.files.binary import excel_table, parquet_table
from textcnn.data.files.compression import compression_of, decompressed, without_compression
from textcnn.data.files.delimited import SEPARATORS, find_separator, read_head, split_records
from textcnn.data.files.folders import JSON_SUFFIXES, TABLE_SUFFIXES, class_table, folder_files, zip_files
from textcnn.data.files.header import grid_table, names_a_text_column
from textcnn.data.files.json_rows import is_json, json_table
from textcnn.data.files.shards import join_shards, list_shards
from textcnn.data.files.table import ReadOptions, Record, Table, errors_in, to_cell
from textcnn.data.files.textfile import detect_encoding, read_lines
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import check_unpacked

STANDARD_INPUT = Path("-")
_PARQUET, _OLD_EXCEL, _ZIP = b"PAR1", b"\xd0\xcf\x11\xe0", (b"PK\x03\x04", b"PK\x05\x06")
_MAX_LAYERS = 2  # of packing, as of a gzip file in a zip file
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?!\S))?")


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """A file, a folder, or `-` for standard input. Errors in reading it, and in the caller's use of it, name it."""
    name = "Standard input" if path == STANDARD_INPUT else path
    path = on_disk(path)
    require(path.exists(), f"There is no file {path}")
    with errors_in(name):
        if not path.is_dir():
            with _open_file(path, options) as table:
                yield table
        elif shards := list_shards(path, options):
            names = [shard.relative_to(path) for shard in shards]
            yield join_shards(names, lambda name: _open_file(path / name, options))
        else:
            yield class_table(folder_files(path), options)


def is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()


def on_disk(path: Path) -> Path:
    """A pipe is copied to a temporary file, which lasts until the process ends. Any other path stays as it is."""
    if not is_pipe(path):
        return path
    if path == STANDARD_INPUT:
        require(not sys.stdin.isatty(), "- stands for standard input, but nothing is piped in.")
        return _save(sys.stdin.buffer, "stdin")[0]
    return _save(path.absolute(), path.name)[0]


@cache
def _save(pipe: Path | IO[bytes], name: str) -> tuple[Path, TemporaryDirectory[str]]:
    """The cache keeps the folder alive."""
    folder = TemporaryDirectory(prefix="textcnn-", ignore_cleanup_errors=True)
    path = Path(folder.name, name)
    with pipe.open("rb") if isinstance(pipe, Path) else pipe as source, path.open("wb") as file:
        shutil.copyfileobj(source, file)
    return path, folder


def is_binary_table(start: bytes) -> bool:
    """Whether these are the first bytes of Parquet, a workbook or a zip file."""
    return start.startswith((_PARQUET + b"\x15", _OLD_EXCEL, *_ZIP))  # A text may start with PAR1.


@contextmanager
def _open_file(path: Path, options: ReadOptions) -> Iterator[Table]:
    with ExitStack() as stack:
        try:
            yield _open(path, options, stack, _MAX_LAYERS)
        except (zipfile.BadZipFile, EOFError, zlib.error, NotImplementedError) as error:
            raise UserError(f"It cannot be unpacked ({error}). Copy or pack it again.") from error


def _open(path: Path, options: ReadOptions, stack: ExitStack, layers: int) -> Table:
    """`layers` says how often it may yet be unpacked."""
    file = stack.enter_context(path.open("rb"))
    start = file.read(262)
    file.seek(0)
    require(start[257:] != b"ustar", "It is a tar archive. Unpack it, and give the file or folder that it holds.")
    if start.startswith(_PARQUET):
        return parquet_table(file, options)
    if start.startswith(_OLD_EXCEL):
        return excel_table(file, options)
    if start.startswith(_ZIP):
        return _open_zip(file, options, stack, layers)
    if kind := compression_of(start):
        require(layers, "It is an archive within an archive. Unpack it first.")
        with decompressed(file, kind) as stream:
            unpacked = _copy(stream, without_compression(path), stack)
        return _open(unpacked, options, stack, layers - 1)
    return _open_text(path, options.encoding or detect_encoding(file, options), options)


def _open_zip(file: IO[bytes], options: ReadOptions, stack: ExitStack, layers: int) -> Table:
    archive = zipfile.ZipFile(file)
    check_unpacked(sum(member.file_size for member in archive.infolist()), "It")
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        file.seek(0)
        return excel_table(file, options)
    require(layers == _MAX_LAYERS, "It is an archive within an archive. Unpack it first.")
    require(not any(member.flag_bits & 1 for member in archive.infolist()), "It has a password. Unpack it first.")
    files = zip_files(archive, options.encoding)
    tables = [name for name in files if without_compression(name).suffix.lower() in TABLE_SUFFIXES or len(files) == 1]
    if not tables and len({name.parent for name in files}) == 1 and not options.plain_lines:
        tables = list(files)  # With no folders there are no classes.
    if not tables:
        return class_table(files, options)
    require(len(tables) == 1, f"It holds several tables: {listing(tables)}. Unpack it, and name one.")
    return _open(_copy(io.BytesIO(files[tables[0]]()), tables[0], stack), options, stack, layers - 1)


def _copy(stream: IO[bytes], name: PurePath, stack: ExitStack) -> Path:
    """To a temporary file with the same suffixes."""
    folder = stack.enter_context(TemporaryDirectory(prefix="textcnn-", ignore_cleanup_errors=True))
    path = Path(folder, "".join(["table", *name.suffixes[-2:]]))
    with path.open("wb") as file:
        while block := stream.read(2**22):
            check_unpacked(file.tell() + len(block), "It")
            file.write(block)
    return path


def _open_text(path: Path, encoding: str, options: ReadOptions) -> Table:
    suffix = f".{options.format}" if options.format else path.suffix.lower()
    lines = read_lines(path.open("rb"), encoding, options)
    if options.format == "lines":
        return _line_table(lines, encoding)
    head = [] if suffix in JSON_SUFFIXES else read_head(lines)
    lines = chain(head, lines)
    filled = [line for line in head if line.strip()]
    first = filled[0].strip() if filled else ""
    if suffix in JSON_SUFFIXES or (not options.format and _starts_json(first)):
        return json_table(lambda: read_lines(path.open("rb"), encoding, options), suffix, encoding, options)
    refuse_other_formats(filled)

    may_be_header = not _FASTTEXT_LABEL.search(first) and any(separator in first for separator in SEPARATORS)
    if sum("__label__" in line for line in filled) > len(filled) / 2 and not may_be_header:
        quoted = replace(options, quoting=options.quoting if "\t" in first else False)
        records = split_records(lines, "\t", quoted, head)
        return Table(["text", "label"], map(_fasttext_record, records), f"fastText, {encoding}")

    separator = (options.separator or find_separator(filled)).replace(r"\t", "\t")
    require(len(separator) == 1 and separator not in '"\r\n', "The separator must be one character, and no quote mark.")
    if options.plain_lines and suffix not in TABLE_SUFFIXES and not _is_table(filled, separator, options):
        return _line_table(lines, encoding)
    records = split_records(lines, separator, options, head)
    return grid_table(records, options, f"cells separated by {separator!r}, {encoding}", separator)


def _line_table(lines: Iterator[str], encoding: str) -> Table:
    return Table.of_lines(map(str.removesuffix, lines, repeat("\n")), f"lines, {encoding}")


def table_format(head: list[str], options: ReadOptions) -> str | None:
    """`jsonl` or `csv`, if these first lines are plainly those of a table."""
    filled = [line for line in head if line.strip()]
    if filled and _starts_json(filled[0].strip()):
        return "jsonl"
    is_table = len(filled) > 1 and _is_table(filled, find_separator(filled), options)
    return "csv" if is_table else None


def _starts_json(line: str) -> bool:
    return line in ("[", "{") or (bool(re.match(r'\[?\s*\{\s*"|\[\{', line)) and is_json(line))


def _is_table(lines: list[str], separator: str, options: ReadOptions) -> bool:
    """Whether a text file has columns, rather than one text a line."""
    if options.separator or options.header:
        return True
    if not lines:
        return False
    return names_a_text_column(lines[0], separator, options) or all("\t" in line.strip() for line in lines)


def _fasttext_record(record: Record) -> Record:
    line = "\t".join(record.cells)
    labels = _FASTTEXT_LABEL.findall(line)
    return Record(record.line, [_FASTTEXT_LABEL.sub("", line).strip(), to_cell(labels or None)])
