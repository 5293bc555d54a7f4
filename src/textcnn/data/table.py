"""A user's file as named columns and a stream of records."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from textcnn.data.columns import LABEL_NAMES, TEXT_NAMES, plain_name
from textcnn.data.delimited import Record, find_separator, split_records
from textcnn.data.textfile import detect_encoding, read_lines
from textcnn.errors import UserError, require

log = logging.getLogger(__name__)

SAMPLE_ROWS = 2000
MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class Table:
    path: Path
    encoding: str
    columns: list[str]  # numbers from 1, where there is no header
    sample: list[list[str]]  # the first rows, to tell the columns by
    records: Iterator[Record]  # all rows, a cell for each column


def open_table(path: Path, encoding: str | None = None, expected: Collection[str] = ()) -> Table:
    """`expected` are names that the user says the header has."""
    require(path.is_file(), f"There is no file {path}")
    encoding = encoding or detect_encoding(path)
    separator = find_separator(list(islice(read_lines(path, encoding), SAMPLE_ROWS)))
    records = split_records(read_lines(path, encoding), separator)
    head = list(islice(records, SAMPLE_ROWS))
    require(head, f"{path} is empty.")

    names = {*TEXT_NAMES, *LABEL_NAMES, *(plain_name(name) for name in expected if not name.isdigit())}
    start, has_header = _find_start([record.cells for record in head], names)
    if start:
        log.info("%s: the table starts on line %d; the lines above it are left out.", path, head[start].line)
    if has_header:
        columns = [cell.strip() or str(number) for number, cell in enumerate(head[start].cells, 1)]
    else:
        columns = [str(number + 1) for number in range(_usual([len(record.cells) for record in head]))]

    def fit_columns(record: Record) -> Record:
        width = len(columns)
        if len(record.cells) == width:
            return record
        if width == 1:
            return Record(record.line, [separator.join(record.cells)])
        if any(map(str.strip, record.cells[width:])):
            raise UserError(
                f"Line {record.line} of {path} has {len(record.cells)} cells, but the table has {width} columns. "
                f'Put a text that holds {separator!r} between quote marks (").'
            )
        return Record(record.line, (record.cells + [""] * width)[:width])

    body = [fit_columns(record) for record in head[start + has_header :]]
    return Table(path, encoding, columns, [record.cells for record in body], chain(body, map(fit_columns, records)))


def _find_start(rows: list[list[str]], names: set[str]) -> tuple[int, bool]:
    """The first row below any title, and whether it is a header."""

    def filled(row: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in row)

    def values(column: int, start: int) -> list[str]:
        return [plain_name(row[column]) for row in rows[start:] if column < len(row)]

    def known_names(start: int) -> int:
        # "review" may be a class rather than a heading: then it recurs in its column.
        cells = list(map(plain_name, rows[start]))
        if all(cell in names for cell in cells):
            return len(cells)
        return sum(cell in names and cell not in values(column, start + 1) for column, cell in enumerate(cells))

    least = min(_usual([filled(row) for row in rows]), 2)
    starts = [start for start, row in enumerate(rows[:MAX_TITLE_ROWS]) if filled(row) >= least] or [0]
    named = max(starts, key=known_names)
    if known_names(named) >= (1 if named == starts[0] else least):
        return named, True
    if known_names(0) == len(rows[0]) == 1 and rows[0][0].strip().lower() in TEXT_NAMES:
        return 0, True  # One column of texts, most of which hold commas.

    # Under unknown names, a header is short, and its cell is new to each column whose values repeat.
    start = starts[0]
    columns = [(plain_name(cell), values(column, start + 1)) for column, cell in enumerate(rows[start]) if cell]
    repeating = [(cell, below) for cell, below in columns if len(set(below)) <= len(below) / 2]
    is_short = all(len(cell.split()) <= 4 and len(cell.encode()) <= 30 for cell, _ in columns)
    return start, bool(is_short and repeating and all(cell not in below for cell, below in repeating))


def _usual(numbers: list[int]) -> int:
    return Counter(numbers).most_common(1)[0][0]
