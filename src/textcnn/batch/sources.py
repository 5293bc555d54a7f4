"""What `textcnn predict` reads: texts that are typed or piped, a file, or a folder of files."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, cast

from textcnn.batch.answers import Columns, OtherColumns, given_text, unique_names
from textcnn.data.files.columns import Columns as TableColumns
from textcnn.data.files.compression import MAGIC_BYTES, compression_of, decompressed
from textcnn.data.files.formats import STANDARD_INPUT, is_binary_table, open_table, table_format
from textcnn.data.files.shards import list_shards, partition_values
from textcnn.data.files.table import ReadOptions, Record, Table, errors_in
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17
ROW_CHARACTERS = 16  # what a row counts for, beside its text
HEAD_LINES = 20  # by which standard input is told from a table

Batch = tuple[list[str], Any]  # texts, and what goes back beside their answers
Item = TypeVar("Item")


class Source:
    """An open table. It gives at least one batch, so that the output has its columns even if it has no rows."""

    def __init__(
        self, table: Table, text_columns: list[int], fields: list[str], origin: dict[str, Any], is_typed: bool = False
    ) -> None:
        self.table, self.text_columns = table, text_columns
        self.origin = dict(zip(unique_names(list(origin), fields), origin.values(), strict=True))  # within a folder
        self.others = OtherColumns(table.columns, text_columns, [*fields, *self.origin])
        self._batch_characters = 0 if is_typed else BATCH_CHARACTERS

    def names(self) -> list[str]:
        return [*self.origin, *self.others.names]

    def in_columns(self) -> Iterator[Batch]:
        for texts, records in self._batches():
            yield texts, self._columns(records, len(texts))

    def for_json(self) -> Iterator[Batch]:
        """Rows that were JSON objects keep their own keys."""
        for texts, records in self._batches():
            if self.others.numbers and any(record.source is not None for record in records):
                yield texts, list(map(self._object, records))
            else:
                yield texts, self._columns(records, len(texts))

    def _columns(self, records: list[Record], rows: int) -> Columns:
        return {name: [value] * rows for name, value in self.origin.items()} | self.others.columns(records)

    def _object(self, record: Record) -> dict[str, Any]:
        if record.source is None:
            return {name: value for name, [value] in self._columns([record], 1).items()}
        return self.origin | self.others.of_object(record.source)

    def _batches(self) -> Iterator[tuple[list[str], list[Record]]]:
        """Plain lines have no records."""
        table, limit = self.table, self._batch_characters
        texts: list[str] = []
        records: list[Record] = []
        size = done = 0
        for text in table.lines or self._row_texts(records):
            if len(text) > MAX_TEXT_CHARACTERS:
                table.check_text([text], records[-1].line if records else done + len(texts) + 1)
            texts.append(text)
            size += len(text) + ROW_CHARACTERS
            if size > limit:
                yield texts, records.copy()
                texts, size, done = [], 0, done + len(texts)
                records.clear()
        if texts or not done:
            yield texts, records

    def _row_texts(self, records: list[Record]) -> Iterator[str]:
        """Each row's text, as its record is added to `records`."""
        table, columns = self.table, self.text_columns
        width, first, is_single = len(table.columns), columns[0], len(columns) == 1
        for record in table.records:
            if len(record.cells) > width:
                record = table.rejoin_text(record, columns[-1], is_safe=width == 2)
            records.append(record)
            cell = record.cells[first]
            is_plain = is_single and type(cell) is str  # as most are
            yield cell if is_plain else self.text([record.cells[n] for n in columns], record.line)

    def text(self, cells: Sequence[str], line: int) -> str:
        self.table.check_text(cells, line)
        return given_text(cells)


class Input:
    def __init__(self, source: Path | list[str], options: ReadOptions, fields: list[str], output: Path | None) -> None:
        self._source, self._path = source, source if isinstance(source, Path) else STANDARD_INPUT
        self.is_typed = source == STANDARD_INPUT and sys.stdin.isatty()
        self._options, self._fields = replace(options, plain_lines=not options.text, streamed=True), fields
        self._files = _list_files(self._path, self._options, output) if self._path.is_dir() else []
        self._chosen: dict[tuple[str, ...], list[int]] = {}  # Files with one header have the same text columns.

    def read(self, reader: Callable[[Source], Iterable[Item]]) -> Iterator[Item]:
        """What the reader makes of each table in turn. Only a folder can be read twice."""
        if isinstance(self._source, list):
            yield from reader(self._of_lines(iter(self._source)))
        elif self._has_piped_lines():
            with errors_in("Standard input"):
                yield from reader(self._of_lines(_piped_lines(self._options, self.is_typed)))
        else:
            for path in self._files or [self._path]:
                with open_table(path, self._options) as table:
                    origin = _origin(path.relative_to(self._path), table) if self._files else {}
                    yield from reader(Source(table, self._text_columns(table, path), self._fields, origin))

    def _has_piped_lines(self) -> bool:
        may_be_lines = self._path == STANDARD_INPUT and self._options.format in (None, "lines")
        return may_be_lines and not is_binary_table(_first_bytes())

    def _of_lines(self, lines: Iterator[str]) -> Source:
        return Source(Table.of_lines(lines, "lines"), [0], self._fields, {}, self.is_typed)

    def in_equal_columns(self) -> Iterator[Batch]:
        """Each batch has the columns of all the files."""
        names = dict.fromkeys(self.read(Source.names)) if self._files else None
        for texts, columns in self.read(Source.in_columns):
            yield texts, {name: columns.get(name) or [None] * len(texts) for name in names or columns}

    def _text_columns(self, table: Table, path: Path) -> list[int]:
        header = tuple(table.columns)
        if header not in self._chosen:
            self._chosen[header] = TableColumns(table, self._options).texts(self._options.expected)
            names = " + ".join(header[n] for n in self._chosen[header])
            log.info("%s (%s): text in column %r.", path, table.format, names)
        return self._chosen[header]


def _list_files(folder: Path, options: ReadOptions, output: Path | None) -> list[Path]:
    with errors_in(folder):
        shards = list_shards(folder, replace(options, plain_lines=options.plain_lines and not options.format))
    if shards:
        written = (output or Path("/dev/stdout")).resolve()  # The second finds the file after a shell's >.
        folders = {folder.resolve(), *(shard.parent.resolve() for shard in shards)}  # Some may be links.
        require(not any(map(written.is_relative_to, folders)), f"Write outside {folder}, all of which is the input.")
        log.info("Files to read in %s: %d.", folder, len(shards))
    return shards


def _origin(name: Path, table: Table) -> dict[str, str | None]:
    """The file's name, and the columns that a partitioned dataset keeps in its folders' names."""
    partitions = {key: value for key, value in partition_values(name).items() if key not in table.columns}
    names = unique_names(list(partitions), ["file"])
    return {"file": name.as_posix()} | dict(zip(names, partitions.values(), strict=True))


def _first_bytes() -> bytes:
    """Of standard input, where they stay."""
    return b"" if sys.stdin.isatty() else cast(io.BufferedReader, sys.stdin.buffer).peek(MAGIC_BYTES)


def _piped_lines(options: ReadOptions, is_typed: bool) -> Iterator[str]:
    """They are read as they come, so their encoding cannot be detected."""
    try:
        with decompressed(sys.stdin.buffer, compression_of(_first_bytes())) as stream:
            file = io.TextIOWrapper(stream, options.encoding or "utf-8-sig", newline="\n")
            head = [] if is_typed else list(islice(file, HEAD_LINES))
            if not options.format:
                _refuse_table(head, options)
            yield from (line.removesuffix("\n").removesuffix("\r") for line in chain(head, file))
    except UnicodeError as error:
        raise UserError(f"It is not text, or needs --encoding ({error}).") from error


def _refuse_table(head: list[str], options: ReadOptions) -> None:
    format = table_format(head, options)
    require(not format, f"It is a table. Add --format {format}, or --format lines to label each line as it is.")
    is_described = options.text or options.separator or options.header
    require(not is_described, "It is read as a text a line, with no columns. Add --format csv or --format jsonl.")
    require(not any("\0" in line for line in head[:1]), "It is not text, or needs --encoding.")
