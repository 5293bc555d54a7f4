"""The loss: softmax cross-entropy for one label a text, a sigmoid for each label otherwise."""

from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import functional

from textcnn.models.embedding import Embedding


def summed_loss(logits: Tensor, targets: Tensor, class_weights: Tensor, multilabel: bool) -> Tensor:
    """`targets` is [texts, classes], and may be soft."""
    if multilabel:
        return functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights, reduction="sum")
    return functional.cross_entropy(logits, targets, class_weights, reduction="sum")


def adversarial_loss(
    loss: Callable[[], Tensor], embedding: Embedding, epsilon: float, shared_rows: Tensor | None = None
) -> Tensor:
    """The loss once each word's vector has moved `epsilon` along its gradient.

    After Miyato, Dai and Goodfellow (2017), who bound the move of a whole text and not of each word.
    Where processes share a batch, `shared_rows` are its words, whose gradients are summed over the processes.
    """
    try:
        embedding.shift = torch.zeros_like(embedding.channels[0], requires_grad=True)
        [gradient] = torch.autograd.grad(loss(), embedding.shift, materialize_grads=True)
        if shared_rows is not None:
            shared = gradient[shared_rows]
            dist.all_reduce(shared)
            gradient[shared_rows] = shared
        embedding.shift = epsilon * functional.normalize(gradient, dim=1)
        return loss()
    finally:
        embedding.shift = None
