"""`textcnn evaluate`: scores a model on a labelled file, alone or against an older model."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textcnn.commands.answers import log_notices
from textcnn.commands.options import command_flag, read_options
from textcnn.data.files.formats import open_table
from textcnn.data.labelled import Reading, read_table
from textcnn.data.labels import first_rows, merge_spellings, sort_labels, split_labels
from textcnn.data.rows import Row
from textcnn.evaluation.abstention import Trials
from textcnn.evaluation.baselines import majority
from textcnn.evaluation.gate import Gate, compare_models
from textcnn.evaluation.predictions import Predictions, predict_rows
from textcnn.evaluation.report import Report, explain_examples
from textcnn.evaluation.scores import per_class_scores, summarise
from textcnn.runs.output import EVALUATION_FILES, check_output, publish, work_folder
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)

WORSE_STATUS = 3  # 1 is an error, and 2 a mistake in the arguments.


def run(arguments: Namespace) -> None:
    require(arguments.against or not arguments.fail_if_worse, "--fail-if-worse needs --against OLD.")
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    saved = read_model(arguments.model, arguments.trust_code).with_string_labels()
    model = Predictor(replace(saved, policy=None))
    old = _load_old(arguments, model) if arguments.against else None
    rows = read_rows(arguments, model, old.classes_.tolist() if old else [])
    places, texts, labels, *_ = zip(*rows, strict=True)
    predictions = predict_rows(model, np.arange(len(rows)), places, texts, labels)
    metrics = summarise([predictions]) | {"rows": {"test": len(rows)}, "cut_share": model.texts_cut / len(rows)}
    metrics["baselines"] = {"majority": summarise([predictions.by(majority(labels, len(rows)))])}
    metrics["per_class"] = per_class_scores(predictions)
    if saved.policy:  # A predictor of its own keeps these texts from being counted twice.
        metrics["policy"] = Trials.of(Predictor(saved), texts, labels).summary(saved.policy)
    gate = _compare(arguments, old, model, predictions) if old else None
    if gate:
        metrics["against"] = gate.summary()
    report = Report(arguments.file.name, metrics, predictions, explain_examples(model, predictions), gate=gate)
    report.log()
    log_notices(model.texts_cut, model.texts_unknown)
    if arguments.output:
        with work_folder(str(arguments.output), "evaluate") as work:
            (work / "results").mkdir(exist_ok=True)
            report.write(work / "results")
            publish(work / "results", str(arguments.output), files=EVALUATION_FILES)
    print(json.dumps(metrics, indent=2))
    if gate and gate.losses and arguments.fail_if_worse:
        sys.exit(WORSE_STATUS)


def _load_old(arguments: Namespace, model: Predictor) -> Predictor:
    """With its classes spelled as the new model's. Each took the commonest spelling of its own training rows."""
    saved = read_model(arguments.against, arguments.trust_code)
    ours, theirs = list(map(str, model.classes_)), list(map(str, saved.classes))
    if not arguments.no_merge_labels:
        rows = merge_spellings([Row(0, "", (label,)) for label in theirs], ours, command_flag)
        theirs = [row.labels[0] for row in rows]
    require(
        not set(ours).isdisjoint(theirs),
        f"The models share no class: {arguments.model} has {listing(ours)}, and {arguments.against} {listing(theirs)}.",
    )
    return Predictor(replace(saved, classes=theirs))


def _compare(arguments: Namespace, old: Predictor, model: Predictor, new: Predictions) -> Gate:
    texts = new.texts.tolist()
    if old.columns != model.columns:  # Each model reads the columns that it was trained on.
        by_place = {row.place: row.text for row in _read(arguments, old.columns).rows}
        texts = [by_place.get(place, "") for place in new.places]
    answers = predict_rows(old, new.indices, new.places.tolist(), texts, new.labels.tolist())
    answers = replace(answers, multilabel=new.multilabel)
    return compare_models(answers, new, old.classes_.tolist(), model.classes_.tolist())


def _read(arguments: Namespace, columns: Sequence[str]) -> Reading:
    options = replace(read_options(arguments, columns), label=arguments.label or ())
    with open_table(arguments.file, options) as table:
        reading = read_table(arguments.file.name, table, options, "test", {"text": list(columns)})
        require(reading.rows, "No row has both a text and a label.")
    return reading


def read_rows(arguments: Namespace, model: Predictor, old_classes: Sequence[str] = ()) -> list[Row]:
    """The file's rows, with their labels spelled as the model's classes, or else as an older model's."""
    reading = _read(arguments, model.columns)
    reading.log()
    rows, classes = reading.rows, list(map(str, model.classes_))
    known = [*old_classes, *classes]
    if model.multilabel or arguments.label_separator:
        rows = split_labels(rows, arguments.label_separator, reading.where, known, command_flag)
    if not arguments.no_merge_labels:
        rows = merge_spellings(rows, known, command_flag)

    for n, row in enumerate(rows):
        if len(row.labels) != 1 and not model.multilabel:
            raise UserError(f"{reading.where(n)}: the row has {len(row.labels)} labels, but the model gives one.")
    first = first_rows(rows)
    if unknown := sort_labels(first.keys() - set(classes)):
        require(
            len(unknown) < len(first),
            f"{reading.name}: its labels ({listing(unknown)}) are not the model's ({listing(sort_labels(classes))}). "
            "Is --label the right column?",
        )
        found = listing(f"{label!r} ({reading.where(first[label])})" for label in unknown)
        log.warning("The model has no class %s. Such rows count as mistakes.", found)
    return rows
