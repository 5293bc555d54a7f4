"""Many texts' token ids in one array, without padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Packed:
    ids: np.ndarray  # int32 [tokens]
    offsets: np.ndarray  # int64 [texts + 1]: text i is ids[offsets[i] : offsets[i + 1]]

    @classmethod
    def from_lengths(cls, ids: np.ndarray, lengths: Sequence[int] | np.ndarray) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(ids, offsets)

    @classmethod
    def from_spans(cls, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Self:
        """Text i is `ids[starts[i] : starts[i] + lengths[i]]`."""
        ends = np.cumsum(lengths)
        places = np.repeat(starts - (ends - lengths), lengths)
        places += np.arange(len(places))
        return cls(ids[places], np.concatenate(([0], ends)))

    @classmethod
    def join(cls, texts: Sequence[Sequence[int]]) -> Self:
        return cls.from_lengths(np.fromiter(chain.from_iterable(texts), np.int32), list(map(len, texts)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: np.ndarray) -> "Packed":
        starts = self.offsets[rows]
        return Packed.from_spans(self.ids, starts, self.offsets[rows + 1] - starts)

    def batches(self, tokens: int, min_tokens: int) -> list[np.ndarray]:
        """The rows, in order, in runs of about so many tokens. A shorter text counts as `min_tokens`."""
        batch_numbers = np.cumsum(np.maximum(self.lengths, min_tokens)) // tokens
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(batch_numbers)) + 1)

    def expand(self, replacements: "Packed") -> "Packed":
        """With id i replaced by the ids of `replacements`' text i, of which there is at least one."""
        if len(replacements.ids) == len(replacements):
            return Packed(replacements.ids[self.ids], self.offsets)
        tokens = replacements.take(self.ids)
        return Packed(tokens.ids, tokens.offsets[self.offsets])
