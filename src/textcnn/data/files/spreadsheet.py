"""Writing CSV that a spreadsheet opens as text, and reading its cells back as they were."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

# A cell that only looks escaped gets a quote mark too, so that taking one away always gives the cell back.
_FORMULA = re.compile(r"'*([\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def write_csv(
    path: Path, rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig", line_end: str = "\r\n"
) -> None:
    """Without the byte-order mark, Excel would read the file in a local code page."""
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        write_rows(file, rows, line_end)


def write_rows(file: TextIO, rows: Iterable[Sequence[object]], line_end: str = "\r\n") -> None:
    csv.writer(file, lineterminator=line_end).writerows(map(_escape, row) for row in rows)


def unescape(cell: str) -> str:
    """A cell as it was before `write_csv`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def is_escaped(cells: Sequence[str]) -> bool:
    """Whether a column may be one that `write_csv` wrote. It leaves no formula bare, though a person may add a few."""
    formulas = [cell for cell in cells if _escape(cell) != cell]
    return sum(not cell.startswith("'") for cell in formulas) <= len(formulas) / 3


def _escape(cell: object) -> object:
    if not isinstance(cell, str) or cell[:1].isalnum():  # as nearly all cells are
        return cell
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
