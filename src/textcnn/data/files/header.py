"""Finding the header of a grid of cells, under any title, or that there is none."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice

from textcnn.data.files.columns import LABEL_NAMES, TEXT_NAMES, plain_name
from textcnn.data.files.table import SAMPLE_ROWS, Record, Table

log = logging.getLogger(__name__)

MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"[+-]?\d[\d.,:/ -]*")


def grid_table(
    records: Iterator[Record], expected: Collection[str], format: str, separator: str | None = None
) -> Table:
    """`expected` are names that the user says the header has."""
    head = list(islice(records, SAMPLE_ROWS))
    if not head:
        return Table([], iter(()), format)
    names = {*TEXT_NAMES, *LABEL_NAMES, *(plain_name(name) for name in expected if not name.isdigit())}
    rows = [record.cells for record in head]
    start, has_header = _find_start(rows, names)
    if start:
        log.warning("The table starts on line %d; the lines above it are taken for a title.", head[start].line)
    header = [cell.strip() for cell in rows[start]] if has_header else [""] * _usual([len(row) for row in rows])
    body = rows[start + has_header :]
    # Nameless and all but empty last columns hold what spilled out of the one before them.
    while len(header) > 1 and not header[-1] and sum(any(row[len(header) - 1 :]) for row in body) <= len(body) / 20:
        header.pop()

    def fit(record: Record) -> Record:
        cells = record.cells + [""] * (len(header) - len(record.cells))
        while len(cells) > len(header) and not cells[-1].strip():
            cells.pop()
        return Record(record.line, cells)

    columns = [name or str(number) for number, name in enumerate(header, 1)]
    return Table(columns, map(fit, chain(head[start + has_header :], records)), format, separator)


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
        known = sum(cell in names for cell in plain[start])
        # A row of data may hold "review" too, but then its label recurs below it.
        return known if known > 1 or (known and not any(cell in below for cell, below in columns(start))) else 0

    named = max(starts, key=known_names)
    if known_names(named) >= (1 if named == starts[0] else least):
        return named, True
    if len(plain[0]) == 1 and plain[0][0] in names - set(LABEL_NAMES):
        return 0, True  # One column of texts, most of which hold commas.

    # Under unknown names, a header is short, and unlike each column of numbers or of repeating values.
    for start in starts[:3]:
        is_short = all(len(cell.split()) <= 5 and len(cell.encode()) <= 40 for cell, _ in columns(start))
        signs = [_stands_out(cell, below) for cell, below in columns(start)]
        if is_short and True in signs and False not in signs and len(rows[start]) >= _usual(list(map(len, rows))):
            return start, True
        if False in signs:
            break
    return starts[0], False


def _stands_out(cell: str, below: list[str]) -> bool | None:
    if below and all(map(_NUMBER.fullmatch, below)) and not _NUMBER.fullmatch(cell):
        return True
    return cell not in below if below and len(set(below)) <= len(below) / 2 else None


def _usual(numbers: list[int]) -> int:
    return Counter(numbers).most_common(1)[0][0]
