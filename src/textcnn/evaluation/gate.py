"""A new model against an old one on the same rows, and whether it is worse beyond noise."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from textcnn.console import printable
from textcnn.evaluation import permutation
from textcnn.evaluation.pages import clip
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import SCORE_NAMES, Confusion, Z
from textcnn.runtime.errors import listing

log = logging.getLogger(__name__)

LEVEL = 0.025  # for the overall test, and again for all the classes together
# Seeds of one recipe truly lean towards different classes. Losing three disputed rows in five is within that noise.
CLASS_CHANCE = 0.4
CLASSES_LOGGED, ROWS_LOGGED = 20, 10


class ScoreChange(NamedTuple):
    old: float
    new: float
    difference: float
    low: float
    high: float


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


@dataclass(frozen=True)
class Gate:
    old: Predictions
    new: Predictions
    scores: dict[str, ScoreChange]
    p_value: float  # of a loss in accuracy, or in micro-F1 under multi-label
    classes: dict[str, ClassChange]  # Losses come first.

    @property
    def losses(self) -> list[str]:
        """What is worse beyond noise. A dropped class is, if the old model found any of its rows."""
        overall = ["micro-F1" if self.new.multilabel else "accuracy"] if self.p_value <= LEVEL else []
        return overall + [f"the class {label!r}" for label, change in self.classes.items() if _is_loss(change)]

    @property
    def changed_rows(self) -> dict[str, np.ndarray]:
        was_right, is_right = self.old.is_right, self.new.is_right
        still_wrong = ~was_right & ~is_right & (self.old.predicted != self.new.predicted)
        kinds = {"broken": was_right & ~is_right, "fixed": is_right & ~was_right, "still_wrong": still_wrong}
        return {kind: np.flatnonzero(rows) for kind, rows in kinds.items()}

    def summary(self) -> dict[str, Any]:
        """For `metrics.json`, which holds no text."""
        return {
            "worse": bool(self.losses),
            **{name: change._asdict() for name, change in self.scores.items()},
            "p_value": self.p_value,
            "changed_rows": {kind: len(rows) for kind, rows in self.changed_rows.items()},
            "per_class": {label: change._asdict() for label, change in self.classes.items()},
        }

    def table(self) -> Iterator[tuple[Any, ...]]:
        yield "row", "text", "label", "old", "new", "change"
        old, new = self.old, self.new
        for kind, rows in self.changed_rows.items():
            for n in rows:
                labels = (" | ".join(column[n]) for column in (new.labels, old.predicted, new.predicted))
                yield new.places[n], new.texts[n], *labels, kind

    def log(self) -> None:
        log.info("%-32s%7s%7s  %s", "Against the old model", "old", "new", "difference (95% interval)")
        for name, score in self.scores.items():
            log.info("  %-30s%7.3f%7.3f  %+.3f (%+.3f to %+.3f)", SCORE_NAMES[name], *score)
        self._log_classes()
        self._log_rows()
        if self.losses:
            log.warning("Worse than the old model beyond noise: %s.", listing(self.losses))
        else:
            log.info("No loss beyond noise, overall or in a class.")

    def _log_classes(self) -> None:
        changed = [item for item in self.classes.items() if item[1].difference or item[1].status != "ok"]
        if changed:
            log.info("%-32s%7s%7s  %s", "F1 of the classes that changed", "old", "new", "difference")
        for label, change in changed[:CLASSES_LOGGED]:
            rows = f"lost {change.lost} and gained {change.gained} of {change.support} rows"
            rows += f", {change.more_false_positives:+} false positives" if change.more_false_positives else ""
            status = "" if change.status == "ok" else f": {change.status}"
            log.info("  %-30s%7.3f%7.3f  %+.3f, %s%s", clip(printable(label), 30), *change[:3], rows, status)
        if len(changed) > CLASSES_LOGGED:
            log.info("  and %d more, under against.per_class", len(changed) - CLASSES_LOGGED)

    def _log_rows(self) -> None:
        log.info("Changed answers: %d broken, %d fixed, %d still wrong.", *map(len, self.changed_rows.values()))
        _, *rows = self.table()
        for place, text, _, old, new, kind in rows[:ROWS_LOGGED]:
            answers = f"{old or '(none)'} -> {new or '(none)'}"
            log.info("  %s", printable(f"row {place}, {kind.replace('_', ' ')}, {answers}: {clip(text, 70)}"))
        if len(rows) > ROWS_LOGGED:
            log.info("  and %d more, which -o DIR writes to changes.csv", len(rows) - ROWS_LOGGED)


def compare_models(old: Predictions, new: Predictions, old_classes: Collection[str], classes: Collection[str]) -> Gate:
    """`old` and `new` are of the same rows. The classes are those that each model can answer."""
    labels = sorted({*old_classes, *classes, *(label for names in new.labels for label in names)})
    binarizer = MultiLabelBinarizer(classes=labels, sparse_output=True)
    columns = new.labels, old.predicted, new.predicted
    true, before, after = (sparse.csr_array(binarizer.fit_transform(column)) for column in columns)
    added, dropped = set(classes) - set(old_classes), set(old_classes) - set(classes)

    # The old model had to put a new class's rows into other classes. Fixing those must not hide a loss there.
    tested = np.flatnonzero([new.multilabel or added.isdisjoint(names) for names in new.labels])
    p_values, level = _test_classes(true[tested], before[tested], after[tested])
    statuses = dict.fromkeys(added, "new") | dict.fromkeys(dropped, "dropped")
    old_f1, new_f1 = _f1(true, before), _f1(true, after)
    by_class = {}
    for n, changes in enumerate(_class_changes(true, before, after)):
        by_class[labels[n]] = ClassChange(
            old_f1=old_f1[n],
            new_f1=new_f1[n],
            difference=new_f1[n] - old_f1[n],
            support=changes.support,
            lost=changes.lost,
            gained=changes.gained,
            more_false_positives=changes.new_false_positives - changes.fixed_false_positives,
            p_value=p_values[n],
            status=statuses.get(labels[n], "worse" if p_values[n] <= level else "ok"),
        )
    p_value = _micro_f1_p_value(true, before, after) if new.multilabel else _accuracy_p_value(old, new)
    return Gate(old, new, _score_changes(old, new), p_value, _losses_first(by_class))


def _accuracy_p_value(old: Predictions, new: Predictions) -> float:
    lost, gained = old.is_right & ~new.is_right, new.is_right & ~old.is_right
    return permutation.accuracy_p_value(lost.sum(), gained.sum())


def _micro_f1_p_value(true: sparse.csr_array, before: sparse.csr_array, after: sparse.csr_array) -> float:
    def hits_and_answers(predicted: sparse.csr_array) -> np.ndarray:
        return np.column_stack(((true * predicted).sum(1), predicted.sum(1)))

    return permutation.micro_f1_p_value(hits_and_answers(before), hits_and_answers(after), true.sum())


def _test_classes(
    true: sparse.csr_array, before: sparse.csr_array, after: sparse.csr_array
) -> tuple[list[float], float]:
    """Each class's p-value, and the level that it must reach among so many tests."""
    by_class = _class_changes(true, before, after)
    p_values = [permutation.f1_p_value(changes, CLASS_CHANCE) for changes in by_class]
    lowest_possible = (1 - CLASS_CHANCE) ** np.array([changes.disagreements for changes in by_class])
    return p_values, permutation.corrected_level(LEVEL, lowest_possible)


def _losses_first(by_class: dict[str, ClassChange]) -> dict[str, ClassChange]:
    """Then the other new and dropped classes, and then the rest. Within each part, the largest fall is first."""

    def rank(label: str) -> tuple[bool, bool, float]:
        change = by_class[label]
        return not _is_loss(change), change.status == "ok", change.difference

    return {label: by_class[label] for label in sorted(by_class, key=rank)}


def _is_loss(change: ClassChange) -> bool:
    return change.status == "worse" or (change.status == "dropped" and change.lost > 0)


def _f1(true: sparse.csr_array, predicted: sparse.csr_array) -> list[float]:
    return (2 * (true * predicted).sum(0) / np.maximum(true.sum(0) + predicted.sum(0), 1)).tolist()


def _class_changes(
    true: sparse.csr_array, before: sparse.csr_array, after: sparse.csr_array
) -> list[permutation.ClassChanges]:
    """From [rows, classes] indicators."""
    shared = before * after
    parts = shared, before - shared, after - shared
    hits = [(true * part).sum(0) for part in parts]
    shared_hits, lost, gained = hits
    shared_false, fixed_false, new_false = (part.sum(0) - right for part, right in zip(parts, hits, strict=True))
    columns = true.sum(0), shared_hits, shared_false, lost, gained, new_false, fixed_false
    return [permutation.ClassChanges(*counts) for counts in np.column_stack(columns).tolist()]


def _score_changes(old: Predictions, new: Predictions) -> dict[str, ScoreChange]:
    """Each with an interval, from the jackknife over the rows."""
    rows, changes = len(new.labels), {}
    before, after = _scores_with_influence(old), _scores_with_influence(new)
    for name, (value, influence) in after.items():
        old_value, old_influence = before[name]
        # As in Agresti and Min's interval, one more changed row keeps the doubt where few rows changed, or none.
        variance = rows * np.var(influence - old_influence) + 1 / rows**2
        difference, margin = value - old_value, float(Z * np.sqrt(variance))
        low, high = max(difference - margin, -1), min(difference + margin, 1)
        changes[name] = ScoreChange(old_value, value, difference, low, high)
    return changes


def _scores_with_influence(predictions: Predictions) -> dict[str, tuple[float, np.ndarray]]:
    is_right = predictions.is_right
    f1_scores = {name: (f1.value, f1.influence) for name, f1 in Confusion(predictions).f1_scores().items()}
    return {"accuracy": (float(is_right.mean()), is_right / len(is_right))} | f1_scores
