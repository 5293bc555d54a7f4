"""Rows and splits between stages, as memory-mapped Hugging Face datasets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from textcnn.config.resolve import Profile
from textcnn.data.splits import Split
from textcnn.runtime.files import read_json
from textcnn.runtime.task import Labels

_INDICES = pa.large_list(pa.int64())
_TYPES = {
    "row": pa.int64(),  # a row's place in its source file
    "number": pa.int64(),  # and the number that a spreadsheet shows for it
    "origin": pa.int64(),  # an augmented row's original, among the preprocessed rows
    "text_id": pa.int64(),  # the same for copies of a text
    "weight": pa.float64(),
    "text": pa.large_string(),
    "labels": pa.list_(pa.string()),
    "tokens": pa.large_list(pa.large_string()),
    "name": pa.string(),
    "repeat": pa.int64(),
    "may_refit": pa.bool_(),
    "train": _INDICES,
    "validation": _INDICES,
    "test": _INDICES,
    "pool": _INDICES,
    "inner_folds": _INDICES,
}


def write_columns(folder: Path, **columns: Sequence[Any] | np.ndarray) -> None:
    import datasets  # It takes a second, which a stage with nothing to do is spared.

    table = pa.table({name: pa.array(values, _TYPES[name]) for name, values in columns.items()})
    # Left alone, `datasets` would pickle the whole table to name it.
    datasets.Dataset(table, fingerprint=folder.name).save_to_disk(folder, num_shards=1)


def read_columns(folder: Path) -> pa.Table:
    import datasets

    return datasets.Dataset.load_from_disk(folder).data.table


def stream(column: pa.ChunkedArray) -> Iterator[Any]:
    for chunk in column.chunks:
        yield from chunk.to_pylist()


def read_texts(work: Path) -> tuple[list[str], list[str]]:
    """Those of the labelled rows, and of the pool."""
    rows, pool = (work / "preprocess" / name for name in ("rows", "pool"))
    return read_columns(rows)["text"].to_pylist(), read_columns(pool)["text"].to_pylist() if pool.exists() else []


def read_labels(rows: pa.Table) -> Labels:
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # One tuple for each set of labels, not for each row.
    return [shared.setdefault(names, names) for names in map(tuple, stream(rows["labels"]))]


def read_profile(work: Path) -> Profile:
    return Profile(**read_json(work / "preprocess/profile.json"))


def write_splits(folder: Path, splits: list[Split]) -> None:
    write_columns(folder, **{key: [getattr(split, key) for split in splits] for key in vars(splits[0])})


def read_splits(folder: Path) -> list[Split]:
    table = read_columns(folder)
    splits = []
    for index in range(len(table)):
        name, repeat, may_refit = (table[key][index].as_py() for key in ("name", "repeat", "may_refit"))
        rows = {key: np.array(table[key][index].values) for key in table.column_names if _TYPES[key] == _INDICES}
        splits.append(Split(name, **rows, repeat=repeat, may_refit=may_refit))
    return splits
