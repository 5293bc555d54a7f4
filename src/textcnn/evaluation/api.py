"""`evaluate` and `compare`, and what they return."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from textcnn.evaluation.evaluate import Entry, check_labels, compare_rows, evaluate_rows, rename_labels, rows_in_memory
from textcnn.evaluation.gate import Verdict
from textcnn.evaluation.report import Report
from textcnn.runtime.inputs import text_list
from textcnn.runtime.predictor import as_predictor
from textcnn.runtime.task import Label


class Evaluation:
    """A model's scores on labelled texts. A notebook shows it as the report of `textcnn evaluate`.

    Attributes:
        accuracy: Under multi-label, the fraction of the texts with all of their labels right.
        macro_f1: The mean of the classes' F1 scores.
        metrics: All that `metrics.json` has, with the 95% intervals under `intervals`.
        warnings: What makes the scores doubtful, such as texts that the model was trained on.
    """

    def __init__(self, report: Report) -> None:
        self._report = report
        self._classes = {str(label): label for label in report.predictions.task.classes}
        self.accuracy: float = report.metrics["accuracy"]
        self.macro_f1: float = report.metrics["macro_f1"]
        self.metrics: dict[str, Any] = report.metrics
        self.warnings: list[str] = report.warnings

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's precision, recall, F1 and support, the lowest F1 first."""
        return pd.DataFrame(self._report.per_class).set_index("label").rename(index=self._classes)

    @property
    def predictions(self) -> pd.DataFrame:
        """Each text's label, predicted label and probability, indexed by its position in the input."""
        predictions = self._report.predictions
        return self._frame(predictions.table(), label=predictions.labels, predicted=predictions.predicted)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `textcnn evaluate -o` does. It replaces an earlier evaluation that nobody has edited."""
        self._report.save(Path(folder))

    def _frame(self, table: Iterator[Sequence[object]], **names: np.ndarray) -> pd.DataFrame:
        """With these columns' labels in the form and the type that `predict` gives."""
        header, *rows = table
        frame = pd.DataFrame(rows, columns=list(header)).drop(columns="sheet_row").set_index("row")
        is_single_label = self._report.predictions.task.exclusive
        for column, label_sets in names.items():
            labels = [[self._classes.get(name, name) for name in label_sets[row]] for row in frame.index]
            frame[column] = [row[0] if is_single_label and len(row) == 1 else row for row in labels]
        return frame

    def __repr__(self) -> str:
        return "\n".join([*self._report.score_lines(), *self.warnings])

    def _repr_html_(self) -> str:
        return self._report.html(in_notebook=True)


class Comparison(Evaluation):
    """A new model against an old one. The scores are the new model's, and `metrics["against"]` has the differences.

    Attributes:
        verdict: `"better"`, `"worse"`, `"same"` or `"too_few_rows"`.
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        assert report.gate
        self._gate = report.gate
        self.verdict: Verdict = report.gate.verdict

    @property
    def changes(self) -> pd.DataFrame:
        """The texts whose answer was broken, fixed, or changed and is still wrong."""
        old, new = self._gate.old.predictions, self._gate.new.predictions
        return self._frame(self._gate.table(), label=new.labels, old=old.predicted, new=new.predicted)

    def __repr__(self) -> str:
        return "\n".join([self._gate.describe(), *self._gate.score_lines(), *self.warnings])


def evaluate(model: Any, texts: Any, labels: Any) -> Evaluation:
    """Score a model on labelled texts that it was not trained on.

    Args:
        model: A model's folder, a loaded model or a fitted estimator.
        texts: A list, a Series, or a table with the model's text columns.
        labels: A label for each text. Under multi-label, a list for each, or a matrix of 0 and 1.
    """
    saved = as_predictor(model).saved
    rows = rows_in_memory(saved, texts, labels)
    notes = check_labels(rows, saved)
    report = replace(evaluate_rows(saved, rows, "Evaluation"), data_warnings=notes)
    report.log()
    return Evaluation(report)


def compare(new: Any, old: Any, texts: Any, labels: Any, rename: Mapping[Label, Label] | None = None) -> Comparison:
    """Compare a new model with an old one, on labelled texts that neither was trained on.

    Args:
        new: A model's folder, a loaded model or a fitted estimator.
        old: Likewise.
        texts: A list, a Series, or a table with both models' text columns.
        labels: As for `evaluate`.
        rename: The new names of any of the old model's classes that were renamed or merged.
    """
    names = {str(old_name): str(new_name) for old_name, new_name in (rename or {}).items()}
    new_model, old_model = as_predictor(new).saved, as_predictor(old).saved
    rows = rename_labels(rows_in_memory(new_model, texts, labels), names, new_model)
    notes = check_labels(rows, new_model)
    old_texts = [row.text for row in rows] if isinstance(texts, Iterator) else text_list(texts, old_model.columns)
    old_rows = [row._replace(text=text) for row, text in zip(rows, old_texts, strict=True)]
    entries = Entry(_name(new, "new"), new_model, rows), Entry(_name(old, "old"), old_model, old_rows)
    report = replace(compare_rows(*entries, "Comparison", names), data_warnings=notes)
    report.log()
    return Comparison(report)


def _name(model: Any, default: str) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else default
