"""What `textcnn predict` reads: texts that are typed or piped, a file, or a folder of files."""

import io
import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from textcnn.commands.answers import Columns, OtherColumns, unique_names
from textcnn.commands.options import read_options
from textcnn.data.files.table import Record, Table
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length

log = logging.getLogger(__name__)

BATCH_CHARACTERS = 2**17
ROW_CHARACTERS = 16  # what a row counts for, beside its text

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
            yield texts, self._origin_columns(len(texts)) | self.others.columns(records)

    def for_json(self) -> Iterator[Batch]:
        for texts, records in self._batches():
            others = self.others.for_json(records)
            if isinstance(others, dict):
                yield texts, self._origin_columns(len(texts)) | others
            else:
                yield texts, [self.origin | row for row in others] if self.origin else others

    def _origin_columns(self, rows: int) -> Columns:
        return {name: [value] * rows for name, value in self.origin.items()}

    def _batches(self) -> Iterator[tuple[list[str], list[Record]]]:
        """Plain lines have no records."""
        table, limit = self.table, self._batch_characters
        texts: list[str] = []
        records: list[Record] = []
        size = done = 0
        for text in table.lines or self._row_texts(records):
            if len(text) > MAX_TEXT_CHARACTERS:
                line = records[-1].line if records else done + len(texts) + 1
                check_length(text, f"The text on {table.unit} {line}")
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
        width, first = len(table.columns), columns[0]
        for record in table.records:
            if len(record.cells) > width:
                record = record._replace(cells=table.rejoin_text(record, columns[-1], is_safe=width == 2))
            records.append(record)
            yield " ".join([record.cells[n] for n in columns]) if len(columns) > 1 else record.cells[first]


class Input:
    def __init__(self, arguments: Namespace, trained_on: Sequence[str], fields: list[str]) -> None:
        self.is_typed = arguments.file == "-" and sys.stdin.isatty()
        self._arguments, self._trained_on, self._fields = arguments, trained_on, fields
        self._path = None if arguments.file in (None, "-") else Path(arguments.file)
        self._files = _list_tables(self._path, arguments.output) if self._path and self._path.is_dir() else []
        self._options = replace(read_options(arguments, trained_on), plain_lines=not arguments.column, streamed=True)
        self._chosen: dict[tuple[str, ...], list[int]] = {}  # Files with one header have the same text columns.

    def read(self, reader: Callable[[Source], Iterable[Item]]) -> Iterator[Item]:
        """What the reader makes of each table in turn. Only a folder can be read twice."""
        if self._path is None:
            lines = self._arguments.text or _standard_input(self._arguments.encoding)
            yield from reader(Source(Table.of_lines(iter(lines), "lines"), [0], self._fields, {}, self.is_typed))
            return
        from textcnn.data.files.formats import open_table

        for path in self._files or [self._path]:
            with open_table(path, self._options) as table:
                origin = _origin(path.relative_to(self._path), table) if self._files else {}
                yield from reader(Source(table, self._text_columns(table, path), self._fields, origin))

    def in_equal_columns(self) -> Iterator[Batch]:
        """Each batch has the columns of all the files."""
        names = dict.fromkeys(self.read(Source.names)) if self._files else None
        for texts, columns in self.read(Source.in_columns):
            yield texts, {name: columns.get(name) or [None] * len(texts) for name in names or columns}

    def _text_columns(self, table: Table, path: Path) -> list[int]:
        from textcnn.data.files.columns import Columns

        header = tuple(table.columns)
        if header not in self._chosen:
            self._chosen[header] = Columns(table, self._options).texts(self._trained_on)
            names = " + ".join(header[n] for n in self._chosen[header])
            log.info("%s (%s): text in column %r.", path, table.format, names)
        return self._chosen[header]


def _list_tables(folder: Path, output: Path | None) -> list[Path]:
    from textcnn.data.files.formats import folder_tables

    tables, others = folder_tables(folder)
    if tables:
        written = (output or Path("/dev/stdout")).resolve()  # The second finds the file after a shell's >.
        require(not written.is_relative_to(folder.resolve()), f"Write outside {folder}, all of which is the input.")
        log.info("Files to read in %s: %d.", folder, len(tables))
        if others:
            log.warning("Skipped files that are neither tables nor .txt: %s", listing(others))
    return tables


def _origin(name: Path, table: Table) -> dict[str, str | None]:
    """The file's name, and the columns that a partitioned dataset keeps in its folders' names."""
    from textcnn.data.files.folders import partition_values

    partitions = {key: value for key, value in partition_values(name).items() if key not in table.columns}
    names = unique_names(list(partitions), ["file"])
    return {"file": name.as_posix()} | dict(zip(names, partitions.values(), strict=True))


def _standard_input(encoding: str | None) -> Iterator[str]:
    try:
        lines = io.TextIOWrapper(sys.stdin.buffer, encoding or "utf-8-sig", newline="\n")
        yield from (line.removesuffix("\n").removesuffix("\r") for line in lines)
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot read standard input ({error}). Name its encoding with --encoding.") from error
