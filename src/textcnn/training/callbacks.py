"""What goes on beside a fit: the progress bar and checkpoints."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from tqdm import tqdm

from textcnn import stopping
from textcnn.training.module import Classifier
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)


class Reporter(pl.Callback):
    """A bar for each epoch on a terminal, then a line with its scores."""

    def __init__(self, module: Classifier, steps: int, on_epoch: Callable[[Epoch], None]) -> None:
        self.progress, self.steps, self.on_epoch = module.progress, steps, on_epoch
        self.reported = 0
        self.bar = tqdm(disable=True)

    def on_train_epoch_start(self, *_: Any) -> None:
        self._report()
        hidden = None if log.isEnabledFor(logging.INFO) else True
        name = f"epoch {self.progress.epoch + 1}"
        self.bar = tqdm(desc=name, total=self.steps, initial=self.progress.step, leave=False, disable=hidden)

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update(self.progress.step - self.bar.n)
        stopping.check()

    def on_train_end(self, *_: Any) -> None:
        self._report()

    def on_exception(self, *_: Any) -> None:
        self.bar.close()

    def _report(self) -> None:
        self.bar.close()
        for epoch in self.progress.history[self.reported :]:
            scores = [
                f"{name.replace('_', ' ')} {value:.4f}"
                for name, value in asdict(epoch).items()
                if name != "epoch" and value is not None
            ]
            log.info("  epoch %2d   %s", epoch.epoch, "   ".join(scores))
            self.on_epoch(epoch)
        self.reported = self.progress.epoch


class Checkpoints(pl.Callback):
    """Saves all that a fit needs to go on, between two steps, every so many seconds.

    Lightning's own checkpoints must be readable on every machine. These are read by the first process alone.
    """

    def __init__(self, module: Classifier, path: Path | None, seconds: float, saved: dict[str, Any] | None) -> None:
        self.module, self.path, self.seconds, self.saved = module, path, seconds, saved
        self.started = self.last = time.perf_counter()
        self.earlier_seconds = 0.0
        if saved:
            module.network.load_state_dict(saved["weights"])
            module.best_weights = saved["best_weights"]
            module.sums["train_loss"] = saved["train_loss"]
            module.progress.history[:] = [Epoch(**epoch) for epoch in saved["history"]]
            module.progress.step = saved["step"]
            self.earlier_seconds = saved["seconds"]
            log.info("Resuming at step %d of epoch %d.", saved["step"], module.progress.epoch + 1)

    @property
    def elapsed(self) -> float:
        """Seconds of fitting, before an interruption too."""
        return self.earlier_seconds + time.perf_counter() - self.started

    def on_train_start(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        if self.saved:
            self.module.optimizer.load_state_dict(self.saved["optimizer"])
            trainer.precision_plugin.load_state_dict(self.saved["loss_scaler"])
            self.saved = None

    def on_train_batch_start(self, trainer: pl.Trainer, *_: Any) -> None:
        if self.path is None or time.perf_counter() - self.last < self.seconds:
            return
        module = self.module
        state = {
            "weights": module.network.state_dict(),
            "best_weights": module.best_weights,
            "optimizer": module.optimizer.state_dict(),
            "loss_scaler": trainer.precision_plugin.state_dict(),
            "train_loss": float(module.sums["train_loss"]),
            "history": [asdict(epoch) for epoch in module.progress.history],
            "step": module.progress.step,
            "seconds": self.elapsed,
        }
        partial = self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                torch.save(state, file)
            partial.replace(self.path)
        except (OSError, RuntimeError) as error:  # The model is far smaller, and may still fit on the disk.
            log.warning("Could not write a checkpoint, and going on without: %s", error)
            partial.unlink(missing_ok=True)
        self.last = time.perf_counter()
