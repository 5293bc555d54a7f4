"""The rows of a pool that are most worth labelling, as a file to fill in and train on."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from textcnn.curation.sheets import cell_text, check_sheet, free_name, name_columns, read_texts, write_sheet
from textcnn.curation.suggest import pick
from textcnn.data.files.columns import Columns
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions, config_override
from textcnn.data.pool import texts_with_cells
from textcnn.evaluation.files import LabelledFile
from textcnn.runtime.errors import listing, require
from textcnn.runtime.inputs import normalise
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

LABEL = "label"  # Training prefers this name to any other.


class Sheet(NamedTuple):
    text_columns: list[str]
    rows: list[dict[str, str]]  # by the names of the output's columns


def suggest_file(
    model: Predictor,
    pool: Path,
    options: ReadOptions,
    count: int,
    output: Path,
    labelled_file: LabelledFile | None = None,
    exclude: Sequence[Path] = (),
) -> None:
    """Write the picks, and below them the rows that are labelled already."""
    check_sheet(output, [pool, *exclude, *([labelled_file.path] if labelled_file else [])])
    excluded = [text for path in exclude for text in read_texts(path, model.columns, options.override)]
    labelled, labelled_texts = _read_labelled(labelled_file, model.saved) if labelled_file else (None, [])
    picks = _pick(model, pool, options, count, excluded + labelled_texts)
    rows = picks.rows + (_with_text_columns(labelled, picks.text_columns) if labelled else [])
    header = list(dict.fromkeys(name for row in (rows[0], rows[-1]) for name in row))
    write_sheet(output, [header, *([row.get(name, "") for name in header] for row in rows)])

    if len(picks.rows) < count:
        log.warning("The pool has only %d different texts to pick from.", len(picks.rows))
    command = shlex.join(["textcnn", "train", str(output)])
    if picks.text_columns != ["text"]:
        command += f" {config_override('text', picks.text_columns)}"
    log.info("Wrote %d rows to label. Fill in the column %r, and then: %s", len(picks.rows), LABEL, command)
    if not labelled:
        log.info("The file has only the new rows. --labelled FILE adds your earlier ones below them.")


def _pick(model: Predictor, pool: Path, options: ReadOptions, count: int, excluded: list[str]) -> Sheet:
    options = replace(options, plain_lines=not options.text)
    with open_table(pool, options) as table:
        columns = Columns(table, options)
        require(columns.cells and columns.cells[0], "It has no texts.")
        texts = columns.texts(model.columns)
        text_names = [table.columns[n] for n in texts]
        log.info("%s (%s): text in column %r.", pool.name, table.format, " + ".join(text_names))
        entries = (entry for entry in texts_with_cells(table, texts) if entry[0].strip())
        picks = [cells for _, cells in pick(model, entries, count, excluded)]
        require(picks, "It has no text that is not labelled or excluded already.")
    names = name_columns(table.columns, {"text": text_names})
    # An empty label column of the pool's own gives way to the new one.
    kept = [n for n, name in enumerate(names) if normalise(name) != LABEL or any(cells[n].strip() for cells in picks)]
    return _sheet(names, texts, kept, [(cells, "") for cells in picks])


def _read_labelled(file: LabelledFile, model: SavedModel) -> tuple[Sheet, list[str]]:
    """Its rows, and their texts. Columns of 0 and 1 become one of names, where an empty cell means unlabelled."""
    reading = file.read(model, "train", keep_records=True)
    has_splits = any(row.part != "train" for row in reading.rows)
    require(not has_splits, f"{file.path} has splits. Give a file of training rows only.")
    labelled = file.split_labels(reading, model)  # A file has one separator, and the new rows' will be |.
    texts, labels = ([reading.header.index(name) for name in reading.columns[role]] for role in ("text", "label"))
    kept = [n for n in range(len(reading.header)) if n not in labels]
    rows = [(reading.records[row.place].cells, "|".join(row.labels) or "[]") for row in labelled]
    return _sheet(name_columns(reading.header, reading.columns), texts, kept, rows), [row.text for row in labelled]


def _sheet(header: list[str], texts: list[int], kept: list[int], rows: Sequence[tuple[list[str], str]]) -> Sheet:
    """From each row's cells and its label. A column whose name is taken gets the prefix `input_`."""
    names: dict[int, str] = {}
    for n in kept:
        names[n] = free_name(header[n], [LABEL, *names.values()], "input_")
    by_name = [{name: cell_text(cells[n]) for n, name in names.items()} | {LABEL: label} for cells, label in rows]
    return Sheet([names[n] for n in texts], by_name)


def _with_text_columns(sheet: Sheet, wanted: list[str]) -> list[dict[str, str]]:
    """Its rows, with their text under the names that the pool has for it."""
    require(
        len(sheet.text_columns) == len(wanted),
        f"The labelled rows have their text in {listing(sheet.text_columns)}, but the pool in {listing(wanted)}.",
    )
    names = {name: free_name(name, wanted, "input_") for name in sheet.rows[0]}
    names |= dict(zip(sheet.text_columns, wanted, strict=True))
    return [{names[name]: cell for name, cell in row.items()} for row in sheet.rows]
