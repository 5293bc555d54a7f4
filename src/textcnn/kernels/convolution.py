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
    rows = np.zeros(len(ids) + 1, np.int32)  # One spare, so that even empty texts leave a row to read.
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
    """The gradient of the projections: a sparse [taps, distinct ids] matrix, in compressed rows.

    Only a filter's winning window has one, and none where the activation or dropout zeroed it.
    """
    texts, taps = len(gradient), 0
    for width, count in regions:
        taps += width * count
    tap_starts = np.zeros(taps + 1, np.uint32)
    columns, values = np.empty(texts * taps + 1, np.uint32), np.empty(texts * taps + 1, np.float32)
    live, alive = np.empty((gradient.shape[1], texts + 1), np.uint32), np.zeros(gradient.shape[1], np.uint32)
    # Dropout is a coin toss, which a branch would mispredict half of the time: write always, and count if due.
    for text in range(texts):
        for feature in range(gradient.shape[1]):
            live[feature, alive[feature]] = text
            alive[feature] += gradient[text, feature] != 0
    entries, tap, first = np.uint64(0), 0, 0
    for width, count in regions:
        for offset in range(width):
            for feature in range(np.uint64(first), np.uint64(first + count)):
                for place in range(np.uint64(alive[feature])):
                    text = live[feature, place]
                    token = offsets[text] + starts[text, feature] + offset
                    is_inside = (token >= offsets[text]) & (token < offsets[text + np.uint64(1)])
                    columns[entries] = rows[np.uint64(token * is_inside)]
                    values[entries] = gradient[text, feature]
                    entries += np.uint64(is_inside)
                tap += 1
                tap_starts[tap] = entries
        first += count
    return tap_starts, columns[:entries], values[:entries]
