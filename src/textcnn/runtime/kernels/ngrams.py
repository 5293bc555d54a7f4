"""The linear path, with its n-grams in an open-addressed hash table."""

import numpy as np

from ..weights import PAIR_SHIFT
from .jit import kernel

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


@kernel()
def index_keys(keys: np.ndarray) -> np.ndarray:
    """Slots that hold each key's row, or -1. Most are empty, so that a search ends soon."""
    size = 1
    while size < 4 * len(keys):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for row in range(len(keys)):
        slots[_find(slots, keys, keys[row])] = row
    return slots


@kernel()
def add_logits(
    ids: np.ndarray,
    offsets: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    idf: np.ndarray,
    weight: np.ndarray,
    scale: float,
    logits: np.ndarray,
) -> None:
    """`weight` is [keys, classes]."""
    sums = np.empty(weight.shape[1])
    for text in range(len(offsets) - 1):
        sums[:] = 0
        squares, before, end = 0.0, 0, offsets[text + 1]
        for place in range(offsets[text], end + 1):
            word = np.int64(ids[place]) if place < end else 0
            for key in (word, ((before + 1) << PAIR_SHIFT) + word):
                row = slots[_find(slots, keys, key)]
                if row >= 0:
                    squares += idf[row] ** 2
                    for label in range(len(sums)):
                        sums[label] += weight[row, label]
            before = word
        factor = scale / np.sqrt(max(squares, 1))
        for label in range(len(sums)):
            logits[text, label] += factor * sums[label]


@kernel()
def _find(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """The key's slot, or the empty one where it belongs."""
    slot = np.intp(np.uint64(key) * _MULTIPLIER >> np.uint64(36)) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot
