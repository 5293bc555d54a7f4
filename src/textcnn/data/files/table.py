"""What every reader takes and returns: the user's options, and named columns with a stream of records."""

import json
import math
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from textcnn.runtime.errors import UserError, require
from textcnn.runtime.inputs import join_cells
from textcnn.runtime.limits import MAX_TEXT_CHARACTERS, check_length

SAMPLE_ROWS = 2000
SAMPLE_CHARACTERS = 2**25  # A row of Parquet may hold an image.
SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")

Override = Callable[[str, str | bool | list[str]], str]


def config_override(key: str, value: str | bool | list[str]) -> str:
    """A key of `dataset` as it is typed in a shell."""
    if isinstance(value, list):
        value = f"[{','.join(value)}]"
    elif isinstance(value, bool):
        value = str(value).lower()
    return shlex.quote(f"dataset.{key}={value}")


@contextmanager
def errors_in(name: object) -> Iterator[None]:
    """Start each error's message with the name of the file."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from error


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. The rest is inferred."""

    format: str | None = None  # lines, jsonl or csv
    encoding: str | None = None
    separator: str | None = None
    quoting: bool | None = None
    header: bool | None = None
    sheet: str | None = None
    text: Sequence[str] = ()
    label: Sequence[str] = ()
    expected: Sequence[str] = ()  # other names that the header may have
    plain_lines: bool = False  # whether the file may be one text a line
    streamed: bool = False  # whether the caller keeps only a few rows at a time
    override: Override = config_override  # how a message spells these options

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise UserError(f"{self.override('encoding', str(self.encoding))}: there is no such encoding.") from error


class Record(NamedTuple):
    line: int
    cells: list[str]  # A delimited record may have more cells than there are columns.
    row: int = 0  # in a spreadsheet, where a record of several lines is one row
    has_stray_quote: bool = False
    source: dict[str, Any] | None = None  # the JSON object that the cells came from
    split: str | None = None  # in a file that holds its own splits

    @property
    def number(self) -> int:
        """By which a user finds it."""
        return self.row or self.line

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


@dataclass
class Table:
    columns: list[str]  # numbers from 1, where there is no header
    records: Iterator[Record]  # blank ones too
    format: str
    separator: str | None = None
    unit: str = "line"  # what `Record.line` counts
    lines: Iterator[str] | None = (
        None  # of a file with a text a line. Read either these, which is faster, or `records`.
    )
    arrow_batches: Callable[[], Iterator[Any]] | None = None  # of Parquet: all the rows again, in their own types
    shard_columns: dict[Path, list[str]] = field(default_factory=dict)  # of a folder: each file's own columns

    @classmethod
    def of_lines(cls, lines: Iterator[str], format: str) -> Self:
        return cls(["text"], (Record(number, [line]) for number, line in enumerate(lines, 1)), format, lines=lines)

    def sample(self) -> list[list[str]]:
        """The first complete rows, to infer the columns from. They stay in `records`."""
        head, characters = [], 0
        for record in islice(self.records, SAMPLE_ROWS):
            head.append(record)
            characters += sum(map(len, record.cells))
            if characters > SAMPLE_CHARACTERS:
                break
        self.records = chain(head, self.records)
        self.lines = self.lines and chain([record.cells[0] for record in head], self.lines)
        rows = [record.cells for record in head if not record.is_blank]
        complete = [row for row in rows if len(row) == len(self.columns)]
        return complete or rows

    def text(self, cells: Sequence[str], line: int) -> str:
        """From a row's cells in the text columns."""
        self.check_text(cells, line)
        return join_cells(cells)

    def check_text(self, cells: Sequence[str], line: int) -> None:
        if BinaryCell in map(type, cells):
            raise UserError(f"The text on {self.unit} {line} is bytes that are not UTF-8.")
        if sum(map(len, cells)) + len(cells) > MAX_TEXT_CHARACTERS:
            check_length(" ".join(cells), f"The text on {self.unit} {line}")

    def check_width(self, record: Record) -> None:
        require(
            len(record.cells) == len(self.columns),
            f"{self.unit.capitalize()} {record.line} has {len(record.cells)} cells, but the table has "
            f'{len(self.columns)} columns. Put a text that holds the separator between quote marks (").',
        )

    def rejoin_text(self, record: Record, text: int, is_safe: bool) -> Record:
        """Of a record that has too many cells, because its text holds the separator without quotes."""
        cells, width = record.cells, len(self.columns)
        if not is_safe and text != width - 1:
            self.check_width(record)
        end = text + 1 + len(cells) - width
        return record._replace(cells=[*cells[:text], (self.separator or " ").join(cells[text:end]), *cells[end:]])


class TypedCell(str):
    """The text of a cell that held a number, a list or the like."""

    value: Any


class BinaryCell(TypedCell):
    """Bytes that are not text, such as an image."""


def to_cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and not math.isfinite(value):
        value = None
    try:
        cell = TypedCell(_to_text(value))
    except UnicodeDecodeError:
        cell = BinaryCell(repr(value))
    cell.value = value
    return cell


def _to_text(value: Any) -> str:
    if isinstance(value, bytes):  # Impala and older Spark do not mark their strings as such.
        return value.decode()
    if isinstance(value, list | tuple):
        return ", ".join(map(to_cell, value))
    if isinstance(value, float) and value.is_integer():  # pandas stores the label 1 as 1.0.
        return str(int(value))
    if isinstance(value, bool | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return "" if value is None else str(value)


def to_records(rows: Iterable[Iterable[Any]], first: int = 1) -> Iterator[Record]:
    for number, row in enumerate(rows, first):
        yield Record(number, list(map(to_cell, row)))
