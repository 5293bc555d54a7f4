"""A TextCNN's function and gradients on the compiled kernels, in the network's own memory."""

from typing import NamedTuple, TypeGuard

import numba
import numpy as np
import torch
from torch import nn

from textcnn.models import textcnn
from textcnn.models.embedding import Embedding
from textcnn.models.pooling import MaxOverTime
from textcnn.models.threads import thread_count
from textcnn.runtime.kernels.activations import ACTIVATIONS
from textcnn.runtime.text.packed import Packed
from textcnn.training.steps.kernels import convolution, head, updates

MAX_THREADS = 8  # Each adds a partial gradient of the embedding to sum.
TABLE = "embedding.tuned"


def covers(network: nn.Module) -> TypeGuard[textcnn.TextCNN]:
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


class KernelNetwork:
    """The same function as `TextCNN.forward`, and the same gradients."""

    def __init__(self, network: textcnn.TextCNN, class_weights: np.ndarray, multilabel: bool) -> None:
        self.settings, self.dropout = network.settings, network.dropout.p
        self.class_weights = class_weights
        self.loss = head.binary_cross_entropy if multilabel else head.cross_entropy
        self.weights = {name: value.detach().numpy() for name, value in network.named_parameters()}
        first, *second = (channel.detach().numpy() for channel in network.embedding.channels)
        self.channels = first, second[0] if second else first[:0]
        self.activation = ACTIVATIONS[self.settings.activation]
        torch_threads = torch.get_num_threads()
        threads = min(thread_count(), numba.config.NUMBA_NUM_THREADS, MAX_THREADS)
        self.shares = convolution.share_filters(self.settings.regions, threads)
        numba.set_num_threads(threads)
        torch.set_num_threads(torch_threads)  # Starting Numba's pool resets OpenMP's count, which they share.

    def logits(self, texts: Packed) -> np.ndarray:
        z = self.activation.value(self._pool(texts).best)
        return head.linear(z, self.weights["output.weight"], self.weights["output.bias"])

    @np.errstate(over="ignore", invalid="ignore")  # The module reports a loss that is not finite.
    def gradients(self, texts: Packed, targets: np.ndarray, seed: int, epsilon: float = 0) -> Gradients:
        """Of the batch's mean loss, or of `adversarial_loss`, under the dropout that `seed` draws."""
        clean = self._gradients(texts, targets, seed)
        if not epsilon:
            return clean
        table, rows = self.weights[TABLE], clean.rows[TABLE]
        unmoved = table[rows]
        updates.move_along(table, rows, clean.values[TABLE], epsilon)
        try:
            return self._gradients(texts, targets, seed)
        finally:
            table[rows] = unmoved

    def _gradients(self, texts: Packed, targets: np.ndarray, seed: int) -> Gradients:
        weights = self.weights
        best, starts, words, rows, x = self._pool(texts)
        activated = self.activation.value(best)
        scales = head.dropout_scales(seed, *best.shape, self.dropout)
        z = activated * scales
        logits = head.linear(z, weights["output.weight"], weights["output.bias"])
        loss, grad_logits = self.loss(logits, targets, self.class_weights)

        grad_z, grad_weight, grad_bias = head.linear_gradients(grad_logits, z, weights["output.weight"])
        grad_best = grad_z * scales * self.activation.slope(best, activated)
        grad_filters, grad_words = convolution.backward(
            grad_best, starts, x, weights["filters"], rows, texts.offsets, TABLE in weights, *self.shares
        )
        values = {
            "output.weight": grad_weight,
            "output.bias": grad_bias,
            "bias": grad_best.sum(0),
            "filters": grad_filters,
        }
        if TABLE in weights:
            values[TABLE] = grad_words[1:]
        return Gradients(loss, values, {"filters": self.shares.taps, TABLE: words[1:]})

    def _pool(self, texts: Packed) -> _Pooled:
        words, rows = convolution.distinct(texts.ids)
        best, starts, x = convolution.forward(
            self.channels, self.weights["filters"], words, rows, texts.offsets, self.settings.padding, *self.shares
        )
        best += self.weights["bias"]
        return _Pooled(best, starts, words, rows, x)
