"""Labelled rows to judge a model by, with their labels as the names of its classes."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from textcnn.data.labels import first_rows, sort_labels
from textcnn.data.rows import Row
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import as_texts, in_batches
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import BATCH_TEXTS

log = logging.getLogger(__name__)


def rows_in_memory(model: SavedModel, texts: Any, labels: Any) -> list[Row]:
    """From lists, Series or frames. A row's number is its position."""
    texts, labels = text_list(model, texts), _label_names(model, labels)
    require(len(texts) == len(labels), f"There are {len(texts)} texts but {len(labels)} labels.")
    require(texts, "There are no texts.")
    return [Row(n, text, names, number=n) for n, (text, names) in enumerate(zip(texts, labels, strict=True))]


def text_list(model: SavedModel, texts: Any) -> list[str]:
    return [text for batch in in_batches(as_texts(texts, model.columns), BATCH_TEXTS) for text in batch]


def _label_names(model: SavedModel, labels: Any) -> list[tuple[str, ...]]:
    """From a label for each text, a list of labels for each, or a matrix of 0 and 1."""
    names = {label: str(label) for label in model.classes}  # 1.0 finds the class 1.
    if getattr(labels, "ndim", 1) == 2:
        matrix = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        if matrix.shape[1] > 1:
            columns = list(getattr(labels, "columns", model.classes))
            require(np.isin(matrix, (0, 1)).all(), "A matrix of labels must hold only 0 and 1.")
            require(matrix.shape[1] == len(columns), f"The labels must be a matrix of {len(columns)} columns.")
            labels = [[columns[n] for n in np.flatnonzero(row)] for row in matrix]
        else:
            labels = matrix[:, 0]
    require(not isinstance(labels, str), "Pass a label for each text, and not the name of a column.")
    lists = [list(row) if isinstance(row, list | tuple | set | np.ndarray) else [row] for row in labels]
    require(not pd.isna([label for row in lists for label in row]).any(), "Some labels are missing. Drop those rows.")
    return [tuple(dict.fromkeys(names.get(label, str(label)) for label in row)) for row in lists]


def rename_labels(rows: list[Row], rename: Mapping[str, str], model: SavedModel) -> list[Row]:
    """Rows may have a class's old name or its new one. A name that the new model has is taken for the new one."""
    names = {old: new for old, new in rename.items() if old not in map(str, model.classes)}
    return [row._replace(labels=tuple(dict.fromkeys(names.get(name, name) for name in row.labels))) for row in rows]


def check_labels(rows: list[Row], model: SavedModel, where: Callable[[int], str] = "row {}".format) -> None:
    for n, row in enumerate(rows):
        if len(row.labels) != 1 and not model.multilabel:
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
