"""Chinese: one script, words and pinyin. Each library loads a dictionary, so English never imports it."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import regex

HAN = regex.compile(r"(\p{Han}+)")
_FIRST_HAN = "\u2e80"
_WINDOW = 100  # characters
_MARGIN = 20  # The longest phrase that pypinyin knows has 10 characters.


def simplify(text: str) -> str:
    """Traditional characters as simplified ones, which the segmenter's and pinyin's dictionaries hold."""
    parts = HAN.split(text)
    if runs := parts[1::2]:
        parts[1::2] = _converter().convert("\n".join(runs)).split("\n")
    return "".join(parts)


def runs_among(texts: list[str]) -> list[str]:
    """Those that are Chinese and nothing else."""
    return [text for text in texts if text >= _FIRST_HAN and HAN.fullmatch(text)]


def is_spellable(token: str) -> bool:
    """Whether it is a Chinese word of several characters, each of which has a meaning of its own."""
    return len(token) > 1 and not token.isascii() and bool(HAN.fullmatch(token))


def segment(chinese: str) -> list[str]:
    """A line end is a word of its own, and no line affects another."""
    return _segmenter()(chinese)


@lru_cache(2**17)
def syllables(word: str, tones: str) -> list[str]:
    """A word's pinyin. Many characters have several readings, and the word decides. One with none stays."""
    from pypinyin import Style, lazy_pinyin

    style = {"marks": Style.TONE, "digits": Style.TONE2, "none": Style.NORMAL}[tones]
    readings = (lazy_pinyin(part, style, errors=list) for part in _in_parts(word))  # type: ignore[arg-type]
    return list(chain.from_iterable(readings))


def _in_parts(word: str) -> list[str]:
    """A long word, cut where pypinyin would cut it. On the whole of it, pypinyin takes quadratic time."""
    from pypinyin.core import Pinyin

    parts, start = [], 0
    while len(word) - start > _WINDOW:
        end = start + _WINDOW
        for phrase in Pinyin().seg(word[start:end]):
            if start >= end - _MARGIN:  # From here, a phrase might go on past the window.
                break
            parts.append(phrase)
            start += len(phrase)
    return [*parts, word[start:]]


@cache
def _segmenter() -> Callable[[str], list[str]]:
    import rjieba

    return rjieba.cut


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
