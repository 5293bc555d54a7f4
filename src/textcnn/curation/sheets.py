"""What `audit` and `suggest` share: a CSV file of the input's rows, for a person to edit and then train on."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from textcnn.data.files.columns import Columns
from textcnn.data.files.formats import open_table
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.files.table import Override, ReadOptions
from textcnn.data.pool import texts_with_cells
from textcnn.runs.edits import is_edited, record
from textcnn.runtime.errors import require
from textcnn.runtime.files import whole_file
from textcnn.runtime.inputs import normalise


def check_sheet(output: Path, inputs: Iterable[Path]) -> None:
    require(output.suffix.lower() == ".csv", f"-o {output}: name a .csv file.")
    require(not output.is_dir(), f"-o {output} is a folder. Name a file.")
    for path in inputs:
        is_input = output.exists() and path.exists() and output.samefile(path)
        require(not is_input, f"-o {output} would overwrite the input.")
        require(not output.resolve().is_relative_to(path.resolve()), f"-o {output} is within the input {path}.")
    _check_unedited(output)


def write_sheet(output: Path, rows: Iterable[Sequence[object]]) -> None:
    """With its checksum beside it, by which a later run can tell that nobody has worked on it."""
    _check_unedited(output)  # It may have been saved while the command ran.
    with whole_file(output) as path:
        write_csv(path, rows)
    record(output)


def _check_unedited(output: Path) -> None:
    message = f"-o {output} has been edited, or was not written by this command. Name a new file, or delete that one."
    require(not is_edited(output), message)


def read_texts(path: Path, columns: Sequence[str], override: Override) -> list[str]:
    """From a table, which may have these text columns, or from a text a line."""
    options = ReadOptions(expected=columns, plain_lines=True, override=override)
    with open_table(path, options) as table:
        return [text for text, _ in texts_with_cells(table, Columns(table, options).texts(columns)) if text.strip()]


def name_columns(header: Sequence[str], roles: Mapping[str, Sequence[str]]) -> list[str]:
    """A file without a header has numbers for names, which would be read back as a row."""
    if list(header) != [str(number) for number in range(1, len(header) + 1)]:
        return list(header)
    by_role = {names[0]: role for role, names in roles.items() if len(names) == 1}
    return [by_role.get(number, f"column_{number}") for number in header]


def free_name(name: str, taken: Iterable[str], prefix: str) -> str:
    names = set(map(normalise, taken))
    while normalise(name) in names:
        name = prefix + name
    return name


def cell_text(cell: str) -> str:
    """A list stays a list, as JSON."""
    value = getattr(cell, "value", None)
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list) else str(cell)
