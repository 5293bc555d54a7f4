"""Tokenised rows, as training takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from textcnn.data.splits import Split
from textcnn.data.targets import Task
from textcnn.runtime.text.packed import Packed

if TYPE_CHECKING:
    from textcnn.vectors.tables import WordVectors


@dataclass(frozen=True)
class Examples:
    texts: Packed
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.texts.take(rows), self.targets[rows])


@dataclass(frozen=True)
class Corpus:
    task: Task
    words: Sequence[str]  # what the examples' ids stand for
    examples: Examples
    origins: np.ndarray  # the row that each was made from: itself, unless it is augmented
    text_ids: np.ndarray  # Copies of a text, and the rows made from them, share one.
    vectors: Sequence["WordVectors"] = ()  # tables to concatenate
    columns: Sequence[str] = ()  # that held the text

    def with_augmented_rows(self, split: Split) -> Split:
        """Adds the rows that were made from its own training rows, and from no others."""
        is_augmented = self.origins != np.arange(len(self.origins))
        added = np.flatnonzero(is_augmented & np.isin(self.origins, split.train))
        return replace(split, train=np.concatenate((split.train, added)))

    def originals(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.origins[rows] == rows]
