"""Numbering tokens. Id 0 is the zero vector: padding, and any word that a model does not know."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

import numpy as np

from ..settings import TokenizerSettings
from .chinese import is_spellable
from .packed import Packed
from .unknown import Speller, Splitter

END = -1
SPELLER_WORDS = 10_000  # the commonest. Rarer ones are seldom mistyped, and take time to index.


def number_tokens(texts: Iterable[Sequence[str]]) -> tuple[list[str], Packed]:
    """Every distinct token, and the texts as places in that list."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = array("i"), []
    for tokens in texts:
        ids.extend(map(places.__getitem__, tokens))
        lengths.append(len(tokens))
    return list(places), Packed.from_lengths(np.frombuffer(ids, np.int32), lengths)


class Vocabulary:
    def __init__(self, words: Sequence[str], settings: TokenizerSettings | None = None) -> None:
        """The settings say how an unknown token is read."""
        self.words, self._settings = words, settings or TokenizerSettings()
        self._ids = dict(zip(words, count(1)))
        self.blanks = [self._ids[blank] for blank in " \n" if blank in self._ids]  # of a character tokenizer

    def find(self, word: str) -> int:
        return self._ids.get(word, 0)

    def ids(self, tokens: Iterable[str | None]) -> "array[int]":
        """None, which ends a stretch, is END."""
        ids, get = [], self._ids.get
        for token in tokens:
            if token is None:
                ids.append(END)
            elif known := get(token):
                ids.append(known)
            else:
                for piece in self.pieces(token):
                    ids.append(get(piece, 0))
        return array("i", ids)

    def knows(self, texts: Packed) -> np.ndarray:
        """Which texts have a token of the vocabulary. Whitespace does not count."""
        is_known = texts.ids != 0
        for blank in self.blanks:
            is_known &= texts.ids != blank
        known_before = is_known.nonzero()[0].searchsorted(texts.offsets)
        return known_before[1:] > known_before[:-1]

    def pieces(self, token: str) -> Sequence[str]:
        """What a token is read as: itself, or if it is unknown, its subwords, its characters or a corrected word."""
        settings = self._settings
        if token in self._ids:
            return (token,)
        if settings.subwords:
            return self._splitter.split(token)
        if settings.spell_unknown and is_spellable(token):
            return token
        if settings.correct_typos and Speller.may_be_typo(token):
            return (self._speller.correct(token),)
        return (token,)

    def warm_up(self) -> None:
        """Build the index for unknown words, as the first of them would."""
        if self._settings.subwords:
            _ = self._splitter
        elif self._settings.correct_typos:
            _ = self._speller

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self._ids)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.words[:SPELLER_WORDS], allow_two_edits=self._settings.version < 3)
