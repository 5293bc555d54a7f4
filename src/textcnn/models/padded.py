"""Runs a torch module that takes padded texts: the user's own network, or a built-in one under the same contract."""

import torch
from torch import Tensor, nn

from ..runtime.errors import UserError, require
from ..runtime.plugins import TARGET, Plugin, instantiate
from .embedding import Embedding
from .network import Network, pad


class PaddedNetwork(Network):
    def __init__(self, embedding: Embedding, classes: int, plugin: Plugin) -> None:
        super().__init__()
        self.name, self.classes = plugin[TARGET], classes
        self.embedding = embedding
        self.module = instantiate(plugin, embedding, classes)
        require(isinstance(self.module, nn.Module), f"{self.name} must be a torch.nn.Module.")
        self.output = _Rescale(classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        ids = ids.long()
        if self.training:
            return self.output(self._logits(ids, lengths))
        # Texts of one length go together. Then nothing is padded, and no text's answer depends on another's.
        logits = torch.empty(len(lengths), self.classes, device=ids.device)
        starts = lengths.cumsum(0) - lengths
        for length in lengths.unique().tolist():
            chosen = lengths == length
            places = starts[chosen][:, None] + torch.arange(length, device=ids.device)
            logits[chosen] = self._logits(ids[places.flatten()], lengths[chosen]).float()
        return self.output(logits)

    def _logits(self, ids: Tensor, lengths: Tensor) -> Tensor:
        # Recurrent layers refuse a length of 0, so the empty text is one unknown token.
        logits = self.module(pad(ids, lengths, max(int(lengths.max()), 1)), lengths.clamp(min=1))
        expected = (len(lengths), self.classes)
        if not isinstance(logits, Tensor) or logits.shape != expected:
            found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UserError(f"{self.name} must return logits of shape [texts, classes], {list(expected)}, not {found}.")
        return logits


class _Rescale(nn.Module):
    """A place for the calibration, since the module's own last layer is unknown. It is not trained."""

    weight: Tensor
    bias: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.ones(classes))
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, logits: Tensor) -> Tensor:
        return logits * self.weight + self.bias
