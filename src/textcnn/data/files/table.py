"""What every reader gives: named columns, and a stream of records."""

import datetime
import json
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, Self

SAMPLE_ROWS = 2000


class Record(NamedTuple):
    line: int  # or the row's number, in a format without lines
    cells: list[str]
    has_stray_quote: bool = False


@dataclass(frozen=True)
class Hints:
    """What the user says of a file. The rest is found."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    columns: Collection[str] = ()  # names that its header may have
    plain_lines: bool = False  # whether it may be just a text a line


@dataclass
class Table:
    columns: list[str]  # numbers from 1, where there is no header
    records: Iterator[Record]  # A delimited record may have more cells than there are columns.
    format: str
    separator: str | None = None

    def sample(self) -> list[list[str]]:
        """The first regular rows, to tell the columns by. They stay in `records`."""
        head = list(islice(self.records, SAMPLE_ROWS))
        self.records = chain(head, self.records)
        regular = [record.cells for record in head if len(record.cells) == len(self.columns)]
        return regular or [record.cells[: len(self.columns)] for record in head]


class Typed(str):
    """A cell that was a number, a list or the like. It reads as text, and remembers what it was."""

    value: Any

    def __new__(cls, text: str, value: Any) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


def to_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return Typed("", None)
    if isinstance(value, list | tuple):
        items = list(map(to_cell, value))
        return Typed(", ".join(items), [getattr(item, "value", item) for item in items])
    if isinstance(value, bool | int | float):
        # Excel and pandas store the label 1 as 1.0.
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        return Typed(json.dumps(value), value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict) else str(value)


def to_records(rows: Iterable[Iterable[Any]]) -> Iterator[Record]:
    return (Record(number, list(map(to_cell, row))) for number, row in enumerate(rows, 1))
