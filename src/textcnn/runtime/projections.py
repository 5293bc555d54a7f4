"""Each word's product with every tap of a TextCNN's filters."""

import numpy as np

from .model import SavedModel

TABLE_BYTES = 256 * 2**20
_BLOCK = 256  # words that are projected together, so that their products stay in the cache


class Projections:
    """A table in bounded memory: a word gets its row when first seen, and a full table starts anew."""

    capacity: int
    _used: int

    def __init__(self, model: SavedModel) -> None:
        self._vectors, self._rounding = model.table, model.rounding
        self._filters = model.layers["filters"].astype(np.float32, copy=False)
        if model.table.scales is not None:  # Scaling the filters lets the vectors stay in 8 bits.
            self._filters = self._filters * model.table.scales
        self._filters = np.asfortranarray(self._filters)  # The product is faster so.
        self._dtype = np.dtype(np.int8 if model.rounding else np.float32)
        words = model.table.size or self._filters.shape[1] + 1
        self.rows = np.zeros(words, np.int32)  # each id's place in `table`, or -1
        self._reset(min(words, TABLE_BYTES // (self._dtype.itemsize * len(self._filters))))

    def find(self, ids: np.ndarray) -> np.ndarray:
        """Where the ids are in `table`, until the next call."""
        rows = self.rows[ids]
        if len(rows) and rows.min() < 0:
            missing = np.unique(ids[rows < 0])
            if self._used + len(missing) > self.capacity:
                missing = np.unique(ids[ids > 0])
                self._reset(max(self.capacity, len(missing) + 1))
            for first in range(0, len(missing), _BLOCK):
                self._add(missing[first : first + _BLOCK])
            rows = self.rows[ids]
        return rows

    def _add(self, ids: np.ndarray) -> None:
        start, self._used = self._used, self._used + len(ids)
        if self._vectors.size:
            products = self._vectors.take(ids).astype(np.float32, copy=False) @ self._filters.T
        else:  # The input is one-hot.
            products = self._filters.T[ids - 1]
        self.table[start : self._used] = self._rounding.apply(products) if self._rounding else products
        self.rows[ids] = np.arange(start, self._used)

    def _reset(self, capacity: int) -> None:
        spare = 1 + 64 // len(self._filters)  # The kernels read a little past their last row.
        self.table = _aligned_zeros(capacity + spare, len(self._filters), self._dtype)
        self.capacity, self._used = capacity, 1
        self.rows[1:] = -1


def _aligned_zeros(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """Starting on a cache line, so that the kernels' loads need not span two."""
    size = rows * columns * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(rows, columns)
