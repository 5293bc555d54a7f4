"""What `audit` and `suggest` share: a CSV file of the input's rows, for a person to edit and then train on."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from textcnn.data.files.spreadsheet import write_csv
from textcnn.downloads.cache import sha256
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
    if output.is_file():  # and not a pipe
        _checksum_file(output).write_text(sha256(output), "ascii")


def _check_unedited(output: Path) -> None:
    if not output.is_file() or not output.stat().st_size:
        return
    record = _checksum_file(output)
    require(
        record.exists() and record.read_text("ascii") == sha256(output),
        f"-o {output} has been edited, or was not written by this command. Name a new file, or delete that one.",
    )


def _checksum_file(output: Path) -> Path:
    return output.with_name(f".{output.name}.sha256")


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
