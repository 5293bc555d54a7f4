"""Each epoch's scores, the best epoch's weights, and early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor

from textcnn.training.progress import Epoch


class History(Checkpoint):
    """A `Checkpoint`, which Lightning calls after the module has logged the epoch."""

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
