"""Tokenised rows, as training takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from textcnn.data.splits import Split
from textcnn.runtime.seen import SeenTexts, text_hashes
from textcnn.runtime.task import Task
from textcnn.runtime.text.packed import Packed

if TYPE_CHECKING:
    from textcnn.vectors.tables import WordVectors


@dataclass(frozen=True)
class Examples:
    texts: Packed
    targets: np.ndarray
    raw_texts: np.ndarray | None = None  # only under augment.every_epoch. A row of the pool has None.
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # in any unit. By default, all are 1.

    def __post_init__(self) -> None:
        if not len(self.weights):
            object.__setattr__(self, "weights", np.ones(len(self)))

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Examples":
        raw_texts = None if self.raw_texts is None else self.raw_texts[rows]
        return Examples(self.texts.take(rows), self.targets[rows], raw_texts, self.weights[rows])


@dataclass(frozen=True)
class Corpus:
    task: Task
    words: Sequence[str]  # what the examples' ids stand for
    examples: Examples
    origins: np.ndarray  # the row that each was made from: itself, unless it is augmented
    text_ids: np.ndarray  # Copies of a text, and the rows made from them, share one.
    vectors: Sequence["WordVectors"] = ()  # tables to concatenate
    columns: Sequence[str] = ()  # that held the text
    label_columns: Sequence[str] = ()
    pool: Packed = field(default_factory=lambda: Packed.join([]))  # the unlabelled texts, all different
    text_hashes: np.ndarray = field(default_factory=lambda: text_hashes([]))  # of the labelled rows, which come first
    # For a teacher: the labelled rows and then the pool, as they came and as its encoder's [rows, 2, width] vectors.
    raw_texts: Sequence[str] = ()
    encodings: np.ndarray = field(default_factory=lambda: np.empty(0))

    def with_augmented_rows(self, split: Split) -> Split:
        """Adds the rows that were made from its own training rows, and from no others."""
        is_augmented = self.origins != np.arange(len(self.origins))
        added = np.flatnonzero(is_augmented & np.isin(self.origins, split.train))
        return replace(split, train=np.concatenate((split.train, added)))

    def with_held_out_rows(self, rows: np.ndarray) -> np.ndarray:
        """These rows, and all others but the augmented ones."""
        return np.union1d(rows, self.originals(np.arange(len(self.origins))))

    def with_pool_rows(self, split: Split, probabilities: np.ndarray) -> "Corpus":
        """With the split's pool after the examples, under soft targets. Each weighs as the average training row."""
        rows, weights = split.pool, self.examples.weights
        weights = np.append(weights, np.full(len(rows), weights[split.train].mean()))
        texts, added = self.examples.texts, self.pool.take(rows)
        joined = Packed.from_lengths(np.append(texts.ids, added.ids), np.append(texts.lengths, added.lengths))
        targets = np.concatenate((self.task.as_matrix(self.examples.targets), probabilities), dtype=np.float32)
        origins = np.append(self.origins, len(texts) + np.arange(len(rows)))
        text_ids = np.append(self.text_ids, self.text_ids.max() + 1 + np.arange(len(rows)))
        raw_texts = self.examples.raw_texts
        if raw_texts is not None:
            raw_texts = np.append(raw_texts, np.full(len(rows), None))
        return replace(self, examples=Examples(joined, targets, raw_texts, weights), origins=origins, text_ids=text_ids)

    def pool_rows(self, split: Split) -> np.ndarray:
        """Where the split's pool is in `raw_texts` and `encodings`."""
        return len(self.raw_texts) - len(self.pool) + split.pool

    def seen_texts(self, rows: np.ndarray) -> SeenTexts:
        """Of the labelled texts among these rows."""
        return SeenTexts.of(self.text_hashes[rows[rows < len(self.text_hashes)]])

    def originals(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.origins[rows] == rows]
