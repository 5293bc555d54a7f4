"""The rows of whichever dataset the settings name."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from textcnn.config.schema import DatasetSettings, Part
from textcnn.data.corpora import read_corpus
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions, config_override, errors_in
from textcnn.data.hub import hub_tables
from textcnn.data.labelled import NO_LABEL, Reading, read_table
from textcnn.data.labels import first_rows, merge_spellings, sort_labels, split_labels
from textcnn.data.pool import Pool, pool_file, read_pool
from textcnn.data.rows import Row
from textcnn.data.splits import rank_times
from textcnn.runtime.errors import listing, require
from textcnn.runtime.limits import MAX_CLASSES

log = logging.getLogger(__name__)

SAMPLE = Path(__file__).with_name("sample.csv")
RARE_BELOW = 5


class Dataset(NamedTuple):
    rows: list[Row]
    text_columns: tuple[str, ...]  # that a model remembers
    pool: Pool
    integer_labels: bool = False  # whether the user's file gave every label that type. The rows hold them as strings.
    label_columns: tuple[str, ...] = ()  # that a model remembers


def local_files(dataset: DatasetSettings) -> dict[Part, Path]:
    """The dataset's files and folders that are not downloads."""
    if dataset.name == "sample":
        return {"train": SAMPLE}
    if dataset.name == "hub":
        return {}
    paths: dict[Part, str | None] = {
        "train": dataset.path,
        "validation": dataset.validation_path,
        "test": dataset.test_path,
    }
    files = {part: Path(path).expanduser() for part, path in paths.items() if path}
    for file in files.values():
        require(file.is_file() or file.is_dir(), f"There is no file {file}")
    return files


def read_dataset(dataset: DatasetSettings) -> Dataset:
    readings = read_tables(dataset)
    pool_path, train_path = pool_file(dataset), local_files(dataset).get("train")
    is_own_pool = pool_path and train_path and pool_path.samefile(train_path)  # its rows without a label
    if is_own_pool:
        readings[0].skipped.pop(NO_LABEL, None)
    for reading in readings:
        may_learn = reading.unlabelled and dataset.name == "file" and not dataset.unlabelled
        advice = f"To learn from them too, add {config_override('unlabelled', str(dataset.path))}"
        reading.log({NO_LABEL: advice} if may_learn else None)
    rows = name_classes(readings, dataset, published=read_corpus(dataset))
    with errors_in(readings[0].name if readings else dataset.name):
        classes = check_classes(rows)
    first = first_rows(rows)
    unseen = [f"{label!r} ({_where(readings, first[label])})" for label in sort_labels(first.keys() - classes)]
    require(
        not unseen, f"No training row has the label {listing(unseen)}. Add training rows for it, or remove those rows."
    )
    remembered = _known_columns(readings, dataset)
    columns, pool = tuple(remembered.get("text", ())), Pool()
    if is_own_pool:
        with errors_in(readings[0].name):
            pool = Pool.sample(readings[0].unlabelled, dataset.max_unlabelled)
    elif pool_path:
        pool = read_pool(pool_path, dataset, columns)
    is_typed = bool(readings) and readings[0].integer_labels and dataset.name in ("file", "hub")
    integer_labels = is_typed and all(label.removeprefix("-").isdecimal() for label in classes)
    return Dataset(rows, columns, pool, integer_labels, tuple(remembered.get("label", ())))


def read_tables(dataset: DatasetSettings, keep_records: bool = False) -> list[Reading]:
    """The user's files, or the splits of a Hugging Face dataset. That of the training rows comes first."""
    options = ReadOptions(
        encoding=dataset.encoding,
        separator=dataset.separator,
        quoting=dataset.quoting,
        header=dataset.header,
        sheet=dataset.sheet,
        text=dataset.text_columns,
        label=dataset.label_columns,
    )
    readings: list[Reading] = []
    if dataset.name == "hub":
        for part, table in hub_tables(dataset).items():
            name = f"{dataset.path}, {part}"
            with errors_in(name):
                readings.append(read_table(name, table, options, part, _known_columns(readings, dataset)))
    for part, path in local_files(dataset).items():
        has_part = any(row.part == part for reading in readings for row in reading.rows)
        require(not has_part, f"{dataset.path} has {part} rows of its own. Leave out dataset.{part}_path.")
        roles = _known_columns(readings, dataset)
        expected = [name for names in roles.values() for name in names]
        with open_table(path, replace(options, expected=expected)) as table:
            readings.append(reading := read_table(path.name, table, options, part, roles, keep_records))
            require(reading.rows, "No row has both a text and a label.")
        if "time" in roles:
            rank_times([row.time for row in reading.rows], reading.where)  # To fail here, where lines are known.
    _split_label_cells(readings, dataset)
    return readings


def _split_label_cells(readings: list[Reading], dataset: DatasetSettings) -> None:
    """In all the readings alike, since the labels of one tell how to read the cells of another."""
    rows = [row for reading in readings for row in reading.rows]
    rows = split_labels(rows, dataset.label_separator, partial(_where, readings))
    has_training_rows = any(row.part == "train" for row in rows)
    is_single_label = has_training_rows and not dataset.label_separator and all(len(row.labels) < 2 for row in rows)
    remaining = iter(rows)
    for reading in readings:
        reading.rows = list(islice(remaining, len(reading.rows)))
        if is_single_label:
            reading.skip_empty_lists()


def name_classes(readings: list[Reading], dataset: DatasetSettings, published: Sequence[Row] = ()) -> list[Row]:
    """The rows of all the readings and then the published ones, with their labels as the names of classes."""
    rows = [row for reading in readings for row in reading.rows] + list(published)
    return merge_spellings(rows) if dataset.merge_labels else rows


def _where(readings: list[Reading], row: int) -> str:
    for reading in readings:
        if row < len(reading.rows):
            return reading.where(row)
        row -= len(reading.rows)
    return "in the published files"


def _known_columns(readings: list[Reading], dataset: DatasetSettings) -> dict[str, list[str]]:
    """Any group, time and weight columns of the training rows; once those are read, their text and label columns."""
    if not readings:
        named = {"group": dataset.group, "time": dataset.time, "weight": dataset.weight}
        return {role: [name] for role, name in named.items() if name}
    taken = readings[0].columns
    is_named = {"text": bool(dataset.text), "label": bool(dataset.label)}
    # Without a header, an inferred column's number says nothing about another file.
    return {role: taken[role] for role in is_named if is_named[role] or not taken[role][0].isdecimal()}


def check_classes(rows: list[Row]) -> set[str]:
    counts = Counter(label for row in rows if row.part == "train" for label in row.labels)
    require(counts, "There are no labelled training rows.")
    require(len(counts) > 1, f"Every training row has the label {next(iter(counts))!r}: two classes are needed.")
    question = "Is dataset.label the right column?"
    require(
        len(counts) <= MAX_CLASSES,
        f"There are {len(counts):,} different labels, past the limit of {MAX_CLASSES:,}. {question}",
    )
    require(len(counts) < 50 or max(counts.values()) > 1, f"No two rows have the same label. {question}")
    if rare := [f"{label!r} ({counts[label]})" for label in sort_labels(counts) if counts[label] < RARE_BELOW]:
        log.warning("Too few rows to learn or score well: %s.", listing(rare))
    return set(counts)
