"""The options that `predict` and `evaluate` have for reading a file."""

import shlex
from argparse import Namespace
from collections.abc import Sequence

from textcnn.data.files.table import ReadOptions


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


def command_flag(key: str, value: str | bool | list[str]) -> str:
    """The flag that stands for a key of `dataset`, as it is typed in a shell."""
    name = "column" if key == "text" else key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    values = value if isinstance(value, list) else [value]
    return shlex.join(f"--{name}={item}" for item in values)
