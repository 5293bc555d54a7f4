"""The input's columns and the answers as Arrow tables, for `textcnn predict -o OUT.parquet`."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from textcnn.batch.answers import Columns
from textcnn.batch.sources import Batch, Source
from textcnn.data.files.binary import python_values
from textcnn.data.files.parquet_writer import to_array
from textcnn.data.files.table import to_cell

_STRING_TYPES = (pa.string(), pa.large_string())


def batches(source: Source) -> Iterator[Batch]:
    """Texts, each batch with a table of the columns that go back."""
    if source.table.arrow_batches:
        return _from_arrow(source, source.table.arrow_batches())
    return _from_cells(source)


def answer_types(classes: np.ndarray) -> dict[str, pa.DataType]:
    """A label has the type of the model's classes."""
    label, number = pa.array(classes.tolist()).type, pa.float64()
    phrase = pa.struct({"text": pa.string(), "start": pa.int64(), "end": pa.int64(), "weight": number, "label": label})
    return {
        "text": pa.string(),
        "label": label,
        "labels": pa.list_(label),
        "probability": number,
        "reason": pa.string(),
        "top": pa.list_(pa.struct({"label": label, "probability": number})),
        "explanation": pa.list_(phrase),
    }


def with_answers(types: dict[str, pa.DataType], answers: Columns, others: pa.Table) -> pa.Table:
    """`others` has the text already, if it was a column of strings."""
    added = {name: values for name, values in answers.items() if name not in others.column_names}
    arrays = [to_array(values, types[name]) for name, values in added.items()]
    fields = [*others.schema, *(pa.field(name, types[name]) for name in added)]
    return pa.table([*others.columns, *arrays], schema=pa.schema(fields, others.schema.metadata))


def _from_cells(source: Source) -> Iterator[Batch]:
    is_workbook = source.table.format.startswith("Excel")
    for texts, others in source.for_json():
        if isinstance(others, list):
            names = dict.fromkeys(name for row in others for name in row)
            others = {name: [row.get(name) for row in others] for name in names}
        if is_workbook:  # An empty cell has no type.
            others = {name: [None if cell == "" else cell for cell in cells] for name, cells in others.items()}
        yield texts, pa.table({name: to_array(cells) for name, cells in others.items()})


def _from_arrow(source: Source, batches: Iterator[pa.RecordBatch]) -> Iterator[Batch]:
    """The columns pass through without becoming Python objects, which could not hold every type."""
    first, *further = source.text_columns
    kept, done = dict(zip(source.others.numbers, source.others.names, strict=True)), 0
    for batch in batches:
        columns = (map(to_cell, python_values(batch.column(n))) for n in source.text_columns)
        texts = [source.text(cells, row) for row, cells in enumerate(zip(*columns, strict=True), done + 1)]
        done += len(texts)

        names = kept | {first: "text"} if not further and batch.field(first).type in _STRING_TYPES else kept
        table = pa.table(batch).select(list(names)).rename_columns(list(names.values()))
        for place, (name, value) in enumerate(source.origin.items()):
            table = table.add_column(place, name, pa.repeat(pa.scalar(value, pa.string()), len(texts)))
        renamed = {batch.field(n).name: name for n, name in names.items()}
        yield texts, table.replace_schema_metadata(_pandas_metadata(batch.schema, renamed))


def _pandas_metadata(schema: pa.Schema, renamed: dict[str, str]) -> dict[str, str] | None:
    """It keeps a frame's index and nullable types. Spark's would hide the new columns, so all other is dropped."""
    if not (metadata := schema.pandas_metadata):
        return None
    columns = []
    for column in metadata["columns"]:
        old = column.get("field_name", column["name"])
        if new := renamed.get(old):
            columns.append(column if new == old else column | {"name": new, "field_name": new})
    index = [renamed[name] for name in metadata["index_columns"] if isinstance(name, str) and name in renamed]
    return {"pandas": json.dumps(metadata | {"columns": columns, "index_columns": index, "column_indexes": []})}
