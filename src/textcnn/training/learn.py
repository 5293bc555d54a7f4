"""From a corpus to a model, in memory."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.models.network import Network
from textcnn.runtime.errors import UserError
from textcnn.runtime.model import SavedModel
from textcnn.runtime.registry import family_of
from textcnn.runtime.task import Labels
from textcnn.training.calibration import HeldOut, validation_scores
from textcnn.training.corpus import Corpus, Examples
from textcnn.training.fit import fit
from textcnn.training.module import ClassifierModule
from textcnn.training.ngrams import LinearPath
from textcnn.training.progress import Epoch, FitSummary
from textcnn.training.spec import initialise

REFIT_EPOCH_FRACTION = 0.15  # of the first fit's
REFIT_LR_FRACTION = 0.5
VALIDATION_PASSES = 3  # in each epoch, to make up for the epochs that those rows missed
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WarmStart:
    """The second fit takes in the validation rows. Where it can, it goes on from the first."""

    network: Network
    words: list[str]
    new_rows: np.ndarray  # that the first fit only validated on

    @staticmethod
    def suits(settings: Settings) -> bool:
        """Any other fit starts anew, and runs for as many epochs as the first one kept."""
        has_fixed_shapes = family_of(settings.model.name).starts_warm and settings.embedding.name != "one_hot"
        return settings.keeps_last_epoch and has_fixed_shapes and not settings.optimizer.plugin

    @staticmethod
    def shorten(settings: Settings, epochs: int) -> Settings:
        """The settings of a second fit, after a first of so many epochs."""
        optimizer = replace(settings.optimizer, lr=REFIT_LR_FRACTION * settings.optimizer.lr)
        trainer = replace(settings.trainer, max_epochs=max(round(REFIT_EPOCH_FRACTION * epochs), 1))
        return replace(settings, optimizer=optimizer, trainer=trainer)

    def rows(self, train: np.ndarray) -> np.ndarray:
        return np.concatenate((train, np.tile(self.new_rows, VALIDATION_PASSES - 1)))

    @torch.no_grad()
    def copy_to(self, network: Network, words: list[str]) -> None:
        """A word that is new to the vocabulary keeps its initial vector."""
        old_ids = {word: n for n, word in enumerate(self.words, 1)}
        shared = torch.tensor([(n, old_ids[word]) for n, word in enumerate(words, 1) if word in old_ids]).view(-1, 2)
        for channel, old_channel in zip(network.embedding.channels, self.network.embedding.channels, strict=True):
            channel[shared[:, 0]] = old_channel.cpu()[shared[:, 1]]
        network.load_state_dict(self.network.state_dict() | network.embedding.state_dict(prefix="embedding."))


class Fitted(NamedTuple):
    model: SavedModel
    summary: FitSummary
    held_out: HeldOut  # what the model was calibrated on
    rivals: Mapping[str, Labels] = {}  # The answers on the test rows of models that are not kept, by name.


class _Fit(NamedTuple):
    model: SavedModel  # before calibration
    linear_path: LinearPath | None
    class_weights: np.ndarray
    validation: Examples  # in the model's ids
    summary: FitSummary
    start: WarmStart | None  # for a second fit


def learn(
    corpus: Corpus,
    split: Split,
    settings: Settings,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> Fitted:
    """Fit on the split's training rows. Nothing here reads a test row's label.

    A fit resumes from the file at `checkpoint`. The caller sees to it that a file there is of this same fit.
    """
    folds = [split, *split.inner_splits()] if settings.trainer.refit else [split]
    split = corpus.with_augmented_rows(split)
    refits = settings.trainer.refit and split.can_refit
    result = _fit(corpus, split, settings, on_epoch, checkpoint, is_kept=not refits)
    held_out, summary = _held_out(corpus, folds, settings, result)
    calibration = held_out.calibrate(corpus.task)
    logits = held_out.logits(calibration)[: len(result.validation)]  # Any other folds' rows come after these.
    summary = replace(summary, scores=validation_scores(result.model, result.validation, logits, result.class_weights))
    if refits:
        log.info("  again, with the validation rows among the training rows")
        # With so few rows that they were calibrated out of fold, starting anew costs little.
        start = result.start if len(folds) == 1 else None
        settings = replace(settings, trainer=replace(settings.trainer, max_epochs=summary.best_epoch))
        settings = WarmStart.shorten(settings, summary.best_epoch) if start else settings
        del result
        checkpoint = checkpoint and checkpoint.with_suffix(".refit.ckpt")
        result = _fit(corpus, split.for_refit(), settings, None, checkpoint, start, is_kept=True)
        summary = replace(summary, train_seconds=summary.train_seconds + result.summary.train_seconds, refit=True)
    return Fitted(calibration.apply(result.model, result.linear_path, settings.embedding.quantised), summary, held_out)


def _held_out(corpus: Corpus, folds: list[Split], settings: Settings, first: _Fit) -> tuple[HeldOut, FitSummary]:
    """The logits of each fold's validation rows, and the summary of `first`, the first fold's fit, with their time."""
    parts, started = [HeldOut.of(first.model, first.linear_path, first.validation)], time.perf_counter()
    if len(folds) > 1:
        log.info("  %d more fits, to calibrate on every row out of fold", len(folds) - 1)
    plain = replace(settings, callbacks={}, logger={})  # These models are not kept, so they need no record.
    fitted = folds[:1]
    for fold in folds[1:]:
        with suppress(UserError):  # The first fit has passed, so this fold has too few words to learn from.
            result = _fit(corpus, corpus.with_augmented_rows(fold), plain, None, None)
            parts.append(HeldOut.of(result.model, result.linear_path, result.validation))
            fitted.append(fold)
    seconds = first.summary.train_seconds + time.perf_counter() - started
    return HeldOut.join(parts, fitted), replace(first.summary, train_seconds=seconds)


def _fit(
    corpus: Corpus,
    split: Split,
    settings: Settings,
    on_epoch: Callable[[Epoch], None] | None,
    checkpoint: Path | None,
    start: WarmStart | None = None,
    is_kept: bool = False,
) -> _Fit:
    spec, network = initialise(corpus, split.train, settings)
    for line in network.describe():
        log.info("  %s", line)
    if start:
        start.copy_to(network, spec.words)
    train, validation = spec.encode(corpus, start.rows(split.train) if start else split.train, split.validation)
    summary = fit(ClassifierModule(network, spec), train, validation, on_epoch, checkpoint)

    started = time.perf_counter()
    model = spec.kept_model(network, train) if is_kept else spec.saved_model(network)
    del train
    spec = spec.with_linear_path(corpus, split.train)
    summary = replace(summary, train_seconds=summary.train_seconds + time.perf_counter() - started)
    warm = WarmStart(network, spec.words, split.validation) if not is_kept and WarmStart.suits(settings) else None
    return _Fit(model, spec.linear_path, spec.class_weights, validation, summary, warm)
