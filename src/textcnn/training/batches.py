"""Packed batches. Their order depends on the seed and the epoch alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np

from textcnn.data.targets import strata
from textcnn.runtime.text.packed import Packed
from textcnn.training.progress import Progress

VALIDATION_BATCH_TOKENS = 16_384


@dataclass(frozen=True)
class Examples:
    texts: Packed
    labels: np.ndarray  # each text's class, or [texts, classes] booleans

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.texts.take(rows), self.labels[rows])


class Batch(NamedTuple):
    """One process's part of a batch."""

    texts: Packed
    labels: np.ndarray
    weight: float  # of each text's loss, so that the mean over processes is the whole batch's mean
    all_ids: np.ndarray  # of every process


def _share(batch: Examples, rank: int, world_size: int) -> Batch:
    # Every process must take every step, so one without a row repeats a row that counts for nothing.
    has_rows = rank < len(batch)
    own = (
        batch if world_size == 1 else batch.take(np.arange(rank, len(batch), world_size) if has_rows else np.arange(1))
    )
    return Batch(own.texts, own.labels, has_rows * world_size / len(batch), batch.texts.ids)


@dataclass(frozen=True)
class TrainingBatches:
    """What is left of the current epoch."""

    examples: Examples
    batch_size: int
    seed: int
    progress: Progress
    rank: int = 0
    world_size: int = 1
    epoch_steps: int | None = None
    balanced: bool = False
    at_once: int = 1
    word_dropout: float = 0.0

    def __iter__(self) -> Iterator[list[Batch]]:
        order = self._order(np.random.default_rng([self.seed, self.progress.epoch]))
        starts = range(self.progress.step * self.batch_size, len(order), self.batch_size)
        batches = (self._batch(order, start) for start in starts)
        while some := list(islice(batches, self.at_once)):
            yield some

    def _batch(self, order: np.ndarray, start: int) -> Batch:
        examples = self.examples.take(order[start : start + self.batch_size])
        if self.word_dropout:  # A dropped word is the zero vector, as an unknown one is.
            ids = examples.texts.ids
            ids[
                np.random.default_rng([self.seed, self.progress.epoch, start, 1]).random(len(ids)) < self.word_dropout
            ] = 0
        return _share(examples, self.rank, self.world_size)

    def _order(self, rng: np.random.Generator) -> np.ndarray:
        rows = len(self.examples)
        size = self.epoch_steps * self.batch_size if self.epoch_steps else rows
        if not self.balanced:
            return np.concatenate([rng.permutation(rows) for _ in range(ceil(size / rows))])[:size]
        _, classes, counts = np.unique(strata(self.examples.labels), return_inverse=True, return_counts=True)
        chances = 1 / counts[classes]
        return rng.choice(len(chances), size, p=chances / chances.sum())


@dataclass(frozen=True)
class ValidationBatches:
    """Batches of about equal work. Over all processes, each row counts exactly once."""

    examples: Examples
    rank: int = 0
    world_size: int = 1
    least_work: int = 1  # of a text, in tokens

    def __iter__(self) -> Iterator[Batch]:
        work = np.cumsum(np.maximum(self.examples.texts.lengths, self.least_work)) // (
            VALIDATION_BATCH_TOKENS * self.world_size
        )
        for rows in np.split(np.arange(len(self.examples)), np.flatnonzero(np.diff(work)) + 1):
            yield _share(self.examples.take(rows), self.rank, self.world_size)
