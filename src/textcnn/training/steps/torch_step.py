"""A step with autograd and torch's optimizers.

All that decides a shape is worked out on the host, so that the step never waits for the device.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from textcnn.models.devices import round_up, seeded, send
from textcnn.models.embedding import Shift
from textcnn.models.network import Network
from textcnn.runtime.errors import require
from textcnn.runtime.text.packed import Packed
from textcnn.training.batches import Batch
from textcnn.training.optimizers import TouchedRows, build_optimizer, distinct_words, is_row_wise
from textcnn.training.spec import ModelSpec


class TorchStep:
    """The table gets no gradient of its own size, unless the optimizer needs one or `fills_grad` asks for it."""

    optimizer: Optimizer

    def __init__(
        self, network: Network, spec: ModelSpec, device: torch.device, world_size: int = 1, fills_grad: bool = False
    ) -> None:
        self.network, self.spec, self.device, self.world_size = network, spec, device, world_size
        takes_shortcuts = spec.settings.trainer.kernels and device.type == "cpu" and world_size == 1
        self._forward = network.forward_on_cpu if takes_shortcuts else network
        optimizer = spec.settings.optimizer
        is_tuned = network.embedding.tuned is not None
        self.is_compact = is_tuned and is_row_wise(optimizer) and not optimizer.l2 and not fills_grad
        self._touched: TouchedRows | None = None
        self._pending: tuple[np.ndarray, Shift] | None = None  # from `loss` to `after_backward`

    def configure_optimizer(self, groups: list[dict[str, Any]]) -> Optimizer:
        if (table := self.network.embedding.tuned) is not None:
            self._touched = TouchedRows(table, self.is_compact)
            for group in groups:
                group["params"] = [self._touched.parameter if each is table else each for each in group["params"]]
        self.optimizer = build_optimizer(groups, self._touched, self.spec.settings.optimizer)
        return self.optimizer

    def logits(self, texts: Packed) -> Tensor:
        if self.network.runs_by_word:
            rounded, words = _rounded_up(texts), distinct_words(texts.ids)
            places, lengths = words.searchsorted(rounded.ids), torch.from_numpy(rounded.lengths)
            return self.network.forward_by_word(self._tensor(words), self._tensor(places), lengths)[:-1].float()
        # The shortcuts are exact in float32 only.
        forward = self.network if torch.is_autocast_enabled(self.device.type) else self._forward
        return forward(self._tensor(texts.ids), torch.from_numpy(texts.lengths)).float()

    def loss(self, batch: Batch) -> Tensor:
        targets, class_weights = self._tensor(batch.targets), self._tensor(self.spec.class_weights)
        embedding, row_weights = self.network.embedding, self._tensor(batch.row_weights)

        def mean_loss(shift: Shift | None) -> Tensor:
            with seeded(batch.seed, self.device), embedding.shifted(shift):
                logits = self.logits(batch.texts)
            return (self.spec.task.losses(logits, targets, class_weights) * row_weights).sum() * batch.weight

        if embedding.tuned is None:
            return mean_loss(None)
        require(self._touched, "The module makes its own optimizer. Name yours in the config group `optimizer`.")
        words = distinct_words(batch.all_ids)
        zeros = embedding.tuned.new_zeros(len(words), embedding.embedding_dim)
        shift = Shift(self._tensor(words), zeros, takes_gradient=self.is_compact)
        if epsilon := self.spec.settings.trainer.adversarial:
            shift = adversarial_shift(mean_loss, shift, epsilon, is_shared=self.world_size > 1)
        shift.vectors.requires_grad_(self.is_compact)
        self._pending = words, shift
        return mean_loss(shift)

    def after_backward(self) -> None:
        if self._touched is None or self._pending is None:
            return
        (words, shift), self._pending = self._pending, None
        is_moving = self.is_compact and self._touched.table.requires_grad  # A user's code may have frozen it.
        self._touched.add(words, self._rows_gradient(self._touched.table, shift) if is_moving else None)

    def _rows_gradient(self, table: Tensor, shift: Shift) -> Tensor:
        gradient = torch.zeros_like(shift.vectors) if shift.vectors.grad is None else shift.vectors.grad
        if table.grad is not None:  # A user's network has read `embedding.weight` itself.
            gradient += table.grad[shift.words] * (shift.words != 0)[:, None]
            table.grad = None
        if self.world_size > 1:
            dist.all_reduce(gradient)
            gradient /= self.world_size
        return gradient

    def after_update(self) -> None:
        self.network.constrain()
        if self._touched:
            self._touched.clear()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return send(torch.from_numpy(array), self.device)


def adversarial_shift(loss: Callable[[Shift], Tensor], zero: Shift, epsilon: float, is_shared: bool = False) -> Shift:
    """Each word's vector moves `epsilon` along its gradient, summed over the processes if they share the batch.

    After Miyato, Dai and Goodfellow (2017), who bound the move of a whole text and not of each word.
    """
    vectors = zero.vectors.requires_grad_()
    [gradient] = torch.autograd.grad(loss(zero), vectors, materialize_grads=True)
    if is_shared:
        dist.all_reduce(gradient)
    return zero._replace(vectors=epsilon * functional.normalize(gradient.detach(), dim=1))


def _rounded_up(texts: Packed) -> Packed:
    """With one more text, of zeros, which rounds the number of tokens up."""
    tokens = round_up(len(texts.ids))
    return Packed(np.pad(texts.ids, (0, tokens - len(texts.ids))), np.append(texts.offsets, tokens))
