"""Tokenizers. Each first cuts a text into chunks, mostly at whitespace, so that a chunk's tokens can be cached."""

import string
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

import regex

from ..errors import require
from ..settings import TokenizerSettings
from . import chinese

Value = TypeVar("Value")
Tokens = TypeVar("Tokens", list[str], list[tuple[int, int]], "array[int]")

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_RESPELLING = _INVISIBLE | str.maketrans("‘’“”", "''\"\"")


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
    alphabet: str | None = None  # the vocabulary, where it does not come from the data

    def __init__(self, settings: TokenizerSettings) -> None:
        self.settings = settings
        self.can_cut = bool(settings.length or settings.max_characters or settings.reverse)
        self.texts_cut = 0
        self._cache = ChunkCache(self.split)

    def __call__(self, text: str) -> list[str]:
        return self.within_limits(text, self._tokens) if self.can_cut else self._tokens(text)

    def _tokens(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._cache.__getitem__, self.chunks(text))))

    chunks: Callable[[str], Iterable[str]] = staticmethod(str.split)

    def split(self, chunk: str) -> list[str]:
        """The tokens of a chunk."""
        raise NotImplementedError

    def within_limits(self, text: str, tokenise: Callable[[str], Tokens]) -> Tokens:
        """The tokens, or their ids, that a network gets: the first ones, or the last ones backwards."""
        settings, most = self.settings, self.settings.max_characters or len(text)
        tokens = tokenise(text[-most:] if settings.reverse else text[:most])
        self.texts_cut += len(text) > most or len(tokens) > (settings.length or len(tokens))
        return (tokens[::-1] if settings.reverse else tokens)[: settings.length]

    def fold(self, text: str) -> str:
        return text.lower() if self.settings.lowercase else text

    def normalise(self, text: str) -> str:
        """One spelling for full-width and traditional forms, curly quotes and letter case."""
        if not text.isascii():
            text = chinese.simplify(unicodedata.normalize("NFKC", text.translate(_RESPELLING)))
        return self.fold(text)

    def check_script(self, texts: Sequence[str]) -> None:
        """Refuse texts that this tokenizer would erase or leave unsplit."""
        if self.english_only:
            letters = regex.sub(r"\P{L}+", "", "".join(text[:200] for text in texts[:: len(texts) // 2000 + 1]))
            foreign = len(regex.sub(r"\p{Latin}+", "", letters)) / max(len(letters), 1)
            require(
                foreign < 0.1,
                f"tokenizer={self.settings.name} reads English only, but {foreign:.0%} of these letters "
                "are not Latin. Use tokenizer=word, tokenizer=char or tokenizer=pinyin.",
            )


class WordTokenizer(Tokenizer):
    """Words, punctuation and emoji of any script. Chinese is segmented."""

    _TOKEN = regex.compile(
        r"""
        (?(DEFINE)(?P<letter>[\w--[\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}]]))
          (?P<email> (?&letter) (?:(?&letter)|[.%+'\-]){0,63}+
                     @ (?:(?&letter)|-){1,63}+ (?:\.(?:(?&letter)|-){1,63}+)+ )
        | (?P<number> \d (?:[\-./,_]?\d){5,} )
        | (?P<chinese> \p{Han}+ )
        | \d{1,5} (?:[.,:]\d{1,3})+ (?!\d)
        | n't\b | '(?:s|m|d|re|ve|ll)\b
        | (?: (?!n't\b|(?&number)) (?&letter) )+
        | \X  # Punctuation, emoji, and scripts that put no spaces between words.
        """,
        regex.VERBOSE | regex.IGNORECASE | regex.VERSION1,
    )

    def split(self, chunk: str) -> list[str]:
        if chunk.isascii() and chunk.isalpha():
            return [self.fold(chunk)]
        tokens: list[str] = []
        for match in self._TOKEN.finditer(self.normalise(chunk)):
            if match.lastgroup == "chinese":
                tokens += self.segment(match[0])
            elif match.lastgroup:
                tokens.append(self.placeholder(match))
            elif not match[0].isspace():
                tokens.append(match[0])
        return tokens

    def placeholder(self, match: regex.Match[str]) -> str:
        """A shipped vocabulary must hold no e-mail address, nor a phone, card or order number."""
        return f"<{match.lastgroup}>"

    def segment(self, run: str) -> list[str]:
        return chinese.segment(run)


class PinyinTokenizer(WordTokenizer):
    """As `word`, with Chinese as syllables; or all of it as letters, with spaces between the syllables."""

    def __init__(self, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        if settings.letters:
            self.chunks = lambda text: " ".join(chain.from_iterable(map(self.syllables, text.split())))

    def split(self, chunk: str) -> list[str]:
        return [chunk] if self.settings.letters else self.syllables(chunk)

    def segment(self, run: str) -> list[str]:
        return [syllable for word in chinese.segment(run) for syllable in chinese.syllables(word, self.settings.tones)]

    syllables = WordTokenizer.split


class CharTokenizer(Tokenizer):
    """Every character, with one space for each stretch of whitespace."""

    def chunks(self, text: str) -> str:
        return " ".join(self.normalise(text).split())

    def split(self, chunk: str) -> list[str]:
        return [chunk]


class AlphabetTokenizer(CharTokenizer):
    """The quantisation of Zhang, Zhao and LeCun (2015). Blanks and other characters keep their places, as zeros."""

    def __init__(self, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        if settings.alphabet == "paper":
            letters = string.ascii_lowercase if settings.lowercase else string.ascii_letters
            self.alphabet, self.english_only = f"{letters}{string.digits}{string.punctuation}\n", True

    def chunks(self, text: str) -> str:
        return self.normalise(text).replace("\r\n", "\n")


class KimTokenizer(Tokenizer):
    """The cleaning of Kim (2014): ASCII words, English clitics and five punctuation marks."""

    english_only = True
    _TOKEN = regex.compile(r"[(),!?]|[A-Za-z0-9'`](?:(?!'s|'ve|n't|'re|'d|'ll)[A-Za-z0-9'`])*")

    def split(self, chunk: str) -> list[str]:
        return [self.fold(token) for token in self._TOKEN.findall(chunk)]

    normalise = Tokenizer.fold


class BasicEnglishTokenizer(Tokenizer):
    """The same tokens as torchtext's `basic_english`."""

    english_only = True
    _TOKEN = regex.compile(r"['.,()!?]|[^'.,()!?;:]+")

    def normalise(self, text: str) -> str:
        return self.fold(text).replace('"', "")

    def chunks(self, text: str) -> list[str]:
        return self.normalise(text).replace("<br />", " ").split()

    def split(self, chunk: str) -> list[str]:
        return self._TOKEN.findall(chunk)


_TOKENIZERS = {
    "word": WordTokenizer,
    "char": CharTokenizer,
    "pinyin": PinyinTokenizer,
    "alphabet": AlphabetTokenizer,
    "kim": KimTokenizer,
    "basic_english": BasicEnglishTokenizer,
}


def build_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    return _TOKENIZERS[settings.name](settings)
