"""Writing CSV that a spreadsheet opens as text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def write_csv(
    path: Path, rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig", line_end: str = "\r\n"
) -> None:
    with open_csv(path, encoding) as file:
        write_rows(file, rows, line_end)


def open_csv(path: Path, encoding: str = "utf-8-sig") -> TextIO:
    """Without the byte-order mark, Excel would read the file in a local code page."""
    return path.open("w", encoding=encoding, errors="replace", newline="")


def write_rows(file: TextIO, rows: Iterable[Sequence[object]], line_end: str = "\r\n") -> None:
    csv.writer(file, lineterminator=line_end).writerows(map(_escape, row) for row in rows)


def unescape(cell: str) -> str:
    """A cell as it was before `write_csv`, so that the label `-ve` comes back as the same class."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _escape(cell: object) -> object:
    if not isinstance(cell, str) or cell[:1].isalnum():  # as nearly all cells are
        return cell
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
