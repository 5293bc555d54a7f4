"""What training and prediction ask of a network, and the operations that the networks have in common."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.weights import OutputLayer, Tensors
from .devices import send
from .embedding import Embedding


class Network(nn.Module):
    """`forward(ids, lengths)` gives the logits of packed texts: their ids end to end, `lengths[i]` of text i.

    `lengths` stays on the host, where a shape can be read from it without waiting for the device.
    """

    embedding: Embedding
    output: nn.Module  # The last layer. Its `weight` and `bias` take the calibration.
    min_tokens = 4  # Even the empty text costs as much as this many tokens.
    runs_by_word = False  # whether it has `forward_by_word`

    def forward_on_cpu(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """The same function, by any shortcut that pays on a CPU."""
        return self(ids, lengths)

    def forward_by_word(self, words: Tensor, places: Tensor, lengths: Tensor) -> Tensor:
        """The same function of the ids `words[places]`, on any device. `words[0]` is 0, and no text affects another."""
        raise NotImplementedError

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
    lengths, positions = send(lengths, ids.device), torch.arange(length, device=ids.device)
    starts = lengths.cumsum(0) - lengths
    places = torch.where(positions < lengths[:, None], starts[:, None] + positions, len(ids))
    return functional.pad(ids, (0, 1))[places]


def _to_numpy(tensor: Tensor) -> np.ndarray:
    dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to("cpu", dtype, copy=True, memory_format=torch.contiguous_format).numpy()


def convolve(x: Tensor, weight: Tensor, bias: Tensor, stride: int = 1) -> Tensor:
    """Along the positions of [positions, features]. `weight` is [filters, features, width].

    It goes through 2-d, as `max_pool` does: oneDNN takes a channels-last image as it is, and is twice as fast.
    """
    kernel = weight[:, :, None].clone(memory_format=torch.channels_last)
    return _columns(functional.conv2d(_image(x), kernel, bias, (1, stride)))


def max_pool(x: Tensor, size: int) -> Tensor:
    return _columns(functional.max_pool2d(_image(x), (1, size))) if size > 1 else x


def _image(x: Tensor) -> Tensor:
    return x[None, None].permute(0, 3, 1, 2)


def _columns(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).flatten(0, 2)
