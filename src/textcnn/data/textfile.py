"""Reading the lines of a text file in any usual encoding."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chardet

from textcnn.errors import UserError, require

_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "big5hkscs",
    "cp1252",
)


def detect_encoding(path: Path) -> str:
    require(path.is_file(), f"There is no file {path}")
    with path.open("rb") as file:
        # Plain ASCII says nothing of the encoding, and may fill the start of a file.
        telling = (line for line in file if not line.isascii() or b"\0" in line)
        sample = b"".join(islice(telling, 2000))
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    require(encoding, f"{path} is not a text file. Save it as CSV.")
    return str(encoding)


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line, with its end as a line feed."""
    try:
        with path.open(encoding=encoding) as file:
            if first := file.readline():
                yield first.removeprefix("\ufeff")
            yield from file
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"Cannot read {path} as {encoding} ({error}). Save it as UTF-8, or name its encoding, "
            "as in dataset.encoding=gb18030 (predict: --encoding gb18030)."
        ) from error
