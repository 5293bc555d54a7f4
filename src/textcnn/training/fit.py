"""One fit of one network."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.exceptions import SIGTERMException

from textcnn.config.schema import Settings
from textcnn.models.build import Network
from textcnn.models.char_cnn import CharCNN
from textcnn.training import distributed
from textcnn.training.batches import Examples, TrainingBatches, ValidationBatches
from textcnn.training.callbacks import Checkpoints, Reporter
from textcnn.training.hardware import choose_accelerator, choose_precision, precision_arguments
from textcnn.training.loss import class_weights
from textcnn.training.module import Classifier
from textcnn.training.progress import Epoch, FitSummary


@dataclass(frozen=True)
class Watch:
    """How a caller follows a fit, and picks it up again."""

    on_epoch: Callable[[Epoch], None] = lambda epoch: None
    checkpoint: Path | None = None  # The caller sees to it that a file there is of this same fit.


def fit(network: Network, train: Examples, validation: Examples, settings: Settings, watch: Watch) -> FitSummary:
    """Train the network in place, and leave it with the weights of its best epoch."""
    accelerator = choose_accelerator(settings.trainer)
    precision = choose_precision(settings.trainer, accelerator)
    rank, world_size = distributed.rank(), distributed.world_size()
    use_kernels = settings.trainer.kernels and (accelerator, precision, world_size) == ("cpu", "32-true", 1)
    weights = class_weights(train.labels, network.output.out_features, settings.trainer.class_weights == "balanced")
    steps = settings.trainer.epoch_steps or ceil(len(train) / settings.trainer.batch_size)
    module = Classifier(network, settings, weights, use_kernels, steps)
    progress = module.progress
    batches = TrainingBatches(
        train,
        settings.trainer.batch_size,
        settings.seed,
        progress,
        rank,
        world_size,
        settings.trainer.epoch_steps,
        settings.trainer.balanced_batches,
        module.steps_a_turn,
        settings.trainer.word_dropout,
    )

    least_work = 128 if isinstance(network, CharCNN) else 4  # A char-CNN pads every text to its length.

    path = watch.checkpoint if rank == 0 else None
    saved = distributed.from_first_process(torch.load(path, "cpu") if path and path.exists() else None)
    checkpoints = Checkpoints(module, path, settings.trainer.checkpoint_seconds, saved)
    del saved
    with _quiet_lightning():
        trainer = pl.Trainer(
            accelerator=accelerator,
            **(distributed.trainer_arguments(settings.trainer) | precision_arguments(precision, accelerator)),
            max_epochs=module.epochs - progress.epoch,
            callbacks=[
                checkpoints,
                *([Reporter(module, steps, watch.on_epoch)] if rank == 0 else []),
            ],
            limit_val_batches=None if len(validation) else 0,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, batches, ValidationBatches(validation, rank, world_size, least_work))
        except SIGTERMException as stop:  # Lightning would exit with status 0.
            raise SystemExit(143) from stop
    network.load_state_dict(module.best_weights)
    rows = {"train": len(train), "validation": len(validation)}
    return FitSummary(
        rows,
        progress.history,
        progress.best_epoch,
        checkpoints.elapsed,
        trainer.world_size,
        trainer.precision,
    )


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide its banners, and its advice on parts that are not in use."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
