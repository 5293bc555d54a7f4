"""The compiled kernels, dressed as a torch function and torch optimisers."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from textcnn.kernels import convolution, products, updates
from textcnn.models.embedding import Embedding
from textcnn.models.pooling import MaxOverTime
from textcnn.models.textcnn import ACTIVATIONS, TextCNN
from textcnn.training.optimizers import BETAS, adam_corrections


def covers(network: nn.Module) -> bool:
    """Whether the kernels compute this very network. A subclass may compute anything."""
    return (
        type(network) is TextCNN
        and type(network.embedding) is Embedding
        and type(network.pooling) is MaxOverTime
        and network.activation in ACTIVATIONS.values()
        and network.filters.dtype == torch.float32
    )


class CompiledForward:
    """The same function as `TextCNN.forward`. The embedding's gradient is sparse."""

    def __init__(self, network: TextCNN) -> None:
        self.network = network
        self.regions = np.array(network.settings.regions, np.int64)
        self.threads = min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)
        numba.set_num_threads(self.threads)
        torch.set_num_threads(self.threads)  # Starting Numba's pool resets OpenMP's count, which they share.

    def __call__(self, ids: Tensor, lengths: Tensor) -> Tensor:
        network = self.network
        best = _ConvolveAndPool.apply(network.embedding.tuned, network.filters, ids, lengths, self)
        return network.output(network.dropout(network.activation(best + network.bias)))


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, tuned: Tensor | None, filters: Tensor, ids: Tensor, lengths: Tensor, plan: CompiledForward
    ) -> Tensor:
        channels = tuple(channel.detach().numpy() for channel in plan.network.embedding.channels)
        taps, offsets = filters.detach().numpy(), np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths.numpy(), out=offsets[1:])
        words, rows = convolution.distinct(ids.numpy())
        x = convolution.gather(channels, words)
        table = products.project(x, taps, plan.threads)
        padding = plan.network.settings.padding
        best, starts = convolution.pool_batch(table, rows, offsets, plan.regions, padding, plan.threads)
        ctx.saved = plan, channels[0].shape, words, x, taps, starts, rows, offsets
        return torch.from_numpy(best)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        plan, shape, words, x, taps, starts, rows, offsets = ctx.saved
        gradient = gradients[0].contiguous().numpy()
        row, tap, value = convolution.projection_gradient(gradient, starts, rows, offsets, plan.regions)
        of_filters = torch.from_numpy(products.sparse_product(tap, row, value, x, len(taps), plan.threads))
        of_table = None
        if ctx.needs_input_grad[0]:
            of_words = products.sparse_product(row, tap, value, taps, len(words), plan.threads)
            indices, values = torch.from_numpy(words[None, 1:]), torch.from_numpy(of_words[1:])
            of_table = torch.sparse_coo_tensor(indices, values, shape, check_invariants=False)
        return of_table, of_filters, None, None, None


class _RowOptimizer(torch.optim.Optimizer):
    """Updates all rows under a dense gradient, and the rows that it lists, once each, under a sparse one."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if (gradient := parameter.grad) is None:
                    continue
                weights = np.atleast_2d(parameter.detach().numpy())
                if gradient.is_sparse:
                    rows, values = gradient._indices().numpy()[0], gradient._values().numpy()
                else:
                    rows, values = np.arange(len(weights)), np.atleast_2d(gradient.numpy())
                state = self.state[parameter]
                if not state:
                    # NumPy's zeros take no memory until written, and many rows of a table never are.
                    first, second = (torch.from_numpy(np.zeros(weights.shape, np.float32)) for _ in range(2))
                    state.update(step=0, first=first, second=second)
                state["step"] += 1
                arrays = weights, rows, values, state["first"].numpy(), state["second"].numpy()
                self.update(arrays, state, group, gradient.is_sparse)
        return loss

    def update(self, arrays: tuple[np.ndarray, ...], state: dict, group: dict, is_sparse: bool) -> None:
        raise NotImplementedError


class CompiledAdadelta(_RowOptimizer):
    def update(self, arrays: tuple[np.ndarray, ...], state: dict, group: dict, is_sparse: bool) -> None:
        if "last_steps" not in state:
            # Loading a checkpoint casts state to float32, so the integers are kept as its bits.
            state["last_steps"] = torch.zeros(len(arrays[0]))
        last_steps = state["last_steps"].numpy().view(np.int32)
        updates.adadelta(*arrays, last_steps, state["step"], group["lr"], group["rho"], group["eps"])


class CompiledAdam(_RowOptimizer):
    def update(self, arrays: tuple[np.ndarray, ...], state: dict, group: dict, is_sparse: bool) -> None:
        step_size, eps = adam_corrections(group["lr"], group["eps"], state["step"], is_sparse)
        updates.adam(*arrays, step_size, BETAS, eps)
