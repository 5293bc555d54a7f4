"""Reading a command's further file, of which only the texts matter."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from textcnn.commands.options import command_flag
from textcnn.data.files.columns import Columns
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions
from textcnn.data.pool import texts_with_cells


def read_texts(path: Path, columns: Sequence[str]) -> Iterator[str]:
    """From a table, which may have these text columns, or from a text a line."""
    options = ReadOptions(expected=columns, plain_lines=True, override=command_flag)
    with open_table(path, options) as table:
        yield from (text for text, _ in texts_with_cells(table, Columns(table, options).texts(columns)))
