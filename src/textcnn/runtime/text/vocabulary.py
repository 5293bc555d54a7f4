"""Numbering tokens. Id 0 is the zero vector: padding, and any word that a model does not know."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from .chinese import is_spellable
from .packed import Packed


def number_tokens(texts: Iterable[Sequence[str]]) -> tuple[list[str], Packed]:
    """Every distinct token, and the texts as places in that list."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = array("i"), []
    for tokens in texts:
        ids.extend(map(places.__getitem__, tokens))
        lengths.append(len(tokens))
    return list(places), Packed.from_lengths(np.frombuffer(ids, np.int32), lengths)


class Vocabulary:
    def __init__(self, words: Sequence[str], spell_unknown: bool = False) -> None:
        self.words, self.spell_unknown = words, spell_unknown
        self._ids = dict(zip(words, count(1)))
        self.blanks = [self._ids[blank] for blank in " \n" if blank in self._ids]  # of a character tokenizer

    def ids(self, tokens: Iterable[str]) -> "array[int]":
        if self.spell_unknown:
            tokens = [piece for token in tokens for piece in self.pieces(token)]
        return array("i", [self._ids.get(token, 0) for token in tokens])

    def knows(self, texts: Packed) -> np.ndarray:
        """Which texts have a token of the vocabulary. Whitespace does not count."""
        ids = texts.ids * ~np.isin(texts.ids, self.blanks) if self.blanks else texts.ids
        known_before = ids.nonzero()[0].searchsorted(texts.offsets)
        return known_before[1:] > known_before[:-1]

    def pieces(self, token: str) -> Sequence[str]:
        """The token, or its characters where an unknown Chinese word is spelled out."""
        return token if self.spell_unknown and token not in self._ids and is_spellable(token) else (token,)
