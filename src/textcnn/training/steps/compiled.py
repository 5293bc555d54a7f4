"""A whole TextCNN training step on the compiled kernels: forward, backward and update, in the network's memory.

Autograd and torch's optimiser classes would add a third to the step.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from torch import nn

from textcnn.config.schema import OptimizerSettings
from textcnn.models import textcnn
from textcnn.models.embedding import Embedding
from textcnn.models.pooling import MaxOverTime
from textcnn.runtime.kernels.activations import ACTIVATIONS
from textcnn.runtime.text.packed import Packed
from textcnn.training.optimizers import BETAS, adam_corrections
from textcnn.training.steps.kernels import convolution, head, updates

MAX_THREADS = 8  # Each adds a partial gradient of the embedding to sum.
TABLE = "embedding.tuned"


def covers(network: nn.Module) -> bool:
    """Whether the kernels compute this very network. A subclass may compute anything."""
    return (
        type(network) is textcnn.TextCNN
        and (type(network.embedding), type(network.pooling)) == (Embedding, MaxOverTime)
        and (type(network.dropout), type(network.output)) == (nn.Dropout, nn.Linear)
        and not network.input_dropout.p
        and network.activation is textcnn.ACTIVATIONS[network.settings.activation]
        and all(weights.dtype == torch.float32 and weights.requires_grad for weights in network.parameters())
    )


class Gradients(NamedTuple):
    loss: float
    values: dict[str, np.ndarray]  # by parameter
    rows: dict[str, np.ndarray]  # which of a parameter's rows its values are of, unless they are all in order


class _Pooled(NamedTuple):
    best: np.ndarray  # [texts, maps], with the bias, before the activation
    starts: np.ndarray  # of the winning windows
    words: np.ndarray  # the distinct ids
    rows: np.ndarray  # each token's place among them
    x: np.ndarray  # their vectors


class CompiledNetwork:
    """The same function as `TextCNN.forward`, and the same gradients."""

    def __init__(self, network: textcnn.TextCNN) -> None:
        self.settings, self.dropout = network.settings, network.dropout.p
        self.weights = {name: value.detach().numpy() for name, value in network.named_parameters()}
        first, *second = (channel.detach().numpy() for channel in network.embedding.channels)
        self.channels = first, second[0] if second else first[:0]
        self.activation = ACTIVATIONS[self.settings.activation]
        torch_threads = torch.get_num_threads()
        threads = min(torch_threads, numba.config.NUMBA_NUM_THREADS, MAX_THREADS)
        self.shares = convolution.share_filters(self.settings.regions, threads)
        numba.set_num_threads(threads)
        torch.set_num_threads(torch_threads)  # Starting Numba's pool resets OpenMP's count, which they share.

    def logits(self, texts: Packed) -> np.ndarray:
        z = self.activation.value(self._pool(texts).best)
        return head.linear(z, self.weights["output.weight"], self.weights["output.bias"])

    @np.errstate(over="ignore", invalid="ignore")  # The module reports a loss that is not finite.
    def gradients(
        self, texts: Packed, labels: np.ndarray, class_weights: np.ndarray, seed: int, adversarial: float = 0
    ) -> Gradients:
        """Of the batch's mean loss, or of `adversarial_loss`, under the dropout that `seed` draws."""
        clean = self._gradients(texts, labels, class_weights, seed)
        if not adversarial:
            return clean
        table, rows = self.weights[TABLE], clean.rows[TABLE]
        unmoved = table[rows]
        updates.move_along(table, rows, clean.values[TABLE], adversarial)
        try:
            return self._gradients(texts, labels, class_weights, seed)
        finally:
            table[rows] = unmoved

    def _gradients(self, texts: Packed, labels: np.ndarray, class_weights: np.ndarray, seed: int) -> Gradients:
        weights, values = self.weights, {}
        best, starts, words, rows, x = self._pool(texts)
        activated = self.activation.value(best)
        scales = head.dropout_scales(seed, *best.shape, self.dropout)
        z = activated * scales
        logits = head.linear(z, weights["output.weight"], weights["output.bias"])
        loss, of_logits = (head.cross_entropy if labels.ndim == 1 else head.binary_cross_entropy)(
            logits, labels, class_weights
        )

        of_z, values["output.weight"], values["output.bias"] = head.linear_gradients(
            of_logits, z, weights["output.weight"]
        )
        of_best = of_z * scales * self.activation.slope(best, activated)
        values["bias"] = of_best.sum(0)
        values["filters"], of_words = convolution.backward(
            of_best, starts, x, weights["filters"], rows, texts.offsets, TABLE in weights, *self.shares
        )
        if TABLE in weights:
            values[TABLE] = of_words[1:]
        return Gradients(loss, values, {"filters": self.shares.taps, TABLE: words[1:]})

    def _pool(self, texts: Packed) -> _Pooled:
        words, rows = convolution.distinct(texts.ids)
        best, starts, x = convolution.forward(
            self.channels, self.weights["filters"], words, rows, texts.offsets, self.settings.padding, *self.shares
        )
        best += self.weights["bias"]
        return _Pooled(best, starts, words, rows, x)


class CompiledOptimizer:
    """The same steps as the plain path's optimisers, each followed by the max-norm cap."""

    def __init__(self, network: CompiledNetwork, settings: OptimizerSettings, table_lr_scale: float = 1) -> None:
        self.table_lr_scale = table_lr_scale
        self.settings, self.max_norm, self.steps = settings, network.settings.max_norm, 0
        self.weights = {name: np.atleast_2d(weights) for name, weights in network.weights.items()}
        self.all_rows = {name: np.arange(len(weights)) for name, weights in self.weights.items()}
        # Two running averages, and the step at which each row last moved. Zeros take no memory until written.
        self.state = {
            name: (
                np.zeros(weights.shape, np.float32),
                np.zeros(weights.shape, np.float32),
                np.zeros(len(weights), int),
            )
            for name, weights in self.weights.items()
        }

    def step(self, gradients: Gradients, lr: float) -> None:
        self.steps += 1
        settings = self.settings
        for name, values in gradients.values.items():
            rate = lr * self.table_lr_scale if name == TABLE else lr
            rows = gradients.rows.get(name, self.all_rows[name])
            arrays = self.weights[name], rows, np.atleast_2d(values)
            first, second, last_steps = self.state[name]
            if settings.name == "adadelta":
                updates.adadelta(*arrays, first, second, last_steps, self.steps, rate, settings.rho, settings.eps)
            elif settings.name == "adam":
                updates.adam(
                    *arrays, first, second, *adam_corrections(rate, settings.eps, self.steps, name == TABLE), BETAS
                )
            else:
                updates.momentum(*arrays, first, rate, settings.momentum)
        if self.max_norm is not None:
            updates.cap_norms(self.weights["output.weight"], self.max_norm)

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "state": {name: tuple(map(torch.from_numpy, arrays)) for name, arrays in self.state.items()},
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.steps = saved["steps"]
        self.state = {name: tuple(tensor.numpy() for tensor in tensors) for name, tensors in saved["state"].items()}
