"""`evaluate` and `compare`, on rows in memory."""

import os
from collections.abc import Mapping
from typing import Any

from textcnn.evaluation.evaluate import Entry, compare_rows, evaluate_rows
from textcnn.evaluation.gate import Verdict
from textcnn.evaluation.report import Report
from textcnn.evaluation.rows import check_labels, rename_labels, rows_in_memory
from textcnn.runtime.inputs import text_list
from textcnn.runtime.predictor import as_predictor
from textcnn.runtime.task import Label


class Evaluation:
    """A model's scores on labelled texts."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.metrics = report.metrics
        self.accuracy: float = report.metrics["accuracy"]
        self.macro_f1: float = report.metrics["macro_f1"]
        self.warnings = report.warnings

    def __repr__(self) -> str:
        return "\n".join([f"accuracy {self.accuracy:.3f}, macro-F1 {self.macro_f1:.3f}", *self.warnings])


class Comparison(Evaluation):
    """A new model against an old one. The scores are the new model's."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        assert report.gate
        self._gate = report.gate
        self.verdict: Verdict = report.gate.verdict

    def __repr__(self) -> str:
        return f"{self._gate.describe()}\n{super().__repr__()}"


def evaluate(model: Any, texts: Any, labels: Any) -> Evaluation:
    saved = as_predictor(model).saved
    rows = rows_in_memory(saved, texts, labels)
    check_labels(rows, saved)
    report = evaluate_rows(saved, rows, "Evaluation")
    report.log()
    return Evaluation(report)


def compare(new: Any, old: Any, texts: Any, labels: Any, rename: Mapping[Label, Label] | None = None) -> Comparison:
    names = {str(old_name): str(new_name) for old_name, new_name in (rename or {}).items()}
    new_model, old_model = as_predictor(new).saved, as_predictor(old).saved
    rows = rename_labels(rows_in_memory(new_model, texts, labels), names, new_model)
    check_labels(rows, new_model)
    old_rows = [row._replace(text=text) for row, text in zip(rows, text_list(texts, old_model.columns), strict=True)]
    entries = Entry(_name(new, "new"), new_model, rows), Entry(_name(old, "old"), old_model, old_rows)
    return Comparison(compare_rows(*entries, "Comparison", names))


def _name(model: Any, default: str) -> str:
    return os.fspath(model) if isinstance(model, str | os.PathLike) else default
