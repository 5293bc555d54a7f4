"""The character-level CNNs of Zhang, Zhao and LeCun (2015) and of Huang and Wang (2016)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.settings import CharCNNSettings
from .embedding import Embedding


class CharCNN(nn.Module):
    """Convolutions over a fixed number of positions, then dense layers."""

    def __init__(self, embedding: Embedding, classes: int, settings: CharCNNSettings, gaussian: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = embedding
        self.convolutions = nn.ModuleList()
        features = embedding.dim
        for layer in settings.layers:
            self.convolutions.append(nn.Conv1d(features, layer.features, layer.kernel, layer.stride))
            features = layer.features
        features *= 1 if settings.global_max else settings.lengths[-1]
        sizes = [features, *settings.dense]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(sizes[-1], classes)
        if gaussian:  # As in the paper.
            for layers in (self.convolutions, self.hidden, self.output):
                for weights in layers.parameters():
                    nn.init.normal_(weights, std=settings.gaussian_std)
        else:
            self._start_shallow()

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Logits of packed texts, none longer than the network's length."""
        is_text = torch.arange(self.settings.length, device=ids.device) < lengths[:, None]
        x = self.embedding(ids.new_zeros(is_text.shape).masked_scatter(is_text, ids)).transpose(
            1, 2
        )  # [texts, dim, length]
        for layer, convolution in zip(self.settings.layers, self.convolutions, strict=True):
            x = functional.max_pool1d(convolution(functional.pad(x, layer.zeros)).relu(), layer.pool)
        return self.dense(x.amax(2) if self.settings.global_max else x.transpose(1, 2).flatten(1))

    def dense(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = self.dropout(layer(x).relu())
        return self.output(x)

    def squared_weights(self) -> Tensor:
        """The sum that Huang and Wang's L2 term penalises."""
        weights = [*self.embedding.parameters(), *(convolution.weight for convolution in self.convolutions)]
        return torch.stack([weight.square().sum() for weight in weights]).sum()  # type: ignore[operator]

    def constrain(self) -> None:
        """These networks have no max-norm cap."""

    def inference_weights(self) -> dict[str, Tensor]:
        own = {name: value for name, value in self.state_dict().items() if not name.startswith("embedding.")}
        return self.embedding.inference_weights() | own

    @torch.no_grad()
    def _start_shallow(self) -> None:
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
