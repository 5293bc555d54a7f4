"""The optimizers of the plain torch step, and the user's scheduler."""

import inspect
from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.optim.optimizer import ParamsT

from textcnn.config.schema import OptimizerSettings, SchedulerSettings
from textcnn.models.devices import round_up, send
from textcnn.runtime.errors import require
from textcnn.runtime.plugins import TARGET, instantiate, locate

BETAS = (0.9, 0.999)


def distinct_words(*ids: np.ndarray) -> np.ndarray:
    """Sorted, after at least one 0, and as many as round the count up."""
    words = np.setdiff1d(np.concatenate(ids), 0).astype(np.int64)
    return np.pad(words, (round_up(len(words) + 1) - len(words), 0))


class TouchedRows:
    """The rows of the embedding that the batches since the last update have used, and their gradient.

    If `is_compact`, the optimizer gets `parameter` in the table's place, whose gradient has these rows alone.

    That gradient is an ordinary tensor, so clipping and loss scaling work on it. Not all of them take sparse ones,
    and neither do NCCL and MPS.
    """

    def __init__(self, table: nn.Parameter, is_compact: bool) -> None:
        self.table, self.is_compact = table, is_compact
        self.parameter = nn.Parameter(table.new_empty(0, table.shape[1])) if is_compact else table
        self.clear()

    def clear(self) -> None:
        self.words = np.zeros(0, np.int64)
        if self.is_compact:
            self.parameter.grad = None

    def add(self, words: np.ndarray, gradient: Tensor | None) -> None:
        """Accumulate a batch. Its gradient is needed only if `is_compact`."""
        earlier_words, self.words = self.words, distinct_words(self.words, words)
        if gradient is None:
            return
        if (earlier := self.parameter.grad) is not None:
            places = self._send(self.words.searchsorted(np.concatenate((earlier_words, words))))
            total = gradient.new_zeros(len(self.words), gradient.shape[1])
            gradient = total.index_add_(0, places, torch.cat((earlier, gradient)))
        self.parameter.data = gradient  # Only its shape matters, which `grad` must match.
        self.parameter.grad = gradient

    def index(self) -> Tensor:
        return self._send(self.words)

    def _send(self, array: np.ndarray) -> Tensor:
        return send(torch.from_numpy(array), self.table.device)


def is_row_wise(settings: OptimizerSettings) -> bool:
    """Whether a row of the embedding without a gradient stays where it is. Under momentum it does not."""
    return not settings.plugin and settings.name != "sgd"


def build_optimizer(groups: ParamsT, touched: TouchedRows | None, settings: OptimizerSettings) -> Optimizer:
    if settings.plugin:
        optimizer = instantiate(settings.plugin, groups)
        require(isinstance(optimizer, Optimizer), f"{settings.name} must be a torch.optim.Optimizer.")
        return optimizer
    if settings.name == "sgd":
        return torch.optim.SGD(groups, settings.lr, settings.momentum)
    if settings.name == "adam":
        return RowWiseAdam(groups, touched, lr=settings.lr, betas=BETAS, eps=settings.eps)
    if settings.l2:  # Every row has a gradient.
        return torch.optim.Adadelta(groups, settings.lr, settings.rho, settings.eps)
    return RowWiseAdadelta(groups, touched, lr=settings.lr, rho=settings.rho, eps=settings.eps)


def build_scheduler(optimizer: Optimizer, settings: SchedulerSettings, trainer: pl.Trainer) -> dict[str, Any]:
    """In the form that Lightning takes. A length that the config leaves out is that of the fit."""
    plugin = dict(settings.plugin or {})
    parameters = inspect.signature(locate(plugin[TARGET])).parameters
    interval = settings.interval or ("step" if "total_steps" in parameters else "epoch")
    for key in ("total_steps", "T_max"):
        if key in parameters and plugin.get(key) is None:
            plugin[key] = trainer.estimated_stepping_batches if interval == "step" else trainer.max_epochs
    scheduler = instantiate(plugin, optimizer)
    config = {"scheduler": scheduler, "interval": interval}
    if isinstance(scheduler, ReduceLROnPlateau):
        config["monitor"] = "val/loss" if trainer.enable_validation else "train/loss"
    return config


def adam_corrections(group: dict[str, Any], step: int, row_wise: bool) -> tuple[float, float]:
    """The step size and epsilon, with the bias corrections that `SparseAdam` and `Adam` give them."""
    beta1, beta2 = group["betas"]
    root = sqrt(1 - beta2**step)
    step_size = group["lr"] * root / (1 - beta1**step)
    return step_size, group["eps"] if row_wise else group["eps"] * root


class _RowWise(Optimizer):
    """An optimizer with two running averages, which reads and writes only the touched rows of the embedding."""

    AVERAGES: tuple[str, str]

    def __init__(self, parameters: ParamsT, touched: TouchedRows | None, **defaults: Any) -> None:
        super().__init__(parameters, defaults)
        self.touched = touched

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is None:
                    continue
                state = self.state[weights]
                state["steps"] = state.get("steps", 0) + 1
                if self.touched and weights is self.touched.parameter:
                    self._step_rows(self.touched, weights.grad, state, group)
                else:
                    self._update(weights, weights.grad.contiguous(), self._averages(weights, state), state, group)
        return loss

    def _step_rows(self, touched: TouchedRows, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
        index = touched.index()
        tables = [touched.table, *self._averages(touched.table, state)]
        weights, *averages = (table.index_select(0, index) for table in tables)
        self._update_rows(touched, weights, gradient if touched.is_compact else gradient[index], averages, state, group)
        for table, rows in zip(tables, (weights, *averages), strict=True):
            table[index] = rows

    def _averages(self, weights: Tensor, state: dict[str, Any]) -> list[Tensor]:
        if self.AVERAGES[0] not in state:
            state.update({name: torch.zeros_like(weights) for name in self.AVERAGES})
        return [state[name] for name in self.AVERAGES]

    def _update(self, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any) -> None:
        raise NotImplementedError

    def _update_rows(
        self, touched: TouchedRows, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any
    ) -> None:
        """As `_update`, on copies of the touched rows."""
        raise NotImplementedError


class RowWiseAdam(_RowWise):
    """Adam, but only the embedding rows that occur in the batch move, as under `torch.optim.SparseAdam`."""

    AVERAGES = ("exp_avg", "exp_avg_sq")

    def _update(self, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any) -> None:
        adam(
            params=[weights],
            grads=[gradient],
            exp_avgs=averages[:1],
            exp_avg_sqs=averages[1:],
            max_exp_avg_sqs=[],
            state_steps=[weights.new_full((), state["steps"] - 1, dtype=torch.float32)],
            fused=True,
            lr=group["lr"],
            eps=group["eps"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )

    def _update_rows(
        self, touched: TouchedRows, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any
    ) -> None:
        # SparseAdam adds epsilon before the bias correction, and Adam after it.
        eps = group["eps"] / sqrt(1 - group["betas"][1] ** state["steps"])
        self._update(weights, gradient, averages, state, group | {"eps": eps})


class RowWiseAdadelta(_RowWise):
    """Equal to dense Adadelta: a row without a gradient does not move, and its averages decay when it next occurs."""

    AVERAGES = ("square_avg", "acc_delta")

    def _update(self, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any) -> None:
        adadelta(
            params=[weights],
            grads=[gradient],
            square_avgs=averages[:1],
            acc_deltas=averages[1:],
            state_steps=[torch.zeros(())],
            lr=group["lr"],
            rho=group["rho"],
            eps=group["eps"],
            weight_decay=0,
            maximize=False,
        )

    def _update_rows(
        self, touched: TouchedRows, weights: Tensor, gradient: Tensor, averages: list[Tensor], state: Any, group: Any
    ) -> None:
        if "step" not in state:  # at which each row last moved. Under this name, loading keeps its type and device.
            state["step"] = torch.zeros(len(touched.table), dtype=torch.int64)
        last_steps = state["step"].numpy()
        missed = state["steps"] - 1 - last_steps[touched.words]
        last_steps[touched.words] = state["steps"]
        decay = send(torch.from_numpy(group["rho"] ** missed).to(weights.dtype), weights.device)
        for average in averages:
            average.mul_(decay[:, None])
        self._update(weights, gradient, averages, state, group)
