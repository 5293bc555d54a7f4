"""Splitting the lines of a CSV or TSV file into cells. A record is repaired only if it does not parse."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import mode

from textcnn.data.files.columns import repeats
from textcnn.data.files.table import SAMPLE_ROWS, ReadOptions, Record
from textcnn.runtime.errors import require
from textcnn.runtime.limits import MAX_LINE_CHARACTERS, MAX_TEXT_CHARACTERS

log = logging.getLogger(__name__)

SEPARATORS = "\t;|,"  # Rarest in prose first, to settle ties.
_MIN_HEAD_ROWS = 20


def read_head(lines: Iterator[str]) -> list[str]:
    """The first lines, which show what the rows are like. Long quoted texts neither crowd rows out nor get cut."""
    head = []
    is_in_quotes, rows, further_characters = False, 0, 0
    for line in lines:
        head.append(line)
        is_in_quotes ^= line.count('"') % 2 == 1
        rows += not is_in_quotes
        if len(head) >= SAMPLE_ROWS:
            further_characters += len(line)
            if (rows >= _MIN_HEAD_ROWS and not is_in_quotes) or further_characters > MAX_TEXT_CHARACTERS:
                break
    return head


def find_separator(head: Sequence[str]) -> str:
    """The separator that splits the most records into the same number of cells."""

    def agreement(separator: str) -> float:
        records = list(_parse(head, separator))
        votes = Counter[int]()
        for record in records:
            if len(record.cells) > 1:
                votes[len(record.cells)] += 1 if record.has_stray_quote else 2
        return max(votes.values(), default=0) / max(len(records), 1)

    return max(SEPARATORS, key=agreement)


def split_records(lines: Iterable[str], separator: str, options: ReadOptions, head: Sequence[str]) -> Iterator[Record]:
    if options.quoting is False:
        return (Record(number, line.removesuffix("\n").split(separator)) for number, line in enumerate(lines, 1))
    if options.quoting:
        return _parse(lines, separator)
    sample = [record for record in _parse(head, separator) if not record.is_blank]
    width = mode([len(record.cells) for record in sample] or [0])
    by_column = list(zip(*(record.cells for record in sample if len(record.cells) == width), strict=True))
    # After an inch mark, the end of `head` may still cut a quoted text in two.
    has_stray_quotes = any(record.has_stray_quote for record in sample if record.line < SAMPLE_ROWS / 2)
    values = [set(cells) for cells in by_column]
    categories = [n for n, cells in enumerate(by_column) if repeats(cells[1:])]

    def hides_rows(number: int, lines: list[str], cells: list[str]) -> bool:
        """Whether a record of several lines is really several rows, between two stray quote marks."""
        rows = [line.removesuffix("\n").split(separator) for line in lines if line.strip()]
        complete = [row for row in rows if len(row) == width]
        if width == 1 or len(complete) <= 0.75 * len(rows):
            return False
        if len(cells) != width:
            return True
        is_whole_file = len(sample) <= 2 < len(rows)  # A header and one row are no dataset.
        others = [n for n, cell in enumerate(cells) if "\n" not in cell]
        label_columns = [n for n in others if n in categories] or others
        are_rows = any(_holds_labels(complete, n, values[n] | {cells[n]}) for n in label_columns)
        if has_stray_quotes or is_whole_file:  # Only a file that is in doubt already is judged by weaker signs.
            are_rows |= separator != "," and (has_stray_quotes or len(rows) > 5)
            are_rows |= any(_holds_labels(complete, n, _repeated(complete, n)) for n in range(width))
        if not are_rows:
            return False
        span = f"Lines {number} to {number + len(lines) - 1}"
        one, several = options.override("quoting", True), options.override("quoting", False)
        require(
            has_stray_quotes or is_whole_file,
            f"{span} could be one row. Add {one} if so, or {several} if their quote marks are text.",
        )
        log.warning("%s are read as rows with stray quote marks. %s makes them one row.", span, one)
        return True

    return _parse(lines, separator, hides_rows)


def _holds_labels(rows: list[list[str]], column: int, labels: set[str]) -> bool:
    """Whether most of the rows have one of the labels in this column."""
    # In prose, a space follows the separator.
    return sum(bool(row[column][:1].strip()) and row[column] in labels for row in rows) > len(rows) / 2


def _repeated(rows: list[list[str]], column: int) -> set[str]:
    return {cell for cell, count in Counter(row[column] for row in rows).items() if count > 1}


def _parse(
    lines: Iterable[str], separator: str, hides_rows: Callable[[int, list[str], list[str]], bool] | None = None
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    source = iter(lines)
    unread: list[str] = []  # the next line last
    span: list[str] = []  # the lines of the current record

    def next_line() -> str:
        line = unread.pop() if unread else next(source, None)
        if line is None:
            raise csv.Error("A quote mark is never closed.")
        span.append(line)
        return line

    reader = csv.reader(iter(next_line, None), delimiter=separator, strict=True)
    spaced_reader = csv.reader(iter(next_line, None), delimiter=separator, strict=True, skipinitialspace=True)
    number = row = 0
    while (line := unread.pop() if unread else next(source, None)) is not None:
        number += 1
        row += 1
        if '"' not in line:
            yield Record(number, line.removesuffix("\n").split(separator), row)
            continue
        unread.append(line)
        span.clear()
        try:
            cells = next(spaced_reader if f'{separator} "' in line else reader)
        except csv.Error:
            cells = []
        if not cells or (len(span) > 1 and hides_rows and hides_rows(number, span, cells)):
            unread.extend(reversed(span[1:]))
            yield Record(number, _split_leniently(line.removesuffix("\n"), separator), row, has_stray_quote=True)
        else:
            yield Record(number, cells, row)
            number += len(span) - 1


def _split_leniently(line: str, separator: str) -> list[str]:
    """For writers that escape inner quote marks with a backslash, or not at all. Those of TSV never quote."""
    if separator == "\t":
        return line.split(separator)
    mark = re.escape(separator)
    cells = re.findall(rf'(?:^|{mark})(?:"(.*?)(?<!\\)"(?={mark}|$)|([^{mark}]*))', line)
    return [quoted.replace('\\"', '"') or bare for quoted, bare in cells]
