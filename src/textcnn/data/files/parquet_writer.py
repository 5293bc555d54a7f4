"""Writing Parquet from a stream of tables, whose columns and types may show only as it goes."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from textcnn.data.files.binary import python_values
from textcnn.data.files.table import to_cell
from textcnn.runtime.errors import UserError, require

ROW_GROUP_BYTES = 2**24


def to_array(values: list[Any], kind: pa.DataType | None = None) -> pa.Array:
    """Values that share no type that Parquet has become strings."""
    types = set(map(type, values)) - {type(None)}
    if types == {date, datetime}:  # Excel's midnights are read as dates.
        return pa.array([datetime.combine(value, time()) if type(value) is date else value for value in values])
    if _mixes_types(values):  # Arrow would read true as 1.0 beside a float.
        return _as_strings(values)
    try:
        array = pa.array(values, kind)
    except UnicodeEncodeError:  # A lone surrogate becomes ?, as in a CSV file.
        return to_array(json.loads(json.dumps(values, ensure_ascii=False).encode(errors="replace")), kind)
    except (pa.ArrowException, OverflowError):
        return _as_strings(values)
    return _as_strings(values) if "struct<>" in str(array.type) else array


def _mixes_types(values: list[Any]) -> bool:
    """At any depth."""
    types = set(map(type, values)) - {type(None)}
    if types == {list}:
        return _mixes_types([item for value in values if value for item in value])
    if types == {dict}:
        keys = {key for value in values if value for key in value}
        return any(_mixes_types([value.get(key) for value in values if value]) for key in keys)
    return len(types) > 1 and types != {int, float}


def _as_strings(values: Iterable[Any]) -> pa.Array:
    return to_array([None if value is None else _to_string(value) for value in values], pa.string())


def _to_string(value: Any) -> str:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(to_cell(value))


def write_parquet(path: Path, tables: Iterable[pa.Table], last: Sequence[str] = ()) -> None:
    """The columns in `last` go at the end. A file has one schema, so if it must widen, the file is written again."""
    writer = None
    try:
        for group in _row_groups(tables):
            schemas = [table.schema for table in group]
            schema = _common_schema([writer.schema, *schemas] if writer else schemas, last)
            if not writer:
                writer = pq.ParquetWriter(path, schema)
            elif schema != writer.schema:
                writer.close()
                writer = _rewrite(path, schema)
            writer.write_table(pa.concat_tables(_cast(table, schema) for table in group))
    except pa.ArrowException as error:
        raise UserError(f"The rows cannot be written as Parquet ({error}). Write .jsonl instead.") from error
    finally:
        if writer:
            writer.close()


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    group, size = [], 0
    for table in tables:
        group.append(table)
        size += table.nbytes
        if size >= ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _common_schema(schemas: list[pa.Schema], last: Sequence[str]) -> pa.Schema:
    by_name: dict[str, list[pa.Field]] = {}
    for schema in schemas:
        for field in schema:
            by_name.setdefault(field.name, []).append(field)
    names = [*(name for name in by_name if name not in last), *last]
    fields = [_common_field(by_name[name], is_in_all=len(by_name[name]) == len(schemas)) for name in names]
    common = pa.schema(fields)
    # The metadata describes the first table's columns, and no others.
    is_as_first = all(set(schema) == set(common) for schema in schemas)
    return common.with_metadata(schemas[0].metadata or {}) if is_as_first else common


def _common_field(fields: list[pa.Field], is_in_all: bool) -> pa.Field:
    try:
        [field] = pa.unify_schemas([pa.schema([field]) for field in fields], promote_options="permissive")
    except pa.ArrowException:
        return pa.field(fields[0].name, pa.string())
    return field if is_in_all else field.with_nullable(True)


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = []
    for field in schema:
        column = table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
        if column.type != field.type and field.type == pa.string():
            column = _as_strings(python_values(column))
        columns.append(column.cast(field.type))
    return pa.table(columns, schema=schema)


def _rewrite(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """The file, open for more rows, with those that it had in the new schema."""
    require(path.is_file(), "The input's columns change as it goes, so -o must name a regular file.")
    earlier = path.replace(path.with_name(f"{path.name}.earlier"))
    try:
        writer = pq.ParquetWriter(path, schema)
        with pq.ParquetFile(earlier, pre_buffer=False) as parquet:
            for number in range(parquet.num_row_groups):
                writer.write_table(_cast(parquet.read_row_group(number), schema))
        return writer
    finally:
        earlier.unlink()
