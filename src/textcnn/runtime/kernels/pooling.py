"""Convolution and 1-max pooling, as sums and maxima of each token's projections.

`table[row]` holds a token's product with every tap. Row 0 is zero, and stands for padding.
A `padding` of 0 gives the windows within the text, or one window where the text is shorter than that.
Loads run up to LANES values past a region's end, so the table needs that much to spare after its last row.
"""

import numpy as np

from .jit import kernel
from .simd import LANES, add, load, prefetch, splat, splat_bits, store, where_greater

AHEAD = 24  # tokens. A whole vocabulary's table is far larger than the cache.


@kernel()
def pool_texts(
    table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, regions: np.ndarray, padding: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each filter's highest sum in each text, and where its window starts: both [texts, maps]."""
    texts, maps, widest, longest = len(offsets) - 1, 0, 0, 0
    for width, count in regions:
        maps, widest = maps + count, max(widest, width)
    for text in range(texts):
        longest = max(longest, offsets[text + 1] - offsets[text])
    best = np.empty(texts * maps + LANES, np.float32)
    starts = np.empty(texts * maps + LANES, np.int32)
    places = np.zeros(padding + longest + widest, np.intp)
    for text in range(texts):
        length = offsets[text + 1] - offsets[text]
        for token in range(length):
            places[padding + token] = rows[offsets[text] + token] * table.shape[1]
        places[padding + length : padding + length + widest] = 0
        tap, out = 0, text * maps
        for width, count in regions:
            end = padding + length if padding else max(length - width + 1, 1)
            for block in range(0, count, LANES):
                highest, where = splat(-np.inf), splat_bits(0)
                # Of the windows that hold only padding, the first is enough.
                for start in range(max(padding - width, 0), end):
                    coming = offsets[text] + start + AHEAD
                    if block == 0 and coming < len(rows):
                        for line in range(0, width * count, 16):
                            prefetch(table, rows[coming] * table.shape[1] + tap + line)
                    total = load(table, places[start] + tap + block)
                    for offset in range(1, width):
                        total = add(total, load(table, places[start + offset] + tap + offset * count + block))
                    where = where_greater(total, highest, splat_bits(start - padding), where)
                    highest = where_greater(total, highest, total, highest)
                # What spills past this region is overwritten by the next.
                store(best, out + block, highest)
                store(starts, out + block, where)
            tap += width * count
            out += count
    return best[:-LANES].reshape(texts, maps), starts[:-LANES].reshape(texts, maps)
