"""Reading the lines of a text file in any usual encoding."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import chardet

from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import MAX_LINE_CHARACTERS

log = logging.getLogger(__name__)

BROKEN_CHARACTER = re.compile("[\ud800-\udfff]")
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
    with path.open("rb") as file:
        # Plain ASCII says nothing of the encoding, and may fill the start of a file.
        lines = iter(lambda: file.readline(2**16), b"")
        telling = list(islice((line for line in lines if not line.isascii() or b"\0" in line), 2000))
    # One damaged character must not make the rest of a UTF-8 file read as cp1252.
    intact = [line for line in telling if "\ufffd" not in line.decode(errors="replace") and b"\0" not in line]
    return guess_encoding(b"".join(intact if len(intact) > len(telling) / 2 else telling))


def decode(data: bytes, encoding: str) -> str:
    with _explained(encoding):
        return data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n")


def read_lines(path: Path, encoding: str, limit: int | None = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """Each line, with its end as a line feed. A few undecodable bytes become U+FFFD; many are an error."""
    damaged = []
    with _explained(encoding), path.open(encoding=encoding, errors="surrogateescape") as file:
        for number, line in enumerate(iter(partial(file.readline, limit or -1), ""), 1):
            if len(line) == limit:
                raise UserError(f"Line {number} is past the limit of {limit:,} characters. Split or shorten it.")
            if not line.isascii() and BROKEN_CHARACTER.search(line):
                damaged.append(number)
                if len(damaged) > max(number / 10, 3):
                    raise UnicodeError(f"see lines {listing(damaged)}")
                line = BROKEN_CHARACTER.sub("\ufffd", line)
            yield line.removeprefix("\ufeff")
    if damaged:
        _warn_once(
            f"Mended {len(damaged)} lines of {path.name} with bytes that are not {encoding}: {listing(damaged, 20)}."
        )


@lru_cache(1)
def _warn_once(message: str) -> None:
    """A file is read once to find its format, and again for its rows."""
    log.warning(message)


def guess_encoding(data: bytes, choices: tuple[str, ...] = _ENCODINGS) -> str:
    """The last choice is for bytes that fit no other."""
    encoding = chardet.detect(data, include_encodings=choices, no_match_encoding=choices[-1], compat_names=False)[
        "encoding"
    ]
    require(encoding, "It is not text, nor a format that textcnn reads. Save it as CSV.")
    return str(encoding)


@contextmanager
def _explained(encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"It cannot be read as {encoding} ({error}). Save it as UTF-8, or name its encoding, "
            "as in dataset.encoding=gb18030 or --encoding gb18030."
        ) from error
