"""The rows of the embedding that the batches since the last update have used, and their gradient."""

import numpy as np
import torch
from torch import Tensor, nn

from textcnn.models.devices import round_up, send


def distinct_words(*ids: np.ndarray) -> np.ndarray:
    """Sorted, after at least one 0, and as many as round the count up."""
    words = np.setdiff1d(np.concatenate(ids), 0).astype(np.int64)
    return np.pad(words, (round_up(len(words) + 1) - len(words), 0))


class TouchedRows:
    """If `is_compact`, the optimizer gets `parameter` in the table's place, whose gradient has these rows alone.

    That gradient is an ordinary tensor, so clipping and loss scaling work on it. Not all of them take sparse ones,
    and neither do NCCL and MPS.
    """

    def __init__(self, table: nn.Parameter, is_compact: bool) -> None:
        self.table, self.is_compact = table, is_compact
        self.parameter = nn.Parameter(table.new_empty(0, table.shape[1])) if is_compact else table
        self.clear()

    def clear(self) -> None:
        self.words = np.zeros(0, np.int64)
        if self.is_compact:
            self.parameter.grad = None

    def add(self, words: np.ndarray, gradient: Tensor | None) -> None:
        """Accumulate a batch. Its gradient is needed only if `is_compact`."""
        earlier_words, self.words = self.words, distinct_words(self.words, words)
        if gradient is None:
            return
        if (earlier := self.parameter.grad) is not None:
            places = self._send(self.words.searchsorted(np.concatenate((earlier_words, words))))
            total = gradient.new_zeros(len(self.words), gradient.shape[1])
            gradient = total.index_add_(0, places, torch.cat((earlier, gradient)))
        self.parameter.data = gradient  # Only its shape matters, which `grad` must match.
        self.parameter.grad = gradient

    def index(self) -> Tensor:
        return self._send(self.words)

    def _send(self, array: np.ndarray) -> Tensor:
        return send(torch.from_numpy(array), self.table.device)
