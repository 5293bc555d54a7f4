"""What is chosen on the validation rows once the weights are fixed: the paths' scales, and thresholds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from textcnn.runtime.folder import SavedModel
from textcnn.runtime.ngrams import NGramScorer
from textcnn.runtime.predictor import build_scorer
from textcnn.training.batches import Examples

OWN_THRESHOLD_FROM = 30  # validation rows. A rarer label shares one threshold with the others.


@dataclass(frozen=True)
class Calibration:
    scale: float = 1
    linear_share: float = 1  # the linear path's scale, over the convolutions'
    shift: float = 0
    thresholds: list[float] | None = None

    def apply(self, model: SavedModel) -> SavedModel:
        """Fold it into the last layers, so that an export has it too."""
        weights = dict(model.weights)
        if "ngrams.bias" in weights:
            weights["output.bias"] = weights["output.bias"] + self.linear_share * weights.pop("ngrams.bias")
            weights["ngrams.weight"] = self.linear_share * weights["ngrams.weight"]
        for name in weights.keys() & {"output.weight", "output.bias", "ngrams.weight"}:
            # Softmax ignores what all classes share, so explanations should not show it.
            shared = weights[name].mean(0) if model.thresholds is None else 0
            weights[name] = np.float32(self.scale) * (weights[name] - shared)
        weights["output.bias"] += np.float32(self.shift)
        return replace(model, weights=weights, thresholds=self.thresholds or model.thresholds)


def calibrate(model: SavedModel, validation: Examples) -> Calibration:
    """Temperature scaling, or Platt's for multi-label, together with the linear path's share."""
    if not len(validation):
        return Calibration()
    convolved, linear = _logits_by_path(model, validation)
    rows, classes = convolved.shape
    multilabel = model.thresholds is not None
    # As in Platt's method, targets stop short of 0 and 1: a few rows, all of them right, prove no certainty.
    doubt = 1 / (rows + 2)
    truth = validation.labels if multilabel else validation.labels[:, None] == np.arange(classes)
    targets = np.where(truth, 1 - doubt, doubt / classes) if multilabel else (1 - doubt) * truth + doubt / classes

    def logits(values: np.ndarray) -> np.ndarray:
        log_scale, log_share, shift = values
        return np.exp(log_scale) * (convolved + np.exp(log_share) * linear) + shift * multilabel

    def loss(values: np.ndarray) -> float:
        scores = logits(values)
        normalisers = np.logaddexp(0, scores) if multilabel else special.logsumexp(scores, 1)
        prior = values[1] ** 2 / 2  # With few rows, the paths keep about equal shares.
        return (normalisers.sum() - (targets * scores).sum() + prior) / rows

    best = optimize.minimize(loss, (0, 0, 0), bounds=[(-3, 3), (-3, 3), (-10, 10)]).x
    thresholds = choose_thresholds(special.expit(logits(best)), truth).tolist() if multilabel else None
    return Calibration(float(np.exp(best[0])), float(np.exp(best[1])), float(best[2]), thresholds)


def _logits_by_path(model: SavedModel, validation: Examples) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(len(validation))
    batches = [validation.texts.take(batch) for batch in np.split(rows, range(512, len(rows), 512))]
    convolved = np.concatenate(list(map(build_scorer(model).logits, batches)), dtype=np.float64)
    if "ngrams.bias" not in model.weights:
        return convolved, np.zeros_like(convolved)
    linear = np.concatenate(list(map(NGramScorer(model.weights).logits, batches)), dtype=np.float64)
    return convolved, linear + model.weights["ngrams.bias"]


def choose_thresholds(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the threshold with the best F1."""
    shared = _best_threshold(scores.ravel(), truth.ravel())
    return np.array(
        [
            _best_threshold(s, t) if t.sum() >= OWN_THRESHOLD_FROM else shared
            for s, t in zip(scores.T, truth.T, strict=True)
        ]
    )


def _best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    f1 = 2 * np.cumsum(truth[order]) / (np.arange(1, len(order) + 1) + truth.sum())
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # No threshold parts equal scores.
    best = int(f1.argmax())
    return float(ranked[best : best + 2].mean())
