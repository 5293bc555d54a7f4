"""Convolution and pooling along the positions of a [positions, features] tensor.

They go through torch's 2-d operations: oneDNN takes a channels-last image as it is, and is twice as fast as in 1-d.
"""

import torch
from torch import Tensor
from torch.nn import functional


def convolve(x: Tensor, weight: Tensor, bias: Tensor, stride: int = 1) -> Tensor:
    """`weight` is [filters, features, width]."""
    kernel = weight[:, :, None].clone(memory_format=torch.channels_last)
    return _columns(functional.conv2d(_image(x), kernel, bias, (1, stride)))


def max_pool(x: Tensor, size: int) -> Tensor:
    return _columns(functional.max_pool2d(_image(x), (1, size))) if size > 1 else x


def _image(x: Tensor) -> Tensor:
    return x[None, None].permute(0, 3, 1, 2)


def _columns(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).flatten(0, 2)
