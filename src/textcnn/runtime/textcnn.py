"""A trained TextCNN, without torch.

With fixed weights, a word's product with every tap is a row of a table.
A text then costs only additions of rows, and maxima.
"""

from functools import cached_property
from typing import Any, cast

import numpy as np

from .errors import require
from .kernels.activations import ACTIVATIONS
from .kernels.loading import LazyKernels
from .model import SavedModel
from .ngrams import NGramScorer, Windows
from .projections import Projections
from .scorer import Scorer, Shortcut
from .settings import TextCNNSettings
from .text.packed import Packed


class TextCNNScorer(Scorer):
    """Not for several threads at once: the table changes as it meets new words."""

    def __init__(self, model: SavedModel) -> None:
        settings = cast(TextCNNSettings, model.network)
        self._settings = settings
        self._regions, self._padding = np.array(settings.regions, np.int64), settings.zeros[0]
        self._bias, self._output = model.layers["bias"], model.output
        widths, counts = self._regions.T
        shapes = len(model.layers["filters"]), self._bias.shape, self._output.weight.shape
        # The kernels check no bounds.
        fitting = widths @ counts, (counts.sum(),), (len(model.classes), counts.sum())
        require(shapes == fitting, "The model's weights do not fit its description.")
        self._projections = Projections(model)
        self._activation = ACTIVATIONS[settings.activation].value
        self._step = model.rounding.step if model.rounding else np.float32(1)
        self._kernels = LazyKernels("scoring" if model.rounding else "pooling")
        self._head: tuple[np.ndarray, ...] = self._head_for_kernel() if model.rounding else ()

    def shortcut(self, chunks: Any, blank: int, ngrams: NGramScorer | None) -> Shortcut | None:
        if not self._head:  # Only a compressed network has such a kernel.
            return None
        score_few, path = LazyKernels("texts").load().score_few, ngrams and ngrams.arrays
        projections, rest, classes = self._projections, (self._regions, self._padding, *self._head), len(self._head[-1])

        def score(texts: list[str]) -> np.ndarray | None:
            logits, network = np.empty((len(texts), classes)), (projections.rows, projections.table, *rest)
            return logits if score_few(texts, chunks, blank, network, path, logits) else None

        return score

    def warm_up(self, words: int = 0) -> None:
        words = min(len(self._projections.rows), self._projections.capacity, 1 + words)
        self._projections.find(np.arange(words))
        self._kernels.load()

    def logits(self, texts: Packed) -> np.ndarray:
        kernels = self._kernels.after(len(texts.ids) + 2 * self._padding * len(texts))
        if kernels and self._head:
            return self._score_compiled(kernels, texts, self._head[-1])
        return (self._pool(kernels, texts) @ self._output.weight.T + self._output.bias).astype(np.float64)

    def features(self, texts: Packed) -> np.ndarray:
        kernels = self._kernels.after(len(texts.ids) + 2 * self._padding * len(texts))
        if kernels and self._head:  # That kernel keeps no features, so they come through an identity layer.
            return self._score_compiled(kernels, texts, self._identity)
        return self._pool(kernels, texts)

    @cached_property
    def _identity(self) -> np.ndarray:
        return np.eye(len(self._bias), self._head[-1].shape[1], dtype=np.float32)

    def _score_compiled(self, kernels: Any, texts: Packed, output: np.ndarray) -> np.ndarray:
        scores = np.empty((len(texts), len(output)))
        projections, rest = self._projections, (self._regions, self._padding, *self._head[:-1], output)
        while not kernels.score_texts(texts.ids, texts.offsets, (projections.rows, projections.table, *rest), scores):
            projections.find(texts.ids)
        return scores

    def _pool(self, kernels: Any, texts: Packed) -> np.ndarray:
        rows = self._projections.find(texts.ids)
        if kernels:
            best, _ = kernels.pool_texts(self._projections.table, rows, texts.offsets, self._regions, self._padding)
        else:
            by_text = np.split(rows, texts.offsets[1:-1])
            best = np.array([np.concatenate([sums.max(0) for sums in self._convolve(text)]) for text in by_text])
        return self._features(best)

    def windows(self, text: Packed, label: int) -> Windows:
        """Each filter's winning window."""
        maps = self._convolve(self._projections.find(text.ids))
        starts = np.concatenate([sums.argmax(0) for sums in maps]) - self._padding
        features = self._features(np.concatenate([sums.max(0) for sums in maps]))
        return starts, np.repeat(*self._regions.T), features * self._output.weight[label]

    def _convolve(self, rows: np.ndarray) -> list[np.ndarray]:
        """Of one text: [windows, filters] for each region."""
        before, after = (np.zeros(count, np.int32) for count in self._settings.zeros)
        products = self._projections.table[np.concatenate((before, rows, after))]  # [positions, taps]
        maps, tap = [], 0
        for width, count in self._regions.tolist():
            windows = self._settings.windows(len(rows), width)
            taps = products[:, tap : tap + width * count].reshape(-1, width, count)
            sums = taps[:windows, 0].astype(np.promote_types(taps.dtype, np.int16))
            for offset in range(1, width):
                sums += taps[offset : offset + windows, offset]
            maps.append(sums)
            tap += width * count
        return maps

    def _features(self, best: np.ndarray) -> np.ndarray:
        return self._activation((best + self._bias) * self._step)

    def _head_for_kernel(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sum of bytes has few values, so the activation is a table. The biases are shifted to index it."""
        limit = 128 * (int(self._regions[:, 0].max()) + 1)
        activations = self._activation(np.arange(-limit, limit, dtype=np.float32) * self._step)
        weight, bias = self._output.weight, self._output.bias
        zeros = np.zeros((len(bias), -(weight.shape[1] + 1) % 32))  # Whole vectors leave no remainder to loop over.
        output = np.column_stack((weight, zeros, bias)).astype(np.float32)
        return self._bias.astype(np.int8).astype(np.int32) + limit, activations, output
