"""Predictions on test rows, and their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np
from sklearn import metrics


@dataclass(frozen=True)
class Predictions:
    indices: np.ndarray  # among all rows
    places: np.ndarray  # within the source file
    texts: np.ndarray
    labels: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray  # of the predicted class

    @classmethod
    def merge(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """The folds' predictions, back in the order of the input."""
        columns = [np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return cls(*(column[order] for column in columns))

    def scores(self) -> dict[str, float]:
        return {
            "accuracy": float(metrics.accuracy_score(self.labels, self.predicted)),
            "macro_f1": float(metrics.f1_score(self.labels, self.predicted, average="macro", zero_division=0)),
        }

    def table(self) -> Iterator[tuple[object, ...]]:
        yield "row", "text", "label", "predicted", "probability"
        yield from zip(self.places, self.texts, self.labels, self.predicted, self.probabilities.round(6), strict=True)


def summarise(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    """The mean of each score over the fits, and how much accuracy varies among them."""
    means = {name: fmean(fit[name] for fit in scores) for name in scores[0]}
    return means | ({"accuracy_fold_std": stdev(fit["accuracy"] for fit in scores)} if len(scores) > 1 else {})
