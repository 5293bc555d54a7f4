"""The four input variants of Kim (2014), and one-hot input."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.weights import WordTable


class Shift(NamedTuple):
    """What a training pass adds to the vectors of a batch's words. Its gradient is that of their rows of the table."""

    words: Tensor  # sorted, and starting with 0
    vectors: Tensor  # [words, dim]
    takes_gradient: bool  # in the table's place

    def lookup(self, ids: Tensor) -> Tensor:
        places = torch.searchsorted(self.words, ids.long().contiguous()).clamp(max=len(self.words) - 1)
        # A user's network may ask for a word that is not in the batch.
        return functional.embedding(places * (self.words[places] == ids), self.vectors, padding_idx=0)


class Embedding(nn.Module):
    """Word vectors in a tuned channel, a frozen channel, or both. Row 0 is zero, and stays so.

    The multichannel model runs the same filters over both channels and adds the results.
    A convolution is linear, so adding the channels first is the same thing.
    """

    padding_idx = 0
    frozen: Tensor | None
    shift: Shift | None = None

    def __init__(self, vectors: Tensor, variant: str) -> None:
        super().__init__()
        # Id 0 is both padding and any unknown token. For a network that tells them apart, this id is row 0 too.
        self.unknown_id, self.embedding_dim = vectors.shape
        self.num_embeddings = self.unknown_id + 1
        self.is_one_hot = variant == "one_hot"
        is_tuned = variant in ("rand", "non_static", "multichannel")
        is_frozen = variant in ("static", "one_hot", "multichannel")
        self.tuned = nn.Parameter(vectors.clone()) if is_tuned else None
        self.register_buffer("frozen", vectors if is_frozen else None, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        rows = ids % self.unknown_id
        is_detached = self.shift is not None and self.shift.takes_gradient
        channels = [channel.detach() if is_detached else channel for channel in self.channels]
        first, *others = (functional.embedding(rows, channel, padding_idx=0) for channel in channels)
        if self.shift is not None:
            others.append(self.shift.lookup(rows))
        return sum(others, first)

    @contextmanager
    def shifted(self, shift: Shift | None) -> Iterator[None]:
        self.shift = shift
        try:
            yield
        finally:
            self.shift = None

    @property
    def weight(self) -> Tensor:
        return self.channels[0]

    @property
    def channels(self) -> list[Tensor]:
        return [channel for channel in (self.tuned, self.frozen) if channel is not None]

    @torch.no_grad()
    def table(self) -> WordTable:
        """The vector of every id, as it is saved."""
        if self.is_one_hot:
            return WordTable()
        first, *others = self.channels
        return WordTable(sum(others, first).to("cpu", torch.float32, copy=True).numpy())
