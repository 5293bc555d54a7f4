"""From a command's options to the way that it reads a file."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from textcnn.data.files.table import ReadOptions

if TYPE_CHECKING:
    from textcnn.evaluation.files import LabelledFile


def read_options(arguments: Namespace, trained_on: Sequence[str]) -> ReadOptions:
    return ReadOptions(
        format=arguments.format,
        encoding=arguments.encoding,
        separator=arguments.separator,
        quoting=arguments.quoting,
        header=arguments.header,
        sheet=arguments.sheet,
        text=arguments.column or (),
        expected=trained_on,
        override=command_flag,
    )


def labelled_file(arguments: Namespace) -> "LabelledFile":
    from textcnn.evaluation.files import LabelledFile  # `predict` does without its imports.

    options = replace(read_options(arguments, ()), label=arguments.label or ())
    return LabelledFile(arguments.file, options, arguments.label_separator, not arguments.no_merge_labels)


def command_flag(key: str, value: str | bool | list[str]) -> str:
    """The flag that stands for a key of `dataset`, as it is typed in a shell."""
    name = "column" if key == "text" else key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    values = value if isinstance(value, list) else [value]
    return shlex.join(f"--{name}={item}" for item in values)
