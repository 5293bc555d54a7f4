"""From bytes to lines of text."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from textcnn.data.files.table import ReadOptions
from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)

SURROGATE = re.compile("[\ud800-\udfff]")
# In these pages of DOS and the old Mac, the £, € or curly apostrophe of an English file is a common letter.
_UNLIKELY_ENCODINGS = ("cp737", "cp856", "cp862", "mac-latin2")
_MIN_CONFIDENCE = 0.01  # chardet scores short texts low, even when it is right.
_CUT_CHARACTER = re.compile(rb"[\xc2\xc3\xe2\xf0\xff]|[\xe2-\xf0][\x80-\xbf]{1,2}")


def detect_encoding(lines: Iterable[bytes], options: ReadOptions) -> str:
    # chardet judges by the start of what it is given, and ASCII lines are the same in every code page.
    data = b"".join(islice((line for line in lines if not line.isascii() or b"\0" in line), 1000))
    if is_utf8(data) and not data.startswith(codecs.BOM_UTF8):  # chardet would take a tenth of a second to agree.
        return "utf-8"
    import chardet

    result = chardet.detect(
        data, exclude_encodings=_UNLIKELY_ENCODINGS, prefer_superset=True, compat_names=False, no_match_encoding=None
    )
    encoding = "utf-8" if data.isascii() and result["encoding"] == "cp1252" else result["encoding"] or ""
    is_sure = encoding and result["confidence"] >= _MIN_CONFIDENCE
    require(
        is_sure and (encoding.startswith("utf") or not _is_damaged_utf8(data)),
        "It is not text, or its encoding cannot be detected. "
        f"If it is text, name the encoding, as in {options.override('encoding', 'utf-8')}",
    )
    return encoding


def _is_damaged_utf8(data: bytes) -> bool:
    """One bad byte makes chardet rule out UTF-8, and then nearly any bytes fit some code page."""
    runs = re.findall(rb"[\x80-\xff]+", data)
    if len(runs) == 1:
        return bool(_CUT_CHARACTER.fullmatch(runs[0]))
    return sum(map(is_utf8, runs)) >= len(runs) / 2


def is_utf8(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="replace").encode() == data


def read_lines(file: IO[bytes], encoding: str, options: ReadOptions) -> Iterator[str]:
    """Under an encoding that the user named, a few undecodable bytes become U+FFFD."""
    damaged = []
    try:
        with file, io.TextIOWrapper(file, encoding, errors="surrogateescape") as lines:
            for number, line in enumerate(lines, 1):
                if not line.isascii() and SURROGATE.search(line):
                    damaged.append(number)
                    if not options.encoding or len(damaged) > max(number / 10, 3):
                        raise UnicodeError(f"see lines {listing(damaged)}")
                    line = SURROGATE.sub("\ufffd", line)
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        override = options.override("encoding", "NAME" if options.encoding else encoding)
        raise UserError(f"It cannot be read as {encoding} ({error}). Name the encoding, as in {override}") from error
    if damaged:
        log.warning("Replaced bytes that are not %s: lines %s.", encoding, listing(damaged, 20))


def without_surrogates(text: str) -> str:
    """Half of an emoji, as a text that was cut in JavaScript may end in, cannot be encoded as UTF-8."""
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)
