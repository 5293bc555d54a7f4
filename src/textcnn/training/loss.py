"""The loss: softmax cross-entropy for one label a text, a sigmoid for each label otherwise."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from textcnn.data.targets import class_counts
from textcnn.models.embedding import Embedding


def class_weights(labels: np.ndarray, classes: int, balanced: bool) -> np.ndarray:
    """Balanced weights give every class the same total. Under multi-label, they weigh a label's positive rows."""
    counts = np.maximum(class_counts(labels, classes), 1)
    if not balanced:
        return np.ones(classes, np.float32)
    return (len(labels) / (classes * counts) if labels.ndim == 1 else counts.max() / counts).astype(np.float32)


def summed_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    if labels.ndim == 1:
        return functional.cross_entropy(logits, labels, weights.to(logits), reduction="sum")
    return functional.binary_cross_entropy_with_logits(logits, labels.to(logits), pos_weight=weights, reduction="sum")


def adversarial_loss(loss: Callable[[], Tensor], embedding: Embedding, distance: float) -> Tensor:
    """The loss once each word's vector has moved this far in the direction that hurts most.

    After Miyato, Dai and Goodfellow (2017), who bound the move of a whole text and not of each word.
    """
    try:
        embedding.shift = shift = torch.zeros_like(embedding.channels[0], requires_grad=True)
        [gradient] = torch.autograd.grad(loss(), shift)
        embedding.shift = distance * functional.normalize(gradient, dim=1)
        return loss()
    finally:
        embedding.shift = None
