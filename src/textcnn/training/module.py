"""The one LightningModule."""

import math
from collections.abc import Callable
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.nn import functional

from textcnn.errors import require
from textcnn.models.textcnn import TextCNN
from textcnn.settings import OptimizerSettings
from textcnn.training.batches import Batch
from textcnn.training.optimizers import RowWiseAdam
from textcnn.training.progress import Epoch, Progress


class Classifier(pl.LightningModule):
    """Trains a network, keeps its best weights, and stops when validation no longer improves."""

    def __init__(
        self, network: TextCNN, optimizer: OptimizerSettings, patience: int | None, seed: int, compiled: bool
    ) -> None:
        super().__init__()
        self.network = network
        self.optimizer_settings = optimizer
        self.patience = patience
        self.seed = seed
        self.compiled = compiled
        self.logits: Callable[[Tensor, Tensor], Tensor] = network.__call__
        if compiled:
            from textcnn.training.compiled import CompiledForward

            self.logits = CompiledForward(network)
        self.progress = Progress()
        self.best_weights: dict[str, Tensor] = {}
        # Summed by hand: `self.log` would add a third to the time of a step.
        self.train_loss: Tensor
        self.validation_sums: Tensor  # loss, right answers, rows
        self.register_buffer("train_loss", torch.zeros(()), persistent=False)
        self.register_buffer("validation_sums", torch.zeros(3), persistent=False)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        settings, parameters = self.optimizer_settings, self.network.parameters()
        if settings.name == "sgd":
            return torch.optim.SGD(parameters, settings.lr, settings.momentum)
        if self.compiled:
            from textcnn.training.compiled import CompiledAdadelta, CompiledAdam

            rule = CompiledAdam if settings.name == "adam" else CompiledAdadelta
            return rule(parameters, {"lr": settings.lr, "rho": settings.rho, "eps": settings.eps})
        if settings.name == "adam":
            return RowWiseAdam(parameters, self.network.embedding.tuned, settings.lr, settings.eps)
        return torch.optim.Adadelta(parameters, settings.lr, settings.rho, settings.eps)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch if device.type == "cpu" else super().transfer_batch_to_device(batch, device, dataloader_idx)

    def training_step(self, batch: Batch) -> Tensor:
        # Dropout depends on the step alone, so a resumed fit draws what an unbroken one would.
        seed = hash((self.seed, self.progress.epoch, self.progress.step, self.global_rank)) % 2**63
        on_cpu = self.device.type == "cpu"
        (torch.default_generator if on_cpu else torch.get_device_module(self.device)).manual_seed(seed)
        if isinstance(optimizer := self.trainer.optimizers[0], RowWiseAdam):
            optimizer.batch_ids = batch.all_ids
        logits = self.logits(batch.ids, batch.lengths)
        loss = functional.cross_entropy(logits.float(), batch.labels, reduction="sum") * batch.weight
        self.train_loss.add_(loss.detach())
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        table = self.network.embedding.tuned
        if isinstance(optimizer, torch.optim.SGD) and table is not None and table.grad is not None:
            table.grad = table.grad.to_dense()  # Momentum moves every row.

    def on_train_batch_end(self, *_: Any) -> None:
        self.network.constrain()
        self.progress.step += 1

    def validation_step(self, batch: Batch) -> None:
        logits = self.logits(batch.ids, batch.lengths).float()
        if batch.weight:
            self.validation_sums[0] += functional.cross_entropy(logits, batch.labels, reduction="sum")
            self.validation_sums[1] += (logits.argmax(1) == batch.labels).sum()
            self.validation_sums[2] += len(logits)

    def on_train_epoch_end(self) -> None:
        progress, reduce = self.progress, self.trainer.strategy.reduce
        train_loss = float(reduce(self.train_loss, reduce_op="mean")) / progress.step
        loss, right, rows = reduce(self.validation_sums, reduce_op="sum").tolist()
        require(
            math.isfinite(train_loss + loss),
            f"The loss stopped being finite in epoch {progress.epoch + 1}: the weights overflowed. Lower "
            f"optimizer.lr (now {self.optimizer_settings.lr:g}), or, in half precision, set trainer.precision=32-true.",
        )
        progress.history.append(Epoch(progress.epoch + 1, train_loss, *((loss / rows, right / rows) if rows else ())))
        progress.step = 0
        self.train_loss.zero_()
        self.validation_sums.zero_()
        if progress.best_epoch == progress.epoch:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
        if self.patience is not None and progress.epoch - progress.best_epoch >= self.patience:
            self.trainer.should_stop = True
