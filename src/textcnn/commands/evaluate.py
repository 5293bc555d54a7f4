"""`textcnn evaluate`: scores a model on a labelled file."""

import json
import logging
from argparse import Namespace
from dataclasses import replace

import numpy as np

from textcnn.commands.answers import log_notices
from textcnn.commands.options import command_flag, read_options
from textcnn.data.files.formats import open_table
from textcnn.data.labelled import read_table
from textcnn.data.labels import first_rows, merge_spellings, sort_labels, split_labels
from textcnn.data.rows import Row
from textcnn.evaluation.baselines import majority
from textcnn.evaluation.predictions import predict_rows
from textcnn.evaluation.report import Report, explain_examples
from textcnn.evaluation.scores import summarise
from textcnn.runs.output import EVALUATION_FILES, check_output, publish, work_folder
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    model = Predictor(read_model(arguments.model, arguments.trust_code).with_string_labels())
    rows = _read_rows(arguments, model)
    places, texts, labels, *_ = zip(*rows, strict=True)
    predictions = predict_rows(model, np.arange(len(rows)), places, texts, labels)
    metrics = summarise([predictions]) | {"rows": {"test": len(rows)}, "cut_share": model.texts_cut / len(rows)}
    metrics["baselines"] = {"majority": summarise([predictions.by(majority(labels, len(rows)))])}
    report = Report(arguments.file.name, metrics, predictions, explain_examples(model, predictions))
    report.log()
    log_notices(model.texts_cut, model.texts_unknown)
    if arguments.output:
        with work_folder(str(arguments.output), "evaluate") as work:
            (work / "results").mkdir(exist_ok=True)
            report.write(work / "results")
            publish(work / "results", str(arguments.output), files=EVALUATION_FILES)
    print(json.dumps(metrics, indent=2))


def _read_rows(arguments: Namespace, model: Predictor) -> list[Row]:
    """The file's rows, with their labels spelled as the model's classes."""
    options = replace(read_options(arguments, model.columns), label=arguments.label or ())
    with open_table(arguments.file, options) as table:
        reading = read_table(arguments.file.name, table, options, "test", {"text": list(model.columns)})
        require(reading.rows, "No row has both a text and a label.")
    reading.log()
    rows, classes = reading.rows, list(map(str, model.classes_))
    if model.multilabel or arguments.label_separator:
        rows = split_labels(rows, arguments.label_separator, reading.where, classes, command_flag)
    if not arguments.no_merge_labels:
        rows = merge_spellings(rows, classes, command_flag)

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
