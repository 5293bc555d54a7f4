"""From bytes to lines of text."""

import io
import logging
import re
from collections.abc import Iterator
from typing import IO

import chardet

from textcnn.data.files.table import ReadOptions
from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)

SURROGATE = re.compile("[\ud800-\udfff]")
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp874", "koi8-r")
_WINDOWS = tuple(f"cp{number}" for number in range(1250, 1259))
_MIN_CONFIDENCE = 0.03  # chardet scores short texts low, even when it is right, and damaged UTF-8 lower still.


def detect_encoding(data: bytes, options: ReadOptions) -> str:
    choices = _UNICODE + _CODE_PAGES + _WINDOWS
    result = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=choices, compat_names=False, no_match_encoding=None
    )
    require(
        result["encoding"] and result["confidence"] >= _MIN_CONFIDENCE,
        "Its encoding cannot be detected: it may be damaged, or not text. "
        f"Name the encoding, as in {options.override('encoding', 'utf-8')}",
    )
    return str(result["encoding"])


def read_lines(file: IO[bytes], encoding: str, options: ReadOptions) -> Iterator[str]:
    """A few undecodable bytes become U+FFFD. Many mean that the encoding is wrong."""
    damaged = []
    try:
        with file, io.TextIOWrapper(file, encoding, errors="surrogateescape") as lines:
            for number, line in enumerate(lines, 1):
                if not line.isascii() and SURROGATE.search(line):
                    damaged.append(number)
                    if len(damaged) > max(number / 10, 3):
                        raise UnicodeError(f"see lines {listing(damaged)}")
                    line = SURROGATE.sub("\ufffd", line)
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        override = options.override("encoding", "NAME")
        raise UserError(f"It cannot be read as {encoding} ({error}). Name its encoding with {override}") from error
    if damaged:
        log.warning("Replaced bytes that are not %s: lines %s.", encoding, listing(damaged, 20))
