"""A TextCNN's step on the compiled kernels: forward, backward and update, in the network's own memory.

Autograd and torch's own optimizers would add a third to it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.optimizer import ParamsT

from textcnn.config.schema import OptimizerSettings
from textcnn.models.textcnn import TextCNN
from textcnn.runtime.text.packed import Packed
from textcnn.training.batches import Batch
from textcnn.training.optimizers import BETAS, adam_corrections
from textcnn.training.spec import ModelSpec
from textcnn.training.steps.kernel_network import TABLE, Gradients, KernelNetwork
from textcnn.training.steps.kernels import updates


class KernelStep:
    """As `TorchStep`, but `loss` has already computed the gradients."""

    def __init__(self, network: TextCNN, spec: ModelSpec) -> None:
        self.network, self.spec = network, spec
        self.kernels = KernelNetwork(network, spec.class_weights, spec.task)
        self.epsilon = 0.0 if network.embedding.tuned is None else spec.settings.trainer.adversarial

    def configure_optimizer(self, groups: ParamsT) -> Optimizer:
        self.optimizer = KernelOptimizer(groups, self.network, self.spec.settings.optimizer)
        return self.optimizer

    def logits(self, texts: Packed) -> Tensor:
        return torch.from_numpy(self.kernels.logits(texts))

    def loss(self, batch: Batch) -> float:
        gradients = self.kernels.gradients(batch.texts, batch.targets, batch.row_weights, batch.seed, self.epsilon)
        self.optimizer.gradients = gradients
        return gradients.loss

    def after_update(self) -> None:
        """The optimizer has already applied the max-norm cap."""


class KernelOptimizer(Optimizer):
    """The same updates as the plain optimizers, each followed by the max-norm cap. A scheduler can drive it."""

    def __init__(self, groups: ParamsT, network: TextCNN, settings: OptimizerSettings) -> None:
        defaults: dict[str, dict[str, Any]] = {
            "adam": {"betas": BETAS, "eps": settings.eps},
            "adadelta": {"rho": settings.rho, "eps": settings.eps},
            "sgd": {"momentum": settings.momentum},
        }
        super().__init__(groups, {"lr": settings.lr} | defaults[settings.name])
        self.name, self.max_norm = settings.name, network.settings.max_norm
        self.gradients: Gradients | None = None
        self.steps = 0
        names = {weights: name for name, weights in network.named_parameters()}
        self.group_numbers = {names[w]: n for n, group in enumerate(self.param_groups) for w in group["params"]}
        self.weights = {name: np.atleast_2d(weights.detach().numpy()) for weights, name in names.items()}
        self.all_rows = {name: np.arange(len(weights)) for name, weights in self.weights.items()}
        self.arrays = {name: _new_state(weights) for name, weights in self.weights.items()}

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        self.update()
        return loss

    def update(self) -> None:
        """`step`, without the hooks that torch wraps it in."""
        gradients, self.gradients = self.gradients, None
        if gradients is None:
            return
        self.steps += 1
        for name, values in gradients.values.items():
            group = self.param_groups[self.group_numbers[name]]
            lr, rows = float(group["lr"]), gradients.rows.get(name, self.all_rows[name])
            arrays = self.weights[name], rows, np.atleast_2d(values)
            first, second, last_steps = self.arrays[name]
            if self.name == "adadelta":
                updates.adadelta(*arrays, first, second, last_steps, self.steps, lr, group["rho"], group["eps"])
            elif self.name == "adam":
                step_size, eps = adam_corrections(group, self.steps, row_wise=name == TABLE)
                updates.adam(*arrays, first, second, step_size, eps, tuple(group["betas"]))
            else:
                updates.momentum(*arrays, first, lr, group["momentum"])
        if self.max_norm is not None:
            updates.cap_norms(self.weights["output.weight"], self.max_norm)

    def state_dict(self) -> dict[str, Any]:
        tensors = {name: tuple(map(torch.from_numpy, arrays)) for name, arrays in self.arrays.items()}
        return super().state_dict() | {"steps": self.steps, "arrays": tensors}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.steps = state["steps"]
        self.arrays = {name: tuple(tensor.numpy() for tensor in tensors) for name, tensors in state["arrays"].items()}


def _new_state(weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Two running averages, and the step at which each row last moved. Zeros take no memory until written."""
    return np.zeros(weights.shape, np.float32), np.zeros(weights.shape, np.float32), np.zeros(len(weights), np.int64)
