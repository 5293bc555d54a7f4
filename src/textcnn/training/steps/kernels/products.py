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
BLOCK = 20 * TILE  # rows that stay in the level 2 cache while every panel passes over them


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
def fill_panels(filters: np.ndarray, taps: np.ndarray, panels: np.ndarray) -> None:
    """`filters[taps].T`, cut into [panels, dim, LANES]. The last panel repeats the last tap."""
    for number in range(len(panels)):
        _transpose(filters, taps[number * LANES :], panels[number])


@kernel()
def project(x: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Each row's product with each tap of the panels, with rows and columns to spare."""
    out = aligned((len(x) + TILE - 1) // TILE * TILE + 1, len(panels) * LANES)
    for block in range(0, len(x), BLOCK):
        for number in range(len(panels)):
            for row in range(block, min(block + BLOCK, len(x)), TILE):
                _multiply_tile(x, row, panels[number], out, number * LANES)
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
    stride = out.shape[1]
    for offset in range(TILE):
        prefetch(out, (row + offset) * stride + column)
    s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
    for k in range(len(panel)):
        w = load(panel, k * LANES)
        s0 = multiply_add(splat(x0[k]), w, s0)
        s1 = multiply_add(splat(x1[k]), w, s1)
        s2 = multiply_add(splat(x2[k]), w, s2)
        s3 = multiply_add(splat(x3[k]), w, s3)
        s4 = multiply_add(splat(x4[k]), w, s4)
        s5 = multiply_add(splat(x5[k]), w, s5)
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
    wide = dim - dim % (4 * LANES)
    for strip in range(0, wide, 4 * LANES):
        _wide_strip(sparse, dense, out, strip)
    for strip in range(wide, dim, LANES):
        _narrow_strip(sparse, dense, out, min(strip, dim - LANES))


@kernel()
def _wide_strip(sparse: Sparse, dense: np.ndarray, out: np.ndarray, strip: int) -> None:
    """Four sums at once, since each must wait for its own last addition."""
    (starts, columns, values), dim = sparse, dense.shape[1]
    for row in range(len(out)):
        s0 = s1 = s2 = s3 = splat(0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, place = splat(values[entry]), columns[entry] * dim + strip
            s0 = multiply_add(value, load(dense, place), s0)
            s1 = multiply_add(value, load(dense, place + LANES), s1)
            s2 = multiply_add(value, load(dense, place + 2 * LANES), s2)
            s3 = multiply_add(value, load(dense, place + 3 * LANES), s3)
        for offset, total in enumerate((s0, s1, s2, s3)):
            store(out, row * dim + strip + offset * LANES, total)


@kernel()
def _narrow_strip(sparse: Sparse, dense: np.ndarray, out: np.ndarray, strip: int) -> None:
    (starts, columns, values), dim = sparse, dense.shape[1]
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
