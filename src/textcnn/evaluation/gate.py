"""A new model against an old one on the same rows: worse, better, the same, or too few rows to tell."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from textcnn.console import printable
from textcnn.evaluation.changes import ClassChange, ScoreChange, class_changes, score_changes
from textcnn.evaluation.pages import clip
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import SCORE_NAMES
from textcnn.runtime.errors import listing
from textcnn.runtime.task import label_sets

log = logging.getLogger(__name__)

Verdict = Literal["worse", "better", "too_few_rows", "same"]

TOLERATED_LOSS = 0.05  # Rows that cannot rule out this much are too few.
CLASSES_LOGGED, ROWS_LOGGED = 20, 10


class Candidate(NamedTuple):
    """One of the two models, and what it makes of the rows."""

    name: str
    classes: Collection[str]
    predictions: Predictions  # before any abstention
    answered: np.ndarray
    precision: float | None = None  # that its policy promises


@dataclass(frozen=True)
class Gate:
    old: Candidate
    new: Candidate
    distinct: np.ndarray  # The rows that count: one of each text's copies.
    scores: dict[str, ScoreChange]
    classes: dict[str, ClassChange]  # Losses come first.

    @classmethod
    def of(cls, old: Candidate, new: Candidate) -> "Gate":
        # The models may read different columns.
        copies = np.column_stack((old.predictions.copies, new.predictions.copies))
        _, distinct = np.unique(copies, axis=0, return_index=True)
        before, after = old.predictions.take(distinct), new.predictions.take(distinct)
        scores = score_changes(before, after)
        if added := set(new.classes) - set(old.classes):  # A gain on those must not hide a loss on the rest.
            shared = [_without(each, added) for each in (before, after)]
            if len(shared[0].labels):
                scores["old_classes"] = score_changes(*shared)[after.task.headline]
        return cls(old, new, distinct, scores, class_changes(before, after, old.classes, new.classes))

    @property
    def verdict(self) -> Verdict:
        if self.losses:
            return "worse"
        if self.gains:
            return "better"
        return "too_few_rows" if self.scores[self.headline].low <= -TOLERATED_LOSS else "same"

    @property
    def headline(self) -> str:
        return self.new.predictions.task.headline

    @property
    def score_names(self) -> dict[str, str]:
        return SCORE_NAMES | {"old_classes": f"{SCORE_NAMES[self.headline]} on the old classes"}

    @property
    def losses(self) -> list[str]:
        overall = [self.score_names[key] for key, change in self.scores.items() if change.high < 0]
        classes = [f"the class {label!r}" for label, change in self.classes.items() if change.is_loss]
        return [*overall, *self._policy_losses(), *classes]

    @property
    def gains(self) -> list[str]:
        overall = [self.score_names[key] for key, change in self.scores.items() if change.low > 0]
        return overall + [f"the class {label!r}" for label, change in self.classes.items() if change.better]

    @property
    def coverage(self) -> tuple[float, float]:
        """The fractions of the rows that the old model and the new one answer."""
        return float(self.old.answered[self.distinct].mean()), float(self.new.answered[self.distinct].mean())

    def _policy_losses(self) -> Iterator[str]:
        old, new = self.old.precision, self.new.precision
        if old and not new:
            yield f"the policy (the old model promises a precision of {old:g}, and the new one is not calibrated)"
        elif old and new and new < old:
            yield f"the policy (it promises a precision of {new:g}, where the old one promises {old:g})"
        old, new = self.coverage
        if new < old / 2:
            yield f"coverage (from {old:.0%} to {new:.0%} of the rows)"

    def describe(self) -> str:
        """The verdict, with its reason."""
        loss = f"a loss of {100 * TOLERATED_LOSS:.0f} points in {SCORE_NAMES[self.headline]}"
        return {
            "worse": f"Worse than the old model in {listing(self.losses)}.",
            "better": f"Better than the old model in {listing(self.gains)}, with no loss beyond noise.",
            "too_few_rows": f"Too few rows to tell: {len(self.distinct):,} different ones cannot rule out {loss}.",
            "same": f"The same as the old model: no change is beyond noise, and the rows rule out {loss}.",
        }[self.verdict]

    @property
    def changed_rows(self) -> dict[str, np.ndarray]:
        old, new = self.old.predictions, self.new.predictions
        was_right, is_right = old.is_right, new.is_right
        still_wrong = ~was_right & ~is_right & (old.predicted != new.predicted)
        kinds = {"broken": was_right & ~is_right, "fixed": is_right & ~was_right, "still_wrong": still_wrong}
        return {kind: np.flatnonzero(rows) for kind, rows in kinds.items()}

    def summary(self) -> dict[str, Any]:
        """For `metrics.json`, which holds no text."""
        return {
            "verdict": self.verdict,
            "worse": self.verdict == "worse",
            "losses": self.losses,
            "gains": self.gains,
            "distinct_rows": len(self.distinct),
            **{name: change._asdict() for name, change in self.scores.items()},
            "p_value": self.scores[self.headline].p_value,
            "coverage": dict(zip(("old", "new"), self.coverage, strict=True)),
            "changed_rows": {kind: len(rows) for kind, rows in self.changed_rows.items()},
            "per_class": {label: change._asdict() for label, change in self.classes.items()},
        }

    def table(self) -> Iterator[tuple[Any, ...]]:
        yield "row", "text", "label", "old", "new", "change", "sheet_row"
        old, new = self.old.predictions, self.new.predictions
        for kind, rows in self.changed_rows.items():
            for n in rows:
                labels = (" | ".join(column[n]) for column in (new.labels, old.predicted, new.predicted))
                yield new.places[n], new.texts[n], *labels, kind, new.numbers[n]

    def score_lines(self) -> Iterator[str]:
        yield f"{'Against the old model':32}{'old':>7}{'new':>7}  difference (95% interval)"
        for name, score in self.scores.items():
            yield "  {:30}{:7.3f}{:7.3f}  {:+.3f} ({:+.3f} to {:+.3f})".format(self.score_names[name], *score)
        if self.old.precision or self.new.precision:
            yield "  {:30}{:7.3f}{:7.3f}".format("coverage", *self.coverage)

    def log(self) -> None:
        log.info("%s", "\n".join(self.score_lines()))
        self._log_classes()
        self._log_rows()
        log.log(logging.INFO if self.verdict in ("better", "same") else logging.WARNING, "%s", self.describe())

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
        for _, text, _, old, new, kind, number in rows[:ROWS_LOGGED]:
            answers = f"{old or '(none)'} -> {new or '(none)'}"
            log.info("  %s", printable(f"row {number}, {kind.replace('_', ' ')}, {answers}: {clip(text, 70)}"))
        if len(rows) > ROWS_LOGGED:
            log.info("  and %d more, which -o DIR writes to changes.csv", len(rows) - ROWS_LOGGED)


def _without(predictions: Predictions, classes: set[str]) -> Predictions:
    """Without these classes' rows or, under multi-label, without these labels."""
    if predictions.task.exclusive:
        return predictions.take(np.flatnonzero([classes.isdisjoint(names) for names in predictions.labels]))
    columns = predictions.labels, predictions.predicted
    labels, predicted = (label_sets(set(names) - classes for names in column) for column in columns)
    return replace(predictions, labels=labels, predicted=predicted)
