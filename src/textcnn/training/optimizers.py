"""The optimisers of the plain torch path."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import ParamsT

BETAS = (0.9, 0.999)


def adam_corrections(lr: float, eps: float, step: int, row_wise: bool) -> tuple[float, float]:
    """The step size and epsilon, with the bias corrections that `SparseAdam` and `Adam` give them."""
    second = sqrt(1 - BETAS[1] ** step)
    return lr * second / (1 - BETAS[0] ** step), eps if row_wise else eps * second


class RowWiseAdam(torch.optim.Optimizer):
    """Adam, but only the embedding rows that occur in the batch move, as under `torch.optim.SparseAdam`.

    Gradients stay dense, since NCCL, MPS and loss scaling do not all take sparse ones.
    """

    def __init__(self, parameters: ParamsT, table: Tensor | None, lr: float, eps: float) -> None:
        super().__init__(parameters, {"lr": lr, "eps": eps})
        self.table = table
        self.batch_ids = torch.empty(0)  # The training step sets them.

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, parameter.grad, group)
        return loss

    def _update(self, weights: Tensor, gradient: Tensor, group: dict) -> None:
        state = self.state[weights]
        if not state:
            state.update(step=0, first=torch.zeros_like(weights), second=torch.zeros_like(weights))
        state["step"] += 1
        if weights is not self.table:
            earlier_steps = weights.new_full((), state["step"] - 1)
            tensors: tuple[list, list, list, list, list, list] = (
                [weights],
                [gradient.contiguous()],
                [state["first"]],
                [state["second"]],
                [],
                [earlier_steps],
            )
            adam(
                *tensors,
                fused=True,
                lr=group["lr"],
                eps=group["eps"],
                beta1=BETAS[0],
                beta2=BETAS[1],
                weight_decay=0,
                amsgrad=False,
                maximize=False,
            )
            return
        rows = self.batch_ids.unique().long()
        step_size, eps = adam_corrections(group["lr"], group["eps"], state["step"], row_wise=True)
        gradient = gradient[rows]
        state["first"][rows] = first = state["first"][rows].lerp_(gradient, 1 - BETAS[0])
        state["second"][rows] = second = state["second"][rows].lerp_(gradient.square(), 1 - BETAS[1])
        weights[rows] = weights[rows].addcdiv_(first, second.sqrt().add_(eps), value=-step_size)
