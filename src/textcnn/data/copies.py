"""Which rows are copies of one text."""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

import numpy as np
import regex

from textcnn.data.splits import join_groups, number_groups
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import Tokenizer

_NOT_A_WORD = regex.compile(r"\W+")
_MAY_BE_FILLED_IN = re.compile(r"[\d@/]")  # a quick test, which most texts fail
_FILLED_IN = re.compile(  # what a form letter or a log has its own of in each copy
    r"""https?://[!-~]+
    | (?<![a-z\d_.+-])[a-z\d_.+-]*+@[a-z\d_.-]+  # an address or a handle. Chinese has no space to end one.
    | \b(?=[a-f]*\d)[\da-f]{8,}\b  # an id
    | \d(?:\W?\d){5,}
    | (?<![a-z\d])\d(?:[.,:/-]?\d){2,}  # a number, a time or a date
    """,
    re.VERBOSE | re.IGNORECASE,
)


def group_copies(texts: Sequence[str], tokens: Sequence[Sequence[str]], language: str | None = None) -> np.ndarray:
    """Rows with the same tokens, or the same letters and digits.

    The second is true of nearly all that any tokenizer makes equal, so a change of tokenizer keeps the split.
    """
    letters = number_groups(letters_and_digits(text, language) for text in texts)
    return join_groups(letters, number_groups(map(" ".join, tokens)))


def number_copies(texts: Iterable[str], labels: Iterable[Iterable[Hashable]]) -> np.ndarray:
    """Rows share a number if they have the same labels, and the same letters and digits but for what is filled in."""
    keys = (letters_and_digits(_blank(text)) or text for text in texts)
    return number_groups(zip(keys, map(frozenset, labels), strict=True))


def _blank(text: str) -> str:
    return _FILLED_IN.sub("0", text) if _MAY_BE_FILLED_IN.search(text) else text


def letters_and_digits(text: str, language: str | None = None) -> str:
    return _NOT_A_WORD.sub("", _tokenizer(language).normalise(text))


@cache
def _tokenizer(language: str | None) -> Tokenizer:
    return Tokenizer(TokenizerSettings(language=language))
