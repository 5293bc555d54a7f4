"""The linear path beside the convolutions: a weight for each class from each word and each pair of neighbours.

A text is the sum of its n-grams' weights, each times its idf, over the root of the sum of their squared idfs.
"""

from functools import cached_property
from typing import Any

import numpy as np

from .errors import require
from .kernels.loading import LazyKernels
from .text.packed import Packed
from .weights import PAIR_SHIFT, NGramWeights

Windows = tuple[np.ndarray, np.ndarray, np.ndarray]  # where each starts, its width, and its term of a logit


def ngram_keys(texts: Packed) -> tuple[np.ndarray, np.ndarray]:
    """Two keys a place: its word, and that word with the one before. Each text has one more place, for its end.

    Also gives the offsets of the texts among the keys. Beyond either end of a text the word is 0.
    """
    offsets = texts.offsets + np.arange(len(texts) + 1)
    is_token = np.ones(offsets[-1], bool)
    is_token[offsets[1:] - 1] = False
    words = np.zeros(offsets[-1] + 1, np.int64)  # The first stands before every text.
    words[1:][is_token] = texts.ids
    keys = np.empty((offsets[-1], 2), np.int64)
    keys[:, 0] = words[1:]
    keys[:, 1] = ((words[:-1] + 1) << PAIR_SHIFT) + words[1:]
    return keys.ravel(), 2 * offsets


class NGramScorer:
    def __init__(self, weights: NGramWeights, classes: int) -> None:
        self._keys, self._idf, self._scale = weights.keys, weights.idf.astype(np.float32), weights.scale
        self._weight = np.ascontiguousarray(weights.weight.T)  # [keys, classes]
        # The kernel checks no bounds.
        fits = self._weight.shape == (len(self._keys), classes) and self._idf.shape == self._keys.shape
        require(fits, "The model's weights do not fit its description.")
        self._kernels = LazyKernels("ngrams")

    @cached_property
    def arrays(self) -> tuple[Any, ...]:
        """The path, as the kernels take it."""
        return self._kernels.load().index_keys(self._keys), self._keys, self._idf, self._weight, self._scale

    def warm_up(self) -> None:
        self._kernels.load()

    def add_logits(self, texts: Packed, logits: np.ndarray) -> None:
        if kernels := self._kernels.after(len(texts.ids)):
            kernels.add_logits(texts.ids, texts.offsets, self.arrays, logits)
            return
        rows, starts = self._rows(texts)
        # A class at a time, so that memory does not grow with classes times tokens.
        sums = [np.add.reduceat(weights[rows], starts, dtype=np.float64) for weights in self._weight.T]
        logits += np.column_stack(sums) * (self._scale / self._norms(rows, starts))[:, None]

    def windows(self, text: Packed, label: int) -> Windows:
        """Each n-gram of one text."""
        rows, starts = self._rows(text)
        places, is_pair = np.divmod(np.arange(len(rows)), 2)
        return places - is_pair, 1 + is_pair, self._weight[rows, label] * (self._scale / self._norms(rows, starts))

    def _rows(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        keys, offsets = ngram_keys(texts)
        nearest = self._keys.searchsorted(keys)
        return np.where(self._keys[nearest] == keys, nearest, len(self._keys) - 1), offsets[:-1]

    def _norms(self, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        # An idf is at least 1, so the floor only touches a text with no known n-gram.
        return np.sqrt(np.maximum(np.add.reduceat(self._idf.take(rows) ** 2, starts, dtype=np.float64), 1))
