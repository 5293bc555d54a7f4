"""What all sources of word vectors have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from textcnn.config.schema import VectorSettings
from textcnn.data.language import languages
from textcnn.runtime.errors import listing, require
from textcnn.runtime.text.chinese import HAN
from textcnn.runtime.text.tokenizers import Tokenizer


class WordVectors(Protocol):
    """A source of pretrained word vectors."""

    dim: int

    @property
    def common_words(self) -> list[str]:
        """Words to add to the vocabulary, so that a model knows words that its training texts lack."""

    def lookup(self, words: Sequence[str]) -> Mapping[str, np.ndarray]:
        """A mapping that holds each of these words that has a vector. It may hold others too."""


class ExtraWords:
    """The rule by which a source chooses its `common_words`. Both tables of a pair follow the same one."""

    def __init__(self, settings: VectorSettings, tokenizer: Tokenizer) -> None:
        self.limit = settings.extra_words
        self.language = settings.language
        self._chinese_only = settings.chinese_only
        self.tokenizer = tokenizer
        if self.language:
            known = languages()
            require(self.language in known, f"vectors.language={self.language}: choose from {listing(known, 50)}.")

    def is_of_script(self, entry: str) -> bool:
        return bool(HAN.fullmatch(entry) if self._chinese_only else entry)

    def as_token(self, entry: str) -> str | None:
        """A source's entry as the model's tokenizer spells it. None if that changes more than its letter case."""
        if not self.is_of_script(entry):
            return None
        tokens = self.tokenizer(entry)
        return tokens[0] if len(tokens) == 1 and tokens[0].lower() == entry.lower() else None

    def choose(self, entries: Iterable[str]) -> list[str]:
        """The first distinct tokens among the entries, up to the limit."""
        chosen: dict[str, None] = {}
        for token in filter(None, map(self.as_token, entries)):
            if len(chosen) == self.limit:
                break
            chosen[token] = None
        return list(chosen)
