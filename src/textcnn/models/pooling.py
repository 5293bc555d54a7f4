"""Pooling: from the feature maps of a packed batch to a fixed number of features a text."""

from math import ceil

import torch
from torch import Tensor, nn

from ..runtime.errors import UserError
from ..runtime.plugins import locate
from ..runtime.settings import TextCNNSettings


class Pooling(nn.Module):
    """`forward(maps, counts)` gives [texts, filters * size].

    `maps` is [windows, filters], text after text, and text i has `counts[i]` windows, at least one.
    """

    size = 1  # features a filter

    def __init__(self, settings: TextCNNSettings | None = None) -> None:
        super().__init__()


class MaxOverTime(Pooling):
    """Each filter's highest value in each text: Kim's max-over-time, or 1-max, pooling."""

    def forward(self, maps: Tensor, counts: Tensor) -> Tensor:
        return _reduce(maps, _texts(maps, counts), len(counts), "amax")


class Average(Pooling):
    def forward(self, maps: Tensor, counts: Tensor) -> Tensor:
        return maps.new_zeros(len(counts), maps.shape[1]).index_add(0, _texts(maps, counts), maps) / counts[:, None]


class LocalMax(Pooling):
    """The maximum of each stretch of `pool_size` windows, over a fixed length. Past a text's end it is zero."""

    def __init__(self, settings: TextCNNSettings) -> None:
        super().__init__()
        self.stretch = settings.pool_size
        self.size = ceil((settings.pool_length + 2 * settings.zeros[0]) / self.stretch)

    def forward(self, maps: Tensor, counts: Tensor) -> Tensor:
        text = _texts(maps, counts)
        stretch = (torch.arange(len(maps), device=maps.device) - (counts.cumsum(0) - counts)[text]) // self.stretch
        # The last stretch takes all that is past the fixed length.
        groups = text * self.size + stretch.clamp(max=self.size - 1)
        return _reduce(maps, groups, len(counts) * self.size, "amax").view(len(counts), -1)


class KMax(Pooling):
    """Each filter's k highest values, in the order of the text. A text with fewer gets zeros after them."""

    def __init__(self, settings: TextCNNSettings) -> None:
        super().__init__()
        self.size = settings.pool_size

    def forward(self, maps: Tensor, counts: Tensor) -> Tensor:
        starts, scales = counts.cumsum(0) - counts, counts.float().log2().long()
        chosen = counts.new_empty(len(counts), self.size, maps.shape[1])
        candidates = torch.cat((maps.detach(), maps.new_full((1, maps.shape[1]), -torch.inf)))
        for scale in scales.unique():  # Texts of like length go together, so that a long one pads no short ones.
            alike = scales == scale
            chosen[alike] = self._highest(candidates, starts[alike], counts[alike])
        return torch.cat((maps, maps.new_zeros(1, maps.shape[1]))).gather(0, chosen.flatten(0, 1)).view(len(counts), -1)

    def _highest(self, candidates: Tensor, starts: Tensor, counts: Tensor) -> Tensor:
        """[texts, k, filters]: rows of `candidates`, whose last stands for none."""
        places = torch.arange(max(int(counts.max()), self.size), device=counts.device)
        rows = torch.where(places < counts[:, None], starts[:, None] + places, len(candidates) - 1)
        # A sort that is stable settles ties, which ReLU makes common, the same way in any batch.
        ranked = candidates[rows].transpose(1, 2).contiguous().argsort(dim=2, descending=True, stable=True)
        highest = ranked[..., : self.size].sort(2).values
        return rows.gather(1, highest.flatten(1)).view_as(highest).transpose(1, 2)


def build_pooling(settings: TextCNNSettings) -> Pooling:
    """A built-in one, or a user's `module.Class`."""
    built_in = {"max": MaxOverTime, "average": Average, "local_max": LocalMax, "k_max": KMax}
    if settings.pooling in built_in:
        return built_in[settings.pooling](settings)
    own = locate(settings.pooling)
    # By name, since an MLflow model carries a copy of this module, and with it another such class.
    if "Pooling" not in (base.__name__ for base in getattr(own, "__mro__", ())):
        raise UserError(f"model.pooling={settings.pooling} is not a subclass of textcnn's Pooling.")
    return own(settings)


def _texts(maps: Tensor, counts: Tensor) -> Tensor:
    """Each window's text."""
    return torch.repeat_interleave(counts, output_size=len(maps))


def _reduce(maps: Tensor, groups: Tensor, size: int, how: str) -> Tensor:
    # Zeros would count as ties in the gradient, even when left out of the result.
    pooled = maps.new_full((size, maps.shape[1]), -torch.inf).scatter_reduce(
        0, groups[:, None].expand_as(maps), maps, how
    )
    return pooled.masked_fill(pooled == -torch.inf, 0)
