"""Runs a torch module that takes padded texts: the user's own network, or a built-in one under the same contract."""

import torch
from torch import Tensor, nn

from ..runtime.errors import UserError, require
from ..runtime.plugins import TARGET, Plugin, instantiate
from .devices import round_up, send
from .embedding import Embedding
from .network import Network, pad

MAX_MIN_LENGTH = 128


class PaddedNetwork(Network):
    def __init__(self, embedding: Embedding, classes: int, plugin: Plugin) -> None:
        super().__init__()
        self.name, self.classes = plugin[TARGET], classes
        self.embedding = embedding
        vectors = embedding.weight.detach().clone()
        try:
            self.module = instantiate(plugin, embedding, classes)
        except ValueError as error:
            raise UserError(f"Cannot build {self.name}: {error}") from error
        require(isinstance(self.module, nn.Module), f"{self.name} must be a torch.nn.Module.")
        embedding.weight.data.copy_(vectors)  # A module that initialises all its parameters must not erase these.
        self.output: _Rescale = _Rescale(classes)
        self.min_length = self._find_min_length()

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        ids = ids.long()
        if self.training:
            return self.output(self._logits(ids, lengths, self.min_length))
        # Texts of one length go together. Then no text's answer depends on another's.
        logits = self.output.bias.new_empty(len(lengths), self.classes)
        starts = lengths.cumsum(0) - lengths
        for length in lengths.unique().tolist():
            [chosen] = torch.where(lengths == length)
            places = starts[chosen][:, None] + torch.arange(length, device=lengths.device)
            own_ids = ids[send(places.flatten(), ids.device)]
            logits[send(chosen, ids.device)] = self._logits(own_ids, lengths[chosen], self.min_length).to(logits)
        return self.output(logits)

    def _logits(self, ids: Tensor, lengths: Tensor, min_length: int) -> Tensor:
        longest = max(*lengths.tolist(), min_length)
        # Further padding would change what a module computes, unless it says that it masks it.
        is_rounded = self.training and getattr(self.module, "masks_padding", False)
        lengths = send(lengths, ids.device)
        padded = pad(ids, lengths, round_up(longest) if is_rounded else longest)
        # The module may mask by `ids == 0`, so 0 is padding alone, and the empty text is one unknown token.
        lengths = lengths.clamp(min=1)
        is_text = torch.arange(padded.shape[1], device=ids.device) < lengths[:, None]
        logits = self.module(padded.masked_fill(is_text & (padded == 0), self.embedding.unknown_id), lengths)
        expected = (len(lengths), self.classes)
        if not isinstance(logits, Tensor) or logits.shape != expected:
            found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UserError(f"{self.name} must return logits of shape [texts, classes], {list(expected)}, not {found}.")
        return logits

    @torch.no_grad()
    def _find_min_length(self) -> int:
        """A convolution without padding fails on a short text. Any other fault also shows now, and not after a fit."""
        two_words = torch.ones(2, dtype=torch.long)
        self.module.eval()
        try:
            for length in range(1, MAX_MIN_LENGTH + 1):
                try:
                    self._logits(two_words, two_words, length)
                    return length
                except (RuntimeError, TypeError, IndexError) as error:
                    failure = error
            raise UserError(f"{self.name} cannot be called as forward(ids, lengths): {failure}") from failure
        finally:
            self.module.train()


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
