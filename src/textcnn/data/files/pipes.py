"""Standard input and other pipes, which can be read only once."""

import shutil
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from textcnn.runtime.errors import require

STANDARD_INPUT = Path("-")


def is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or path.is_fifo() or path.is_char_device()


def on_disk(path: Path) -> Path:
    """A pipe is copied to a temporary file, which lasts until the process ends. Any other path stays as it is."""
    if not is_pipe(path):
        return path
    if path == STANDARD_INPUT:
        require(not sys.stdin.isatty(), "- stands for standard input, but nothing is piped in.")
        return _save(sys.stdin.buffer, "stdin")[0]
    return _save(path.absolute(), path.name)[0]


@cache
def _save(pipe: Path | IO[bytes], name: str) -> tuple[Path, TemporaryDirectory[str]]:
    """The cache keeps the folder alive."""
    folder = TemporaryDirectory(prefix="textcnn-", ignore_cleanup_errors=True)
    path = Path(folder.name, name)
    with pipe.open("rb") if isinstance(pipe, Path) else pipe as source, path.open("wb") as file:
        shutil.copyfileobj(source, file)
    return path, folder
