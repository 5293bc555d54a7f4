"""The LightningModule. It logs once an epoch: `self.log` in every step would add a third to a compiled one."""

import math
from collections import defaultdict
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from textcnn.models.network import Network
from textcnn.runtime.errors import require
from textcnn.training.batches import Batch
from textcnn.training.optimizers import build_scheduler
from textcnn.training.spec import ModelSpec
from textcnn.training.steps.choice import observes_gradients, uses_kernels
from textcnn.training.steps.kernel_step import KernelStep
from textcnn.training.steps.torch_step import TorchStep

MAX_HALVINGS = 10
CHECK_EVERY = 64  # steps. Reading a number from a GPU stalls it.


class ClassifierModule(pl.LightningModule):
    """Logs train/loss, val/loss and, with one label a text, val/accuracy."""

    step: TorchStep | KernelStep

    def __init__(self, network: Network, spec: ModelSpec) -> None:
        super().__init__()
        self.network, self.spec = network, spec
        self.lr = spec.settings.optimizer.lr  # Lightning's Tuner sets it.
        self.scores: dict[str, float] = {}  # what the current epoch has logged
        self._loss_sum: Tensor | float = 0.0
        self._steps = 0
        self._hides_table_from_ddp = False

    def setup(self, stage: str) -> None:
        network, trainer = self.network, self.trainer
        if uses_kernels(network, self.spec.settings, trainer):
            self.step = KernelStep(network, self.spec)
            return
        device, table = trainer.strategy.root_device, network.embedding.tuned
        self.step = TorchStep(network, self.spec, device, trainer.world_size, observes_gradients(trainer))
        if (
            stage == "fit"
            and trainer.world_size > 1
            and self.step.is_compact
            and table is not None
            and table.requires_grad
        ):
            # The step sums the batch's rows over the processes. DDP would sum the whole table, unless it is frozen.
            table.requires_grad_(False)
            self._hides_table_from_ddp = True

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return self.network(ids, lengths)

    def configure_optimizers(self) -> Any:
        settings = self.spec.settings
        scales = self.network.lr_scales(self.spec.training_rows)
        if (table := self.network.embedding.tuned) is not None:
            scales[table] = settings.embedding.lr_scale
            if self._hides_table_from_ddp:  # DDP has been set up by now.
                table.requires_grad_()
                self._hides_table_from_ddp = False
        by_scale = defaultdict(list)
        for weights in self.network.parameters():
            by_scale[scales.get(weights, 1)].append(weights)
        optimizer = self.step.configure_optimizer([{"params": weights} for weights in by_scale.values()])
        for group, scale in zip(optimizer.param_groups, by_scale, strict=True):
            group["lr"] = scale * (group["lr"] if self.lr == settings.optimizer.lr else self.lr)
        if not settings.scheduler.plugin:
            return optimizer
        return {"optimizer": optimizer, "lr_scheduler": build_scheduler(optimizer, settings.scheduler, self.trainer)}

    def on_train_epoch_start(self) -> None:
        self.scores = {}

    def training_step(self, batches: list[Batch]) -> Tensor:
        """Only the kernels get more than one batch a call. Lightning makes the update after the last."""
        for number, batch in enumerate(batches):
            if number:
                self.step.optimizer.update()  # type: ignore[attr-defined]
            self._set_learning_rate(batch.epochs_done)
            loss = self.step.loss(batch)
            self._loss_sum += loss.detach() if isinstance(loss, Tensor) else loss
            self._steps += 1
        if l2 := self.spec.settings.optimizer.l2:
            loss = loss + l2 * self.network.squared_weights()
        return torch.as_tensor(loss)

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.step, TorchStep):  # The kernels have already computed their gradients.
            super().backward(loss, *args, **kwargs)
            self.step.after_backward()

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        self.step.after_update()

    def _set_learning_rate(self, epochs_done: float) -> None:
        settings = self.spec.settings.optimizer
        # A scheduler, such as the one that the Tuner or weight averaging puts in, has the last word.
        if not (settings.decay or settings.halve_every) or self.trainer.lr_scheduler_configs:
            return
        factor = max(1 - epochs_done / self._planned_epochs(), 0) if settings.decay else 1
        if settings.halve_every:
            factor /= 2 ** min(epochs_done // settings.halve_every, MAX_HALVINGS)
        for group in self.step.optimizer.param_groups:
            group["lr"] = factor * group.setdefault("initial_lr", group["lr"])

    def _planned_epochs(self) -> float:
        trainer = self.trainer
        epochs = trainer.max_epochs if trainer.max_epochs and trainer.max_epochs > 0 else math.inf
        if trainer.max_steps > 0:
            return min(epochs, trainer.max_steps * trainer.accumulate_grad_batches / trainer.num_training_batches)
        return epochs

    def on_train_batch_end(self, *_: Any) -> None:
        if self.trainer.is_last_batch:  # Now, so that callbacks find it at the epoch's end.
            self._log_training_loss()
        elif self._steps % CHECK_EVERY == 0 and self.trainer.world_size == 1:  # Several processes stop together.
            self._check_finite(float(self._loss_sum))

    def on_train_epoch_end(self) -> None:
        if self._steps:  # The epoch was cut short.
            self._log_training_loss()

    def _log_training_loss(self) -> None:
        [total] = self._sum_over_processes(torch.as_tensor(self._loss_sum, device=self.device)[None])
        self._log_loss("train/loss", total / (self._steps * self.trainer.world_size))
        self._loss_sum, self._steps = 0.0, 0

    def on_validation_epoch_start(self) -> None:
        self._validation_sums = torch.zeros(4, dtype=torch.float32, device=self.device)

    def validation_step(self, batch: Batch) -> None:
        logits = self.step.logits(batch.texts)
        if not batch.weight:
            return
        targets = torch.from_numpy(batch.targets).to(logits)
        class_weights = torch.from_numpy(self.spec.class_weights).to(logits)
        row_weights = torch.from_numpy(batch.row_weights).to(logits)
        loss = self.spec.task.losses(logits, targets, class_weights) @ row_weights
        labels = targets.argmax(1)
        row_weights = row_weights * class_weights[labels]
        correct = row_weights[logits.argmax(1) == labels].sum()
        self._validation_sums += torch.stack((loss, loss.new_tensor(len(labels)), correct, row_weights.sum()))

    def on_validation_epoch_end(self) -> None:
        loss, rows, correct, weight = self._sum_over_processes(self._validation_sums)
        self._log_loss("val/loss", loss / rows)
        if self.spec.task.exclusive:  # Multi-label has no accuracy until its thresholds are chosen.
            self._log("val/accuracy", correct / weight)

    def _sum_over_processes(self, values: Tensor) -> list[float]:
        return self.trainer.strategy.reduce(values, reduce_op="sum").tolist()

    def _log_loss(self, name: str, loss: float) -> None:
        self._check_finite(loss)
        self._log(name, loss)

    def _log(self, name: str, value: float) -> None:
        self.scores[name] = value
        self.log(name, value, prog_bar=True, on_step=False, on_epoch=True, sync_dist=True, batch_size=1)

    def _check_finite(self, loss: float) -> None:
        require(
            math.isfinite(loss),
            f"The loss stopped being finite in epoch {self.current_epoch + 1}: the weights overflowed. "
            f"Lower optimizer.lr (now {self.lr:g}), or set trainer.precision=32-true.",
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["epoch_so_far"] = float(self._loss_sum), self._steps
        checkpoint["used_kernels"] = isinstance(self.step, KernelStep)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._trainer is None or self.trainer.state.fn != "fit":
            return
        require(
            checkpoint["used_kernels"] == isinstance(self.step, KernelStep),
            "The compiled kernels and plain torch keep different optimizer states, and this checkpoint has the other. "
            "Resume with the same device and Trainer, or go on from its weights with load_from_checkpoint.",
        )
        self._loss_sum, self._steps = checkpoint["epoch_so_far"]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("step", None)  # `setup` makes a new one.
        return state
