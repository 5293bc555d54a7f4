"""The linear path, with its n-grams in an open-addressed hash table."""

import numpy as np

from ..weights import PAIR_SHIFT
from .jit import kernel
from .simd import prefetch

AHEAD = 32  # keys
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio

# The slots, the keys, their idfs, the weights as [keys, classes], and the weights' scale.
Path = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]


@kernel()
def index_keys(keys: np.ndarray) -> np.ndarray:
    """Slots that hold each key's row. Most are empty, so that a search ends soon: they hold the last key's."""
    size = 1
    while size < 6 * len(keys):
        size *= 2
    slots = np.full(size, len(keys) - 1, np.int32)
    for row in range(len(keys) - 1):
        slots[_find(slots, keys, keys[row])] = row
    return slots


@kernel()
def add_logits(ids: np.ndarray, offsets: np.ndarray, path: Path, logits: np.ndarray) -> None:
    slots, keys, idf, weight, scale = path
    texts = len(offsets) - 1
    wanted, count = np.zeros(2 * (len(ids) + texts) + AHEAD, np.int64), 0
    for text in range(texts):
        before, end = 0, offsets[text + 1]
        for place in range(offsets[text], end + 1):
            word = ids[np.uintp(place)] if place < end else 0
            wanted[np.uintp(count)] = word
            wanted[np.uintp(count + 1)] = ((before + 1) << PAIR_SHIFT) + word
            before, count = word, count + 2

    # The rows of all the n-grams come first, so that their weights are fetched together.
    rows, found = np.empty(count + texts, np.int32), 0
    for n in range(AHEAD):
        prefetch(slots, _first_slot(slots, wanted[n]))
    for text in range(texts):
        for n in range(2 * (offsets[text] + text), 2 * (offsets[text + 1] + text + 1)):
            prefetch(slots, _first_slot(slots, wanted[np.uintp(n + AHEAD)]))
            row = slots[_find(slots, keys, wanted[np.uintp(n)])]
            prefetch(weight, row * weight.shape[1])
            prefetch(idf, row)
            rows[np.uintp(found)] = row
            found += row != len(keys) - 1
        rows[found] = -1  # ends a text
        found += 1

    sums, squares, text = np.zeros(weight.shape[1]), 0.0, 0
    for row in rows[:found]:
        if row >= 0:
            squares += idf[np.uintp(row)] ** 2
            for label in range(len(sums)):
                sums[label] += weight[np.uintp(row), label]
            continue
        factor = scale / np.sqrt(max(squares, 1))
        for label in range(len(sums)):
            logits[text, label] += factor * sums[label]
            sums[label] = 0
        squares, text = 0.0, text + 1


@kernel(inline=True)
def _first_slot(slots: np.ndarray, key: int) -> np.uint64:
    return np.uint64(key) * _MULTIPLIER >> np.uint64(36) & np.uint64(len(slots) - 1)


@kernel(inline=True)
def _find(slots: np.ndarray, keys: np.ndarray, key: int) -> np.uint64:
    """The key's slot, or the empty one where it belongs."""
    last = np.uint64(len(slots) - 1)
    slot = _first_slot(slots, key)
    # One branch, and not two: whether a pair is known is unpredictable.
    while min(np.uint64(slots[slot] ^ (len(keys) - 1)), np.uint64(keys[np.uintp(slots[slot])] ^ key)):
        slot = (slot + np.uint64(1)) & last
    return slot
