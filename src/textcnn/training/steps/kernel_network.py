"""A TextCNN's function and gradients on the compiled kernels, in the network's own memory."""

from typing import NamedTuple

import numba
import numpy as np
import torch

from textcnn.models import textcnn
from textcnn.models.devices import thread_count
from textcnn.runtime.kernels.activations import ACTIVATIONS
from textcnn.runtime.task import Task
from textcnn.runtime.text.packed import Packed
from textcnn.training.steps.kernels import convolution, head, updates

MAX_THREADS = 8  # Each adds a partial gradient of the embedding to sum.
TABLE = "embedding.tuned"


class Gradients(NamedTuple):
    loss: float
    values: dict[str, np.ndarray]  # by parameter
    rows: dict[str, np.ndarray]  # which of a parameter's rows its values are of, unless they are all in order


class _Inputs(NamedTuple):
    """What both passes of an adversarial step share."""

    offsets: np.ndarray
    words: np.ndarray  # the distinct ids, starting with 0
    rows: np.ndarray  # each token's place among them
    x: np.ndarray  # a copy of their vectors
    panels: np.ndarray  # the filters, transposed


class KernelNetwork:
    """The same function as `TextCNN.forward`, and the same gradients."""

    def __init__(self, network: textcnn.TextCNN, class_weights: np.ndarray, task: Task) -> None:
        self.settings, self.dropout = network.settings, network.dropout.p
        self.class_weights = class_weights
        self.loss = getattr(head, task.loss_kernel)
        self.weights = {name: value.detach().numpy() for name, value in network.named_parameters()}
        first, *second = (channel.detach().numpy() for channel in network.embedding.channels)
        self.channels = first, second[0] if second else first[:0]
        self.activation = ACTIVATIONS[self.settings.activation]
        torch_threads = torch.get_num_threads()
        threads = min(thread_count(), numba.config.NUMBA_NUM_THREADS, MAX_THREADS)
        self.shards = convolution.shard_filters(self.settings.regions, threads)
        numba.set_num_threads(threads)
        torch.set_num_threads(torch_threads)  # Starting Numba's pool resets OpenMP's count, which they share.

    def logits(self, texts: Packed) -> np.ndarray:
        best, _ = self._pool(self._inputs(texts))
        return head.linear(self.activation.value(best), self.weights["output.weight"], self.weights["output.bias"])

    @np.errstate(over="ignore", invalid="ignore")  # The module reports a loss that is not finite.
    def gradients(
        self, texts: Packed, targets: np.ndarray, row_weights: np.ndarray, seed: int, epsilon: float = 0
    ) -> Gradients:
        """Of the batch's mean loss, or of the adversarial loss, under the dropout that `seed` draws."""
        inputs = self._inputs(texts)
        scales = head.dropout_scales(seed, len(texts), len(self.weights["bias"]), self.dropout)
        if epsilon:
            clean = self._gradients(inputs, targets, row_weights, scales, for_filters=False)
            updates.move_along(inputs.x[1:], clean.values[TABLE], epsilon)
        return self._gradients(inputs, targets, row_weights, scales, for_filters=True)

    def _gradients(
        self, inputs: _Inputs, targets: np.ndarray, row_weights: np.ndarray, scales: np.ndarray, for_filters: bool
    ) -> Gradients:
        weights, shards = self.weights, self.shards
        best, starts = self._pool(inputs)
        activated = self.activation.value(best)
        z = activated * scales
        logits = head.linear(z, weights["output.weight"], weights["output.bias"])
        loss, grad_logits = self.loss(logits, targets, self.class_weights, row_weights)

        grad_z, grad_weight, grad_bias = head.linear_gradients(grad_logits, z, weights["output.weight"])
        grad_best = grad_z * scales * self.activation.slope(best, activated)
        grad_filters, grad_words = convolution.backward(
            grad_best, starts, inputs.x, weights["filters"], inputs.rows, inputs.offsets,
            for_filters, TABLE in weights, shards.regions, shards.features, shards.taps, shards.bounds,
        )  # fmt: skip
        values = {
            "output.weight": grad_weight,
            "output.bias": grad_bias,
            "bias": grad_best.sum(0),
            "filters": grad_filters,
        }
        if TABLE in weights:
            values[TABLE] = grad_words[1:]
        return Gradients(loss, values, {"filters": shards.taps, TABLE: inputs.words[1:]})

    def _inputs(self, texts: Packed) -> _Inputs:
        shards = self.shards
        words, rows = convolution.distinct(texts.ids)
        x, panels = convolution.arrange(
            self.channels, words, self.weights["filters"], shards.taps, shards.bounds, shards.panel_bounds
        )
        return _Inputs(texts.offsets, words, rows, x, panels)

    def _pool(self, inputs: _Inputs) -> tuple[np.ndarray, np.ndarray]:
        """Each filter's best sum in each text, with the bias, and where its window starts."""
        shards = self.shards
        best, starts = convolution.forward(
            inputs.x, inputs.panels, inputs.rows, inputs.offsets, self.settings.zeros[0],
            shards.regions, shards.features, shards.panel_bounds,
        )  # fmt: skip
        best += self.weights["bias"]
        return best, starts
