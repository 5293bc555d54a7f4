"""The peer: TextCNN as most tutorials write it, padded to each batch's longest text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class PlainTextCNN(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words + 1, 300, padding_idx=0)
        nn.init.uniform_(self.embedding.weight[1:], -0.25, 0.25)
        self.convolutions = nn.ModuleList(nn.Conv1d(300, 100, width) for width in (3, 4, 5))
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(300, 2)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.embedding(ids).transpose(1, 2)
        return self.output(self.dropout(torch.cat([layer(x).relu().amax(2) for layer in self.convolutions], 1)))


def pad(texts: Sequence[Sequence[int]]) -> Tensor:
    length = max(5, *map(len, texts))
    return torch.tensor([[*text, *[0] * (length - len(text))] for text in texts])
