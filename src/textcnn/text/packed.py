"""Many texts' token ids in one array, without padding."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: np.ndarray) -> "Packed":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        ends = np.cumsum(lengths)
        places = np.repeat(starts - (ends - lengths), lengths)
        places += np.arange(len(places))
        return Packed(self.ids[places], np.concatenate(([0], ends)))

    def renumber(self, new_ids: np.ndarray) -> "Packed":
        return Packed(new_ids[self.ids], self.offsets)
