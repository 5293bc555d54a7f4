"""Checkpoints from which an interrupted fit goes on to the same weights as an unbroken one."""

import logging
import time
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from textcnn.runtime.files import whole_file
from textcnn.training import distributed

log = logging.getLogger(__name__)

STEPS_BETWEEN_VOTES = 16  # Several processes must agree on when to save, which makes them wait for each other.


class Resume(Checkpoint):
    """Saves a checkpoint every so many seconds, and times the fit across interruptions."""

    def __init__(self, path: Path | None, seconds: float) -> None:
        self.path, self.seconds = path, seconds
        self._started = self._last_saved = time.perf_counter()

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def existing_checkpoint(self) -> Path | None:
        exists = self.path is not None and self.path.exists()
        return self.path if distributed.from_first_process(exists) else None

    def on_train_start(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        if trainer.ckpt_path:
            log.info("Resuming in epoch %d.", trainer.current_epoch + 1)

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, output: Any, batch: Any, batch_index: int) -> None:
        is_accumulating = (batch_index + 1) % trainer.accumulate_grad_batches
        is_vote = trainer.world_size == 1 or trainer.global_step % STEPS_BETWEEN_VOTES == 0
        # From the last batch of an epoch, Lightning would resume without validating.
        if is_vote and not is_accumulating and not trainer.is_last_batch:
            self._save_if_due(trainer)

    def on_train_epoch_end(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        if trainer.current_epoch + 1 != trainer.max_epochs:
            self._save_if_due(trainer)

    def _save_if_due(self, trainer: pl.Trainer) -> None:
        is_ending = trainer.should_stop or trainer.global_step == trainer.max_steps
        if self.path is None or is_ending:
            return
        if distributed.from_first_process(time.perf_counter() - self._last_saved >= self.seconds):
            trainer.save_checkpoint(self.path, weights_only=False)
            self._last_saved = time.perf_counter()

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.elapsed}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._started -= state["seconds"]


class FirstProcessIO(TorchCheckpointIO):
    """Only the first process touches the file at `path`, so machines need no shared disk."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if Path(path) != self.path:  # It is the user's ModelCheckpoint that asks.
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        try:
            with whole_file(Path(path)) as partial, partial.open("wb") as file:
                torch.save(checkpoint, file)
        except (OSError, RuntimeError) as error:  # The model is far smaller, and may still fit on the disk.
            log.warning("Could not write a checkpoint, and going on without: %s", error)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        # This run wrote it, and it may hold any state of the user's callbacks.
        checkpoint = torch.load(path, "cpu", weights_only=False) if distributed.rank() == 0 else {}
        return distributed.from_first_process(checkpoint)
