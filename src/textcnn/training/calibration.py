"""What is chosen on the validation rows once the weights are fixed: the paths' scales, and thresholds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from textcnn.data.corpus import Examples
from textcnn.data.targets import Task
from textcnn.runtime.model import SavedModel
from textcnn.runtime.ngrams import NGramScorer
from textcnn.runtime.predictor import BATCH_TEXTS, build_scorer
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.ngrams import LinearPath

OWN_THRESHOLD_FROM = 30  # validation rows. A rarer label shares one threshold with the others.


@dataclass(frozen=True)
class Calibration:
    scale: float = 1
    linear_share: float = 1  # the linear path's scale, over the network's
    shift: float = 0
    thresholds: list[float] | None = None

    def apply(self, model: SavedModel, linear_path: LinearPath | None) -> SavedModel:
        """The finished model. All is folded into its last layers, so that an export has it too."""
        output, ngrams = model.output, None
        if linear_path:
            output = output.shifted(self.linear_share * linear_path.bias)
            ngrams = linear_path.weights.scaled(self.linear_share * self.scale)
        output = output.scaled(self.scale)
        if model.multilabel:
            thresholds = self.thresholds or model.thresholds
            return replace(model, output=output.shifted(self.shift), ngrams=ngrams, thresholds=thresholds)
        return replace(model, output=output.centred(), ngrams=ngrams)


def calibrate(model: SavedModel, linear_path: LinearPath | None, validation: Examples) -> Calibration:
    """Temperature scaling, or Platt's for multi-label, together with the linear path's share."""
    # A text with no known token gets the training shares, whatever is chosen here.
    validation = validation.take(np.flatnonzero(Vocabulary(model.words).knows(validation.texts)))
    if not len(validation):
        return Calibration()
    network, linear = _logits_by_path(model, linear_path, validation)
    rows, classes = network.shape
    truth = Task(model.classes, model.multilabel).as_matrix(validation.targets).astype(np.float64)
    # As in Platt's method, targets stop short of 0 and 1: a few rows, all of them right, prove no certainty.
    smoothing = 1 / (rows + 2)
    targets = (1 - smoothing) * truth + smoothing / classes * (1 - truth if model.multilabel else 1)

    def logits(values: np.ndarray) -> np.ndarray:
        log_scale, log_share, shift = values
        return np.exp(log_scale) * (network + np.exp(log_share) * linear) + shift * model.multilabel

    def loss(values: np.ndarray) -> float:
        scores = logits(values)
        normalisers = np.logaddexp(0, scores) if model.multilabel else special.logsumexp(scores, 1)
        prior = values[1] ** 2 / 2  # With few rows, the paths keep about equal shares.
        return (normalisers.sum() - (targets * scores).sum() + prior) / rows

    best = optimize.minimize(loss, (0, 0, 0), bounds=[(-3, 3), (-3, 3), (-10, 10)]).x
    thresholds = choose_thresholds(special.expit(logits(best)), truth > 0.5).tolist() if model.multilabel else None
    return Calibration(float(np.exp(best[0])), float(np.exp(best[1])), float(best[2]), thresholds)


def _logits_by_path(
    model: SavedModel, linear_path: LinearPath | None, validation: Examples
) -> tuple[np.ndarray, np.ndarray]:
    cuts = range(BATCH_TEXTS, len(validation), BATCH_TEXTS)
    batches = [validation.texts.take(rows) for rows in np.split(np.arange(len(validation)), cuts)]
    network = np.concatenate(list(map(build_scorer(model).logits, batches)))
    linear = np.zeros_like(network)
    if linear_path:
        NGramScorer(linear_path.weights, len(model.classes)).add_logits(validation.texts, linear)
        linear += linear_path.bias
    return network, linear


def choose_thresholds(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the threshold with the best F1."""
    thresholds = np.full(truth.shape[1], _best_threshold(scores.ravel(), truth.ravel()))
    for label in np.flatnonzero(truth.sum(0) >= OWN_THRESHOLD_FROM):
        thresholds[label] = _best_threshold(scores[:, label], truth[:, label])
    return thresholds


def _best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    f1 = 2 * np.cumsum(truth[order]) / (np.arange(1, len(order) + 1) + truth.sum())
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # No threshold separates equal scores.
    best = int(f1.argmax())
    return float(ranked[best : best + 2].mean())
