"""Kim (2014), "Convolutional Neural Networks for Sentence Classification", section 2."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.settings import TextCNNSettings
from .columns import convolve
from .embedding import Embedding
from .network import Network
from .pooling import build_pooling

# None of these ever falls, so the fast paths may pool first and activate afterwards.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "softplus": functional.softplus,
    "cube": lambda x: x**3,
    "tanh_cube": lambda x: torch.tanh(x**3 + x),
    "identity": lambda x: x,
}


class TextCNN(Network):
    output: nn.Linear

    def __init__(self, embedding: Embedding, classes: int, settings: TextCNNSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = embedding
        self.input_dropout = nn.Dropout(settings.input_dropout)
        # A filter of width h is h rows, or taps. Taps are ordered by region, then offset, then filter.
        taps = sum(width * count for width, count in settings.regions)
        maps = sum(count for _, count in settings.regions)
        self.filters = nn.Parameter(torch.empty(taps, embedding.embedding_dim).uniform_(-0.01, 0.01))
        self.bias = nn.Parameter(torch.zeros(maps))
        self.activation = ACTIVATIONS[settings.activation]
        self.pooling = build_pooling(settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(maps * self.pooling.size, classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        padded, room = _pad(ids, lengths, self.settings.padding)
        x = self.input_dropout(self.embedding(padded))  # [positions, dim], equation 1
        z = []
        for width, w, b in self.regions():
            c = self.activation(convolve(x, w, b))  # [windows, filters], equations 2 and 3
            within_a_text = room[: len(c)] >= width
            z.append(self.pooling(c[within_a_text], lengths + 2 * self.settings.padding - width + 1))
        return self.output(self.dropout(torch.cat(z, 1)))  # [texts, classes], equation 5

    def regions(self) -> list[tuple[int, Tensor, Tensor]]:
        """Each width with its filters [filters, dim, width] and their biases."""
        shapes = self.settings.regions
        taps = self.filters.split([width * count for width, count in shapes])
        biases = self.bias.split([count for _, count in shapes])
        return [
            (width, w.view(width, count, -1).permute(1, 2, 0), b)
            for (width, count), w, b in zip(shapes, taps, biases, strict=True)
        ]

    @torch.no_grad()
    def constrain(self) -> None:
        """After each step, rescale any class's weights whose l2 norm is above s (section 2.1)."""
        if self.settings.max_norm is not None:
            self.output.weight.renorm_(2, 0, self.settings.max_norm)


def _pad(ids: Tensor, lengths: Tensor, padding: int) -> tuple[Tensor, Tensor]:
    """The ids with zeros on both sides of each text, and how many places its text has left at each place."""
    spans = lengths + 2 * padding
    total = len(ids) + 2 * padding * len(lengths)
    room = spans.cumsum(0).repeat_interleave(spans, output_size=total) - torch.arange(total, device=ids.device)
    text = torch.repeat_interleave(lengths, output_size=len(ids))
    padded = ids.new_zeros(total)
    padded[torch.arange(len(ids), device=ids.device) + padding * (2 * text + 1)] = ids
    return padded, room
