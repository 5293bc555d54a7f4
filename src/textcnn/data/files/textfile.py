"""From bytes to lines of text."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

import chardet

from textcnn.data.files.table import ReadOptions
from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)

SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs", "cp932",
    "euc_jis_2004", "cp949", "cp874", "koi8-r", *(f"cp{number}" for number in range(1250, 1259)),
)  # fmt: skip
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
_LONG_ASCII = re.compile(rb"([\s -~]{60})[\s -~]+([\s -~]{60})")
_CUT_CHARACTER = re.compile(rb"[\xc2\xc3\xe2\xf0\xff]|[\xe2-\xf0][\x80-\xbf]{1,2}")
_SAMPLE_BYTES = 2**14  # chardet scores no more than this.
_MIN_CONFIDENCE = 0.02  # chardet scores short texts low, even when it is right.
_CLOSE_SCORE = 0.85  # of the best score


def detect_encoding(lines: Iterable[bytes], options: ReadOptions) -> str:
    sample = _sample(lines)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    encoding, confidence = guesses[0]["encoding"] or "", guesses[0]["confidence"]
    if encoding.startswith("utf"):
        return encoding
    if encoding == "ascii":
        return "utf-8"  # Lines after the sample may need it.
    # English with a sign or two, such as £ or ï, fits many code pages poorly, and is nearly always in cp1252.
    has_few_signs = len({byte for byte in sample if byte > 127}) <= 2
    require(
        encoding and (confidence >= _MIN_CONFIDENCE or has_few_signs) and not _is_damaged_utf8(sample),
        "Its encoding cannot be detected: it may be damaged, or not text. "
        f"Name the encoding, as in {options.override('encoding', 'utf-8')}",
    )
    likely = {str(guess["encoding"]) for guess in guesses if guess["confidence"] >= _CLOSE_SCORE * confidence}
    if has_few_signs:
        likely.add("cp1252")
    readings = {sample.decode(name, "replace") for name in likely}
    choices = listing(options.override("encoding", name) for name in sorted(likely))
    require(len(readings) == 1 or encoding == "cp1252", f"Several encodings fit it. Add one of: {choices}")
    return encoding


def _sample(lines: Iterable[bytes]) -> bytes:
    """The text that tells encodings apart. ASCII does not, nor does the same curly quote once more."""
    sample, seen = b"", Counter[bytes]()
    for line in islice((line for line in lines if not line.isascii() or b"\0" in line), 20_000):
        runs = set(_NON_ASCII.findall(line))
        seen.update(runs)
        if b"\0" in line or any(seen[run] <= 10 for run in runs):
            sample += _LONG_ASCII.sub(rb"\1\2", line)
        if len(sample) > _SAMPLE_BYTES:
            break
    return sample


def _is_damaged_utf8(sample: bytes) -> bool:
    """One bad byte makes chardet rule out UTF-8, and then nearly any bytes fit some code page."""
    runs = _NON_ASCII.findall(sample)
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
