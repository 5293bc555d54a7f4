"""What training and prediction ask of a network."""

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.weights import OutputLayer, Tensors
from .embedding import Embedding


class Network(nn.Module):
    """`forward(ids, lengths)` gives the logits of packed texts: their ids end to end, `lengths[i]` of text i."""

    embedding: Embedding
    output: nn.Module  # The last layer. Its `weight` and `bias` take the calibration.
    min_tokens = 4  # Even the empty text costs as much as this many tokens.

    def forward_on_cpu(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """The same function, by any shortcut that pays on a CPU."""
        return self(ids, lengths)

    def lr_scales(self, rows: int) -> dict[nn.Parameter, float]:
        """The weights whose learning rate differs from the optimizer's, given so many training rows."""
        return {}

    def constrain(self) -> None:
        """Called after each step."""

    def squared_weights(self) -> Tensor:
        """The sum that `optimizer.l2` penalises."""
        raise NotImplementedError

    def init_gaussian(self) -> None:
        """What `trainer.init=gaussian` does."""
        raise NotImplementedError

    def describe(self) -> list[str]:
        """Lines to print before training."""
        return []

    def saved_weights(self) -> tuple[Tensors, OutputLayer]:
        """Copies of the weights between the embedding and the last layer, and of that layer's."""
        tensors = {
            name: _to_numpy(tensor)
            for name, tensor in self.state_dict(keep_vars=True).items()
            if tensor is not self.embedding.tuned  # A user's module holds it under a name of its own.
        }
        output = OutputLayer.pop_from(tensors)
        return tensors, output


def pad(ids: Tensor, lengths: Tensor, length: int) -> Tensor:
    """Packed texts as [texts, length], with zeros after each."""
    is_text = torch.arange(length, device=ids.device) < lengths[:, None]
    return ids.new_zeros(is_text.shape).masked_scatter(is_text, ids)


def _to_numpy(tensor: Tensor) -> np.ndarray:
    dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to("cpu", dtype, copy=True, memory_format=torch.contiguous_format).numpy()
