"""The character-level CNNs of Zhang, Zhao and LeCun (2015) and of Huang and Wang (2016)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.settings import CharCNNSettings
from . import char_shortcut
from .embedding import Embedding
from .network import Network, pad

FEW_ROWS = 1000
SMALL_FEATURES = 256  # The default rate is for layers this wide.
FIRST_LAYER_LR_SCALE = 4.0


class CharCNN(Network):
    """Convolutions over a fixed number of positions, then dense layers."""

    output: nn.Linear
    min_tokens = 128  # It pads every text to its length.

    def __init__(self, embedding: Embedding, classes: int, settings: CharCNNSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = embedding
        self.convolutions = nn.ModuleList()
        features = embedding.embedding_dim
        for layer in settings.layers:
            self.convolutions.append(nn.Conv1d(features, layer.features, layer.kernel, layer.stride))
            features = layer.features
        features *= 1 if settings.global_max else settings.lengths[-1]
        sizes = [features, *settings.dense]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(sizes[-1], classes)
        self.starts_shallow = True
        self._init_shallow()

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        x = self.embedding(pad(ids, lengths, self.settings.length)).transpose(1, 2)  # [texts, dim, length]
        for layer, convolution in zip(self.settings.layers, self.convolutions, strict=True):
            x = convolution(functional.pad(x, layer.zeros)).relu()
            x = functional.max_pool1d(x, layer.pool)
        return self.dense(x.amax(2) if self.settings.global_max else x.transpose(1, 2).flatten(1))

    def forward_on_cpu(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return char_shortcut.logits(self, ids, lengths)

    def dense(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = self.dropout(layer(x).relu())
        return self.output(x)

    def lr_scales(self, rows: int) -> dict[nn.Parameter, float]:
        """The network stays at chance until its first layer has found the words, so that layer learns fastest.

        The deep layers slow down with few rows, which they would memorise first, and with their width: a step of
        Adam moves a unit in proportion to its number of inputs, and too large a step kills the ReLUs.
        """
        if not (self.starts_shallow and self.embedding.is_one_hot):
            return {}
        for_rows = min(rows / FEW_ROWS, 1)
        for_width = min(SMALL_FEATURES / self.settings.layers[0].features, 1)
        first = dict.fromkeys(self.convolutions[0].parameters(), FIRST_LAYER_LR_SCALE)
        deep = [*self.convolutions[1:].parameters(), *self.hidden.parameters()]
        return first | dict.fromkeys(deep, for_rows * for_width)

    def squared_weights(self) -> Tensor:
        """The sum that Huang and Wang's L2 term penalises."""
        weights = [*self.embedding.parameters(), *(convolution.weight for convolution in self.convolutions)]
        return torch.stack([weight.square().sum() for weight in weights]).sum()  # type: ignore[operator]

    def describe(self) -> list[str]:
        settings = self.settings
        lines = ["layer  features  length  receptive field"]
        rows = zip(settings.layers, settings.lengths, settings.receptive_fields, strict=True)
        for number, (layer, length, field) in enumerate(rows, 1):
            lines.append(f"{number:5d}  {layer.features:8d}  {length:6d}  {field:15d}")
        parameters = sum(weights.numel() for weights in self.parameters())
        return [*lines, f"then dense layers of {list(settings.dense)}; {parameters:,} parameters in all"]

    def init_gaussian(self) -> None:
        """As in the paper."""
        self.starts_shallow = False
        for layers in (self.convolutions, self.hidden, self.output):
            for weights in layers.parameters():
                nn.init.normal_(weights, std=self.settings.gaussian_std)

    @torch.no_grad()
    def _init_shallow(self) -> None:
        """Begin as a one-layer network that ignores position, which a few thousand rows can train.

        From random weights, six layers take many passes to find any signal, and the first dense
        layer must learn each word anew at each position.
        """
        for name, weights in self.named_parameters():
            if name.endswith("bias"):
                weights.zero_()
            elif name.endswith("weight"):
                nn.init.kaiming_normal_(weights, nonlinearity="relu")
        first, *later = (convolution.get_parameter("weight") for convolution in self.convolutions)
        if self.embedding.is_one_hot:
            first.normal_(std=0.02)  # Small, so that Adam's steps soon outweigh it.
        for layer, weights in zip(self.settings.layers[1:], later, strict=True):
            # Passes its input on, with a little noise. Any other offset would drop the start of the text.
            if weights.shape[0] == weights.shape[1]:
                weights.mul_(0.1)[:, :, layer.zeros[0]] += torch.eye(layer.features)
        if self.hidden and not self.settings.global_max:
            by_position = self.hidden[0].get_parameter("weight").unflatten(1, (self.settings.lengths[-1], -1))
            by_position.copy_(by_position[:, :1] / 2)
        self.output.weight.normal_(std=0.01)
