"""Tokenizers. Each first cuts a text into chunks, mostly at whitespace, so that a chunk's tokens can be cached."""

import re
import string
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TypeVar, cast

import regex

from ..errors import UserError, require
from ..plugins import TARGET, as_function
from ..settings import TokenizerSettings
from . import chinese
from .unicode import GRAPHEME, nfkc

Value = TypeVar("Value")
Tokens = TypeVar("Tokens", list[str], list[tuple[int, int]], "array[int]")

# Prediction asks for a text to be masked only if it has this many digits with no letter between them.
MIN_MASKED_DIGITS = 6

_INVISIBLE = dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
# NFKC would narrow the full-width marks too, but it is six times faster on a line that it need not change.
_RESPELLING = _INVISIBLE | dict(zip("‘’“”，！？；：（）～", "''\"\",!?;:()~", strict=True))
_RESPELLED = re.compile(f"[{''.join(_RESPELLING)}]")  # Substituting is faster than `translate`.
_OTHER_WHITESPACE = re.compile(r"[^\S\n]")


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

    def chunks(self, text: str) -> Iterable[str]:
        return self.mask(text).split()

    def split(self, chunk: str) -> list[str]:
        """The tokens of a chunk."""
        raise NotImplementedError

    def split_all(self, stretches: Iterable[str]) -> list[str | None]:
        """The tokens of many masked stretches of a line, with None after each stretch."""
        return [token for stretch in stretches for token in (*chain(*map(self.split, stretch.split())), None)]

    def within_limits(self, text: str, tokenise: Callable[[str], Tokens]) -> Tokens:
        """The tokens, or their ids, that a network gets: the first ones, or the last ones backwards."""
        settings = self.settings
        most = settings.max_characters or len(text)
        tokens = tokenise(text[-most:])[::-1] if settings.reverse else tokenise(text[:most])
        kept = tokens[: settings.length]
        self.texts_cut += len(text) > most or len(kept) < len(tokens)
        return kept

    def fold(self, text: str) -> str:
        if not self.settings.lowercase:
            return text
        if self.settings.language == "tr":
            text = text.replace("I", "ı")
        if self.settings.version == 1:
            return text.lower()
        return text.lower().replace("i\u0307", "i")  # Python lowercases İ as an i with a second dot.

    def normalise(self, text: str) -> str:
        """One spelling for full-width and traditional forms, curly quotes and letter case."""
        if not text.isascii():
            text = _RESPELLED.sub(lambda match: _RESPELLING[match[0]], text)
            text = nfkc(text)
            if self.settings.language != "ja":  # In Japanese, 機 and 机 are different words.
                text = chinese.simplify(text)
        return self.fold(text)

    def mask(self, text: str) -> str:
        """What is done to a text before it is cut into chunks. Every character keeps its place."""
        return text

    def check_script(self, texts: Sequence[str]) -> None:
        """Refuse texts that this tokenizer would erase or leave unsplit."""
        if self.english_only:
            letters = regex.sub(r"\P{L}+", "", sample_text(texts))
            foreign = len(regex.sub(r"\p{Latin}+", "", letters)) / max(len(letters), 1)
            require(
                foreign < 0.1,
                f"tokenizer={self.settings.name} reads English only, but {foreign:.0%} of these letters "
                "are not Latin. Use tokenizer=word, tokenizer=char or tokenizer=pinyin.",
            )


def sample_text(texts: Sequence[str]) -> str:
    """The first 200 characters of up to 2,000 texts, spread evenly over them."""
    return "\n".join(text[:200] for text in texts[:: len(texts) // 2000 + 1])


# These are pasted in, since calling them as groups would make the pattern three times slower.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_NUMBER = r"\d (?:[\-./,_]?\d){5,}"
_EMAIL = r"LETTER [LETTER.%+'\-]{0,63}+ @ [LETTER\-]{1,63}+ (?:\.[LETTER\-]{1,63}+)+".replace("LETTER", _LETTER)
_FLAGS = regex.VERBOSE | regex.VERSION1  # Ignoring case throughout would be slow too.


def _word_pattern(run: str) -> regex.Pattern[str]:
    return regex.compile(
        rf"""
          \n | [a-zß-öø-ÿ]++ (?=[a-z.\-]{{0,30}}+ [\n!?,:)])  # Only for speed: the rules below match the same.
        | {run} | {_EMAIL} | {_NUMBER}
        | \d{{1,5}} (?:[.,:]\d{{1,3}})+ (?!\d)
        | (?i: n't\b | '(?:s|m|d|re|ve|ll)\b )
        | (?: (?!(?i:n't)\b|{_NUMBER}) {_LETTER} )+
        | {GRAPHEME.pattern}  # Punctuation, emoji, and scripts that put no spaces between words.
        """,
        _FLAGS,
    )


class WordTokenizer(Tokenizer):
    """Words, punctuation and emoji of any script. Chinese is segmented."""

    _TOKEN = _word_pattern(r"\p{Han}+")
    # Under `subwords`, the vocabulary cuts what is written without spaces, and not jieba or the grapheme rule.
    _TOKEN_OR_RUN = _word_pattern(f"[{_UNSPACED}]+")
    _PRIVATE = regex.compile(f"(?P<email>{_EMAIL})|(?P<number>{_NUMBER})", _FLAGS)

    # Six digits or more, in groups: 4111 1111 1111 1111, (020) 7946 - 0958. `re` scans faster than `regex`.
    _GROUPED_NUMBER = re.compile(r"\d(?:(?:[-./,_]|\)?[ \xa0\u2009\u202f\u3000]{1,2}(?:[-–(] ?)?)?\d){5,}")

    def mask(self, text: str) -> str:
        """Close up a long number that is typed with spaces, so that it becomes one placeholder."""
        if self.settings.version == 1:
            return text
        return self._GROUPED_NUMBER.sub(_zeros, text)

    def split(self, chunk: str) -> list[str]:
        if chunk.isascii() and chunk.isalpha():
            return [self.fold(chunk)]
        return cast(list[str], self._split_lines(chunk))

    def split_all(self, stretches: Iterable[str]) -> list[str | None]:
        # Some spaces join the mark that follows them, and a tab never does.
        return self._split_lines(_OTHER_WHITESPACE.sub("\t", "\n".join([*stretches, ""])))

    def _split_lines(self, lines: str) -> list[str | None]:
        """With None for a line end. Each library is called once, since a call costs more than its work on a word."""
        subwords = self.settings.subwords
        matches = (self._TOKEN_OR_RUN if subwords else self._TOKEN).findall(self.normalise(lines))
        runs = [] if subwords or lines.isascii() else chinese.runs_among(matches)
        words = self.segment("\n".join([*runs, ""])) if runs else []
        distinct_runs, start = set(runs), 0
        tokens: list[str | None] = []
        for match in matches:
            if match == "\n":
                tokens.append(None)
            elif match in distinct_runs:
                end = words.index("\n", start)
                tokens += words[start:end]
                start = end + 1
            elif len(match) > 4 and not match.isalpha() and (private := self._PRIVATE.fullmatch(match)):
                tokens.append(self.placeholder(private))
            elif not match.isspace():
                tokens.append(match)
        return tokens

    def placeholder(self, match: regex.Match[str]) -> str:
        """A shipped vocabulary must hold no e-mail address, nor a phone, card or order number."""
        return f"<{match.lastgroup}>"

    def segment(self, run: str) -> list[str]:
        return chinese.segment(run)


def _zeros(number: re.Match[str]) -> str:
    return "0" * len(number[0])


class PinyinTokenizer(WordTokenizer):
    """As `word`, with Chinese as syllables; or all of it as letters, with spaces between the syllables."""

    def chunks(self, text: str) -> Iterable[str]:
        chunks = super().chunks(text)
        if not self.settings.letters:
            return chunks
        return " ".join(chain.from_iterable(map(self.syllables, chunks)))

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
        text = text.lower() if self.settings.lowercase else text
        return text.replace('"', "")

    def chunks(self, text: str) -> list[str]:
        return self.normalise(text).replace("<br />", " ").split()

    def split(self, chunk: str) -> list[str]:
        return self._TOKEN.findall(chunk)


class PluginTokenizer(Tokenizer):
    """The user's own function from a text to its tokens."""

    def __init__(self, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        self._plugin = settings.plugin or {}
        self._tokenise = as_function(self._plugin)

    def chunks(self, text: str) -> list[str]:
        result = self._tokenise(text)
        is_sequence = isinstance(result, Iterable) and not isinstance(result, str)
        tokens = list(result) if is_sequence else []
        if not is_sequence or not all(isinstance(token, str) for token in tokens):
            raise UserError(f"{self._plugin[TARGET]} must return a list of strings, and not {result!r:.60}")
        return tokens

    def split(self, chunk: str) -> list[str]:
        return [chunk]

    def normalise(self, text: str) -> str:
        return text


_TOKENIZERS: dict[str, type[Tokenizer]] = {
    "word": WordTokenizer,
    "char": CharTokenizer,
    "pinyin": PinyinTokenizer,
    "alphabet": AlphabetTokenizer,
    "kim": KimTokenizer,
    "basic_english": BasicEnglishTokenizer,
}


def build_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    if settings.plugin:
        return PluginTokenizer(settings)
    return _TOKENIZERS[settings.name](settings)
