"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from textcnn.data.files.table import Record, Table, to_cell
from textcnn.data.files.textfile import read_lines
from textcnn.runtime.errors import UserError, listing, require

Items = Callable[[], Iterator[tuple[int, Any]]]


def json_table(path: Path, encoding: str) -> Table:
    lines = list(islice(filter(str.strip, read_lines(path, encoding, limit=None)), 2))  # A document may be one line.
    require(lines, "It is empty.")
    if len(lines) == 2 and is_json(lines[0]):
        return _table(lambda: _parse_lines(path, encoding), f"JSON Lines, {encoding}")
    document = _parse("".join(read_lines(path, encoding, limit=None)), 1)
    return _table(lambda: enumerate(_rows(document), 1), f"JSON, {encoding}")


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _parse_lines(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    return ((number, _parse(line, number)) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip())


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        raise UserError(f"Line {first_line + error.lineno - 1} is not valid JSON: {error.msg}.") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"Line {first_line} is not valid JSON: {error}.") from error


def _rows(document: Any) -> list[Any]:
    """A list of rows, bare or under a key, or columns as pandas and `datasets` write them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    tables = [
        key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    require(len(tables) <= 1, f"It holds several lists of rows: {listing(tables)}. Save each in a file of its own.")
    if tables:
        return document[tables[0]]
    if all(key.isdigit() and isinstance(value, dict) for key, value in document.items()):
        return list(document.values())
    columns = [list(value.values()) if isinstance(value, dict) else value for value in document.values()]
    if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return [document]


def _table(items: Items, format: str) -> Table:
    columns = list(dict.fromkeys(key for _, item in items() for key in _fields(item)))
    rows = ((number, _fields(item)) for number, item in items())
    return Table(columns, (Record(n, [to_cell(row.get(key)) for key in columns]) for n, row in rows), format)


def _fields(item: Any) -> dict[str, Any]:
    """Nested objects get dotted names."""
    if not isinstance(item, dict):
        return {str(n): value for n, value in enumerate(item, 1)} if isinstance(item, list) else {"text": item}
    fields: dict[str, Any] = {}
    for key, value in item.items():
        fields |= (
            {f"{key}.{inner}": leaf for inner, leaf in _fields(value).items()}
            if isinstance(value, dict)
            else {key: value}
        )
    return fields
