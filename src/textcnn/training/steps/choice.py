"""Which step a fit takes."""

from typing import TypeGuard

import pytorch_lightning as pl
from pytorch_lightning.utilities.model_helpers import is_overridden

from textcnn.models.network import Network
from textcnn.models.textcnn import TextCNN
from textcnn.training.spec import ModelSpec
from textcnn.training.steps.kernel_network import covers
from textcnn.training.steps.kernel_step import KernelStep
from textcnn.training.steps.torch_step import TorchStep

Step = TorchStep | KernelStep

_GRADIENT_HOOKS = ("on_before_backward", "on_after_backward", "on_before_optimizer_step")


def choose_step(network: Network, spec: ModelSpec, trainer: pl.Trainer) -> Step:
    if uses_kernels(network, spec, trainer):
        return KernelStep(network, spec)
    return TorchStep(network, spec, trainer.strategy.root_device, trainer.world_size, _observes_gradients(trainer))


def uses_kernels(network: Network, spec: ModelSpec, trainer: pl.Trainer) -> TypeGuard[TextCNN]:
    """Whether they compute all that the Trainer and the settings ask for."""
    settings, device = spec.settings, trainer.strategy.root_device
    is_plain_cpu = (device.type, trainer.precision, trainer.world_size) == ("cpu", "32-true", 1)
    is_plain_update = not settings.optimizer.plugin and not _needs_gradients(trainer)
    return settings.trainer.kernels and is_plain_cpu and is_plain_update and covers(network)


def _needs_gradients(trainer: pl.Trainer) -> bool:
    """The kernels keep their gradients to themselves, and leave `.grad` empty."""
    if trainer.gradient_clip_val or trainer.accumulate_grad_batches > 1:
        return True
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    if any(isinstance(callback, pl.callbacks.GradientAccumulationScheduler) for callback in callbacks):
        return True
    return _observes_gradients(trainer)


def _observes_gradients(trainer: pl.Trainer) -> bool:
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    observers = [*callbacks, trainer.lightning_module] if trainer.lightning_module else callbacks
    return any(is_overridden(hook, observer) for observer in observers for hook in _GRADIENT_HOOKS)
