"""Finding the header of a grid of cells, under any title, or that there is none."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from textcnn.data.files.columns import LABEL_NAMES, TEXT_NAMES, plain_name
from textcnn.data.files.table import SAMPLE_ROWS, Hints, Record, Table

log = logging.getLogger(__name__)

MAX_TITLE_ROWS = 20
_HEADING = re.compile(
    r"(\w{1,20}[_ ])?(id|text|title|subject|description|feedback|date|score|rating)|(review|label)_\w+"
)
_NUMBER = re.compile(r"[+-]?\d[\d.,:/ -]*")


def grid_table(records: Iterator[Record], hints: Hints, format: str, separator: str | None = None) -> Table:
    head = list(islice(records, SAMPLE_ROWS))
    if not head:
        return Table([], iter(()), format)
    names = {*TEXT_NAMES, *LABEL_NAMES, *(plain_name(name) for name in hints.columns if not name.isdigit())}
    rows = [record.cells for record in head]
    start, has_header = _find_start(rows, names) if hints.header is not False else (0, False)
    has_header = has_header or bool(hints.header)
    if start:
        log.warning("The table starts on line %d; the lines above it are taken for a title.", head[start].line)
    header = [cell.strip() for cell in rows[start]] if has_header else [""] * _usual([len(row) for row in rows])
    body = rows[start + has_header :]
    while len(header) > 1 and not header[-1] and _is_spill(body, len(header) - 1):
        header.pop()

    def fit(record: Record) -> Record:
        cells = record.cells + [""] * (len(header) - len(record.cells))
        while len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        return record._replace(cells=cells)

    columns = [name or str(number) for number, name in enumerate(header, 1)]
    return Table(columns, map(fit, chain(head[start + has_header :], records)), format, separator)


def _is_spill(rows: list[list[str]], column: int) -> bool:
    """Whether a nameless last column only holds what spilled out of a text: all but empty, or after its commas."""
    cells = [row[column] for row in rows if any(row[column:])]
    is_ragged = sum(len(row) <= column for row in rows) > len(rows) / 20
    return len(cells) <= len(rows) / 20 or (is_ragged and sum(cell.startswith(" ") for cell in cells) > len(cells) / 2)


def _find_start(rows: list[list[str]], names: set[str]) -> tuple[int, bool]:
    """The first row below any title, and whether it is a header."""
    plain = [[plain_name(cell[:100]) for cell in row] for row in rows]
    least = min(_usual([sum(map(bool, row)) for row in plain]), 2)
    starts = [start for start, row in enumerate(plain[:MAX_TITLE_ROWS]) if sum(map(bool, row)) >= least] or [0]

    def columns(start: int) -> list[tuple[str, list[str]]]:
        """Each cell of the row, with the cells below it. Joined files repeat their header."""
        below = [row for row in plain[start + 1 :] if row != plain[start]]
        return [
            (cell, [row[n] for row in below if n < len(row) and row[n]]) for n, cell in enumerate(plain[start]) if cell
        ]

    def known_names(start: int) -> int:
        known = sum(cell in names or bool(_HEADING.fullmatch(cell)) for cell in plain[start])
        # A row of data may hold "review" too, but then its label recurs below it.
        return known if known > 1 or (known and not any(cell in below for cell, below in columns(start))) else 0

    named = max(starts, key=known_names)
    if known_names(named) >= (1 if named == starts[0] else least):
        return named, True
    if len(plain[0]) == 1 and known_names(0) and plain[0][0] not in LABEL_NAMES:
        return 0, True  # One column of texts, most of which hold commas.

    # Under unknown names, a header is short, and unlike each column of numbers or of repeating values.
    for start in starts[:3]:
        is_short = all(len(cell.split()) <= 5 and len(cell.encode()) <= 40 for cell, _ in columns(start))
        signs = [_stands_out(cell, below) for cell, below in columns(start)]
        if is_short and True in signs and False not in signs and len(rows[start]) >= _usual(list(map(len, rows))):
            return start, True
        if False in signs:
            break
    # With no header, a row that merely has empty cells is data.
    width = _usual(list(map(len, rows)))
    return next(start for start, row in enumerate(rows) if len(row) >= min(width, 2) or _is_spill(rows, 1)), False


def _stands_out(cell: str, below: list[str]) -> bool | None:
    if below and all(map(_NUMBER.fullmatch, below)) and not _NUMBER.fullmatch(cell):
        return True
    return cell not in below if below and len(set(below)) <= len(below) / 2 else None


def _usual(numbers: list[int]) -> int:
    return Counter(numbers).most_common(1)[0][0]
