"""One fit of one network, under a Trainer that the settings describe."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from textcnn.config.schema import Settings
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.plugins import Plugin, instantiate
from textcnn.training import distributed
from textcnn.training.batches import TrainingBatches, ValidationBatches
from textcnn.training.callbacks import FirstProcessIO, History, ProgressBar, Resume
from textcnn.training.corpus import Examples
from textcnn.training.hardware import choose_accelerator, choose_precision, precision_plugins
from textcnn.training.module import ClassifierModule
from textcnn.training.progress import Epoch, FitSummary
from textcnn.training.steps.choice import uses_kernels

log = logging.getLogger(__name__)

KERNEL_STEPS_PER_CALL = 16  # One pass through Lightning's loop costs a sixth of a compiled step.
_METRICS = "the module logs train/loss, val/loss and val/accuracy"
_AVERAGING = (pl.callbacks.StochasticWeightAveraging, pl.callbacks.WeightAveraging)
_BANNER_LOGGERS = (
    "pytorch_lightning.utilities.rank_zero",
    "pytorch_lightning.accelerators.cuda",
    "pytorch_lightning.trainer.connectors",
    "lightning_fabric",
)


def fit(
    module: ClassifierModule,
    train: Examples,
    validation: Examples,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> FitSummary:
    """Train the module's network in place, and leave it with its best epoch's weights. The module is then spent."""
    settings, task = module.spec.settings, module.spec.task
    rank, world_size = distributed.rank(), distributed.world_size()
    filler, augmenter = module.spec.filler(train), module.spec.augmenter()
    train_batches = TrainingBatches(train, task, settings, rank, world_size, filler, augmenter)
    validation_batches = ValidationBatches(validation, task, module.network.min_tokens, rank, world_size)
    epochs = settings.trainer.epochs(train_batches.steps_per_epoch * settings.trainer.batch_size, len(task.classes))

    bar = ProgressBar()
    listeners = [bar.show, on_epoch] if on_epoch and rank == 0 else [bar.show]
    history = History(settings.trainer.patience, settings.keeps_last_epoch, listeners)
    resume = Resume(checkpoint, settings.trainer.checkpoint_seconds)
    with _quiet_lightning():
        trainer = _build_trainer(settings, epochs, [bar, history, resume], checkpoint, len(validation) > 0)
        # Such a callback leaves its average in the module when the last epoch ends.
        history.keep_last |= any(isinstance(each, _AVERAGING) for each in trainer.callbacks)  # type: ignore[attr-defined]
        if not _counts_steps(settings) and uses_kernels(module.network, settings, trainer):
            train_batches.steps_per_call = KERNEL_STEPS_PER_CALL
        try:
            trainer.fit(module, train_batches, validation_batches, ckpt_path=resume.existing_checkpoint())
        except SIGTERMException as stop:  # Lightning would exit with status 0.
            raise SystemExit(143) from stop
        except MisconfigurationException as error:
            raise UserError(f"Lightning refuses these settings: {error}") from error
    require(history.epochs, "The Trainer took no step. Check its limits under `trainer`.")
    log.info("  kept epoch %d of %d: %s", history.best.epoch, len(history.epochs), history.best.describe())
    rows = {"train": len(train), "validation": len(validation)}
    summary = FitSummary(rows, history.epochs, history.best.epoch, resume.elapsed, world_size, trainer.precision)
    # Lightning's objects refer to each other, and would hold all of this until a full garbage collection.
    trainer.strategy.optimizers, trainer.strategy.lr_scheduler_configs = [], []
    del module.network, module.spec, module.step, history.best_weights
    del train_batches.examples, validation_batches.examples
    return summary


def _build_trainer(
    settings: Settings, epochs: int, callbacks: list[pl.Callback], checkpoint: Path | None, has_validation: bool
) -> pl.Trainer:
    accelerator = choose_accelerator(settings)
    precision = choose_precision(settings.trainer, accelerator)
    precision_plugin = precision_plugins(precision, accelerator)
    placement = distributed.trainer_arguments(accelerator)
    placement["plugins"] += [FirstProcessIO(checkpoint), *precision_plugin]

    own_callbacks = _build_all(settings.callbacks, pl.Callback)
    for each in own_callbacks:
        monitor = str(getattr(each, "monitor", ""))
        require(not re.match(r"(val|train)_(loss|acc)", monitor), f"There is no {monitor} to monitor: {_METRICS}.")
    if not has_validation:  # as in a refit, which runs for as many epochs as the first fit kept
        own_callbacks = [each for each in own_callbacks if not str(getattr(each, "monitor", "")).startswith("val/")]
    arguments: dict[str, Any] = {
        "max_epochs": epochs,
        "precision": None if precision_plugin else precision,
        "gradient_clip_val": settings.trainer.gradient_clip_val,
        "accumulate_grad_batches": settings.trainer.accumulate_grad_batches,
        "fast_dev_run": settings.trainer.fast_dev_run,
        "callbacks": callbacks + own_callbacks,
        "logger": _build_all(settings.logger, Logger) or False,
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
        "enable_progress_bar": any(isinstance(each, pl.callbacks.ProgressBar) for each in own_callbacks),
        "enable_model_summary": False,
    }
    arguments |= settings.trainer.arguments
    if not has_validation:
        arguments["limit_val_batches"] = 0
    try:
        return pl.Trainer(accelerator=accelerator, **placement, **arguments)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"Lightning refuses these settings: {error}") from error


def _build_all(plugins: dict[str, Plugin], kind: type) -> list[Any]:
    built = {name: instantiate(plugin) for name, plugin in plugins.items()}
    for name, each in built.items():
        require(isinstance(each, kind), f"The entry {name} must be a {kind.__name__} of pytorch_lightning.")
    return list(built.values())


def _counts_steps(settings: Settings) -> bool:
    """Whether anything of the user's may count Lightning's steps, so that each must be one batch."""
    trainer = settings.trainer
    return bool(
        settings.callbacks or settings.logger or settings.scheduler.plugin or trainer.arguments or trainer.fast_dev_run
    )


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide its banners, and its advice on features that are not in use."""
    loggers = [logging.getLogger(name) for name in _BANNER_LOGGERS]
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
