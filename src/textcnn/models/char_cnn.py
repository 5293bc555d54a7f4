"""The character-level CNNs of Zhang, Zhao and LeCun (2015) and of Huang and Wang (2016)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from textcnn.models.embedding import Embedding
from textcnn.settings import CharCNNSettings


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
        self.dense = nn.Sequential()
        for units in settings.dense:
            self.dense.extend([nn.Linear(features, units), nn.ReLU(), nn.Dropout(settings.dropout)])
            features = units
        self.dense.append(nn.Linear(features, classes))
        self._initialise(gaussian)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Logits of packed texts, none longer than the network's length."""
        is_text = torch.arange(self.settings.length, device=ids.device) < lengths[:, None]
        return self.of_padded(ids.new_zeros(is_text.shape).masked_scatter(is_text, ids))

    def of_padded(self, ids: Tensor) -> Tensor:
        x = self.embedding(ids).transpose(1, 2)  # [texts, dim, length]
        for layer, convolution in zip(self.settings.layers, self.convolutions, strict=True):
            x = functional.max_pool1d(convolution(functional.pad(x, layer.zeros)).relu(), layer.pool)
        return self.dense(x.amax(2) if self.settings.global_max else x.transpose(1, 2).flatten(1))

    def squared_weights(self) -> Tensor:
        """The sum that Huang and Wang's L2 term penalises."""
        weights = [*self.embedding.parameters(), *(convolution.weight for convolution in self.convolutions)]
        return torch.stack([weight.square().sum() for weight in weights]).sum()  # type: ignore[operator]

    def constrain(self) -> None:
        """These networks have no max-norm cap."""

    def inference_weights(self) -> dict[str, Tensor]:
        own = {name: value for name, value in self.state_dict().items() if not name.startswith("embedding.")}
        return own if self.embedding.is_one_hot else {"embedding": self.embedding.table().detach(), **own}

    def _initialise(self, gaussian: bool) -> None:
        """The paper's one Gaussian, or He's scaling. Under torch's default, the signal dies out within six layers."""
        for module in self.modules():
            if isinstance(module, nn.Conv1d | nn.Linear) and module.bias is not None:
                # Of a one-hot input, one value a position is not zero.
                is_one_hot = module is self.convolutions[0] and self.embedding.is_one_hot
                inputs = module.weight.shape[2] if is_one_hot else module.weight[0].numel()
                he = 0.01 if module is self.dense[-1] else (2 / inputs) ** 0.5
                nn.init.normal_(module.weight, std=self.settings.gaussian_std if gaussian else he)
                nn.init.normal_(module.bias, std=self.settings.gaussian_std if gaussian else 0)
