"""Scores, their 95% intervals, and calibration."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import MultiLabelBinarizer

from textcnn.data.splits import number_groups
from textcnn.evaluation.predictions import Predictions

RESAMPLES = 1000
BINS = 10


class Tally:
    """For each row and class: whether it is true, predicted, and both."""

    def __init__(self, predictions: Predictions) -> None:
        self.multilabel = predictions.multilabel
        # As in scikit-learn, a class that is neither true nor predicted of any row has no score.
        binarizer = MultiLabelBinarizer(sparse_output=True).fit({*predictions.labels, *predictions.predicted})
        self.classes = binarizer.classes_.tolist()
        self.true, self.predicted = (
            sparse.csr_array(binarizer.transform(c)) for c in (predictions.labels, predictions.predicted)
        )
        self.both = self.true * self.predicted

    def f1_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Under each of several weightings of the rows."""
        hits, sizes = 2 * weights @ self.both, weights @ (self.true + self.predicted)
        scores = {"macro_f1": (hits / sizes).sum(1) / max(len(self.classes), 1)}
        return scores | ({"micro_f1": hits.sum(1) / np.maximum(sizes.sum(1), 1e-12)} if self.multilabel else {})

    def per_class(self) -> list[tuple[str, float, float, float, int]]:
        """Each class with its precision, recall, F1 and rows."""
        both, true, predicted = (matrix.sum(0) for matrix in (self.both, self.true, self.predicted))
        scores = both / np.maximum(predicted, 1), both / np.maximum(true, 1), 2 * both / (true + predicted)
        return list(zip(self.classes, *scores, true, strict=True))


def score(predictions: Predictions) -> dict[str, float]:
    """Under multi-label, accuracy counts a row only if all its labels are right."""
    f1 = Tally(predictions).f1_scores(np.ones((1, len(predictions.labels))))
    return {"accuracy": float(predictions.is_right.mean())} | {name: float(value[0]) for name, value in f1.items()}


def summarise(fits: Sequence[Predictions], repeats: int = 1) -> dict[str, Any]:
    """Each score's mean over the fits, and its interval. The fits come replication by replication."""
    scores = list(map(score, fits))
    summary: dict[str, Any] = {name: fmean(fit[name] for fit in scores) for name in scores[0]}
    is_right = np.concatenate([fit.is_right for fit in fits])
    rows = len(is_right) // repeats  # Replications bring no new rows, so they do not narrow an interval.
    bounds = {"accuracy": stats.binomtest(round(is_right.sum() / repeats), rows).proportion_ci(method="wilson")}
    rng, first = np.random.default_rng(0), len(fits) // repeats
    resampled = [_resample(fit, rng) for fit in fits[:first]]
    for name in resampled[0]:
        low, high = np.percentile(np.mean([fit[name] for fit in resampled], 0), [2.5, 97.5]) + (
            summary[name] - fmean(fit[name] for fit in scores[:first])
        )
        # Resampling sees no doubt where every row is right, or wrong. Wilson's interval for that case is a floor.
        least = 1.96**2 / (rows + 1.96**2)
        bounds[name] = min(low, summary[name], 1 - least), max(high, summary[name], least)
    summary["intervals"] = {name: {"low": float(low), "high": float(high)} for name, (low, high) in bounds.items()}
    accuracies = np.reshape([fit["accuracy"] for fit in scores], (repeats, -1))
    if first > 1:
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


def reliability(confidence: np.ndarray, is_right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean confidence, the accuracy and the share of the rows, in each tenth of the scale that has any."""
    _, bins, counts = np.unique(
        np.minimum(confidence * BINS, BINS - 1).astype(int), return_inverse=True, return_counts=True
    )
    return np.bincount(bins, confidence) / counts, np.bincount(bins, is_right) / counts, counts / len(bins)


def _resample(predictions: Predictions, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The Bayesian bootstrap, which unlike the usual one never drops a rare class."""
    # Rows with the same truth and answer act as one, whose weight is the sum of theirs.
    kinds = number_groups(zip(predictions.labels, predictions.predicted, strict=True))
    _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
    tally = Tally(replace(predictions, labels=predictions.labels[first], predicted=predictions.predicted[first]))
    batches = [tally.f1_scores(rng.gamma(counts, size=(100, len(counts)))) for _ in range(RESAMPLES // 100)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
