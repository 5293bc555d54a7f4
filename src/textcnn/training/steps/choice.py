"""Whether a fit takes the CPU's shortcuts: the compiled kernels for a TextCNN, and a char-CNN's `forward_on_cpu`."""

from typing import TypeGuard

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch import nn

from textcnn.config.schema import Settings
from textcnn.models import textcnn
from textcnn.models.embedding import Embedding
from textcnn.models.pooling import MaxOverTime
from textcnn.runtime.settings import CharCNNSettings, TextCNNSettings

_GRADIENT_HOOKS = ("on_before_backward", "on_after_backward", "on_before_optimizer_step")


def has_cpu_shortcuts(settings: Settings) -> bool:
    """As far as the settings tell. The device is chosen by this, before there is a network or a Trainer."""
    trainer, model = settings.trainer, settings.model
    is_plain_textcnn = isinstance(model, TextCNNSettings) and model.pooling == "max" and not model.input_dropout
    is_plain_update = not (
        trainer.gradient_clip_val or trainer.accumulate_grad_batches > 1 or settings.optimizer.plugin
    )
    return trainer.kernels and is_plain_update and (is_plain_textcnn or isinstance(model, CharCNNSettings))


def uses_kernels(network: nn.Module, settings: Settings, trainer: pl.Trainer) -> TypeGuard[textcnn.TextCNN]:
    """The user's code may have changed the network and the Trainer from what the settings say."""
    is_plain_cpu = (trainer.strategy.root_device.type, trainer.precision, trainer.world_size) == ("cpu", "32-true", 1)
    return has_cpu_shortcuts(settings) and is_plain_cpu and covers(network) and not _needs_gradients(trainer)


def covers(network: nn.Module) -> TypeGuard[textcnn.TextCNN]:
    """Whether the kernels compute this very network. A subclass may compute anything."""
    return (
        type(network) is textcnn.TextCNN
        and (type(network.embedding), type(network.pooling)) == (Embedding, MaxOverTime)
        and (type(network.dropout), type(network.output)) == (nn.Dropout, nn.Linear)
        and not network.input_dropout.p
        and network.activation is textcnn.ACTIVATIONS[network.settings.activation]
        and all(weights.dtype == torch.float32 and weights.requires_grad for weights in network.parameters())
    )


def _needs_gradients(trainer: pl.Trainer) -> bool:
    """The kernels keep their gradients to themselves, and leave `.grad` empty."""
    if trainer.gradient_clip_val or trainer.accumulate_grad_batches > 1:
        return True
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    if any(isinstance(callback, pl.callbacks.GradientAccumulationScheduler) for callback in callbacks):
        return True
    return observes_gradients(trainer)


def observes_gradients(trainer: pl.Trainer) -> bool:
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    observers = [*callbacks, trainer.lightning_module] if trainer.lightning_module else callbacks
    return any(is_overridden(hook, observer) for observer in observers for hook in _GRADIENT_HOOKS)
