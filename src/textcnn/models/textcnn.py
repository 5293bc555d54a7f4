"""Kim (2014), "Convolutional Neural Networks for Sentence Classification", section 2."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.settings import TextCNNSettings
from .devices import send
from .embedding import Embedding
from .network import Network, convolve
from .pooling import MaxOverTime, build_pooling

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
    runs_by_word = True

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
        padded = _pad(ids, lengths, *self.settings.zeros)
        x = self.input_dropout(self.embedding(padded))  # [positions, dim], equation 1
        z = []
        for width, w, b in self.regions():
            c = self.activation(convolve(x, w, b))  # [windows, filters], equations 2 and 3
            starts, counts = self._windows(width, lengths, ids.device)
            z.append(self.pooling(c.index_select(0, starts), counts))
        return self.output(self.dropout(torch.cat(z, 1)))  # [texts, classes], equation 5

    def forward_by_word(self, words: Tensor, places: Tensor, lengths: Tensor) -> Tensor:
        """A convolution is a sum of its window's products with the taps, so each word is multiplied only once."""
        if self.input_dropout.p:
            return self(words[places], lengths)
        padded = _pad(places, lengths, *self.settings.zeros)
        products = functional.linear(self.embedding(words), self.filters).to(self.bias.dtype)  # [words, taps]
        by_offset = iter(products.split([count for width, count in self.settings.regions for _ in range(width)], 1))
        z = []
        for width, _, b in self.regions():
            starts, counts = self._windows(width, lengths, words.device)
            first, *others = (functional.embedding(padded[starts + n], next(by_offset), 0) for n in range(width))
            sums = sum(others, first)
            if type(self.pooling) is MaxOverTime:
                z.append(self.activation(self.pooling(sums, counts) + b))
            else:
                z.append(self.pooling(self.activation(sums + b), counts))
        return self.output(self.dropout(torch.cat(z, 1)))

    def _windows(self, width: int, lengths: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        """Where the windows start that lie within one padded text, and how many each text has."""
        windows = [self.settings.windows(length, width) for length in lengths.tolist()]
        counts = lengths.new_tensor(windows)
        gaps = lengths + sum(self.settings.zeros) - counts
        counts = send(counts, device)
        return _places(counts, send(gaps, device), total=sum(windows)), counts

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


def _pad(ids: Tensor, lengths: Tensor, before: int, after: int) -> Tensor:
    """The ids with zeros on both sides of each text."""
    lengths = send(lengths, ids.device)
    padded = ids.new_zeros(len(ids) + (before + after) * len(lengths))
    padded[before + _places(lengths, torch.full_like(lengths, before + after), total=len(ids))] = ids
    return padded


def _places(counts: Tensor, gaps: Tensor, total: int) -> Tensor:
    """The places of runs of these sizes, with a gap after each. `total` is their sum, which the host knows."""
    skipped = torch.repeat_interleave(gaps.cumsum(0) - gaps, counts, output_size=total)
    return torch.arange(total, device=counts.device) + skipped
