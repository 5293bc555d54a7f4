"""A compressed TextCNN, from token ids to logits.

`table[rows[id]]` holds a token's product with every tap, in 8 bits. Row 0 is zero, and stands for padding.
Loads run up to SHORTS values past a region's end, so the table needs that much to spare after its last row.
"""

from typing import Any

import numpy as np

from .jit import kernel
from .simd import SHORTS, add_shorts, load_bytes, max_shorts, prefetch, splat_short, store

AHEAD = 32  # tokens. A whole vocabulary's table is far larger than the cache.
TILE = 4  # texts that share one reading of the output layer

# The rows, the table, the regions, the padding, the biases, the activations and the output layer.
Network = tuple[np.ndarray, np.ndarray, np.ndarray, int, np.ndarray, np.ndarray, np.ndarray]


@kernel()
def score_texts(ids: np.ndarray, offsets: np.ndarray, network: Network, logits: np.ndarray) -> bool:
    """Fills `logits`, unless an id has no row yet.

    A feature is `activations[highest sum + bias]`. The last column of `output` is the output layer's bias.
    """
    rows, table, regions, padding, bias, activations, output = network
    texts = len(offsets) - 1
    # Where each token's row starts, with padding between the texts.
    gap = padding if padding else max(regions[:, 0])  # An array's `max` would import SciPy on loading.
    places = np.zeros(len(ids) + gap * (texts + 1) + AHEAD, np.intp)
    for text in range(texts):
        for token in range(offsets[text], offsets[text + 1]):
            if ids[token] >= len(rows) or rows[ids[token]] < 0:
                return False
            places[token + gap * (text + 1)] = rows[ids[token]] * table.shape[1]

    for place in places[:AHEAD]:
        for column in range(0, table.shape[1], SHORTS):
            prefetch(table, place + column)

    best = np.empty(len(bias) + SHORTS, np.int16)
    features = np.zeros((min(texts, TILE), output.shape[1]), np.float32)
    for first in range(0, texts, TILE):
        tile = min(TILE, texts - first)
        for n in range(tile):
            shift = gap * (first + n + 1)
            _pool(table, places, offsets[first + n] + shift, offsets[first + n + 1] + shift, regions, padding, best)
            for feature in range(len(bias)):
                features[n, feature] = activations[np.uint32(best[feature] + bias[feature])]
            features[n, -1] = 1
        _multiply(features, output, logits[first : first + tile])
    return True


@kernel(inline=True)
def _pool(
    table: np.ndarray, places: np.ndarray, start: int, end: int, regions: np.ndarray, padding: int, best: np.ndarray
) -> None:
    tap = feature = 0
    for region in range(len(regions)):
        width, count = regions[region, 0], regions[region, 1]
        first = start - min(width, padding)  # Of the windows that hold only padding, the first is enough.
        stop = end if padding else max(end - width, start) + 1
        for block in range(0, count, SHORTS):
            highest = splat_short(-(2**15))
            for window in range(first, stop):
                total = _load(table, places, window, tap + block)
                # Written out for the usual widths, where a loop would cost more than its work.
                if width > 1:
                    total = add_shorts(total, _load(table, places, window + 1, tap + block + count))
                if width > 2:
                    total = add_shorts(total, _load(table, places, window + 2, tap + block + 2 * count))
                for offset in range(3, width):
                    total = add_shorts(total, _load(table, places, window + offset, tap + block + offset * count))
                highest = max_shorts(highest, total)
            store(best, feature + block, highest)  # What spills past this region is overwritten by the next.
        tap += width * count
        feature += count


@kernel(inline=True)
def _load(table: np.ndarray, places: np.ndarray, token: int, column: int) -> Any:
    prefetch(table, places[np.uintp(token + AHEAD)] + column)
    return load_bytes(table, places[np.uintp(token)] + column)


@kernel(reorder=True)
def _multiply(features: np.ndarray, output: np.ndarray, logits: np.ndarray) -> None:
    for label in range(len(output)):
        if len(logits) == TILE:
            a = b = c = d = np.float32(0)
            for column in range(output.shape[1]):
                weight = output[label, column]
                a += weight * features[0, column]
                b += weight * features[1, column]
                c += weight * features[2, column]
                d += weight * features[3, column]
            logits[0, label], logits[1, label], logits[2, label], logits[3, label] = a, b, c, d
            continue
        for text in range(len(logits)):
            total = np.float32(0)
            for column in range(output.shape[1]):
                total += output[label, column] * features[text, column]
            logits[text, label] = total
