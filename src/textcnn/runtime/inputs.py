"""What callers pass to a model, as texts: a list, one column, or a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Number
from typing import Any

import numpy as np

from .errors import UserError, listing, require
from .limits import MAX_TEXT_CHARACTERS, check_length


def as_texts(inputs: Any, columns: Sequence[str] = ()) -> Iterable[str]:
    """A table gives the `columns` that the model was trained on, joined as in training."""
    if isinstance(inputs, list) and not (inputs and isinstance(inputs[0], Mapping)):
        return inputs
    if (table := _as_columns(inputs)) is not None:
        chosen = [map(_cell_text, _cells(table[name])) for name in choose_columns(list(table), columns)]
        return list(map(join_cells, zip(*chosen, strict=True)))
    if isinstance(inputs, str | bytes) or getattr(inputs, "ndim", 1) != 1:
        raise UserError("Pass a list of texts or a table, as in model.predict([text]).")
    return inputs


def join_cells(cells: Iterable[str]) -> str:
    """A row's text, from the cells of its text columns."""
    return " ".join(map(str.strip, cells)).strip()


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


def choose_columns(names: list[Any], remembered: Sequence[str]) -> list[Any]:
    """Those of a table's columns that give its text."""
    by_plain_name = {normalise(name): name for name in names}
    missing = [name for name in remembered if normalise(name) not in by_plain_name]
    if remembered and not missing:
        return [name if name in names else by_plain_name[normalise(name)] for name in remembered]
    # A lone column, or `text`, is the whole text, unless the table has some of several that the model needs.
    if len(missing) == len(remembered):
        if len(names) == 1:
            return names
        if "text" in by_plain_name:
            return [by_plain_name["text"]]
    needed = listing(map(repr, remembered or ["text"]))
    raise UserError(f"The model reads the columns {needed}, but the table has {listing(map(repr, names))}.")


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
    if text in ("None", "nan", "<NA>", "NaT"):  # how each library prints a missing value
        return ""
    return text.removesuffix(".0") if isinstance(cell, float) else text
