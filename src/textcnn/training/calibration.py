"""What is chosen on held-out rows once the weights are fixed: the paths' scales, and thresholds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import torch
from scipy import optimize, special

from textcnn.data.splits import Split
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import BATCH_TEXTS, prior_logits
from textcnn.runtime.scorer import build_scorer
from textcnn.runtime.task import Task, relative
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.corpus import Examples
from textcnn.training.ngrams import LinearPath

SCALE_SPREAD = 1.0  # of the normal prior on each linear model's scale, which keeps it near 1 where rows are few


@dataclass(frozen=True)
class Calibration:
    scale: float = 1
    linear_shares: Sequence[float] = (1,)  # each linear model's scale, over the network's
    shift: float = 0
    thresholds: list[float] | None = None

    def apply(self, model: SavedModel, linear_path: LinearPath | None, quantised: bool = False) -> SavedModel:
        """The finished model. All is folded into its last layers, so that an export has it too."""
        output, ngrams, is_centred = model.output, None, model.task.exclusive
        if linear_path:
            ngrams, bias = linear_path.mixed(self.linear_shares)
            ngrams = ngrams.centred() if is_centred else ngrams
            ngrams = (ngrams.quantised() if quantised else ngrams).scaled(self.scale)
            output = output.shifted(bias)
        output = output.scaled(self.scale)
        output = output.centred() if is_centred else output.shifted(self.shift)
        return replace(model, output=output, ngrams=ngrams, thresholds=self.thresholds or model.thresholds)


@dataclass(frozen=True)
class HeldOut:
    """Each path's logits for rows that it was not trained on."""

    network: np.ndarray  # [rows, classes]
    linear: np.ndarray  # [rows, classes, linear models]
    truth: np.ndarray  # may be soft
    is_usable: np.ndarray  # [rows]
    weights: np.ndarray  # [rows]
    folds: Sequence[Split] = ()  # whose validation rows these are

    @classmethod
    def of(cls, model: SavedModel, linear_path: LinearPath | None, validation: Examples) -> Self:
        truth = model.task.as_matrix(validation.targets).astype(np.float64)
        network = np.zeros_like(truth)
        linear = linear_path.logits(validation.texts) if linear_path else np.zeros((*truth.shape, 1))
        # A text with no known token gets the priors, whatever is chosen here.
        is_usable = Vocabulary(model.words).knows(validation.texts)
        if len(known := np.flatnonzero(is_usable)):
            network[known] = _network_logits(model, validation.texts.take(known))
        linear[~is_usable] = 0
        if model.priors and model.task.exclusive:  # A class's only row says nothing of a model that is trained on it.
            is_usable = is_usable & (truth @ model.priors > 0)
        return cls(network, linear, truth, is_usable, validation.weights)

    @classmethod
    def join(cls, parts: Sequence["HeldOut"], folds: Sequence[Split]) -> Self:
        arrays = ((part.network, part.linear, part.truth, part.is_usable, part.weights) for part in parts)
        network, linear, truth, is_usable, weights = map(np.concatenate, zip(*arrays, strict=True))
        return cls(network, linear, truth, is_usable, weights, folds)

    def calibrate(self, task: Task) -> Calibration:
        """Temperature scaling, or Platt's for multi-label, together with the linear models' scales."""
        network, linear, truth = (array[self.is_usable] for array in (self.network, self.linear, self.truth))
        if not len(truth):
            return Calibration()
        targets, weights = task.smoothed(truth), relative(self.weights[self.is_usable])

        def logits(values: np.ndarray) -> np.ndarray:
            shift, log_scale, *scales = values
            return np.exp(log_scale) * (network + linear @ scales) + (0 if task.exclusive else shift)

        def loss(values: np.ndarray) -> float:
            prior = (((values[2:] - 1) / SCALE_SPREAD) ** 2).sum() / 2
            return (task.log_loss(logits(values), targets, weights) + prior) / len(truth)

        models = linear.shape[2]
        best = optimize.minimize(loss, [0, 0] + [1] * models, bounds=[(-10, 10), (-3, 3)] + [(0, None)] * models).x
        thresholds = task.with_thresholds(special.expit(logits(best)), truth, weights).thresholds
        shift, log_scale, *scales = best.tolist()
        return Calibration(math.exp(log_scale), scales, shift, thresholds)

    def logits(self, calibration: Calibration) -> np.ndarray:
        linear = (self.linear * calibration.linear_shares).sum(2)
        return calibration.scale * (self.network + linear) + calibration.shift


def validation_scores(
    model: SavedModel, validation: Examples, logits: np.ndarray, class_weights: np.ndarray
) -> dict[str, float]:
    """From the calibrated logits of all the paths together. Rows and classes weigh as they do in training."""
    if not len(validation):
        return {}
    is_known = Vocabulary(model.words).knows(validation.texts)
    logits = np.where(is_known[:, None], logits, cast(np.ndarray, prior_logits(model)))
    truth = model.task.as_matrix(validation.targets)
    row_weights = relative(validation.weights)
    tensors = map(torch.from_numpy, (logits.astype(np.float32), truth, class_weights))
    scores = {"validation_loss": float(np.average(model.task.losses(*tensors).numpy(), weights=row_weights))}
    if not model.task.exclusive:
        return scores
    labels = truth.argmax(1)
    accuracy = np.average(logits.argmax(1) == labels, weights=row_weights * class_weights[labels])
    return {"validation_accuracy": float(accuracy)} | scores


def _network_logits(model: SavedModel, texts: Packed) -> np.ndarray:
    cuts = range(BATCH_TEXTS, len(texts), BATCH_TEXTS)
    batches = map(texts.take, np.split(np.arange(len(texts)), cuts))
    return np.concatenate(list(map(build_scorer(model).logits, batches)))
