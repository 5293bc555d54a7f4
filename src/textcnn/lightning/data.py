"""The data module."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pytorch_lightning as pl
from torch.utils.data import DataLoader

from textcnn.config.compose import compose_settings
from textcnn.config.keys import unused_keys
from textcnn.config.overrides import to_overrides
from textcnn.data.splits import Split
from textcnn.runtime.errors import listing, require
from textcnn.runtime.predictor import BATCH_TEXTS
from textcnn.training.batches import TrainingBatches, ValidationBatches
from textcnn.training.corpus import Examples
from textcnn.training.prepare import LabelledTexts, Prepared, prepare, read_weighted
from textcnn.training.spec import ModelSpec


class TextDataModule(pl.LightningDataModule):
    """Reads, splits and tokenises as `textcnn train FILE OVERRIDE...` does. Under `protocol=cv` it gives one fold.

    Training and validation batches are token ids. Test and prediction batches are the test rows' raw texts.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        overrides: Sequence[str] = (),
        config_dir: str | os.PathLike[str] | None = None,
        fold: int = 0,
    ) -> None:
        super().__init__()
        require(not isinstance(overrides, str), "overrides must be a list of strings.")
        arguments = [*overrides] if path is None else [os.fspath(path), *overrides]
        self._settings = compose_settings(to_overrides(arguments, multirun=False), config_dir)
        require(
            not self._settings.teacher,
            "dataset.unlabelled takes several fits, and your Trainer runs one. Use `textcnn train` or TextClassifier.",
        )
        self.fold = fold
        if unused := unused_keys(overrides, ("loop", "refit", "logs", "fits")):
            warnings.warn(f"Your own Trainer runs the fit, so {listing(unused)} can have no effect.", stacklevel=2)

    @cached_property
    def rows(self) -> LabelledTexts:
        return LabelledTexts.from_dataset(read_weighted(self._settings.dataset))

    @cached_property
    def prepared(self) -> Prepared:
        """The resolved settings, the corpus and its splits."""
        return prepare(self.rows, self._settings)

    @cached_property
    def split(self) -> Split:
        splits = [split for split in self.prepared.splits if len(split.test) and not split.repeat]
        require(0 <= self.fold < len(splits), f"fold must be from 0 to {len(splits) - 1} under this protocol.")
        return self.prepared.corpus.with_augmented_rows(splits[self.fold])

    def examples(self, spec: ModelSpec) -> list[Examples]:
        """The training rows and the validation rows, in the model's ids."""
        return spec.encode(self.prepared.corpus, self.split.train, self.split.validation)

    def train_dataloader(self) -> TrainingBatches:
        module, rank, world_size = self._attached()
        [examples] = module.spec.encode(self.prepared.corpus, self.split.train)
        filler, augmenter = module.spec.filler(examples), module.spec.augmenter()
        return TrainingBatches(examples, module.spec.task, self.prepared.settings, rank, world_size, filler, augmenter)

    def val_dataloader(self) -> ValidationBatches:
        module, rank, world_size = self._attached()
        [examples] = module.spec.encode(self.prepared.corpus, self.split.validation)
        return ValidationBatches(examples, module.spec.task, module.network.min_tokens, rank, world_size)

    def test_dataloader(self) -> DataLoader:
        self._attached()
        targets = self.rows.task.as_matrix(self.rows.targets[self.split.test])
        pairs: Any = list(zip(self._test_texts(), targets, strict=True))
        return DataLoader(pairs, batch_size=BATCH_TEXTS)

    def predict_dataloader(self) -> DataLoader:
        texts: Any = self._test_texts()
        return DataLoader(texts, batch_size=BATCH_TEXTS)

    def _test_texts(self) -> list[str]:
        return [self.rows.texts[row] for row in self.split.test]

    def _attached(self) -> tuple[Any, int, int]:
        """The Trainer's module, whose vocabulary the batches use, with this process's rank and the world size."""
        trainer = self.trainer
        if trainer is None:
            raise RuntimeError("Pass the data module itself to the Trainer, as in trainer.fit(module, data).")
        module: Any = trainer.lightning_module
        ours, theirs = self.prepared.corpus.task, module.spec.task
        require(
            ours == theirs, f"The module has the classes {listing(theirs.classes)}; the data, {listing(ours.classes)}."
        )
        require(
            self.prepared.settings.tokenizer == module.spec.settings.tokenizer,
            "The module was made with another tokenizer. Give the data module the same overrides.",
        )
        return module, trainer.global_rank, trainer.world_size
