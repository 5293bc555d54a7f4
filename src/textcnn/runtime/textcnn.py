"""A trained TextCNN, without torch.

With fixed weights, a word's product with every tap is a row of a table.
A text then costs only additions of rows, and maxima.
"""

import threading

import numpy as np

from .kernels.activations import ACTIVATIONS
from .settings import TextCNNSettings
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
    def __init__(self, settings: TextCNNSettings, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights
        self._regions, self._padding = np.array(settings.regions, np.int64), settings.padding
        self._activation = ACTIVATIONS[settings.activation].value
        self._projections = Projections(weights.get("embedding"), weights["filters"])
        self._tokens_seen = 0
        self._lock = threading.Lock()  # Servers call one model from many threads.

    def warm_up(self) -> None:
        # Half of the table is left for the rarer words of a vocabulary that does not fit.
        words, capacity = self._projections.words, self._projections.capacity
        self._tokens_seen = COMPILE_AFTER_TOKENS
        ids = np.arange(words if words <= capacity else capacity // 2, dtype=np.int32)
        self.logits(Packed.from_lengths(ids, [len(ids)]))

    def logits(self, texts: Packed) -> np.ndarray:
        return self._features(texts)[0] @ self._weights["output.weight"].T + self._weights["output.bias"]

    def windows(self, text: Packed, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each filter: where its winning window starts, its width, and its term of the label's logit."""
        [features], [starts] = self._features(text)
        return starts, np.repeat(*self._regions.T), features * self._weights["output.weight"][label]

    def _features(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            rows = self._projections.rows(texts.ids)
            self._tokens_seen += len(rows) + 2 * self._padding * len(texts)
            if self._tokens_seen < COMPILE_AFTER_TOKENS:
                best, starts = self._pool_with_numpy(Packed(rows, texts.offsets))
            else:
                from .kernels.pooling import pool_texts

                best, starts = pool_texts(self._projections.table, rows, texts.offsets, self._regions, self._padding)
        best += self._weights["bias"]
        return self._activation(best), starts

    def _pool_with_numpy(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        best = np.empty((len(texts), len(self._weights["bias"])), np.float32)
        starts, zeros = np.empty(best.shape, np.int32), np.zeros(self._padding, np.int32)
        for text, rows in enumerate(np.split(texts.ids, texts.offsets[1:-1])):
            products = self._projections.table[np.concatenate((zeros, rows, zeros))]  # [positions, taps]
            tap = feature = 0
            for width, count in self._regions.tolist():
                windows, own = len(products) - width + 1, slice(feature, feature + count)
                taps = products[:, tap : tap + width * count].reshape(-1, width, count)
                sums = np.sum([taps[offset : offset + windows, offset] for offset in range(width)], 0)
                best[text, own], starts[text, own] = sums.max(0), sums.argmax(0) - self._padding
                tap, feature = tap + width * count, feature + count
        return best, starts
