"""The four input variants of Kim (2014), and one-hot input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.weights import WordTable


class Embedding(nn.Module):
    """Word vectors in a tuned channel, a frozen channel, or both. Row 0 is zero, and stays so.

    The multichannel model runs the same filters over both channels and adds the results.
    A convolution is linear, so adding the channels first is the same thing.
    """

    padding_idx = 0
    frozen: Tensor | None
    shift: Tensor | None = None  # Adversarial training adds it to the vectors for one pass.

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
        first, *others = (functional.embedding(rows, channel, padding_idx=0) for channel in self.channels)
        return sum(others, first)

    @property
    def weight(self) -> Tensor:
        return self.channels[0]

    @property
    def channels(self) -> list[Tensor]:
        return [channel for channel in (self.tuned, self.frozen, self.shift) if channel is not None]

    @torch.no_grad()
    def table(self) -> WordTable:
        """The vector of every id, as it is saved."""
        if self.is_one_hot:
            return WordTable()
        first, *others = self.channels
        return WordTable(sum(others, first).to("cpu", torch.float32, copy=True).numpy())
