"""Scoring a model on labelled rows, alone or against an older model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textcnn.data.rows import Row
from textcnn.evaluation.baselines import majority
from textcnn.evaluation.gate import Candidate, Gate
from textcnn.evaluation.overlap import measure_overlap, refuse_training_rows
from textcnn.evaluation.predictions import Predictions, predict_rows
from textcnn.evaluation.renames import check_renames, refuse_unstated_renames
from textcnn.evaluation.report import Report, explain_examples
from textcnn.evaluation.scores import design_effect, per_class_scores, summarise
from textcnn.evaluation.trials import Trials
from textcnn.runtime.errors import listing, require
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor


class Entry(NamedTuple):
    """A model to compare, and the rows as it reads them: each takes the text columns that it was trained on."""

    name: str
    model: SavedModel
    rows: Sequence[Row]


def evaluate_rows(saved: SavedModel, rows: Sequence[Row], name: str) -> Report:
    model = Predictor(replace(saved, policy=None))
    predictions = predict_rows(model, rows)
    texts, labels = predictions.texts.tolist(), predictions.labels.tolist()
    inflation = design_effect(predictions.copies)
    metrics = summarise([predictions], inflation=inflation)
    metrics["rows"] = {"test": len(rows)}
    metrics["distinct_rows"], metrics["unknown_rows"] = len(set(predictions.copies)), model.texts_unknown
    metrics["cut_share"] = model.texts_cut / len(rows)
    metrics["overlap"] = (overlap := measure_overlap(saved, texts)) and overlap._asdict()
    metrics["baselines"] = {"majority": summarise([predictions.by(majority(labels, len(rows)))], inflation=inflation)}
    metrics["per_class"] = per_class_scores(predictions)
    if saved.policy:
        metrics["policy"] = Trials.of(model, texts, labels).summary(saved.policy)
    return Report(name, metrics, predictions, explain_examples(model, predictions))


def compare_rows(new: Entry, old: Entry, name: str, rename: Mapping[str, str]) -> Report:
    """`rename` gives the new names of the old model's classes. The rows' labels are the new names already."""
    old_classes, new_classes = (list(map(str, each.model.classes)) for each in (old, new))
    check_renames(rename, old_classes, new_classes)
    for role, entry in (("The new model", new), ("The old model", old)):
        refuse_training_rows(entry.model, (row.text for row in entry.rows), role)
    report = evaluate_rows(new.model, new.rows, name)

    answers = predict_rows(Predictor(replace(old.model, policy=None)), old.rows)
    renamed = answers.by([rename.get(label, label) for label in labels] for labels in answers.predicted)
    renamed = replace(renamed, task=new.model.task)
    before, after = _candidate(old, renamed, rename), _candidate(new, report.predictions, {})
    refuse_unstated_renames(before, after, rename)
    require(
        not set(before.classes).isdisjoint(after.classes),
        f"The models share no class: the new one has {listing(new_classes)}, and the old one {listing(old_classes)}.",
    )
    gate = Gate.of(before, after)
    return replace(report, metrics=report.metrics | {"against": gate.summary()}, gate=gate)


def _candidate(entry: Entry, predictions: Predictions, rename: Mapping[str, str]) -> Candidate:
    classes = {rename.get(label, label) for label in map(str, entry.model.classes)}
    if not (policy := entry.model.policy):
        return Candidate(entry.name, classes, predictions, np.ones(len(entry.rows), bool))
    answered = Predictor(entry.model).classify([row.text for row in entry.rows]).answered
    return Candidate(entry.name, classes, predictions, answered, policy.precision)
