"""The loss: softmax cross-entropy for one label a text, a sigmoid for each label otherwise."""

from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import functional

from textcnn.models.embedding import Shift


def summed_loss(logits: Tensor, targets: Tensor, class_weights: Tensor, multilabel: bool) -> Tensor:
    """`targets` is [texts, classes], and may be soft."""
    if multilabel:
        return functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights, reduction="sum")
    return functional.cross_entropy(logits, targets, class_weights, reduction="sum")


def adversarial_shift(loss: Callable[[Shift], Tensor], zero: Shift, epsilon: float, is_shared: bool = False) -> Shift:
    """Each word's vector moves `epsilon` along its gradient, summed over the processes if they share the batch.

    After Miyato, Dai and Goodfellow (2017), who bound the move of a whole text and not of each word.
    """
    vectors = zero.vectors.requires_grad_()
    [gradient] = torch.autograd.grad(loss(zero), vectors, materialize_grads=True)
    if is_shared:
        dist.all_reduce(gradient)
    return zero._replace(vectors=epsilon * functional.normalize(gradient.detach(), dim=1))
