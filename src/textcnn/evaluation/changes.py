"""How scores change from an old model to a new one on the same rows, overall and in each class."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from textcnn.evaluation import permutation
from textcnn.evaluation.predictions import Predictions, indicators
from textcnn.evaluation.scores import Confusion, Z

LEVEL = 0.025  # for all the classes together, as for each end of a 95% interval
# Seeds of one recipe truly lean towards different classes. Losing three disputed rows in five is within that noise.
CLASS_CHANCE = 0.4


class ScoreChange(NamedTuple):
    old: float
    new: float
    difference: float
    low: float
    high: float
    p_value: float  # of a loss. It is below LEVEL just when the interval is below zero.


class ClassChange(NamedTuple):
    old_f1: float
    new_f1: float
    difference: float
    support: int
    lost: int  # rows of the class that only the old model found
    gained: int
    more_false_positives: int
    p_value: float
    status: str  # worse, new, dropped or ok
    better: bool

    @property
    def is_loss(self) -> bool:
        """A dropped class is one, if the old model found any of its rows."""
        return self.status == "worse" or (self.status == "dropped" and self.lost > 0)


def score_changes(old: Predictions, new: Predictions) -> dict[str, ScoreChange]:
    before, after = _scores_with_influence(old), _scores_with_influence(new)
    return {name: _score_change(*before[name], *after[name]) for name in after}


def _scores_with_influence(predictions: Predictions) -> dict[str, tuple[float, np.ndarray]]:
    is_right = predictions.is_right
    f1_scores = {name: (f1.value, f1.influence) for name, f1 in Confusion(predictions).f1_scores().items()}
    return {"accuracy": (float(is_right.mean()), is_right / len(is_right))} | f1_scores


def _score_change(old: float, old_influence: np.ndarray, new: float, new_influence: np.ndarray) -> ScoreChange:
    """Bonett and Price's interval (2012), over the jackknife's pseudo-values. For accuracy, those are -1, 0 or 1."""
    difference, influence = new - old, new_influence - old_influence
    by_row = difference + len(influence) * (influence - influence.mean())
    by_row = np.append(by_row, [-1, 1])  # A lost and a gained row keep the doubt where few rows changed, or none.
    centre, error = by_row.mean(), by_row.std() / np.sqrt(len(by_row))
    low = np.clip(centre - Z * error, -1, difference)
    high = np.clip(centre + Z * error, difference, 1)
    return ScoreChange(old, new, difference, float(low), float(high), float(special.ndtr(centre / error)))


def class_changes(
    old: Predictions, new: Predictions, old_classes: Collection[str], new_classes: Collection[str]
) -> dict[str, ClassChange]:
    """Losses come first, then the other new and dropped classes. Within each part, the largest fall is first."""
    labels = sorted({*old_classes, *new_classes, *(label for names in new.labels for label in names)})
    columns = new.labels, old.predicted, new.predicted
    true, before, after = (indicators(column, labels) for column in columns)
    added, dropped = set(new_classes) - set(old_classes), set(old_classes) - set(new_classes)

    # The old model had to put a new class's rows into other classes. Fixing those must not hide a loss there.
    tested = np.flatnonzero([not new.task.exclusive or added.isdisjoint(names) for names in new.labels])
    p_values, level = _test_for_losses(true[tested], before[tested], after[tested])
    gain_p_values, _ = _test_for_losses(true[tested], after[tested], before[tested])
    statuses = dict.fromkeys(added, "new") | dict.fromkeys(dropped, "dropped")
    old_f1, new_f1 = _f1(true, before), _f1(true, after)
    changes = {}
    for n, counts in enumerate(_count_rows(true, before, after)):
        status = statuses.get(labels[n], "worse" if p_values[n] <= level else "ok")
        changes[labels[n]] = ClassChange(
            old_f1=old_f1[n],
            new_f1=new_f1[n],
            difference=new_f1[n] - old_f1[n],
            support=counts.support,
            lost=counts.lost,
            gained=counts.gained,
            more_false_positives=counts.new_false_positives - counts.fixed_false_positives,
            p_value=p_values[n],
            status=status,
            better=status == "ok" and gain_p_values[n] <= level,
        )

    def rank(label: str) -> tuple[bool, bool, float]:
        change = changes[label]
        return not change.is_loss, change.status == "ok", change.difference

    return {label: changes[label] for label in sorted(changes, key=rank)}


def _test_for_losses(
    true: sparse.csr_array, before: sparse.csr_array, after: sparse.csr_array
) -> tuple[list[float], float]:
    """Each class's p-value, and the level that it must reach among so many tests."""
    by_class = _count_rows(true, before, after)
    p_values = [permutation.f1_p_value(counts, CLASS_CHANCE) for counts in by_class]
    lowest_possible = (1 - CLASS_CHANCE) ** np.array([counts.disagreements for counts in by_class])
    return p_values, permutation.corrected_level(LEVEL, lowest_possible)


def _f1(true: sparse.csr_array, predicted: sparse.csr_array) -> list[float]:
    return (2 * (true * predicted).sum(0) / np.maximum(true.sum(0) + predicted.sum(0), 1)).tolist()


def _count_rows(
    true: sparse.csr_array, before: sparse.csr_array, after: sparse.csr_array
) -> list[permutation.ClassCounts]:
    """From [rows, classes] indicators."""
    shared = before * after
    parts = shared, before - shared, after - shared
    hits = [(true * part).sum(0) for part in parts]
    shared_hits, lost, gained = hits
    shared_false, fixed_false, new_false = (part.sum(0) - right for part, right in zip(parts, hits, strict=True))
    columns = true.sum(0), shared_hits, shared_false, lost, gained, new_false, fixed_false
    return [permutation.ClassCounts(*counts) for counts in np.column_stack(columns).tolist()]
