"""The linear path beside the convolutions: a weight for each class from each word and each pair of neighbours.

A text is the sum of its n-grams' weights, each times its idf, over the root of the sum of their squared idfs.
"""

import numpy as np

from .text.packed import Packed
from .weights import NGramWeights

PAIR_SHIFT = 32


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
    def __init__(self, weights: NGramWeights) -> None:
        self._keys, self._idf, self._weight = weights.keys, weights.idf, weights.weight
        # Words come before pairs, and their keys are small enough to index a table, which is faster than a search.
        words = self._keys[self._keys < 1 << PAIR_SHIFT]
        self._word_rows = np.full(words.max(initial=0) + 2, len(self._keys) - 1)
        self._word_rows[words] = np.arange(len(words))

    def logits(self, texts: Packed) -> np.ndarray:
        rows, starts = self._rows(texts)
        # A class at a time, so that memory does not grow with classes times tokens.
        sums = np.column_stack([np.add.reduceat(weights.take(rows), starts) for weights in self._weight])
        return sums / self._norms(rows, starts)[:, None]

    def windows(self, text: Packed, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each n-gram of one text: where it starts, its width, and its term of the label's logit."""
        rows, starts = self._rows(text)
        places, is_pair = np.divmod(np.arange(len(rows)), 2)
        return places - is_pair, 1 + is_pair, self._weight[label, rows] / self._norms(rows, starts)

    def _rows(self, texts: Packed) -> tuple[np.ndarray, np.ndarray]:
        keys, offsets = ngram_keys(texts)
        words, pairs = keys[::2], keys[1::2]
        nearest = self._keys.searchsorted(pairs)
        rows = np.empty_like(keys)
        rows[::2] = self._word_rows.take(words, mode="clip")
        rows[1::2] = np.where(self._keys[nearest] == pairs, nearest, len(self._keys) - 1)
        return rows, offsets[:-1]

    def _norms(self, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        # An idf is at least 1, so the floor only touches a text with no known n-gram.
        return np.sqrt(np.maximum(np.add.reduceat(self._idf.take(rows) ** 2, starts), 1))
