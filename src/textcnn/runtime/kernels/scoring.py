"""A compressed TextCNN, from token ids to logits.

`table[rows[id]]` holds a token's product with every tap, in 8 bits. Row 0 is zero, and stands for padding.
Loads run up to SHORTS values past a region's end, so the table needs that much to spare after its last row.
"""

import numpy as np

from .jit import kernel
from .simd import SHORTS, add_shorts, load_bytes, max_shorts, prefetch, splat_short, store

AHEAD = 32  # tokens. A whole vocabulary's table is far larger than the cache.


@kernel()
def score_texts(
    ids: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    regions: np.ndarray,
    padding: int,
    bias: np.ndarray,
    activations: np.ndarray,
    output: np.ndarray,
    logits: np.ndarray,
) -> bool:
    """Fills `logits`, unless an id has no row yet.

    A feature is `activations[highest sum + bias]`. The last column of `output` is the output layer's bias.
    """
    texts = len(offsets) - 1
    # Where each token's row starts, with padding between the texts.
    places = np.zeros(len(ids) + padding * (texts + 1) + AHEAD, np.intp)
    for text in range(texts):
        for token in range(offsets[text], offsets[text + 1]):
            if ids[token] >= len(rows) or rows[ids[token]] < 0:
                return False
            places[token + padding * (text + 1)] = rows[ids[token]] * table.shape[1]

    best = np.empty(len(bias) + SHORTS, np.int16)
    features = np.zeros(output.shape[1], np.float32)
    features[-1] = 1
    for text in range(texts):
        start, end = offsets[text] + padding * (text + 1), offsets[text + 1] + padding * (text + 1)
        _pool(table, places, start, end, regions, padding, best)
        for feature in range(len(bias)):
            features[feature] = activations[np.uint32(best[feature] + bias[feature])]
        _multiply(output, features, logits[text])
    return True


@kernel()
def _pool(
    table: np.ndarray, places: np.ndarray, start: int, end: int, regions: np.ndarray, padding: int, best: np.ndarray
) -> None:
    tap = feature = 0
    for region in range(len(regions)):
        width, count = regions[region, 0], regions[region, 1]
        for block in range(0, count, SHORTS):
            highest = splat_short(-(2**15))
            # Of the windows that hold only padding, the first is enough.
            for window in range(start - min(width, padding), end):
                total = splat_short(0)
                for offset in range(width):
                    place, column = np.uintp(window + offset), tap + offset * count + block
                    prefetch(table, places[place + np.uintp(AHEAD)] + column)
                    total = add_shorts(total, load_bytes(table, places[place] + column))
                highest = max_shorts(highest, total)
            store(best, feature + block, highest)  # What spills past this region is overwritten by the next.
        tap += width * count
        feature += count


@kernel(reorder=True)
def _multiply(matrix: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(matrix)):
        total = np.float32(0)
        for column in range(len(vector)):
            total += matrix[row, column] * vector[column]
        out[row] = total
