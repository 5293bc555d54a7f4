"""The Lightning callbacks of textcnn's own fits."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO
from torch import Tensor
from tqdm import tqdm

from textcnn import stopping
from textcnn.console import hides_progress
from textcnn.runtime.files import whole_file
from textcnn.training import distributed
from textcnn.training.batches import Batch
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
_LAYOUT = "  epoch {n:.1f} of {total:g} |{bar}| {elapsed}<{remaining}{postfix}"

STEPS_BETWEEN_VOTES = 16  # Several processes must agree on when to save, which makes them wait for each other.


class History(Checkpoint):
    """Each epoch's scores, the best epoch's weights, and early stopping.

    It is a `Checkpoint`, which Lightning calls after the module has logged the epoch.
    """

    def __init__(self, patience: int | None, keep_last: bool, listeners: Sequence[Callable[[Epoch], None]]) -> None:
        self.patience, self.keep_last, self.listeners = patience, keep_last, listeners
        self.epochs: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}

    @property
    def best(self) -> Epoch:
        validated = [epoch for epoch in self.epochs if epoch.validation_loss is not None]
        if self.keep_last or not validated:
            return self.epochs[-1]
        return max(validated, key=lambda epoch: epoch.score)

    def on_train_start(self, *_: Any) -> None:
        for epoch in self.epochs:  # of the fit that this one resumes
            self._report(epoch)

    def on_train_epoch_end(self, trainer: pl.Trainer, module: Any) -> None:
        scores = module.scores
        if "train/loss" not in scores:  # Lightning ends an epoch a second time when it resumes from that point.
            return
        epoch = Epoch(len(self.epochs) + 1, scores["train/loss"], scores.get("val/loss"), scores.get("val/accuracy"))
        self.epochs.append(epoch)
        if self.best is epoch and epoch.validation_loss is not None and not self.keep_last:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}
        if self.patience is not None and epoch.epoch - self.best.epoch >= self.patience:
            trainer.should_stop = True
        self._report(epoch)

    def on_train_end(self, trainer: pl.Trainer, module: pl.LightningModule) -> None:
        if self.best_weights:
            module.load_state_dict(self.best_weights)

    def _report(self, epoch: Epoch) -> None:
        for listener in self.listeners:
            listener(epoch)

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": list(map(asdict, self.epochs)), "best_weights": self.best_weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.epochs = [Epoch(**epoch) for epoch in state["epochs"]]
        self.best_weights = state["best_weights"]


class ProgressBar(pl.Callback):
    """One bar for a whole fit. Where no terminal shows it, a line now and then."""

    def __init__(self) -> None:
        self._bar = tqdm(disable=True)
        self._last_line = time.monotonic()

    def on_train_start(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        done, total = trainer.current_epoch, trainer.max_epochs
        self._bar = tqdm(
            initial=done, total=total, bar_format=_LAYOUT, miniters=0, leave=False, disable=hides_progress()
        )

    def on_train_batch_end(self, trainer: pl.Trainer, module: Any, output: Any, batches: list[Batch], _: int) -> None:
        self._bar.update(batches[-1].epochs_done - self._bar.n)
        stopping.check()

    def show(self, epoch: Epoch) -> None:
        self._bar.set_postfix_str(epoch.describe(), refresh=False)
        if self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            log.info("  epoch %d: %s", epoch.epoch, epoch.describe())
            self._last_line = time.monotonic()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self._bar.close()


class Resume(Checkpoint):
    """Saves checkpoints from which a fit goes on to the same weights as an unbroken one, and times it throughout."""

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
