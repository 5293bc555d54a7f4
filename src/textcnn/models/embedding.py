"""The four input variants of Kim (2014), and one-hot input."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def one_hot_table(tokens: int) -> Tensor:
    return functional.pad(torch.eye(tokens), (0, 0, 1, 0))


class Embedding(nn.Module):
    """Word vectors in a tuned channel, a frozen channel, or both. Row 0 is zero, and stays so.

    The multichannel model runs the same filters over both channels and adds the results.
    A convolution is linear, so adding the channels first is the same thing.
    """

    frozen: Tensor | None
    shift: Tensor | None = None  # Adversarial training adds it to the vectors for one pass.

    def __init__(self, vectors: Tensor, variant: str) -> None:
        super().__init__()
        self.dim, self.is_one_hot = vectors.shape[1], variant == "one_hot"
        self.tuned = None if variant in ("static", "one_hot") else nn.Parameter(vectors.clone())
        is_frozen = variant in ("static", "one_hot", "multichannel")
        self.register_buffer("frozen", vectors if is_frozen else None, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        first, *others = (functional.embedding(ids, channel, padding_idx=0) for channel in self.channels)
        return sum(others, first)

    @property
    def channels(self) -> list[Tensor]:
        return [channel for channel in (self.tuned, self.frozen, self.shift) if channel is not None]

    def table(self) -> Tensor:
        """The vector of every id."""
        return torch.stack(self.channels).sum(0)

    def inference_weights(self) -> dict[str, Tensor]:
        """A one-hot table goes without saying."""
        return {} if self.is_one_hot else {"embedding": self.table().detach()}
