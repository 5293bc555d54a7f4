"""TextCNN's convolution and pooling for a training step, and their gradients.

Each thread owns a shard of the filters, from projection to update, so that little passes between the cores' caches.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from textcnn.runtime.kernels.jit import kernel
from textcnn.runtime.kernels.pooling import pool_texts
from textcnn.runtime.kernels.simd import LANES
from textcnn.training.steps.kernels.products import (
    aligned,
    fetch_ahead,
    fill_panels,
    project,
    sparse_product,
    sparse_transpose,
)


class Shards(NamedTuple):
    regions: np.ndarray  # [shards, regions, 2]: each width, and how many of its filters the shard has
    features: np.ndarray  # [shards + 1]: where each shard's filters start
    taps: np.ndarray  # the rows of `filters`, shard after shard
    bounds: np.ndarray  # [shards + 1]: where each shard's taps start
    panel_bounds: np.ndarray  # [shards + 1]: likewise its panels, of LANES taps each


def shard_filters(regions: list[tuple[int, int]], threads: int) -> Shards:
    """Runs of filters with about equal numbers of taps."""
    widths, counts = np.array(regions, np.int64).T
    region = np.repeat(np.arange(len(regions)), counts)
    taps_before = np.cumsum(widths[region]) - widths[region]
    shard = np.unique(taps_before * threads // (widths @ counts), return_inverse=True)[1]
    shard_of_tap = np.concatenate([np.tile(shard[region == r], width) for r, width in enumerate(widths)])
    own = [np.bincount(region[shard == s], minlength=len(regions)) for s in range(shard[-1] + 1)]
    tap_counts = np.bincount(shard_of_tap)
    return Shards(
        np.array([np.column_stack((widths, own_counts)) for own_counts in own]),
        np.cumsum([0, *np.bincount(shard)]),
        np.argsort(shard_of_tap, kind="stable"),
        np.cumsum([0, *tap_counts]),
        np.cumsum([0, *(tap_counts + LANES - 1) // LANES]),
    )


@kernel()
def distinct(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids, starting with 0, and each token's place among them."""
    size = 2
    while size < 2 * len(ids):
        size *= 2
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
def arrange(
    channels: tuple[np.ndarray, np.ndarray], words: np.ndarray, filters: np.ndarray,
    taps: np.ndarray, bounds: np.ndarray, panel_bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The words' vectors and the filters' panels, as `forward` takes them."""
    shards, dim = len(bounds) - 1, filters.shape[1]
    x = aligned(len(words), dim)
    panels = aligned(panel_bounds[-1] * dim, LANES).reshape(panel_bounds[-1], dim, LANES)
    for shard in prange(shards):
        first, end = np.intp(shard) * len(words) // shards, (np.intp(shard) + 1) * len(words) // shards
        _gather(channels[0], channels[1], words[first:end], x[first:end])
        own_panels = panels[panel_bounds[shard] : panel_bounds[shard + 1]]
        fill_panels(filters, taps[bounds[shard] : bounds[shard + 1]], own_panels)
    return x, panels


@kernel(parallel=True)
def forward(
    x: np.ndarray, panels: np.ndarray, rows: np.ndarray, offsets: np.ndarray, padding: int,
    regions: np.ndarray, features: np.ndarray, panel_bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Each filter's highest sum in each text, and where its window starts."""
    best = np.empty((len(offsets) - 1, features[-1]), np.float32)
    starts = np.empty((len(offsets) - 1, features[-1]), np.int32)
    for shard in prange(len(regions)):
        table = project(x, panels[panel_bounds[shard] : panel_bounds[shard + 1]])
        _place(pool_texts(table, rows, offsets, regions[shard], padding), features[shard], best, starts)
    return best, starts


@kernel(parallel=True)
def backward(
    gradient: np.ndarray, starts: np.ndarray, x: np.ndarray, filters: np.ndarray, rows: np.ndarray, offsets: np.ndarray,
    for_filters: bool, for_words: bool, regions: np.ndarray, features: np.ndarray, taps: np.ndarray, bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The gradients of `filters[taps]` and of the words' vectors. One that is not asked for has no rows."""
    shards, words, dim = len(regions), len(x) * for_words, x.shape[1]
    grad_filters = aligned(len(filters) * for_filters, dim)
    grad_words = aligned(shards * words, dim).reshape(shards, words, dim)
    for shard in prange(shards):
        first, end = bounds[shard], bounds[shard + 1]
        by_tap = _projection_gradient(gradient, starts, rows, offsets, regions[shard], features[shard])
        if for_filters:
            sparse_product(by_tap, x, grad_filters[first:end])
        if for_words:
            sparse_product(sparse_transpose(by_tap, words, taps[first:end]), filters, grad_words[shard])
    for word in prange(words):
        _add_shards(grad_words, np.intp(word))
    return grad_filters, grad_words[0]


@kernel()
def _gather(first: np.ndarray, second: np.ndarray, words: np.ndarray, x: np.ndarray) -> None:
    """`second` has no rows unless there are two channels."""
    for row, word in enumerate(words):
        fetch_ahead(first, words, row)
        for k in range(x.shape[1]):
            x[row, k] = first[word, k]
        for k in range(x.shape[1] if len(second) else 0):
            x[row, k] += second[word, k]


@kernel()
def _place(own: tuple[np.ndarray, np.ndarray], first: int, best: np.ndarray, starts: np.ndarray) -> None:
    for text in range(len(best)):
        to_best, to_starts = best[text, first:], starts[text, first:]
        for feature in range(own[0].shape[1]):
            to_best[feature], to_starts[feature] = own[0][text, feature], own[1][text, feature]


@kernel()
def _add_shards(grad_words: np.ndarray, word: int) -> None:
    for shard in range(1, len(grad_words)):
        total, part = grad_words[0, word], grad_words[shard, word]
        for k in range(len(total)):
            total[k] += part[k]


@kernel()
def _projection_gradient(
    gradient: np.ndarray, starts: np.ndarray, rows: np.ndarray, offsets: np.ndarray, regions: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradient of a shard's projections: a sparse [taps, distinct ids] matrix.

    Only a filter's winning window has one, and none where the activation or dropout zeroed it.
    """
    texts, taps, end = len(gradient), 0, first
    for width, count in regions:
        taps, end = taps + width * count, end + count
    tap_starts = np.zeros(taps + 1, np.uint32)
    columns, values = np.empty(texts * taps + 1, np.uint32), np.empty(texts * taps + 1, np.float32)
    live, alive = np.empty((end, texts + 1), np.uint32), np.zeros(end, np.uint32)
    # Dropout is a coin toss, which a branch would mispredict half of the time: write always, and count if due.
    for text in range(texts):
        for feature in range(np.uint64(first), np.uint64(end)):
            live[feature, alive[feature]] = text
            alive[feature] += gradient[text, feature] != 0
    entries, tap = np.uint64(0), 0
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
