"""Splitting the lines of a CSV or TSV file into cells. A record is repaired only if it does not parse."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import mode

from textcnn.data.files.table import ReadOptions, Record
from textcnn.runtime.errors import require
from textcnn.runtime.limits import MAX_LINE_CHARACTERS

log = logging.getLogger(__name__)

SEPARATORS = "\t;|,"  # Rarest in prose first, to settle ties.


def find_separator(head: Sequence[str]) -> str:
    """The separator that splits the most records into the same number of cells."""

    def agreement(separator: str) -> float:
        records = list(split_records(head, separator, ReadOptions(quoting=True)))
        votes = Counter[int]()
        for record in records:
            if len(record.cells) > 1:
                votes[len(record.cells)] += 1 if record.has_stray_quote else 2
        return max(votes.values(), default=0) / max(len(records), 1)

    return max(SEPARATORS, key=agreement)


def split_records(
    lines: Iterable[str], separator: str, options: ReadOptions, head: Sequence[str] = ()
) -> Iterator[Record]:
    """`head` is the file's first lines, which show what its rows are like."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    sample = [row for row in csv.reader(head, delimiter=separator) if row]
    width = mode([len(row) for row in sample] or [0])
    values = {item for row in sample for item in enumerate(row) if item[1]}
    source = enumerate(lines, 1)
    unread: list[tuple[int, str]] = []

    def next_line() -> tuple[int, str] | None:
        return unread.pop() if unread else next(source, None)

    def hides_rows(number: int, lines: list[str], cells: list[str]) -> bool:
        """Whether a record of several lines is really several rows, between two stray quote marks."""
        rows = [line.rstrip("\n").split(separator) for line in lines if line.strip()]
        if width == 1 or sum(len(row) == width for row in rows) <= 0.75 * len(rows):
            return False
        if len(cells) != width:
            return True
        text = next(n for n, cell in enumerate(cells) if "\n" in cell)
        quoted = [*enumerate(rows[0])][text + 1 :] + [*enumerate(rows[-1])][:text]
        holds_label = not values.isdisjoint(quoted) or any(item in enumerate(cells) for item in quoted)
        is_unclear = len(rows) == 2 if holds_label else len(rows) > 5 and separator != ","
        span = f"Lines {number} to {number + len(lines) - 1}"
        one, several = options.override("quoting", True), options.override("quoting", False)
        require(
            not is_unclear, f"{span} could be one row. Add {one} if so, or {several} if their quote marks are text."
        )
        if holds_label:
            log.warning("%s are read as rows with stray quote marks. %s makes them one row.", span, one)
        return holds_label

    for number, line in iter(next_line, None):
        if '"' not in line or options.quoting is False:
            yield Record(number, line.removesuffix("\n").split(separator))
            continue
        cells, rest = _parse_strictly(line, iter(next_line, None), separator)
        may_hide_rows = rest and not options.quoting
        if not cells or (may_hide_rows and hides_rows(number, [line, *dict(rest).values()], cells)):
            unread.extend(reversed(rest))
            yield Record(number, _split_leniently(line.removesuffix("\n"), separator), has_stray_quote=True)
        else:
            yield Record(number, cells)


def _parse_strictly(
    line: str, following: Iterator[tuple[int, str]], separator: str
) -> tuple[list[str], list[tuple[int, str]]]:
    """The cells of the record that starts on this line, if it parses, and the further lines that were read."""
    rest = []

    def lines() -> Iterator[str]:
        yield line
        for numbered in following:
            rest.append(numbered)
            yield numbered[1]

    is_spaced = f'{separator} "' in line
    try:
        return next(csv.reader(lines(), delimiter=separator, strict=True, skipinitialspace=is_spaced)), rest
    except csv.Error:
        return [], rest


def _split_leniently(line: str, separator: str) -> list[str]:
    """For writers that escape inner quote marks with a backslash, or not at all. Those of TSV never quote."""
    if separator == "\t":
        return line.split(separator)
    mark = re.escape(separator)
    cells = re.findall(rf'(?:^|{mark})(?:"(.*?)(?<!\\)"(?={mark}|$)|([^{mark}]*))', line)
    return [quoted.replace('\\"', '"') or bare for quoted, bare in cells]
