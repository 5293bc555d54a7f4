"""TextCNN's convolution and pooling for a training step, and their gradients."""

import numpy as np
from numba import prange

from textcnn.kernels.jit import kernel
from textcnn.kernels.pooling import pool_texts


@kernel()
def distinct(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids, starting with 0, and each token's place among them."""
    size = 2 ** int(np.log2(len(ids) + 1) + 2)
    places = np.zeros(size, np.int32)  # A hash table, at most half full.
    words = np.zeros(len(ids) + 1, np.int64)
    rows = np.zeros(len(ids), np.int32)
    count = 1
    for token, word in enumerate(ids):
        if word:
            slot = (word * 2654435761 >> 8) & (size - 1)
            while places[slot] and words[places[slot]] != word:
                slot = (slot + 1) & (size - 1)
            if not places[slot]:
                places[slot], words[count] = count, word
                count += 1
            rows[token] = places[slot]
    return words[:count], rows


@kernel(parallel=True)
def gather(channels: tuple[np.ndarray, ...], words: np.ndarray) -> np.ndarray:
    """The words' vectors, summed over the channels."""
    first, last = channels[0], channels[-1]
    are_two = len(channels) == 2
    x = np.empty((len(words), first.shape[1]), np.float32)
    for row in prange(len(words)):
        a, b, out = first[words[row]], last[words[row]], x[row]
        for k in range(len(out)):
            out[k] = a[k] + b[k] if are_two else a[k]
    return x


@kernel(parallel=True)
def pool_batch(
    table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, regions: np.ndarray, padding: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """`pool_texts` on several threads."""
    texts, maps = len(offsets) - 1, regions[:, 1].sum()
    best, starts = np.empty((texts, maps), np.float32), np.empty((texts, maps), np.int32)
    for thread in prange(threads):
        _pool_share(
            table,
            rows,
            offsets,
            regions,
            padding,
            texts * thread // threads,
            texts * (thread + 1) // threads,
            best,
            starts,
        )
    return best, starts


@kernel()
def _pool_share(
    table: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    regions: np.ndarray,
    padding: int,
    first: int,
    end: int,
    best: np.ndarray,
    starts: np.ndarray,
) -> None:
    if first < end:
        own_best, own_starts = pool_texts(table, rows, offsets[first : end + 1], regions, padding)
        for text in range(end - first):
            for feature in range(best.shape[1]):
                best[first + text, feature] = own_best[text, feature]
                starts[first + text, feature] = own_starts[text, feature]


@kernel()
def projection_gradient(
    gradient: np.ndarray, starts: np.ndarray, rows: np.ndarray, offsets: np.ndarray, regions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradient of the projections, as (row, tap, value) entries.

    Only a filter's winning window has one, and none where the activation or dropout zeroed it.
    """
    most = len(gradient) * (regions[:, 0] * regions[:, 1]).sum() + 1
    entry_rows, entry_taps, values = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
    )
    live = np.empty(gradient.shape[1] + 1, np.intp)
    entries = 0
    for text in range(len(gradient)):
        first, length = offsets[text], offsets[text + 1] - offsets[text]
        tap = feature = 0
        for width, count in regions:
            # Dropout is a coin toss, which a branch would mispredict half of the time.
            alive = 0
            for own in range(count):
                live[alive] = own
                alive += gradient[text, feature + own] != 0
            for own in live[:alive]:
                start, value = starts[text, feature + own], gradient[text, feature + own]
                for offset in range(width):
                    token = start + offset
                    row = rows[first + token] if 0 <= token < length else 0
                    entry_rows[entries], entry_taps[entries] = row, tap + offset * count + own
                    values[entries] = value
                    entries += row != 0
            tap += width * count
            feature += count
    return entry_rows[:entries], entry_taps[:entries], values[:entries]
