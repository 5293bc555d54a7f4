"""Tokenizers. Each splits at whitespace first, so the tokens of a chunk can be cached."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import regex

from textcnn.errors import require
from textcnn.settings import TokenizerSettings

Value = TypeVar("Value")


class ChunkCache(dict[str, Value]):
    """A function's results for short chunks, in bounded memory. A hit runs no Python code."""

    def __init__(self, function: Callable[[str], Value]) -> None:
        self.function = function

    def __missing__(self, chunk: str) -> Value:
        value = self.function(chunk)
        if len(chunk) <= 32:
            if len(self) >= 200_000:
                self.clear()
            self[chunk] = value
        return value


class Tokenizer:
    english_only = False

    def __init__(self, settings: TokenizerSettings) -> None:
        self.settings = settings
        self._cache = ChunkCache(self.split)

    def __call__(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._cache.__getitem__, self.chunks(text))))

    chunks: Callable[[str], list[str]] = staticmethod(str.split)

    def split(self, chunk: str) -> list[str]:
        """The tokens of a chunk, which holds no whitespace."""
        raise NotImplementedError

    def fold(self, text: str) -> str:
        return text.lower() if self.settings.lowercase else text

    def check_script(self, texts: Sequence[str]) -> None:
        """Refuse texts that this tokenizer would erase or leave unsplit."""
        if self.english_only:
            letters = regex.sub(r"\P{L}+", "", "".join(text[:200] for text in texts[:: len(texts) // 2000 + 1]))
            foreign = len(regex.sub(r"\p{Latin}+", "", letters)) / max(len(letters), 1)
            require(
                foreign < 0.1,
                f"tokenizer={self.settings.name} reads English only, but {foreign:.0%} of these letters "
                "are not Latin. Use tokenizer=word.",
            )


class WordTokenizer(Tokenizer):
    """Words, punctuation and emoji of any script. Chinese is segmented."""

    _TOKEN = regex.compile(
        r"""
        (?(DEFINE)(?P<letter>[\w--[\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}]]))
          (?P<email> [a-z0-9][a-z0-9._%+\-]{0,63} @ [a-z0-9\-]{1,63} (?:\.[a-z0-9\-]{1,63})+ )
        | (?P<number> \d (?:[\-./]?\d){5,} )
        | (?P<chinese> \p{Han}+ )
        | \d{1,5} (?:[.,:]\d{1,3})+ (?!\d)
        | n't\b | '(?:s|m|d|re|ve|ll)\b
        | (?: (?!n't\b|\d{6}) (?&letter) )+
        | \X  # Punctuation, emoji, and scripts that put no spaces between words.
        """,
        regex.VERBOSE | regex.IGNORECASE | regex.VERSION1,
    )
    _INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
    _RESPELLING = _INVISIBLE | str.maketrans("‘’“”", "''\"\"")

    def split(self, chunk: str) -> list[str]:
        if chunk.isascii():
            if chunk.isalpha():
                return [self.fold(chunk)]
        else:
            chunk = unicodedata.normalize("NFKC", chunk.translate(self._RESPELLING))
        tokens: list[str] = []
        for match in self._TOKEN.finditer(self.fold(chunk)):
            if match.lastgroup == "chinese":
                tokens += self.segment(match[0])
            elif match.lastgroup:
                tokens.append(f"<{match.lastgroup}>")  # A shipped vocabulary must hold no private ids.
            elif not match[0].isspace():
                tokens.append(match[0])
        return tokens

    def segment(self, chinese: str) -> list[str]:
        import rjieba  # Loads its dictionary, which English never needs.

        return rjieba.cut(chinese)


class KimTokenizer(Tokenizer):
    """The cleaning of Kim (2014): ASCII words, English clitics and five punctuation marks."""

    english_only = True
    _TOKEN = regex.compile(r"[(),!?]|[A-Za-z0-9'`](?:(?!'s|'ve|n't|'re|'d|'ll)[A-Za-z0-9'`])*")

    def split(self, chunk: str) -> list[str]:
        return [self.fold(token) for token in self._TOKEN.findall(chunk)]


class BasicEnglishTokenizer(Tokenizer):
    """The same tokens as torchtext's `basic_english`."""

    english_only = True
    _TOKEN = regex.compile(r"['.,()!?]|[^'.,()!?;:]+")

    def chunks(self, text: str) -> list[str]:
        return self.fold(text).replace('"', "").replace("<br />", " ").split()

    def split(self, chunk: str) -> list[str]:
        return self._TOKEN.findall(chunk)


_TOKENIZERS = {"word": WordTokenizer, "kim": KimTokenizer, "basic_english": BasicEnglishTokenizer}


def build_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    return _TOKENIZERS[settings.name](settings)
