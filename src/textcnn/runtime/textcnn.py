"""A trained TextCNN, without torch.

With fixed weights, a word's product with every tap is a row of a table.
A text then costs only additions of rows, and maxima.
"""

from functools import cache
from importlib.util import find_spec
from typing import Any, cast

import numpy as np

from .errors import require
from .kernels.activations import ACTIVATIONS
from .model import SavedModel
from .settings import NetworkSettings, TextCNNSettings
from .text.packed import Packed

TABLE_BYTES = 256 * 2**20
# Loading Numba takes as long as NumPy needs for about this many tokens.
COMPILE_AFTER_TOKENS = 30_000


class Projections:
    """The table, in bounded memory: a word gets its row when first seen, and a full table starts anew."""

    capacity: int
    _used: int

    def __init__(self, embedding: np.ndarray | None, filters: np.ndarray) -> None:
        """With no embedding, the input is one-hot."""
        self._embedding, self._filters = embedding, filters
        self.words = filters.shape[1] + 1 if embedding is None else len(embedding)
        self._rows = np.zeros(self.words, np.int32)
        self._reset(min(self.words, TABLE_BYTES // (4 * len(filters))))

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """Where the ids are in `table`, until the next call."""
        rows = self._rows[ids]
        if len(rows) and rows.min() < 0:
            missing = np.unique(ids[rows < 0])
            if self._used + len(missing) > self.capacity:
                missing = np.unique(ids[ids > 0])
                self._reset(max(self.capacity, len(missing) + 1))
            start, self._used = self._used, self._used + len(missing)
            if self._embedding is None:
                self.table[start : self._used] = self._filters.T[missing - 1]
            else:
                vectors = self._embedding[missing].astype(np.float32, copy=False)
                np.matmul(vectors, self._filters.T, out=self.table[start : self._used])
            self._rows[missing] = np.arange(start, self._used)
            rows = self._rows[ids]
        return rows

    def _reset(self, capacity: int) -> None:
        spare = 1 + 64 // len(self._filters)  # The kernel reads a little past its last row.
        self.table = np.zeros((capacity + spare, len(self._filters)), np.float32)
        self.capacity, self._used = capacity, 1
        self._rows[1:] = -1


class TextCNNScorer:
    """Not for several threads at once: the table changes as it meets new words."""

    def __init__(self, model: SavedModel) -> None:
        settings = cast(TextCNNSettings, model.network)
        filters, self._bias = model.layers["filters"], model.layers["bias"]
        self._regions, self._padding = np.array(settings.regions, np.int64), settings.padding
        widths, counts = self._regions.T
        # The kernel checks no bounds.
        require(len(filters) == widths @ counts, "The model's weights do not fit its description.")
        if model.table.scales is not None:  # Scaling the filters lets the vectors stay in 8 bits.
            filters = filters * model.table.scales
        self._projections = Projections(model.table.vectors, filters)
        self._activation = ACTIVATIONS[settings.activation].value
        self._output = model.output
        self._tokens_seen = 0

    @staticmethod
    def supports(settings: NetworkSettings) -> bool:
        return isinstance(settings, TextCNNSettings) and settings.pooling == "max"

    def warm_up(self) -> None:
        # Half of the table is left for the rarer words of a vocabulary that does not fit.
        words, capacity = self._projections.words, self._projections.capacity
        self._projections.rows(np.arange(words if words <= capacity else capacity // 2))
        self._tokens_seen = COMPILE_AFTER_TOKENS
        self.logits(Packed.join([[0]]))

    def logits(self, texts: Packed) -> np.ndarray:
        features, _ = self._features(texts)
        return features @ self._output.weight.T + self._output.bias

    def windows(self, text: Packed, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each filter: where its winning window starts, its width, and its term of the label's logit."""
        [features], [starts] = self._features(text)
        return starts, np.repeat(*self._regions.T), features * self._output.weight[label]

    def _features(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        rows = self._projections.rows(texts.ids)
        self._tokens_seen += len(rows) + 2 * self._padding * len(texts)
        if self._tokens_seen >= COMPILE_AFTER_TOKENS and (pool_texts := _compiled_pooling()):
            best, starts = pool_texts(self._projections.table, rows, texts.offsets, self._regions, self._padding)
        else:
            best, starts = self._pool_with_numpy(Packed(rows, texts.offsets))
        best += self._bias
        return self._activation(best), starts

    def _pool_with_numpy(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        best = np.empty((len(texts), self._regions[:, 1].sum()), np.float32)
        starts = np.empty(best.shape, np.int32)
        zeros = np.zeros(self._padding, np.int32)
        for text, rows in enumerate(np.split(texts.ids, texts.offsets[1:-1])):
            products = self._projections.table[np.concatenate((zeros, rows, zeros))]  # [positions, taps]
            tap = feature = 0
            for width, count in self._regions.tolist():
                windows = len(products) - width + 1
                taps = products[:, tap : tap + width * count].reshape(-1, width, count)
                sums = taps[:windows, 0].copy()
                for offset in range(1, width):
                    sums += taps[offset : offset + windows, offset]
                best[text, feature : feature + count] = sums.max(0)
                starts[text, feature : feature + count] = sums.argmax(0) - self._padding
                tap += width * count
                feature += count
        return best, starts


@cache
def _compiled_pooling() -> Any:
    """None without Numba, which textcnn-runtime has only as an extra."""
    if not find_spec("numba"):
        return None
    from .kernels.pooling import pool_texts

    return pool_texts
