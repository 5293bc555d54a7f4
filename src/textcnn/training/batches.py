"""Packed batches. Their order and their randomness depend on the seed and the epoch alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from textcnn.config.schema import Settings
from textcnn.runtime.registry import family_of
from textcnn.runtime.task import Task, relative
from textcnn.runtime.text.packed import Packed
from textcnn.training.corpus import Examples
from textcnn.training.noise import Augmenter, Filler

VALIDATION_BATCH_TOKENS = 16_384


class Batch(NamedTuple):
    """One process's part of a batch."""

    ids: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray  # [texts, classes]
    row_weights: np.ndarray  # [texts], with a mean of 1 over an epoch
    weight: float  # of each text's loss, so that the mean over processes is the whole batch's mean
    all_ids: np.ndarray  # of every process
    seed: int = 0  # of its dropout, so that a resumed fit draws what an unbroken one would
    epochs_done: float = 0  # before this step

    @property
    def texts(self) -> Packed:
        return Packed(self.ids, self.offsets)


@dataclass
class TrainingBatches:
    """Yields lists of batches: the steps of one call of `training_step`. Lightning can resume it within an epoch."""

    examples: Examples
    task: Task
    settings: Settings
    rank: int = 0
    world_size: int = 1
    filler: Filler | None = None
    augmenter: Augmenter | None = None
    steps_per_call: int = 1
    epoch: int = 0
    step: int = 0  # within the epoch

    def __post_init__(self) -> None:
        self.examples = replace(self.examples, weights=relative(self.examples.weights))

    @property
    def rows_per_epoch(self) -> int:
        trainer, rows = self.settings.trainer, len(self.examples)
        if trainer.epoch_steps:
            return trainer.epoch_steps * trainer.batch_size
        steps_per_pass = ceil(rows / trainer.batch_size)
        passes = ceil(family_of(self.settings.model.name).min_epoch_steps / steps_per_pass)
        return passes * rows

    @property
    def steps_per_epoch(self) -> int:
        return ceil(self.rows_per_epoch / self.settings.trainer.batch_size)

    def __len__(self) -> int:
        return ceil(self.steps_per_epoch / self.steps_per_call)

    def __iter__(self) -> Iterator[list[Batch]]:
        order, steps = self._order(), self.steps_per_epoch
        while self.step < steps:
            first, self.step = self.step, min(self.step + self.steps_per_call, steps)
            yield [self._batch(order, step, self.epoch + step / steps) for step in range(first, self.step)]
        self.step = 0

    @property
    def sampler(self) -> Self:
        """Lightning tells a loader's sampler when an epoch starts."""
        return self

    def set_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.step = epoch, 0

    def state_dict(self) -> dict[str, int]:
        return {"epoch": self.epoch, "step": self.step}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.epoch, self.step = state["epoch"], state["step"]

    def _order(self) -> np.ndarray:
        rng = np.random.default_rng([self.settings.seed, self.epoch])
        rows, size = len(self.examples), self.rows_per_epoch
        if not self.settings.trainer.balanced_batches:
            return np.concatenate([rng.permutation(rows) for _ in range(ceil(size / rows))])[:size]
        _, strata, counts = np.unique(self.task.strata(self.examples.targets), return_inverse=True, return_counts=True)
        chances = 1 / counts[strata]
        return rng.choice(rows, size, p=chances / chances.sum())

    def _batch(self, order: np.ndarray, step: int, epochs_done: float) -> Batch:
        seed, trainer = self.settings.seed, self.settings.trainer
        start = step * trainer.batch_size
        examples = self.examples.take(order[start : start + trainer.batch_size])
        rng = np.random.default_rng([seed, self.epoch, start, 1])
        if self.augmenter:
            examples = self.augmenter.alter(examples, rng)
        if self.filler:
            examples = replace(examples, texts=self.filler.add(examples.texts, trainer.filler, rng))
        if trainer.word_dropout:  # A dropped word is the zero vector, as an unknown one is.
            ids = examples.texts.ids
            ids[rng.random(len(ids)) < trainer.word_dropout] = 0
        batch = _shard(examples, self.task, self.rank, self.world_size)
        return batch._replace(seed=hash((seed, self.epoch, step, self.rank)) % 2**63, epochs_done=epochs_done)


class ValidationBatches:
    """Batches of about equal work. Over all processes, each row counts exactly once."""

    def __init__(self, examples: Examples, task: Task, min_tokens: int, rank: int = 0, world_size: int = 1) -> None:
        self.examples = replace(examples, weights=relative(examples.weights))
        self.task, self.rank, self.world_size = task, rank, world_size
        self.rows = examples.texts.batches(VALIDATION_BATCH_TOKENS * world_size, min_tokens) if len(examples) else []

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Batch]:
        for rows in self.rows:
            yield _shard(self.examples.take(rows), self.task, self.rank, self.world_size)


def _shard(batch: Examples, task: Task, rank: int, world_size: int) -> Batch:
    own, weight = batch, world_size / len(batch)
    if rank >= len(batch):  # Every process must take every step, so this one repeats a row that counts for nothing.
        own, weight = batch.take(np.arange(1)), 0
    elif world_size > 1:
        own = batch.take(np.arange(rank, len(batch), world_size))
    return Batch(own.texts.ids, own.texts.offsets, task.as_matrix(own.targets), own.weights, weight, batch.texts.ids)
