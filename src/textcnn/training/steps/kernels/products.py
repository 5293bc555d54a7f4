"""The matrix products of a training step.

They are here, and not left to a BLAS, so that a whole step runs on one thread pool.
"""

import numpy as np

from textcnn.runtime.kernels.jit import kernel
from textcnn.runtime.kernels.simd import LANES, load, multiply_add, prefetch, splat, store

# Compressed rows: where each row starts, then each entry's column and value.
# The indices are unsigned, which spares Numba its check for negative ones.
Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]

TILE = 6  # rows whose sums stay in registers together


@kernel()
def aligned(rows: int, columns: int) -> np.ndarray:
    """An empty float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -(memory.ctypes.data // 4) % 16
    return memory[np.intp(skip) : np.intp(skip) + rows * columns].reshape(rows, columns)


@kernel()
def fetch_ahead(matrix: np.ndarray, rows: np.ndarray, place: int) -> None:
    """Start fetching a row that a loop over `rows` will soon reach: an embedding's rows are rarely in the cache."""
    row = rows[min(place + 3, len(rows) - 1)]
    for line in range(0, matrix.shape[1] + 15, 16):
        prefetch(matrix, row * matrix.shape[1] + line)


@kernel()
def project(x: np.ndarray, filters: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """`x @ filters[taps].T`, with rows and columns to spare."""
    out = aligned((len(x) + TILE - 1) // TILE * TILE + 1, (len(taps) + LANES - 1) // LANES * LANES)
    panel = aligned(x.shape[1], LANES)
    for column in range(0, len(taps), LANES):
        _transpose(filters, taps[column:], panel)
        for row in range(0, len(x), TILE):
            _multiply_tile(x, row, panel, out, column)
    return out


@kernel()
def _transpose(filters: np.ndarray, taps: np.ndarray, panel: np.ndarray) -> None:
    last = len(taps) - 1
    for lane in range(0, LANES, 4):
        a, b = filters[taps[min(lane, last)]], filters[taps[min(lane + 1, last)]]
        c, d = filters[taps[min(lane + 2, last)]], filters[taps[min(lane + 3, last)]]
        for k in range(len(a)):
            panel[k, lane], panel[k, lane + 1], panel[k, lane + 2], panel[k, lane + 3] = (
                a[k],
                b[k],
                c[k],
                d[k],
            )


@kernel()
def _multiply_tile(x: np.ndarray, row: int, panel: np.ndarray, out: np.ndarray, column: int) -> None:
    last = len(x) - 1
    x0, x1, x2 = x[row], x[min(row + 1, last)], x[min(row + 2, last)]
    x3, x4, x5 = x[min(row + 3, last)], x[min(row + 4, last)], x[min(row + 5, last)]
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
    for k in range(len(panel)):
        w = load(panel, k * LANES)
        s0 = multiply_add(splat(x0[k]), w, s0)
        s1 = multiply_add(splat(x1[k]), w, s1)
        s2 = multiply_add(splat(x2[k]), w, s2)
        s3 = multiply_add(splat(x3[k]), w, s3)
        s4 = multiply_add(splat(x4[k]), w, s4)
        s5 = multiply_add(splat(x5[k]), w, s5)
    stride = out.shape[1]
    for offset, total in enumerate((s0, s1, s2, s3, s4, s5)):
        store(out, (row + offset) * stride + column, total)


@kernel()
def sparse_product(sparse: Sparse, dense: np.ndarray, out: np.ndarray) -> None:
    (starts, columns, values), dim = sparse, dense.shape[1]
    if dim < LANES:
        for row in range(len(out)):
            for k in range(dim):
                out[row, k] = 0
            for entry in range(starts[row], starts[row + 1]):
                for k in range(dim):
                    out[row, k] += values[entry] * dense[columns[entry], k]
        return
    # One strip of `dense` at a time, which stays in the cache. The last overlaps the one before it.
    for block in range(0, dim, LANES):
        strip = min(block, dim - LANES)
        for row in range(len(out)):
            total = splat(0)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                total = multiply_add(splat(values[entry]), load(dense, columns[entry] * dim + strip), total)
            store(out, row * dim + strip, total)


@kernel()
def sparse_transpose(sparse: Sparse, width: int, names: np.ndarray) -> Sparse:
    """Row i becomes column `names[i]`."""
    starts, columns, values = sparse
    places = np.zeros(width + 2, np.uint32)
    for column in columns:
        places[column + np.uint32(2)] += 1
    for column in range(width):
        places[column + 2] += places[column + 1]
    rows, moved, following = np.empty_like(columns), np.empty_like(values), places[1:]
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = following[columns[entry]]
            rows[place], moved[place] = names[row], values[entry]
            following[columns[entry]] = place + 1
    return places[:-1], rows, moved
