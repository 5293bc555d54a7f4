"""Splitting the lines of a CSV or TSV file into cells, without ever merging rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from textcnn.data.files.table import Record, Table
from textcnn.runtime.errors import require
from textcnn.runtime.limits import MAX_LINE_CHARACTERS

SEPARATORS = "\t;|,"  # Rarest in prose first, to settle ties.


def find_separator(lines: Sequence[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""

    def agreement(separator: str) -> float:
        records, votes = list(split_records(lines, separator)), Counter[int]()
        for record in records:
            if len(record.cells) > 1:
                votes[len(record.cells)] += 1 if record.has_stray_quote else 2
        return max(votes.values(), default=0) / max(len(records), 1)

    return max(SEPARATORS, key=agreement)


def split_records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Every record that is not blank. A quote mark that does not pair up is text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    source = enumerate(lines, 1)
    put_back: deque[tuple[int, str]] = deque()

    def next_line() -> tuple[int, str] | None:
        return put_back.popleft() if put_back else next(source, None)

    def parse_quoted(line: str) -> list[str] | None:
        borrowed = []

        def continuation() -> Iterator[str]:
            yield line
            for numbered in iter(next_line, None):
                borrowed.append(numbered)
                yield numbered[1]

        try:
            cells = next(csv.reader(continuation(), delimiter=separator, strict=True, skipinitialspace=True))
            if not (borrowed and _are_rows([line, *(other for _, other in borrowed)], cells, separator)):
                return cells
        except csv.Error:
            pass
        put_back.extendleft(reversed(borrowed))
        return None

    for number, line in iter(next_line, None):
        quoted = parse_quoted(line) if '"' in line else []
        cells = quoted or _split_plainly(line.removesuffix("\n"), separator)
        if any(map(str.strip, cells)) or quoted == [""]:  # The last is an empty text in a file of one column.
            yield Record(number, cells, quoted is None)


def _are_rows(lines: list[str], cells: list[str], separator: str) -> bool:
    """Whether what parsed as one record is really several, between two stray quote marks."""
    if separator == "\t":  # Most TSV writers never quote.
        return any("\t" in cell for cell in cells)
    # In prose, a space follows the separator. The comma is too common in it to judge by two lines.
    are_full = all(line.count(separator) == len(cells) - 1 > 0 and f"{separator} " not in line for line in lines)
    return are_full and len(lines) > (2 if separator == "," else 1)


def _split_plainly(line: str, separator: str) -> list[str]:
    """For a line without quotes, or whose writer escaped inner ones with a backslash or not at all."""
    if '"' not in line or separator == "\t":
        return line.split(separator)
    mark = re.escape(separator)
    cells = re.findall(rf'(?:^|{mark})(?:"(.*?)(?<!\\)"(?={mark}|$)|([^{mark}]*))', line)
    return [quoted.replace('\\"', '"') or bare for quoted, bare in cells]


def rejoin(record: Record, table: Table, text: int, is_sure: bool = False) -> list[str]:
    """A record with too many cells, on the view that its text held the separator without quotes."""
    cells, width = record.cells, len(table.columns)
    require(
        is_sure or text == width - 1,
        f"Line {record.line} has {len(cells)} cells, but the table has {width} columns. "
        'Put a text that holds the separator between quote marks (").',
    )
    end = text + 1 + len(cells) - width
    return [*cells[:text], (table.separator or " ").join(cells[text:end]), *cells[end:]]
