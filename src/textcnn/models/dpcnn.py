"""Johnson and Zhang (2017), "Deep Pyramid Convolutional Neural Networks for Text Categorization".

It follows the contract for a user's own network, and uses nothing else of this package.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class DPCNN(nn.Module):
    masks_padding = True

    def __init__(
        self,
        embedding: nn.Embedding,
        classes: int,
        maps: int = 250,
        region: int = 3,
        blocks: int = 7,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        if min(maps, region, blocks) < 1:
            raise ValueError("maps, region and blocks must be at least 1")
        self.embedding = embedding
        self.region_embedding = nn.Conv1d(embedding.embedding_dim, maps, region, padding="same")
        self.blocks = nn.ModuleList(Block(maps) for _ in range(blocks))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(maps, classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        is_padding = (torch.arange(ids.shape[1], device=ids.device) >= lengths[:, None])[:, None]
        x = self.region_embedding(self.embedding(ids).transpose(1, 2))  # [texts, maps, length]
        for depth, block in enumerate(self.blocks):
            if depth:  # The pyramid: each block sees half as many positions as the one before.
                x = functional.max_pool1d(x.masked_fill(is_padding, -torch.inf), 3, stride=2, padding=1)
                is_padding = is_padding[:, :, ::2]
            x = block(x.masked_fill(is_padding, 0), is_padding)
        features = x.masked_fill(is_padding, -torch.inf).amax(2)  # [texts, maps]
        return self.output(self.dropout(features))


class Block(nn.Module):
    """Two convolutions with pre-activation, and a shortcut around them: z + f(z)."""

    def __init__(self, maps: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(maps, maps, 3, padding=1)
        self.second = nn.Conv1d(maps, maps, 3, padding=1)
        for weights in self.parameters():  # As in the paper. Each block starts close to its shortcut.
            nn.init.normal_(weights, std=0.01)

    def forward(self, z: Tensor, is_padding: Tensor) -> Tensor:
        hidden = self.first(z.relu()).masked_fill(is_padding, 0)
        return z + self.second(hidden.relu())
