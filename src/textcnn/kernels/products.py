"""The matrix products of a training step.

They are here, and not left to a BLAS, so that a whole step runs on one thread pool.
Each result is summed by one thread in a fixed order: the thread count changes no bit.
"""

import numpy as np
from numba import prange

from textcnn.kernels.jit import kernel
from textcnn.kernels.simd import LANES, load, multiply_add, splat, store

TILE = 6  # rows whose sums stay in registers together


@kernel()
def aligned(rows: int, columns: int) -> np.ndarray:
    """An empty float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -(memory.ctypes.data // 4) % 16
    return memory[np.intp(skip) : np.intp(skip) + rows * columns].reshape(rows, columns)


@kernel(parallel=True)
def project(x: np.ndarray, filters: np.ndarray, threads: int) -> np.ndarray:
    """`x @ filters.T`, with a spare vector's worth of columns at the end of each row."""
    rows, dim = x.shape
    taps = len(filters)
    panels = (taps + LANES - 1) // LANES
    tiles = (rows + TILE - 1) // TILE
    out = aligned(tiles * TILE + 1, panels * LANES)
    for thread in prange(threads):
        panel = aligned(dim, LANES)
        packed = -1
        # Shares are cut by tile, since panels rarely divide evenly among the threads.
        for job in range(panels * tiles * thread // threads, panels * tiles * (thread + 1) // threads):
            column = job // tiles * LANES
            if column != packed:
                _transpose(filters, column, panel)
                packed = column
            _multiply_tile(x, job % tiles * TILE, panel, out, column)
    return out


@kernel()
def _transpose(filters: np.ndarray, first: int, panel: np.ndarray) -> None:
    last = len(filters) - 1
    for lane in range(0, LANES, 4):
        a, b = filters[min(first + lane, last)], filters[min(first + lane + 1, last)]
        c, d = filters[min(first + lane + 2, last)], filters[min(first + lane + 3, last)]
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


@kernel(parallel=True)
def sparse_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, threads: int
) -> np.ndarray:
    """A sparse matrix, in compressed rows, times a dense one."""
    out = np.empty((len(starts) - 1, dense.shape[1]), np.float32)
    for thread in prange(threads):
        _sparse_share(starts, columns, values, dense, out, thread, threads)
    return out


@kernel()
def _sparse_share(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
    thread: int,
    threads: int,
) -> None:
    height, dim = out.shape
    # Frequent words have most of the entries, so shares are cut by work and not by row.
    work, first, end = starts[-1] + 4 * height, 0, 0
    for row in range(height):
        first += starts[row] + 4 * row < work * thread // threads
        end += starts[row] + 4 * row < work * (thread + 1) // threads
    if dim < LANES:
        for row in range(first, end):
            out[row] = 0
            for entry in range(starts[row], starts[row + 1]):
                for k in range(dim):
                    out[row, k] += values[entry] * dense[columns[entry], k]
        return
    # One strip of `dense` at a time, which stays in the cache. The last overlaps the one before it.
    for block in range(0, dim, LANES):
        strip = min(block, dim - LANES)
        for row in range(first, end):
            total = splat(0)
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                total = multiply_add(splat(values[entry]), load(dense, columns[entry] * dim + strip), total)
            store(out, row * dim + strip, total)


@kernel()
def sparse_transpose(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Indices are unsigned, which spares Numba its check for negative ones.
    places = np.zeros(width + 2, np.uint32)
    for column in columns:
        places[column + np.uint32(2)] += 1
    for column in range(width):
        places[column + 2] += places[column + 1]
    rows, moved, following = np.empty_like(columns), np.empty_like(values), places[1:]
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = following[columns[entry]]
            rows[place], moved[place] = row, values[entry]
            following[columns[entry]] = place + 1
    return places[:-1], rows, moved
