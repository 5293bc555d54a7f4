"""`fits.json`: what it takes to compare a run with another on the same splits. It holds no text."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from textcnn.data.splits import Split
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import Confusion


@dataclass(frozen=True)
class Fits:
    """One metric of a setting's fits, on one set of splits."""

    values: np.ndarray  # [replications, folds]
    test_to_train: float  # The ratio of their sizes.
    test_rows: np.ndarray | None = None  # Under holdout: their indices,
    influence: np.ndarray | None = None  # and each one's part in the metric, averaged over the replications.

    @classmethod
    def read(cls, record: dict[str, Any], metric: str) -> "Fits":
        """From a run's `fits.json`."""
        fits = cls(np.array(record[metric], float), record["test_to_train"])
        by_row = record["is_right"] if metric == "accuracy" else record.get("influence", {}).get(metric)
        if not by_row:
            return fits
        # Version 0.1 did not record the rows' indices.
        test_rows = np.array(record.get("test_rows", range(len(by_row))))
        return replace(fits, test_rows=test_rows, influence=np.array(by_row) / len(by_row))

    @classmethod
    def pool(cls, runs: Sequence["Fits"]) -> "Fits":
        """Runs on the same splits, as the replications of one."""
        pooled = replace(runs[0], values=np.concatenate([run.values for run in runs]))
        if pooled.influence is None:
            return pooled
        influences = np.array([run.influence for run in runs])
        return replace(pooled, influence=np.average(influences, 0, [len(run.values) for run in runs]))


def describe_accuracy(rows: pa.Table, splits: Sequence[Split], is_right: Sequence[np.ndarray]) -> dict[str, Any]:
    """`splits` are those of one replication. `is_right` has an array for each fit, replication by replication."""
    digest = hashlib.sha256()
    for text, labels in zip(rows["text"].to_pylist(), rows["labels"].to_pylist(), strict=True):
        digest.update(repr((text, labels)).encode())
    indices = [[part.tolist() for part in (split.train, split.validation, split.test)] for split in splits]
    digest.update(repr(indices).encode())
    record = {
        "splits": digest.hexdigest(),
        "accuracy": np.reshape([fit.mean() for fit in is_right], (-1, len(splits))).tolist(),
        "test_to_train": fmean(len(split.test) / len(split.train) for split in splits),
        "is_right": None,
    }
    if len(splits) == 1:
        record |= {"is_right": np.mean(is_right, 0).round(6).tolist(), "test_rows": splits[0].test.tolist()}
    return record


def describe_fits(
    rows: pa.Table, splits: Sequence[Split], predictions: Sequence[Predictions], scores: Sequence[dict[str, float]]
) -> dict[str, Any]:
    """With the other scores too."""
    record = describe_accuracy(rows, splits, [fit.is_right for fit in predictions])
    for name in [name for name in scores[0] if all(name in fit for fit in scores)]:
        record[name] = np.reshape([fit[name] for fit in scores], (-1, len(splits))).tolist()
    if len(splits) == 1:
        f1_scores = [Confusion(fit).f1_scores() for fit in predictions]
        influence = {name: np.mean([fit[name].influence for fit in f1_scores], 0) for name in f1_scores[0]}
        # Scaled by the number of rows, like `is_right`, so that a few decimals are enough.
        record["influence"] = {name: (len(values) * values).round(3).tolist() for name, values in influence.items()}
    return record
