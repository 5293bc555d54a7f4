"""Rows and splits between stages, as memory-mapped Hugging Face datasets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa

from textcnn.data.splits import Split

_INDICES = pa.large_list(pa.int64())
_TYPES = {
    "row": pa.int64(),  # a row's place in its source file
    "source": pa.int64(),  # an augmented row's original, among the preprocessed rows
    "text": pa.large_string(),
    "label": pa.string(),
    "tokens": pa.large_list(pa.large_string()),
    "name": pa.string(),
    "train": _INDICES,
    "validation": _INDICES,
    "test": _INDICES,
}


def write_columns(folder: Path, **columns: list[Any]) -> None:
    table = pa.table({name: pa.array(values, _TYPES[name]) for name, values in columns.items()})
    # Left alone, `datasets` would pickle the whole table to name it.
    datasets.Dataset(table, fingerprint=folder.name).save_to_disk(folder, num_shards=1)


def read_columns(folder: Path) -> pa.Table:
    return datasets.Dataset.load_from_disk(folder).data.table


def stream(column: pa.ChunkedArray) -> Iterator[Any]:
    for chunk in column.chunks:
        yield from chunk.to_pylist()


def write_splits(folder: Path, splits: list[Split]) -> None:
    write_columns(folder, **{key: [getattr(split, key) for split in splits] for key in vars(splits[0])})


def read_splits(folder: Path) -> list[Split]:
    table = read_columns(folder)
    return [
        Split(name.as_py(), *(np.array(table[part][index].values) for part in ("train", "validation", "test")))
        for index, name in enumerate(table["name"])
    ]
