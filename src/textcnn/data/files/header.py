"""Finding the header of a grid of cells, below any title, or that there is none."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from statistics import mode

from textcnn.data.files.columns import LABEL_NAMES, TEXT_NAMES, repeats
from textcnn.data.files.spreadsheet import is_escaped, unescape
from textcnn.data.files.table import SAMPLE_ROWS, ReadOptions, Record, Table
from textcnn.runtime.errors import require
from textcnn.runtime.inputs import normalise

log = logging.getLogger(__name__)

MAX_TITLE_ROWS = 20
_USUAL_NAME = re.compile(
    r"(\w{1,20}[_ ])?(id|text|title|subject|description|feedback|date|score|rating)|(review|label)_\w+"
)
_VALUE = re.compile(r"[+-]?\d[\d.,:/ -]*|true|false", re.IGNORECASE)


def grid_table(records: Iterator[Record], options: ReadOptions, format: str, separator: str | None = None) -> Table:
    head = list(islice(records, SAMPLE_ROWS))
    filled = [record for record in head if not record.is_blank]
    if not filled:
        return Table(["1"], chain(head, records), format, separator)
    rows = [record.cells for record in filled]
    start, has_header = _find_start(rows, options)
    if start:
        log.warning("The table starts on line %d; the lines above it are taken for a title.", filled[start].line)
    if start or has_header:
        head = head[head.index(filled[start]) + has_header :]
    body = rows[start + has_header :]
    header = [unescape(cell).strip() for cell in rows[start]] if has_header else [""] * mode(map(len, body))
    while separator and len(header) > 1 and not header[-1] and _is_overflow(body, len(header) - 1):
        header.pop()
    escaped = _escaped_columns(header, body, options)
    columns = [name or str(number) for number, name in enumerate(header, 1)]
    return Table(columns, _fitted(chain(head, records), len(header), escaped), format, separator)


def names_a_text_column(line: str, separator: str, options: ReadOptions) -> bool:
    """Whether a line is plainly a header, and not a text."""
    cells = line.strip().split(separator)
    names = {*TEXT_NAMES, *map(normalise, options.expected)}
    return len(cells) > 1 and ", " not in line and not names.isdisjoint(map(normalise, cells))


def _fitted(records: Iterable[Record], width: int, escaped: list[int]) -> Iterator[Record]:
    for record in records:
        cells = record.cells
        if len(cells) != width:
            cells.extend([""] * (width - len(cells)))
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
        for n in escaped:
            if "'" in cells[n]:
                cells[n] = unescape(cells[n])
        yield record


def _escaped_columns(header: list[str], rows: list[list[str]], options: ReadOptions) -> list[int]:
    """Those in which `'@name` stands for `@name`. A person who fills in labels types `-ve` beside our `'-ve`."""
    is_audit = {"likelier_label", "suspicion"} <= set(header)
    labels = {*LABEL_NAMES, *map(normalise, options.label)}
    return [
        n
        for n, name in enumerate(header)
        if is_audit or normalise(name) in labels or is_escaped([row[n] for row in rows if n < len(row)])
    ]


def _is_overflow(rows: list[list[str]], column: int) -> bool:
    """Whether an unnamed last column only holds what followed a comma in a text: it is rare, or ragged prose."""
    cells = [row[column] for row in rows if any(row[column:])]
    is_ragged = sum(len(row) <= column for row in rows) > len(rows) / 20
    is_prose = sum(cell.startswith(" ") for cell in cells) > len(cells) / 2
    return len(cells) <= len(rows) / 20 or (is_ragged and is_prose)


def _find_start(rows: list[list[str]], options: ReadOptions) -> tuple[int, bool]:
    """The first row below any title, and whether it is a header."""
    if options.header is False:
        return 0, False
    given = {normalise(name) for name in (*options.text, *options.label, *options.expected) if not name.isdigit()}
    names = {*TEXT_NAMES, *LABEL_NAMES, *given}
    top = [[normalise(cell[:200]) for cell in row] for row in rows[:MAX_TITLE_ROWS]]
    name_counts = [sum(cell in names or bool(_USUAL_NAME.fullmatch(cell)) for cell in row) for row in top]
    for start, count in enumerate(name_counts):
        is_expected = start == 0 or not given.isdisjoint(top[start])
        if count > 1 and (is_expected or _is_header([rows[start], *rows], True, options)):
            return start, True
    if len(top[0]) == 1 and name_counts[0] and _is_overflow(rows[1:], 1):
        return 0, True  # One column of texts, some of which hold commas.

    usual = mode(sum(map(bool, row)) for row in rows)
    is_title = [bool(row[0]) and sum(map(bool, row)) <= usual / 2 for row in top]
    start = 0 if all(is_title) else is_title.index(False)
    is_declared = options.header or not given.isdisjoint(top[start])
    if is_declared or _is_header(rows[start:], name_counts[start] > 0, options):
        return start, True
    if len(rows[0]) == len(rows[start]) or _is_overflow(rows, 1):
        return 0, False  # A row that merely has empty cells is data.
    return start, False


def _is_header(rows: list[list[str]], has_usual_name: bool, options: ReadOptions) -> bool:
    """Whether the first row is unlike the columns below it."""
    below = [row for row in rows[1:] if row != rows[0]]  # Joined files repeat their header.
    columns = []
    for n, name in enumerate(map(str.strip, rows[0])):
        cells = [row[n].strip() for row in below if n < len(row)]
        if name:
            columns.append((name, list(filter(None, cells))))
    if any(_are_values(cells) and not _are_values([name]) for name, cells in columns):
        return True
    if any(_are_values([name]) or normalise(name) in map(normalise, cells) for name, cells in columns):
        return False
    categories = [(name, cells) for name, cells in columns if cells and repeats(cells)]
    if has_usual_name or not categories or len(columns) == 1:
        return has_usual_name

    # The row has a value that no other row has: it names a column, or it is the one row of a class.
    names = [name for name, _ in columns]
    if _are_column_names(names, categories):
        return True
    has_rare_classes = all(1 in Counter(cells).values() for _, cells in categories)
    is_long = any(len(name.encode()) > 40 and not name.endswith("?") for name in names)
    require(
        is_long and has_rare_classes,
        f"The first row, {names!r:.100}, could be a header or data. "
        f"Add {options.override('header', True)} if it names the columns, or else {options.override('header', False)}",
    )
    return False


def _are_column_names(names: list[str], categories: list[tuple[str, list[str]]]) -> bool:
    """Whether the cells are short, and unlike a text with its label, such as `Cancel my order,cancel`."""
    most_words = max(len(name.split()) for name in names)
    if most_words > 5 or any(len(name.encode()) > 40 for name in names):
        return False
    if any(_style(name) not in map(_style, cells) for name, cells in categories):
        return True
    words = Counter(normalise(" ".join(names)).split())
    is_label_in_text = any(words[normalise(name)] > 1 for name, _ in categories)
    have_one_case = len({name[0].isupper() for name in names}) == 1
    return not is_label_in_text and (most_words == 1 or have_one_case)


def _style(cell: str) -> tuple[bool, bool, bool]:
    return cell[0].isupper(), cell.isupper(), " " in cell


def _are_values(cells: list[str]) -> bool:
    """Numbers, dates or booleans."""
    return bool(cells) and all(map(_VALUE.fullmatch, cells))
