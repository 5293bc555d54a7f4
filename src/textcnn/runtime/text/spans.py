"""Where in the original text each token came from."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import regex

from . import chinese
from .tokenizers import BasicEnglishTokenizer, PinyinTokenizer, Tokenizer, WordTokenizer
from .unicode import GRAPHEME

Span = tuple[int, int]


def token_spans(tokenizer: Tokenizer, text: str) -> list[Span]:
    """A span for each token of `tokenizer(text)`."""

    def locate(kept: str) -> list[Span]:
        offset = len(text) - len(kept) if tokenizer.settings.reverse else 0
        return [(offset + start, offset + end) for start, end in _locate(tokenizer, kept)]

    return tokenizer.within_limits(text, locate)


def piece_spans(span: Span, pieces: Sequence[str]) -> list[Span]:
    """A token's span, divided among its pieces. Each gets all of it where normalising has changed its length."""
    start, end = span
    bounds = list(accumulate(map(len, pieces), initial=start))
    if bounds[-1] != end:
        return [span] * len(pieces)
    if (word := "".join(pieces)).isascii():
        return list(pairwise(bounds))
    # A piece may part a letter from its marks, as in Thai, and neither can be shown alone.
    letters = [(start + match.start(), start + match.end()) for match in GRAPHEME.finditer(word) for _ in match[0]]
    return [(letters[first - start][0], letters[last - start - 1][1]) for first, last in pairwise(bounds)]


class _Spellings(WordTokenizer):
    """The same tokens, each as the text spells it."""

    def placeholder(self, match: regex.Match[str]) -> str:
        return match[0]

    def chunks(self, text: str) -> list[str]:
        return text.split()

    def segment(self, run: str) -> list[str]:
        return list(run) if self.settings.name == "pinyin" else super().segment(run)


def _locate(tokenizer: Tokenizer, text: str) -> list[Span]:
    text = tokenizer.mask(text)
    flat, origins = _normalise(tokenizer, text)
    speller = _Spellings(tokenizer.settings) if isinstance(tokenizer, WordTokenizer) else tokenizer
    spans, cursor = [], 0
    for token in chain.from_iterable(map(speller.split, speller.chunks(text))):
        start = flat.find(" " if token.isspace() else token, cursor, cursor + len(token) + 10_000)
        if start < 0:  # Normalising letter by letter can differ from normalising a word.
            start = min(cursor + flat.startswith(" ", cursor), len(flat) - 1)
        cursor = min(start + len(token), len(flat))
        spans.append((origins[start][0], origins[cursor - 1][1]))
    if isinstance(tokenizer, PinyinTokenizer) and tokenizer.settings.letters:
        syllables = chain.from_iterable(map(tokenizer.syllables, text.split()))
        return [span for span, syllable in zip(spans, syllables, strict=True) for _ in f"{syllable} "][:-1]
    return spans


def _normalise(tokenizer: Tokenizer, text: str) -> tuple[str, list[Span]]:
    """The text as the tokenizer sees it, and the span of the original behind each character."""
    if isinstance(tokenizer, BasicEnglishTokenizer):
        text = regex.sub("(?i)<br />", " " * 6, text)
    if text.isascii() and text.isprintable() and len(flat := tokenizer.normalise(text)) == len(text):
        return flat, list(pairwise(range(len(text) + 1)))  # Every character keeps its place.
    pieces: list[str] = []
    origins: list[Span] = []
    for match in GRAPHEME.finditer(text):
        piece = match[0] if chinese.HAN.fullmatch(match[0]) else tokenizer.normalise(match[0])
        pieces.append(piece)
        origins += [match.span()] * len(piece)
    flat = regex.sub(r"[\s\x1c-\x1f]", " ", "".join(pieces))
    # A traditional character's simplified form depends on its word.
    return whole if len(whole := tokenizer.normalise(flat)) == len(flat) else flat, origins
