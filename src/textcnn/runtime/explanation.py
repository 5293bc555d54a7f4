"""Which phrases drove a prediction."""

import html
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from .settings import TokenizerSettings
from .task import Label
from .text.spans import Span, token_spans
from .text.tokenizers import Tokenizer, build_tokenizer

MAX_OCCLUSIONS = 100


@dataclass(frozen=True)
class Phrase:
    text: str
    start: int
    end: int
    weight: float  # what it adds to the label's logit


@dataclass(frozen=True)
class Explanation:
    """For a TextCNN, `bias` and the phrases' weights add up to `logit`."""

    text: str
    label: Label
    logit: float
    bias: float
    phrases: list[Phrase]  # strongest first; they may overlap

    def strongest(self, most: int = 3) -> list[Phrase]:
        """The phrases that speak most for the label, without overlaps."""
        chosen: list[Phrase] = []
        for phrase in self.phrases:
            is_apart = all(phrase.end <= other.start or other.end <= phrase.start for other in chosen)
            if is_apart and len(chosen) < most and phrase.weight > max(self.phrases[0].weight / 4, 0):
                chosen.append(phrase)
        return chosen

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The text, cut into what to highlight and what not to."""
        done = 0
        for phrase in sorted(self.strongest(), key=lambda phrase: phrase.start):
            yield from ((self.text[done : phrase.start], False), (phrase.text, True))
            done = phrase.end
        yield self.text[done:], False

    def __repr__(self) -> str:
        phrases = ", ".join(f"{phrase.text!r} {phrase.weight:+.2f}" for phrase in self.strongest())
        return f"<Explanation of {self.label!r}: {phrases or 'no phrase speaks for it'}>"

    def _repr_html_(self) -> str:
        """How a notebook shows it. The classes keep MathJax from reading what lies between two dollar signs."""
        pieces = [(html.escape(piece), is_marked) for piece, is_marked in self.pieces()]
        text = "".join(f"<mark>{piece}</mark>" if is_marked else piece for piece, is_marked in pieces)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><strong>{html.escape(str(self.label))}</strong>'
            f'<p dir="auto" style="white-space: pre-wrap">{text}</p></div>'
        )


def from_windows(
    text: str, spans: Sequence[Span], starts: np.ndarray, widths: np.ndarray, terms: np.ndarray
) -> list[Phrase]:
    """Each filter's term goes to the text under its winning window, which starts at a token or in the padding."""
    # Many filters choose the same window, so their terms are added up first.
    first, stride = int(starts.min()), int(widths.max()) + 1
    by_window = np.bincount((starts - first) * stride + widths, terms)
    chosen = by_window.nonzero()[0]
    weights: defaultdict[Span, float] = defaultdict(float)
    for window, term in zip(chosen.tolist(), by_window[chosen].tolist(), strict=True):
        start, width = first + window // stride, window % stride
        if covered := spans[max(start, 0) : max(start + width, 0)]:
            weights[min(covered)[0], max(covered)[1]] += term
    return _ranked(text, weights)


def runs_of_words(text: str, tokenizer: Tokenizer) -> list[Span]:
    """What occlusion blanks out in turn: each word that the model reads, or runs of words in a long text."""
    if tokenizer.settings.plugin:
        start, end = 0, len(text)
    elif read := token_spans(tokenizer, text):
        start, end = min(read)[0], max(read)[1]
    else:
        return []
    by_word = build_tokenizer(TokenizerSettings(version=tokenizer.settings.version))
    words = [(start + a, start + b) for a, b in token_spans(by_word, text[start:end])]
    size = max(ceil(len(words) / MAX_OCCLUSIONS), 1)
    runs = [words[n : n + size] for n in range(0, len(words), size)]
    return [(run[0][0], run[-1][1]) for run in runs]


def by_occlusion(text: str, runs: list[Span], logits: Callable[[list[str]], np.ndarray]) -> list[Phrase]:
    """How far the logit falls when each run is blanked out."""
    if not runs:
        return []
    first, last = runs[0][0], runs[-1][1]
    blanked = [text[first:start] + " " * (end - start) + text[end:last] for start, end in runs]
    whole, *without = logits([text[first:last], *blanked])
    return _ranked(text, {run: float(whole - logit) for run, logit in zip(runs, without, strict=True)})


def _ranked(text: str, weights: dict[Span, float]) -> list[Phrase]:
    phrases = [Phrase(text[start:end], start, end, weight) for (start, end), weight in weights.items()]
    return sorted(phrases, key=lambda phrase: -phrase.weight)
