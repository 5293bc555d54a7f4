"""The kernels that depend on the processor's vectors, as one without AVX-512 compiles them, against NumPy."""

import sys

import numpy as np

from textcnn.runtime.kernels.pooling import pool_texts
from textcnn.runtime.kernels.simd import LANES
from textcnn.training.steps.kernels.products import fill_panels, project, sparse_product


def check(rng, dim, width, count):
    x, filters = (rng.normal(size=(rows, dim)).astype(np.float32) for rows in (14, width * count))
    x[0] = 0
    panels = np.empty((-(-len(filters) // LANES), dim, LANES), np.float32)
    fill_panels(filters, np.arange(len(filters)), panels)
    table = project(x, panels)
    np.testing.assert_allclose(table[:14, : len(filters)], x @ filters.T, atol=1e-4)

    rows, offsets = rng.integers(0, 14, 12).astype(np.int32), np.array([0, 9, 9, 12])
    best, starts = pool_texts(table, rows, offsets, np.array([[width, count]]), width)
    for text, ids in enumerate(np.split(rows, offsets[1:-1])):
        windows = np.lib.stride_tricks.sliding_window_view(x[np.pad(ids, width)], width, 0)  # [windows, dim, width]
        maps = np.einsum("ndw,wcd->nc", windows, filters.reshape(width, count, dim))
        np.testing.assert_allclose(best[text], maps.max(0), atol=1e-4)
        np.testing.assert_allclose(maps[starts[text] + width, range(count)], maps.max(0), atol=1e-4)

    values, out = rng.normal(size=12).astype(np.float32), np.empty((3, dim), np.float32)
    sparse_product((offsets.astype(np.uint32), rows.astype(np.uint32), values), x, out)
    expected = [part.sum(0) for part in np.split(values[:, None] * x[rows], offsets[1:-1])]
    np.testing.assert_allclose(out, expected, atol=1e-4)


def test_with_sixteen_lanes(tmp_path):
    from helpers import shell

    env = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert shell(__file__, program=[sys.executable], env=env).out.strip() == "16"


if __name__ == "__main__":
    for size in (1, 15, 16, 17, 33, 100):  # on both sides of the vector's width
        check(np.random.default_rng(size), dim=size, width=1 + size % 4, count=size)
    print(LANES)
