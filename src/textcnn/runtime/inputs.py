"""What callers pass to a model, as texts and labels: lists, columns or tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice
from numbers import Number
from typing import Any

import numpy as np

from .errors import UserError, listing, require
from .limits import MAX_TEXT_CHARACTERS, check_length
from .task import Label

ROUNDING_ERROR = 0.02  # by which a row of probabilities may miss a sum of 1
_MISSING = ("None", "nan", "<NA>", "NaT")  # how each library prints a missing value


def as_texts(inputs: Any, columns: Sequence[str] = ()) -> Iterable[str]:
    """A table gives the `columns` that the model was trained on, joined as in training."""
    if isinstance(inputs, list) and not (inputs and isinstance(inputs[0], Mapping)):
        return inputs
    if (table := _as_columns(inputs)) is not None:
        chosen = [map(_cell_text, _cells(table[name])) for name in choose_columns(list(table), columns)]
        return list(map(join_cells, zip(*chosen, strict=True)))
    if isinstance(inputs, np.ndarray) and inputs.shape[1:] == (1,):
        return inputs[:, 0]
    if isinstance(inputs, str | bytes) or getattr(inputs, "ndim", 1) != 1:
        raise UserError("Pass a list of texts or a table, as in model.predict([text]).")
    return inputs


def text_list(inputs: Any, columns: Sequence[str] = ()) -> list[str]:
    """All of those texts, checked."""
    return [text for batch in in_batches(as_texts(inputs, columns), 512) for text in batch]


def as_labels(labels: Any, classes: Sequence[Label]) -> list[tuple[str, ...]]:
    """Each row's labels as strings, spelled as these classes."""
    names = set(map(str, classes))
    # pandas reads a file's 1 as 1.0 and its TRUE as True, where training keeps them as they are written.
    by_value = {label: str(label) for label in classes}
    by_value |= {name.lower() == "true": name for name in names if name.lower() in ("true", "false")}

    def name_of(label: Any) -> str:
        if str(label) in names:
            return str(label)
        require(isinstance(label, str) or str(label) not in _MISSING, "Some labels are missing. Drop those rows.")
        return by_value.get(label) or _cell_text(label)

    return [tuple(dict.fromkeys(map(name_of, row))) for row in label_lists(labels, classes)]


def label_lists(labels: Any, classes: Sequence[Label] = ()) -> list[list[Any]]:
    """From a label for each text, a list of labels for each, or a matrix. They keep their types."""
    require(not isinstance(labels, str), "Pass a label for each text, and not the name of a column.")
    labels = as_rows(labels)
    if getattr(labels, "ndim", 1) == 2:
        labels = _matrix_labels(labels, classes or list(getattr(labels, "columns", range(labels.shape[1]))))
    return [list(row) if is_list(row) else [row] for row in labels]


def is_list(labels: Any) -> bool:
    return isinstance(labels, list | tuple | Set | np.ndarray)


def as_rows(labels: Any) -> Any:
    """A list of the rows' labels, or a matrix: also from lists of one length that hold only 0 and 1."""
    if getattr(labels, "ndim", 1) == 2:
        return labels
    rows = list(_cells(labels))
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    are_flags = len(lengths) == 1 and min(lengths) > 1 and all(set(row) <= {0, 1} for row in rows)
    return np.array(rows) if are_flags and any(list(row) != [0, 1] for row in rows) else rows


def matrix_targets(labels: Any) -> np.ndarray:
    """Booleans for a matrix of 0 and 1, and otherwise class probabilities."""
    meaning = "A matrix of labels holds only 0 and 1 (multi-label), or class probabilities whose rows sum to 1"
    values = as_numbers(labels.toarray() if hasattr(labels, "toarray") else labels, f"{meaning}.")
    if np.isin(values, (0, 1)).all():
        return values.astype(bool)
    sums = values.sum(1, keepdims=True)
    is_valid = (values >= 0).all(1) & (np.abs(sums[:, 0] - 1) <= ROUNDING_ERROR)
    require(is_valid.all(), f"{meaning}. This one has the row {values[is_valid.argmin()]}.")
    return (values / sums).astype(np.float32)


def as_numbers(values: Any, message: str) -> np.ndarray:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(message) from error


def _matrix_labels(labels: Any, classes: Sequence[Label]) -> Iterable[Any]:
    """Class probabilities stand for their likeliest class."""
    if labels.shape[1] == 1:
        return (labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels))[:, 0]
    matrix = matrix_targets(labels)
    columns = list(getattr(labels, "columns", ()))
    are_named = columns != list(range(len(columns))) and set(map(str, columns)) & set(map(str, classes))
    if not are_named:  # Then they are in the order of the classes.
        columns = list(classes)
    require(matrix.shape[1] == len(columns), f"The labels must be a matrix of {len(columns)} columns.")
    if matrix.dtype != bool:
        return [columns[n] for n in matrix.argmax(1)]
    return [[columns[n] for n in np.flatnonzero(row)] for row in matrix]


trim = str.strip  # A model never reads the spaces around a cell.


def join_cells(cells: Iterable[str]) -> str:
    """A row's text, from the cells of its text columns: in training, and in every kind of prediction."""
    return trim(" ".join(map(trim, cells)))


def in_batches(texts: Iterable[str], size: int) -> Iterator[list[str]]:
    """Refuses anything that is not a text, and a text past the limit. No whole batch is past that limit either."""
    remaining, done = iter(texts), 0
    while batch := list(islice(remaining, size)):
        are_strings = all(issubclass(kind, str) for kind in set(map(type, batch)))
        if are_strings and sum(map(len, batch)) <= MAX_TEXT_CHARACTERS:
            yield batch
        else:
            for place, text in enumerate(batch, done):
                require(isinstance(text, str), f"Text {place} is {text!r:.40}, which is not a string.")
                check_length(text, f"Text {place}")
            yield from in_batches(batch, (len(batch) + 1) // 2)
        done += len(batch)


def _as_columns(inputs: Any) -> Mapping[Any, Any] | None:
    """Of a dict of columns, a list of records, or a table of pandas, Polars, Arrow or `datasets`."""
    if isinstance(inputs, Mapping):  # One that holds only numbers, such as a Counter, has texts as its keys.
        return None if all(map(_holds_numbers, inputs.values())) else inputs
    if isinstance(inputs, list):
        names = dict.fromkeys(name for record in inputs for name in record)
        return {name: [record.get(name) for record in inputs] for name in names}
    for attribute in ("column_names", "columns"):
        if hasattr(type(inputs), attribute):
            return {name: inputs[name] for name in getattr(inputs, attribute)}
    return None


def _holds_numbers(value: Any) -> bool:
    first = next(iter(value), None) if isinstance(value, list | tuple) else value
    return isinstance(first, Number) and first == first  # NaN stands for a missing text.


def choose_columns(
    names: list[Any], remembered: Sequence[str], where: str = "The table", guess: bool = True
) -> list[Any]:
    """Those of a table's columns that give its text. `guess` lets a lone column do so under any name."""
    by_plain_name, needed = {normalise(name): name for name in names}, remembered or ["text"]
    missing = [name for name in needed if normalise(name) not in by_plain_name]
    if not missing:
        return [name if name in names else by_plain_name[normalise(name)] for name in needed]
    if len(missing) == len(needed):  # One column may be the whole text, unless the table has some that are needed.
        if "text" in by_plain_name:
            return [by_plain_name["text"]]
        if guess and len(names) == 1:
            return names
    lacking, wanted, present = (listing(map(repr, columns)) for columns in (missing, needed, names))
    raise UserError(f"{where} lacks {lacking}. The model reads {wanted}, and it has {present or 'nothing'}.")


def normalise(name: object) -> str:
    """A column's name as it is compared, in a file or in a table."""
    return " ".join(str(name).casefold().split())


def _cells(column: Any) -> Iterable[Any]:
    if isinstance(column, str) or (isinstance(column, np.ndarray) and not column.ndim):  # A table of one row.
        return [str(column)]
    require(getattr(column, "ndim", 1) == 1, "The table has two text columns of one name.")
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError as error:
            raise UserError(f"The text {cell!r:.40} is bytes that are not UTF-8.") from error
    text = str(cell)
    if text in _MISSING:
        return ""
    return text.removesuffix(".0") if isinstance(cell, float) else text
