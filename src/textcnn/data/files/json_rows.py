"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from textcnn.data.files.annotations import choices
from textcnn.data.files.table import SPLITS, ReadOptions, Record, Table, to_cell
from textcnn.runtime.errors import UserError, listing, require

Rows = Callable[[], Iterator[tuple[int, Any, str | None]]]  # each with its number and its split
_DECODER = json.JSONDecoder(strict=False)  # Some writers leave tabs and line breaks unescaped.


def json_table(lines: Callable[[], Iterator[str]], suffix: str, encoding: str, options: ReadOptions) -> Table:
    head = list(islice(filter(str.strip, lines()), 2))
    is_one_object = len(head) == 1 and head[0].lstrip().startswith("{")
    is_json_lines = suffix in (".jsonl", ".ndjson") if is_one_object else len(head) == 2 and is_json(head[0])
    if is_json_lines or not head:
        return _table(lambda: _parse_lines(lines()), f"JSON Lines, {encoding}", "line")
    document = _parse("".join(lines()), 1)
    rows = [(row, split) for split, table in _tables(document, options) for row in table]
    return _table(lambda: ((n, *row) for n, row in enumerate(rows, 1)), f"JSON, {encoding}", "row")


def is_json(text: str) -> bool:
    try:
        _parse(text, 1)
    except UserError:
        return False
    return True


def _parse_lines(lines: Iterator[str]) -> Iterator[tuple[int, Any, None]]:
    return ((number, _parse(line, number), None) for number, line in enumerate(lines, 1) if line.strip())


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise UserError(f"Line {line} is not valid JSON: {getattr(error, 'msg', error)}.") from error


def _tables(document: Any, options: ReadOptions) -> list[tuple[str | None, list[Any]]]:
    """Lists of rows, by split. They are bare or under keys, or are columns as pandas and `datasets` write them."""
    if not isinstance(document, dict):
        return [(None, document if isinstance(document, list) else [document])]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [(None, [dict(zip(document["columns"], row, strict=False)) for row in document["data"]])]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = {key: rows for key, rows in lists.items() if isinstance(rows[0], dict | list)}
    if tables and all(key.lower() in SPLITS for key in tables):
        return [(SPLITS[key.lower()] if len(tables) > 1 else None, rows) for key, rows in tables.items()]
    own_texts = [key for key in ("text", *options.text, *options.expected) if isinstance(document.get(key), str)]
    if any(all(key not in rows[0] for rows in tables.values()) for key in own_texts):
        return [(None, [document])]
    if all(key.isdigit() and isinstance(value, dict) for key, value in document.items()):
        return [(None, list(document.values()))]
    columns = [list(value.values()) if isinstance(value, dict) else value for value in document.values()]
    has_plain_column = len(tables) < len(columns)
    if has_plain_column and all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
        return [(None, [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)])]
    require(len(tables) <= 1, f"It holds several lists of rows: {listing(tables)}. Save each in a file of its own.")
    return [(None, next(iter(tables.values()), [document]))]


def _table(rows: Rows, format: str, unit: str) -> Table:
    columns = list(dict.fromkeys(key for _, row, _ in rows() for key in flatten(row))) or ["text"]

    def records() -> Iterator[Record]:
        for number, row, split in rows():
            cells = list(map(to_cell, map(flatten(row).get, columns)))
            yield Record(number, cells, source=row if isinstance(row, dict) else None, split=split)

    return Table(columns, records(), format, unit=unit)


def flatten(row: Any) -> dict[str, Any]:
    """Nested objects get dotted names."""
    if isinstance(row, list):
        return {str(n): value for n, value in enumerate(row, 1)}
    if not isinstance(row, dict):
        return {} if row is None else {"text": row}
    fields: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict) and (chosen := choices(value)) is not None:
            fields[key] = chosen
        elif value and isinstance(value, dict):
            fields |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            fields[key] = value
    return fields
