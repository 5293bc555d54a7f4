"""The optimizers of the plain torch step, and the user's scheduler."""

import inspect
from collections.abc import Callable
from math import sqrt
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.adam import adam
from torch.optim.lr_scheduler import ReduceLROnPlateau
from torch.optim.optimizer import ParamsT

from textcnn.config.schema import OptimizerSettings, SchedulerSettings
from textcnn.runtime.errors import require
from textcnn.runtime.plugins import TARGET, instantiate, locate

BETAS = (0.9, 0.999)


def build_optimizer(groups: ParamsT, table: Tensor | None, settings: OptimizerSettings) -> Optimizer:
    if settings.plugin:
        optimizer = instantiate(settings.plugin, groups)
        require(isinstance(optimizer, Optimizer), f"{settings.name} must be a torch.optim.Optimizer.")
        return optimizer
    if settings.name == "sgd":
        return torch.optim.SGD(groups, settings.lr, settings.momentum)
    if settings.name == "adadelta":
        return torch.optim.Adadelta(groups, settings.lr, settings.rho, settings.eps)
    return RowWiseAdam(groups, table, settings.lr, settings.eps)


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


class RowWiseAdam(Optimizer):
    """Adam, but only the embedding rows that occur in the batch move, as under `torch.optim.SparseAdam`.

    Gradients stay dense, since NCCL, MPS and loss scaling do not all take sparse ones.
    """

    def __init__(self, parameters: ParamsT, table: Tensor | None, lr: float, eps: float) -> None:
        super().__init__(parameters, {"lr": lr, "betas": BETAS, "eps": eps})
        self.table = table
        self.batch_ids: list[Tensor] = []  # The training step adds those of each batch that it accumulates.

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is None:
                    continue
                state = self.state[weights]
                if not state:
                    state.update(step=0, exp_avg=torch.zeros_like(weights), exp_avg_sq=torch.zeros_like(weights))
                state["step"] += 1
                update = self._update_rows if weights is self.table else self._update_all
                update(weights, weights.grad, state, group)
        return loss

    def _update_all(self, weights: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
        adam(
            params=[weights],
            grads=[gradient.contiguous()],
            exp_avgs=[state["exp_avg"]],
            exp_avg_sqs=[state["exp_avg_sq"]],
            max_exp_avg_sqs=[],
            state_steps=[weights.new_full((), state["step"] - 1, dtype=torch.float32)],
            fused=True,
            lr=group["lr"],
            eps=group["eps"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )

    def _update_rows(self, weights: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
        rows = torch.cat(self.batch_ids).unique().long()
        beta1, beta2 = group["betas"]
        step_size, eps = adam_corrections(group, state["step"], row_wise=True)
        gradient = gradient[rows]
        exp_avg = state["exp_avg"][rows].lerp_(gradient, 1 - beta1)
        exp_avg_sq = state["exp_avg_sq"][rows].lerp_(gradient.square(), 1 - beta2)
        state["exp_avg"][rows], state["exp_avg_sq"][rows] = exp_avg, exp_avg_sq
        weights[rows] = weights[rows].addcdiv_(exp_avg, exp_avg_sq.sqrt().add_(eps), value=-step_size)
