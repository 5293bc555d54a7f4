"""A step with autograd and torch's optimizers."""

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.optimizer import ParamsT

from textcnn.models.network import Network
from textcnn.models.randomness import seeded
from textcnn.runtime.text.packed import Packed
from textcnn.training.batches import Batch
from textcnn.training.loss import adversarial_loss, summed_loss
from textcnn.training.optimizers import RowWiseAdam, build_optimizer
from textcnn.training.spec import ModelSpec


class TorchStep:
    optimizer: Optimizer

    def __init__(self, network: Network, spec: ModelSpec, device: torch.device, world_size: int) -> None:
        self.network, self.spec, self.device, self.world_size = network, spec, device, world_size
        takes_shortcuts = spec.settings.trainer.kernels and device.type == "cpu" and world_size == 1
        self._forward = network.forward_on_cpu if takes_shortcuts else network

    def configure_optimizer(self, groups: ParamsT) -> Optimizer:
        self.optimizer = build_optimizer(groups, self.network.embedding.tuned, self.spec.settings.optimizer)
        return self.optimizer

    def logits(self, texts: Packed) -> Tensor:
        # The shortcuts are exact in float32 only.
        forward = self.network if torch.is_autocast_enabled(self.device.type) else self._forward
        return forward(self._tensor(texts.ids), self._tensor(texts.lengths)).float()

    def loss(self, batch: Batch) -> Tensor:
        targets, class_weights = self._tensor(batch.targets), self._tensor(self.spec.class_weights)
        all_ids = self._tensor(batch.all_ids)
        if isinstance(self.optimizer, RowWiseAdam):
            self.optimizer.batch_ids.append(all_ids)

        def mean_loss() -> Tensor:
            with seeded(batch.seed, self.device):
                logits = self.logits(batch.texts)
            return summed_loss(logits, targets, class_weights, self.spec.task.multilabel) * batch.weight

        embedding, epsilon = self.network.embedding, self.spec.settings.trainer.adversarial
        if not epsilon or embedding.tuned is None:
            return mean_loss()
        shared_rows = all_ids.unique().long() if self.world_size > 1 else None
        return adversarial_loss(mean_loss, embedding, epsilon, shared_rows)

    def after_update(self) -> None:
        self.network.constrain()
        if isinstance(self.optimizer, RowWiseAdam):
            self.optimizer.batch_ids.clear()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)
