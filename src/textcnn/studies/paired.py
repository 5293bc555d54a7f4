"""The difference between two settings on the same splits, with its 95% interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from textcnn.studies.fits import Fits

Pair = tuple[Fits, Fits]  # A setting's fits and the baseline's, on one set of splits.


class Difference(NamedTuple):
    mean: float
    low: float | None = None
    high: float | None = None


class _Variance(NamedTuple):
    value: float
    degrees_of_freedom: float


def paired_difference(pairs: Sequence[Pair]) -> Difference:
    """It has no interval if the runs say nothing about the choice of rows."""
    ours, _ = pairs[0]
    if ours.values.shape[1] > 1:
        differences = np.concatenate([_fold_differences(*pair) for pair in pairs])
        # The degrees of freedom are those of the folds: more seeds bring no new rows.
        variances = [_Variance(_corrected_variance(differences, ours.test_to_train), differences.shape[1] - 1)]
    else:
        differences = np.array([setting.values.mean() - baseline.values.mean() for setting, baseline in pairs])
        variances = _holdout_variances(pairs, differences)
    mean = float(differences.mean())
    if not variances:
        return Difference(mean)
    margin = _margin(variances)
    return Difference(mean, mean - margin, mean + margin)


def _fold_differences(setting: Fits, baseline: Fits) -> np.ndarray:
    """Replication by replication. A side that has more of them takes part with its mean on each fold."""
    ours, theirs = setting.values, baseline.values
    if len(ours) > len(theirs):
        return ours.mean(0) - theirs
    if len(ours) < len(theirs):
        return ours - theirs.mean(0)
    return ours - theirs


def _corrected_variance(differences: np.ndarray, test_to_train: float) -> float:
    """Of the mean. Splits share most training rows, so the plain t-test is overconfident (Nadeau and Bengio, 2003)."""
    return (1 / differences.size + test_to_train) * differences.var(ddof=1)


def _holdout_variances(pairs: Sequence[Pair], differences: np.ndarray) -> list[_Variance]:
    """The variance from the choice of test rows, and that from the seeds."""
    splits, (setting, baseline) = len(pairs), pairs[0]
    if setting.influence is None:
        return [_Variance(_corrected_variance(differences, setting.test_to_train), splits - 1)] if splits > 1 else []
    samples = [differences] if splits > 1 else [setting.values, baseline.values]
    of_seeds = [_Variance(sample.var(ddof=1) / sample.size, sample.size - 1) for sample in samples if sample.size > 1]
    return [_row_variance(pairs), *of_seeds]


def _row_variance(pairs: Sequence[Pair]) -> _Variance:
    """A row that several splits test on counts once, with the sum of its parts."""
    rows, parts = [], []
    for setting, baseline in pairs:
        assert setting.influence is not None and baseline.influence is not None and setting.test_rows is not None
        difference = setting.influence - baseline.influence
        rows.append(setting.test_rows)
        parts.append((difference - difference.mean()) / len(pairs))
    by_row = np.bincount(np.concatenate(rows), np.concatenate(parts))
    count = len(rows[0])
    if count == 1:  # One row says nothing.
        return _Variance(1, 1)
    return _Variance(float(by_row @ by_row) * count / (count - 1), count - 1)


def _margin(variances: Sequence[_Variance]) -> float:
    """Half of a t interval, with the degrees of freedom of Welch and Satterthwaite."""
    total = sum(variance.value for variance in variances)
    if not total:
        return 0.0
    degrees_of_freedom = 1 / sum((value / total) ** 2 / degrees for value, degrees in variances)
    return float(stats.t.ppf(0.975, degrees_of_freedom) * total**0.5)
