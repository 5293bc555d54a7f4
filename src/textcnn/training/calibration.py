"""What is chosen on the validation rows once the weights are fixed: the probabilities' scale, and thresholds."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from textcnn.inference.folder import SavedModel
from textcnn.inference.predictor import build_scorer
from textcnn.training.batches import Examples

OWN_THRESHOLD_FROM = 30  # validation rows. A rarer label shares one threshold with the others.


def calibrate(model: SavedModel, validation: Examples) -> SavedModel:
    """Temperature scaling, or Platt's for multi-label. It is folded into the last layer, so an export has it too."""
    if not len(validation):
        return _rescale(model, 1, 0)
    scorer, rows = build_scorer(model), np.arange(len(validation))
    batches = np.split(rows, range(512, len(rows), 512))
    logits = np.concatenate([scorer.logits(validation.texts.take(batch)) for batch in batches]).astype(np.float64)
    # As in Platt's method, targets stop short of 0 and 1: a few rows, all of them right, prove no certainty.
    doubt = 1 / (len(rows) + 2)

    if model.thresholds is None:
        expected = (1 - doubt) * logits[rows, validation.labels] + doubt * logits.mean(1)

        def loss(log_scale: float) -> float:
            return np.mean(special.logsumexp(np.exp(log_scale) * logits, 1) - np.exp(log_scale) * expected)

        return _rescale(model, np.exp(optimize.minimize_scalar(loss, bounds=(-3, 3)).x), 0)

    targets = np.where(validation.labels, 1 - doubt, doubt / logits.shape[1])

    def binary_loss(values: np.ndarray) -> float:
        scaled = values[0] * logits + values[1]
        return np.mean(np.logaddexp(0, scaled) - targets * scaled)

    scale, shift = optimize.minimize(binary_loss, (1, 0), bounds=[(0.05, 20), (-10, 10)]).x
    thresholds = choose_thresholds(special.expit(scale * logits + shift), validation.labels)
    return replace(_rescale(model, scale, shift), thresholds=thresholds.tolist())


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


def _rescale(model: SavedModel, scale: float, shift: float) -> SavedModel:
    weight, bias = model.weights["output.weight"], model.weights["output.bias"]
    if model.thresholds is None:
        # Softmax ignores what all classes share, so explanations should not show it.
        weight, bias = weight - weight.mean(0), bias - bias.mean()
    scaled = {"output.weight": np.float32(scale) * weight, "output.bias": np.float32(scale) * bias + np.float32(shift)}
    return replace(model, weights=model.weights | scaled)
