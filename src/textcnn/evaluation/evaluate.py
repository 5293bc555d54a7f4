"""Scoring a model on labelled rows, alone or against an older model."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from textcnn.data.labels import first_rows, sort_labels
from textcnn.data.rows import Row
from textcnn.evaluation.gate import Candidate, Gate
from textcnn.evaluation.overlap import measure_overlap, overlap_warnings, refuse_training_rows
from textcnn.evaluation.predictions import Predictions, majority, predict_rows
from textcnn.evaluation.renames import check_renames, refuse_unstated_renames
from textcnn.evaluation.report import Report, explain_examples
from textcnn.evaluation.scores import design_effect, per_class_scores, summarise
from textcnn.evaluation.trials import Trials
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import as_labels, text_list
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A model to compare, and the rows as it reads them: each takes the text columns that it was trained on."""

    name: str
    model: SavedModel
    rows: Sequence[Row]


def rows_in_memory(model: SavedModel, texts: Any, labels: Any) -> list[Row]:
    """From lists, Series or frames. A row's number is its position."""
    texts, labels = text_list(texts, model.columns), as_labels(labels, model.classes)
    require(len(texts) == len(labels), f"There are {len(texts)} texts but {len(labels)} labels.")
    require(texts, "There are no texts.")
    return [Row(n, text, names, number=n) for n, (text, names) in enumerate(zip(texts, labels, strict=True))]


def rename_labels(rows: list[Row], rename: Mapping[str, str], model: SavedModel) -> list[Row]:
    """Rows may have a class's old name or its new one. A name that the new model has is taken for the new one."""
    names = {old: new for old, new in rename.items() if old not in map(str, model.classes)}
    return [row._replace(labels=tuple(dict.fromkeys(names.get(name, name) for name in row.labels))) for row in rows]


def check_labels(rows: list[Row], model: SavedModel, where: Callable[[int], str] = "row {}".format) -> list[str]:
    """Refuses labels that cannot be the model's. It logs any warning, and returns it."""
    for n, row in enumerate(rows):
        if len(row.labels) != 1 and model.task.exclusive:
            raise UserError(f"{where(n)}: the row has {len(row.labels)} labels, but the model gives one.")
    first, classes = first_rows(rows), set(map(str, model.classes))
    unknown = sort_labels(first.keys() - classes)
    if not unknown:
        return []
    require(
        len(unknown) < len(first),
        f"The labels ({listing(unknown)}) are not the model's ({listing(sort_labels(classes))}). "
        "Are they from the right column? On the command line, --label names it.",
    )
    found = listing(f"{label!r} ({where(first[label])})" for label in unknown)
    warning = f"The model has no class {found}. Such rows count as mistakes."
    log.warning("%s", warning)
    return [warning]


def refuse_one_text_for_both(rows: list[Row], old_rows: list[Row], new: SavedModel, old: SavedModel) -> None:
    """A lone `text` column, as in predictions.csv, holds what one of the models reads. The other is at a loss."""
    new_columns, old_columns = new.columns or ["text"], old.columns or ["text"]
    require(
        len(new_columns) == len(old_columns) or rows != old_rows,
        f"The new model reads {listing(new_columns)}, and the old one {listing(old_columns)}. "
        "Use rows that have those columns, or name the one for both with --column.",
    )


def evaluate_rows(saved: SavedModel, rows: Sequence[Row], name: str) -> Report:
    model = Predictor(replace(saved, policy=None))
    predictions = predict_rows(model, rows)
    texts, labels = predictions.texts.tolist(), predictions.labels.tolist()
    inflation = design_effect(predictions.copies)
    metrics = summarise([predictions], inflation=inflation)
    metrics["rows"] = {"test": len(rows)}
    metrics["distinct_rows"], metrics["unknown_rows"] = len(set(predictions.copies)), model.texts_unknown
    metrics["cut_share"] = model.texts_cut / len(rows)
    metrics["overlap"] = (overlap := measure_overlap(saved.seen, texts)) and overlap._asdict()
    metrics["baselines"] = {"majority": summarise([predictions.by(majority(labels, len(rows)))], inflation=inflation)}
    metrics["per_class"] = per_class_scores(predictions)
    if saved.policy:
        metrics["policy"] = Trials.of(model, texts, labels).summary(saved.policy)
    examples = explain_examples(model, predictions)
    return Report(name, metrics, predictions, examples, model_warnings=overlap_warnings(saved, texts))


def compare_rows(new: Entry, old: Entry, name: str, rename: Mapping[str, str]) -> Report:
    """`rename` gives the new names of the old model's classes. The rows' labels are the new names already."""
    old_classes, new_classes = (list(map(str, each.model.classes)) for each in (old, new))
    check_renames(rename, old_classes, new_classes)
    warnings = []
    for role, entry in (("The new model", new), ("The old model", old)):
        texts = [row.text for row in entry.rows]
        refuse_training_rows(entry.model, texts, role)
        warnings += overlap_warnings(entry.model, texts, role)
    report = evaluate_rows(new.model, new.rows, name)

    answers = predict_rows(Predictor(replace(old.model, policy=None)), old.rows)
    renamed = answers.by([rename.get(label, label) for label in labels] for labels in answers.predicted)
    renamed = replace(renamed, task=new.model.task)
    before, after = _candidate(old, renamed, rename), _candidate(new, report.predictions, {})
    refuse_unstated_renames(before, after, answers, rename)
    require(
        not set(before.classes).isdisjoint(after.classes),
        f"The models share no class: the new one has {listing(new_classes)}, and the old one {listing(old_classes)}.",
    )
    gate = Gate.of(before, after)
    return replace(report, metrics=report.metrics | {"against": gate.summary()}, gate=gate, model_warnings=warnings)


def _candidate(entry: Entry, predictions: Predictions, rename: Mapping[str, str]) -> Candidate:
    classes = {rename.get(label, label) for label in map(str, entry.model.classes)}
    if not (policy := entry.model.policy):
        return Candidate(entry.name, classes, predictions, np.ones(len(entry.rows), bool))
    answered = Predictor(entry.model).classify([row.text for row in entry.rows]).answered
    return Candidate(entry.name, classes, predictions, answered, policy.precision)
