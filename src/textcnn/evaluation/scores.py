"""Scores, their 95% intervals, and calibration."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from textcnn.evaluation.predictions import Predictions, indicators

SCORE_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}
CALIBRATION_BINS = 10
Z = 1.959964  # The normal quantile of a 95% interval.


class ClassScores(NamedTuple):
    label: str
    precision: float
    recall: float
    f1: float
    support: int


class F1(NamedTuple):
    """A mean of F1 scores, with what its interval needs."""

    value: float
    variance: float  # By the delta method.
    influence: np.ndarray  # How far the value falls without each row: the jackknife, for paired comparisons.
    effective_rows: float  # Kish's effective sample size: small if any class is rare.
    bias: float  # How far below the truth the value tends to fall.


class Confusion:
    """Sparse [rows, classes] indicators of the true labels, the predicted ones, and where they agree."""

    def __init__(self, predictions: Predictions) -> None:
        self.task = predictions.task
        # As in scikit-learn, a class that is neither true nor predicted of any row has no score.
        self.classes = sorted(set().union(*{*predictions.labels, *predictions.predicted}))
        self.true = indicators(predictions.labels, self.classes)
        self.predicted = indicators(predictions.predicted, self.classes)
        self.hits = self.true * self.predicted

    def f1_scores(self) -> dict[str, F1]:
        errors = self.true + self.predicted - 2 * self.hits  # False positives and false negatives.
        scores = {"macro_f1": _mean_f1(self.hits, errors)}
        if self.task.headline == "micro_f1":  # Micro-F1 is the F1 of all the labels as one class.
            scores["micro_f1"] = _mean_f1(self.hits.sum(1)[:, None], errors.sum(1)[:, None])
        return scores

    def per_class(self) -> list[ClassScores]:
        hits, true, predicted = self.hits.sum(0), self.true.sum(0), self.predicted.sum(0)
        precision = hits / np.maximum(predicted, 1)
        recall = hits / np.maximum(true, 1)
        f1 = 2 * hits / (true + predicted)
        return list(map(ClassScores, self.classes, precision.tolist(), recall.tolist(), f1.tolist(), true.tolist()))


def score(predictions: Predictions) -> dict[str, float]:
    """Under multi-label, accuracy counts a row only if all its labels are right."""
    f1_scores = Confusion(predictions).f1_scores()
    return {"accuracy": float(predictions.is_right.mean())} | {name: f1.value for name, f1 in f1_scores.items()}


def per_class_scores(predictions: Predictions) -> dict[str, dict[str, float]]:
    """As `metrics.json` has them."""
    names = ClassScores._fields[1:]
    return {label: dict(zip(names, scores, strict=True)) for label, *scores in Confusion(predictions).per_class()}


def summarise(fits: Sequence[Predictions], repeats: int = 1, inflation: float = 1) -> dict[str, Any]:
    """Each score's mean over the fits, and its interval. The fits come replication by replication.

    `inflation` multiplies the variances.
    """
    folds = len(fits) // repeats
    accuracies = np.reshape([fit.is_right.mean() for fit in fits], (repeats, folds))
    is_right = np.concatenate([fit.is_right for fit in fits])
    summary: dict[str, Any] = {"accuracy": float(accuracies.mean())}
    # Replications bring no new rows, so they do not narrow an interval.
    bounds = {"accuracy": _wilson(is_right.mean(), len(is_right) / repeats / inflation)}
    f1_scores = [Confusion(fit).f1_scores() for fit in fits]
    for name in f1_scores[0]:
        summary[name] = fmean(fit[name].value for fit in f1_scores)
        bounds[name] = _f1_interval(summary[name], [fit[name] for fit in f1_scores[:folds]], inflation)
    summary["intervals"] = {name: {"low": low, "high": high} for name, (low, high) in bounds.items()}
    if folds > 1:
        summary["accuracy_fold_std"] = stdev(accuracies.mean(0).tolist())
    if repeats > 1:
        means = accuracies.mean(1).tolist()
        summary["replications"] = {
            "count": repeats,
            "mean": fmean(means),
            "std": stdev(means),
            "min": min(means),
            "max": max(means),
        }
    if fits[0].probabilities is not None:
        confidence, accuracy, shares = reliability(np.concatenate([fit.confidence for fit in fits]), is_right)
        summary["calibration_error"] = float(shares @ np.abs(confidence - accuracy))
    return summary


def design_effect(copies: np.ndarray) -> float:
    """Kish's: how many rows are worth one that is independent. Copies of a row share a number."""
    sizes = np.bincount(copies)
    return float(sizes @ sizes / len(copies)) if len(copies) else 1.0


def reliability(confidence: np.ndarray, is_right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean confidence, the accuracy and the share of the rows, in each bin that has any."""
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, confidence) / counts, np.bincount(bins, is_right) / counts, counts / len(bins)


def _mean_f1(row_hits: Any, row_errors: Any) -> F1:
    """From [rows, classes] counts, sparse or dense."""
    hits, errors = row_hits.sum(0), row_errors.sum(0)
    trials, rows = hits + errors, row_hits.shape[0]
    if not trials.any():  # No row has a label, true or predicted.
        return F1(0.0, 0.0, np.zeros(rows), rows, 0.0)
    denominator = 2 * hits + errors
    f1 = 2 * hits / denominator
    value, classes = float(f1.mean()), len(f1)
    gradient = (row_hits @ (2 * errors / denominator**2) - row_errors @ (2 * hits / denominator**2)) / classes

    # A class that loses its only row drops out of the mean, as if it had the mean's value.
    without_hit = np.where(trials > 1, 2 * (hits - 1) / np.maximum(denominator - 2, 1), value)
    without_error = np.where(trials > 1, 2 * hits / np.maximum(denominator - 1, 1), value)
    influence = (row_hits @ (f1 - without_hit) + row_errors @ (f1 - without_error)) / classes

    # A class's F1 is 2J / (1 + J), where J is the binomial share of hits among its trials. The curve is concave,
    # so noise in J lowers F1 by half the curvature times the variance. Averaging over classes does not remove that.
    jaccard = value / (2 - value)
    bias = 2 * jaccard * (1 - jaccard) / (1 + jaccard) ** 3 * np.mean(1 / trials)
    return F1(value, float(gradient @ gradient), influence, classes / np.mean(1 / trials), float(bias))


def _f1_interval(value: float, folds: Sequence[F1], inflation: float) -> tuple[float, float]:
    """Wilson's interval at an effective sample size, with room above for the bias."""
    variance = sum(fold.variance for fold in folds) / len(folds) ** 2
    # That variance is zero for a class whose few rows are all right, or all wrong. Kish's size keeps the doubt.
    rows = len(folds) ** 2 / sum(1 / fold.effective_rows for fold in folds)
    if variance > 0:
        rows = min(rows, value * (1 - value) / variance)
    rows /= inflation
    bias = fmean(fold.bias for fold in folds)
    return _wilson(value, rows)[0], _wilson(min(value + bias, 1), rows)[1]


def _wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's score interval. Unlike SciPy's, it takes counts that are not whole."""
    centre = (share * rows + Z**2 / 2) / (rows + Z**2)
    margin = Z * np.sqrt(share * (1 - share) * rows + Z**2 / 4) / (rows + Z**2)
    return float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1))
