"""Normal forms and grapheme clusters in linear time. The libraries' own are quadratic in a run of marks or of flags."""

import unicodedata
from functools import partial
from itertools import groupby

import regex

# The same matches as \X, which counts back to the start of a run of flags at each of them. Here only the last one does.
GRAPHEME = regex.compile(r"[\U0001F1E6-\U0001F1FF]{2}(?=[\U0001F1E6-\U0001F1FF])|\X")

_LONG_RUN = 64
_RUN_OF_MARKS = regex.compile(rf"[\p{{Mark}}\uff9e\uff9f]{{{_LONG_RUN},}}")  # The two half-width signs become marks.
_nfkc = partial(unicodedata.normalize, "NFKC")
_nfkd = partial(unicodedata.normalize, "NFKD")


def nfkc(text: str) -> str:
    """The text in Unicode's normal form KC."""
    lines = text.split("\n")  # A line that is already normal is skipped quickly.
    if max(map(len, lines)) >= _LONG_RUN:
        lines = _RUN_OF_MARKS.sub(_in_canonical_order, text).split("\n")
    return "\n".join(map(_nfkc, lines))


def _in_canonical_order(marks: regex.Match[str]) -> str:
    """`unicodedata` orders marks by insertion sort, which is quick only if they are in order already."""
    decomposed = "".join(map(_nfkd, marks[0]))
    runs = groupby(decomposed, key=lambda mark: unicodedata.combining(mark) > 0)  # No mark moves past one of class 0.
    return "".join(mark for _, run in runs for mark in sorted(run, key=unicodedata.combining))
