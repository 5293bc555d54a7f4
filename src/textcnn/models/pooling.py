"""Pooling: from the feature maps of a packed batch to a fixed number of features a text."""

import torch
from torch import Tensor, nn


class MaxOverTime(nn.Module):
    """Each filter's highest value in each text: Kim's max-over-time, or 1-max, pooling."""

    def forward(self, maps: Tensor, counts: Tensor) -> Tensor:
        """`maps` is [windows, filters], text after text; text i has `counts[i]` windows."""
        text = torch.repeat_interleave(counts, output_size=len(maps))[:, None].expand_as(maps)
        lowest = maps.new_full((len(counts), maps.shape[1]), -torch.inf)
        return lowest.scatter_reduce(0, text, maps, "amax")  # [texts, filters]
