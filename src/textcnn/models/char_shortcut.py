"""`CharCNN.forward`, exactly, without computing the padding again for every text.

Past a text's end, each layer's columns are those of the empty text. So one empty text is added to
the batch and computed in full, and the others only as far as their characters reach.
A first layer over one-hot input needs no products: it is a sum of rows of its weights.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.settings import Layer
from .network import convolve, max_pool
from .pooling import MaxOverTime

if TYPE_CHECKING:
    from .char_cnn import CharCNN

# oneDNN builds and keeps a kernel for each input length, so lengths are rounded up to few distinct ones.
LENGTH_STEPS = 32


class _Columns:
    """Says in which row of a [rows, features] tensor each text's columns are. The empty text is the last."""

    def __init__(self, starts: np.ndarray, own: np.ndarray, length: int) -> None:
        self.starts, self.own, self.length = starts, own, length

    def rows(self, text: np.ndarray, position: np.ndarray) -> np.ndarray:
        """-1 outside the length."""
        rows = np.where(position < self.own[text], self.starts[text], self.starts[-1]) + position
        return np.where((position >= 0) & (position < self.length), rows, -1)


def logits(network: "CharCNN", ids: Tensor, lengths: Tensor) -> Tensor:
    settings, texts = network.settings, len(lengths)
    own = np.append(lengths.numpy(), settings.length)
    columns = _Columns(np.cumsum(own) - own, own, settings.length)
    x = functional.pad(ids, (0, settings.length))
    for layer, convolution, length in zip(settings.layers, network.convolutions, settings.lengths, strict=True):
        rows, columns = _lay_out(columns, layer, length)
        x = _take(x, rows)
        if x.ndim == 1 and network.embedding.is_one_hot:
            x = _sum_rows(x, convolution, layer)
        else:
            x = network.embedding(x) if x.ndim == 1 else x
            x = convolve(x, convolution.get_parameter("weight"), convolution.get_parameter("bias"), layer.stride)
        x = max_pool(x, layer.pool).relu()

    if not settings.global_max:
        rows = columns.rows(np.arange(texts)[:, None], np.arange(columns.length))
        return network.dense(_take(x, rows.ravel()).view(texts, -1))
    # A text's maximum is over its own columns, and the empty text's from there on.
    empty = x[columns.starts[-1] :][: columns.length]
    onwards = empty.flip(0).cummax(0).values.flip(0)
    own = columns.own[:-1]
    counts = np.minimum(own + 1, columns.length)
    text, position = _places(counts)
    rows = np.where(position < own[text], columns.starts[text], len(x)) + position
    return network.dense(MaxOverTime()(_take(torch.cat((x, onwards)), rows), torch.from_numpy(counts)))


def _lay_out(columns: _Columns, layer: Layer, length: int) -> tuple[np.ndarray, _Columns]:
    """The input rows that the texts' own outputs need, end to end, and where those outputs will be."""
    jump, before = layer.stride * layer.pool, layer.zeros[0]
    own = np.minimum(-(-(columns.own + before) // jump), length)
    own[-1] = length
    # Each text's stretch is whole jumps long, so that pooling windows start where they would alone.
    slots = own + max(-(-(layer.kernel - layer.stride) // jump), 0)
    text, position = _places(slots * jump)
    rows = columns.rows(text, position - before)
    step = 2 ** (len(rows) // LENGTH_STEPS).bit_length()
    return np.pad(rows, (0, -len(rows) % step), constant_values=-1), _Columns(np.cumsum(slots) - slots, own, length)


def _places(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The text and the position within it, for stretches of these sizes laid end to end."""
    text = np.repeat(np.arange(len(counts)), counts)
    return text, np.arange(len(text)) - (np.cumsum(counts) - counts)[text]


def _take(x: Tensor, rows: np.ndarray) -> Tensor:
    """Row -1 is zero."""
    with_zero = torch.cat((x.new_zeros(1, *x.shape[1:]), x))
    index = torch.from_numpy(rows + 1)
    return with_zero[index] if x.ndim == 1 else functional.embedding(index, with_zero, padding_idx=0)


def _sum_rows(ids: Tensor, convolution: nn.Module, layer: Layer) -> Tensor:
    weight, bias = convolution.get_parameter("weight"), convolution.get_parameter("bias")
    # Row id * kernel + offset. Id 0 has rows of zeros, and the bias goes with every id's first offset.
    table = functional.pad(weight.permute(1, 2, 0), (0, 0, 0, 0, 1, 0))
    table = table + functional.pad(bias[None], (0, 0, 0, layer.kernel - 1))
    windows = ids.unfold(0, layer.kernel, layer.stride) * layer.kernel + torch.arange(layer.kernel)
    return functional.embedding_bag(windows, table.flatten(0, 1), mode="sum")
