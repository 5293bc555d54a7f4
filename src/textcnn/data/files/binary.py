"""Excel and Parquet. Their libraries are imported only when such a file is read."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, Any

from textcnn.data.files.columns import TEXT_NAMES
from textcnn.data.files.header import MAX_TITLE_ROWS, grid_table
from textcnn.data.files.table import ReadOptions, Table, to_records
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import normalise
from textcnn.runtime.limits import check_unpacked

PARQUET_BATCH_ROWS = 1024
PARQUET_BATCH_BYTES = 2**20


def excel_table(file: IO[bytes], options: ReadOptions) -> Table:
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if normalise(name) == normalise(options.sheet or name)]
        require(names, f"There is no sheet {options.sheet!r}. The sheets are {listing(book.sheet_names)}.")
        sheets: dict[str, Any] = {name: book.get_sheet_by_name(name) for name in names}
    except calamine.CalamineError as error:
        raise UserError(f"It cannot be read as a workbook ({error}). Save it again, without a password.") from error
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.start}
    require(sheets, "It is empty.")

    # Beside a sheet with a text column, a shorter one without is taken for notes.
    wanted = {*TEXT_NAMES, *map(normalise, (*options.text, *options.label, *options.expected))}
    tops = {name: sheet.to_python(nrows=MAX_TITLE_ROWS) for name, sheet in sheets.items()}
    named = [name for name, rows in tops.items() if any(normalise(str(cell)) in wanted for row in rows for cell in row)]
    likely = [name for name in sheets if not named or name in named or sheets[name].height > sheets[named[0]].height]
    choices = listing(options.override("sheet", name) for name in likely)
    require(len(likely) == 1, f"Several sheets hold rows. Add one of: {choices}")
    sheet = sheets[likely[0]]
    rows = (map(_whole_number, row) for row in sheet.to_python())
    table = grid_table(to_records(rows, sheet.start[0] + 1), options, f"Excel, sheet {likely[0]}")
    return replace(table, unit="row")


def _whole_number(value: Any) -> Any:
    """Excel stores every number as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parquet_table(file: IO[bytes], options: ReadOptions) -> Table:
    batches = partial(_parquet_batches, file, options.streamed)
    stream = batches()
    first = next(stream)
    return replace(arrow_table(first.schema, chain([first], stream), "Parquet"), arrow_batches=batches)


def arrow_table(schema: Any, batches: Iterable[Any], format: str) -> Table:
    classes = _class_names(schema)

    def rows(batch: Any) -> Iterator[tuple[Any, ...]]:
        columns = zip(schema.names, map(python_values, batch.columns), strict=True)
        return zip(*(_with_class_names(values, classes.get(name, [])) for name, values in columns), strict=True)

    return Table(schema.names, to_records(chain.from_iterable(map(rows, batches))), format, unit="row")


def _class_names(schema: Any) -> dict[str, list[str]]:
    """Of each column that `datasets` wrote as a ClassLabel, or as a list of them."""
    classes = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # Most files have no such metadata.
        for column, feature in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
                classes[column] = inner.get("names", [])
    return classes


def _with_class_names(values: list[Any], names: list[str]) -> list[Any]:
    """A ClassLabel's numbers as their names. It marks an unlabelled row with -1."""

    def name(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(name, value))
        if not isinstance(value, int):  # A tool may change a column and keep its metadata.
            return value
        require(value < len(names), f"It has the class number {value}, but names only {len(names)} classes.")
        return names[value] if value >= 0 else None

    return list(map(name, values)) if names else values


def _parquet_batches(file: IO[bytes], streamed: bool) -> Iterator[Any]:
    """At least one, which may be empty. The limit on size is on a batch if they are `streamed`, or else on all."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # By default it reads a whole row group at once, and keeps it. Spark's old timestamps overflow nanoseconds.
        parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**16, coerce_int96_timestamp_unit="us")
        stated = sum(parquet.metadata.row_group(n).total_byte_size for n in range(parquet.num_row_groups))
        check_unpacked(0 if streamed else stated, "It")
        if not parquet.metadata.num_rows:
            yield pa.RecordBatch.from_pylist([], parquet.schema_arrow)
            return
        rows = PARQUET_BATCH_BYTES * parquet.metadata.num_rows // max(stated, 1)
        size = 0
        for batch in parquet.iter_batches(min(max(rows, 1), PARQUET_BATCH_ROWS), use_threads=False):
            # A value that repeats is stored once, so the metadata may say too little.
            size = batch.nbytes if streamed else size + batch.nbytes
            check_unpacked(size, "It")
            yield batch
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"It cannot be read as Parquet ({error}).") from error


def python_values(column: Any) -> list[Any]:
    """Of an Arrow array."""
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # Python's times have no nanoseconds, and no years past 9999.
        return column.cast("string").to_pylist()
