"""Labelled rows to judge a model by, with their labels as the names of its classes."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from textcnn.data.labels import first_rows, sort_labels
from textcnn.data.rows import Row
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import as_labels, text_list
from textcnn.runtime.model import SavedModel

log = logging.getLogger(__name__)


def rows_in_memory(model: SavedModel, texts: Any, labels: Any) -> list[Row]:
    """From lists, Series or frames. A row's number is its position."""
    texts, labels = text_list(texts, model.columns), as_labels(labels, model.classes)
    require(len(texts) == len(labels), f"There are {len(texts)} texts but {len(labels)} labels.")
    require(texts, "There are no texts.")
    return [Row(n, text, names, number=n) for n, (text, names) in enumerate(zip(texts, labels, strict=True))]


def rename_labels(rows: list[Row], rename: Mapping[str, str], model: SavedModel) -> list[Row]:
    """Rows may have a class's old name or its new one. A name that the new model has is taken for the new one."""
    names = {old: new for old, new in rename.items() if old not in map(str, model.classes)}
    return [row._replace(labels=tuple(dict.fromkeys(names.get(name, name) for name in row.labels))) for row in rows]


def check_labels(rows: list[Row], model: SavedModel, where: Callable[[int], str] = "row {}".format) -> None:
    for n, row in enumerate(rows):
        if len(row.labels) != 1 and model.task.exclusive:
            raise UserError(f"{where(n)}: the row has {len(row.labels)} labels, but the model gives one.")
    first, classes = first_rows(rows), set(map(str, model.classes))
    if unknown := sort_labels(first.keys() - classes):
        require(
            len(unknown) < len(first),
            f"The labels ({listing(unknown)}) are not the model's ({listing(sort_labels(classes))}). "
            "Are they from the right column? On the command line, --label names it.",
        )
        found = listing(f"{label!r} ({where(first[label])})" for label in unknown)
        log.warning("The model has no class %s. Such rows count as mistakes.", found)
