"""The one LightningModule."""

import math
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from textcnn.config.schema import Settings
from textcnn.models import char_shortcut
from textcnn.models.build import Network
from textcnn.models.char_cnn import CharCNN
from textcnn.models.textcnn import TextCNN
from textcnn.runtime.errors import require
from textcnn.training.batches import Batch
from textcnn.training.loss import adversarial_loss, summed_loss
from textcnn.training.optimizers import RowWiseAdam
from textcnn.training.progress import Epoch, Progress
from textcnn.training.steps.compiled import CompiledNetwork, CompiledOptimizer, covers


class Classifier(pl.LightningModule):
    """Trains a network, keeps its best weights, and stops when validation no longer improves."""

    def __init__(
        self, network: Network, settings: Settings, class_weights: np.ndarray, use_kernels: bool, epoch_steps: int
    ) -> None:
        super().__init__()
        self.network = network
        self.optimizer_settings, self.patience, self.seed = settings.optimizer, settings.trainer.patience, settings.seed
        self.class_weights, self.table_lr_scale = class_weights, settings.embedding.lr_scale
        self.epochs, self.epoch_steps = (
            settings.trainer.epochs(epoch_steps * settings.trainer.batch_size, len(class_weights)),
            epoch_steps,
        )
        self.adversarial = 0.0 if network.embedding.tuned is None else settings.trainer.adversarial
        self.takes_shortcut = use_kernels and char_shortcut.covers(network)
        self.compiled = (
            CompiledNetwork(network) if use_kernels and isinstance(network, TextCNN) and covers(network) else None
        )
        if self.compiled:
            self.compiled_optimizer = CompiledOptimizer(self.compiled, settings.optimizer, self.table_lr_scale)
            self.automatic_optimization = False
        self.progress = Progress(keeps_last=settings.optimizer.decay)
        self.best_weights: dict[str, Tensor] = {}
        # Summed by hand: `self.log` would add a third to the time of a step.
        self.sums: dict[str, Any] = dict.fromkeys(("train_loss", "loss", "rows", "right", "weight"), 0.0)

    @property
    def optimizer(self) -> torch.optim.Optimizer | CompiledOptimizer:
        return self.compiled_optimizer if self.compiled else self.trainer.optimizers[0]

    @property
    def lr(self) -> float:
        settings, progress = self.optimizer_settings, self.progress
        halvings = min(progress.epoch // settings.halve_every, 10) if settings.halve_every else 0
        left = 1 - (progress.epoch + progress.step / self.epoch_steps) / self.epochs if settings.decay else 1
        return settings.lr * left / 2**halvings

    def configure_optimizers(self) -> torch.optim.Optimizer | None:
        settings, table = self.optimizer_settings, self.network.embedding.tuned
        parameters = [
            {"params": [weights], "lr_scale": self.table_lr_scale if weights is table else 1}
            for weights in self.network.parameters()
        ]
        if self.compiled:
            return None
        if settings.name == "sgd":
            return torch.optim.SGD(parameters, settings.lr, settings.momentum)
        if settings.name == "adam":
            return RowWiseAdam(parameters, table, settings.lr, settings.eps)
        return torch.optim.Adadelta(parameters, settings.lr, settings.rho, settings.eps)

    @property
    def steps_a_turn(self) -> int:
        """A turn of Lightning's loop costs a sixth of a compiled step, so those go several to a turn."""
        return 16 if self.compiled else 1

    def transfer_batch_to_device(self, batch: Any, *_: Any) -> Any:
        return batch  # The kernels take arrays, and `_tensor` moves what torch needs.

    def training_step(self, batches: list[Batch]) -> Tensor | None:
        loss = None
        for batch in batches:
            # Dropout depends on the step alone, so a resumed fit draws what an unbroken one would.
            seed = hash((self.seed, self.progress.epoch, self.progress.step, self.global_rank)) % 2**63
            if self.compiled:
                gradients = self.compiled.gradients(
                    batch.texts, batch.labels, self.class_weights, seed, self.adversarial
                )
                self.compiled_optimizer.step(gradients, self.lr)
                self.sums["train_loss"] += gradients.loss
            else:
                loss = self._loss(batch, seed)
            self.progress.step += 1
        return loss

    def _loss(self, batch: Batch, seed: int) -> Tensor:
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.lr * group["lr_scale"]
        if isinstance(self.optimizer, RowWiseAdam):
            self.optimizer.batch_ids = self._tensor(batch.all_ids)

        def mean_loss() -> Tensor:
            on_cpu = self.device.type == "cpu"
            (torch.default_generator if on_cpu else torch.get_device_module(self.device)).manual_seed(seed)
            labels, weights = self._tensor(batch.labels), self._tensor(self.class_weights)
            return summed_loss(self._logits(batch), labels, weights) * batch.weight

        loss = (
            adversarial_loss(mean_loss, self.network.embedding, self.adversarial) if self.adversarial else mean_loss()
        )
        self.sums["train_loss"] += loss.detach()
        if self.optimizer_settings.l2 and isinstance(self.network, CharCNN):
            return loss + self.optimizer_settings.l2 * self.network.squared_weights()
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        if not self.compiled:
            self.network.constrain()
        # Now and then, since reading a GPU's number stalls it. Several processes stop together, at the epoch's end.
        if self.progress.step % 64 == 0 and self.trainer.world_size == 1:
            self._check_finite(float(self.sums["train_loss"]))

    def _check_finite(self, loss: float) -> None:
        require(
            math.isfinite(loss),
            f"The loss stopped being finite in epoch {self.progress.epoch + 1}: the weights overflowed. "
            f"Lower optimizer.lr (now {self.optimizer_settings.lr:g}), or set trainer.precision=32-true.",
        )

    def validation_step(self, batch: Batch) -> None:
        logits, labels = self._logits(batch), self._tensor(batch.labels)
        if batch.weight:
            weights = self._tensor(self.class_weights)
            self.sums["loss"] += summed_loss(logits, labels, weights)
            self.sums["rows"] += len(labels)
            if labels.ndim == 1:  # Multi-label has no accuracy until its thresholds are chosen.
                self.sums["right"] += weights[labels][logits.argmax(1) == labels].sum()
                self.sums["weight"] += weights[labels].sum()

    def _logits(self, batch: Batch) -> Tensor:
        if self.compiled:
            return torch.from_numpy(self.compiled.logits(batch.texts))
        ids, lengths = self._tensor(batch.texts.ids), self._tensor(batch.texts.lengths)
        if self.takes_shortcut and isinstance(self.network, CharCNN):
            return char_shortcut.logits(self.network, ids, lengths)
        return self.network(ids, lengths).float()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def on_train_epoch_end(self) -> None:
        progress, sums = self.progress, torch.tensor([float(value) for value in self.sums.values()], device=self.device)
        train_loss, loss, rows, right, weight = self.trainer.strategy.reduce(sums, reduce_op="sum").tolist()
        train_loss /= progress.step * self.trainer.world_size
        self._check_finite(train_loss + loss)
        progress.history.append(
            Epoch(progress.epoch + 1, train_loss, loss / rows if rows else None, right / weight if weight else None)
        )
        progress.step = 0
        self.sums = dict.fromkeys(self.sums, 0.0)
        if progress.best_epoch == progress.epoch:
            self.best_weights = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
        if self.patience is not None and progress.epoch - progress.best_epoch >= self.patience:
            self.trainer.should_stop = True
