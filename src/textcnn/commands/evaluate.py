"""`textcnn evaluate`: scores a model on a labelled file."""

import json
import logging
from argparse import Namespace

import numpy as np

from textcnn.config.schema import DatasetSettings
from textcnn.data.files.columns import remembered
from textcnn.data.files.formats import open_table
from textcnn.data.files.labelled import read_table, split_labels
from textcnn.data.files.table import Hints
from textcnn.data.rows import is_multilabel, unify_labels
from textcnn.data.targets import list_classes
from textcnn.evaluation.baselines import majority
from textcnn.evaluation.predictions import predict_rows
from textcnn.evaluation.report import Report, explain_examples
from textcnn.evaluation.scores import summarise
from textcnn.runs.output import EVALUATION_FILES, check_output, publish, work_folder
from textcnn.runtime.errors import listing, require
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    if arguments.output:
        check_output(arguments.output, EVALUATION_FILES)
    model = Predictor(read_model(arguments.model))
    classes = model.classes_.tolist()
    layout = arguments.encoding, arguments.separator, arguments.header, arguments.sheet
    named = [*(arguments.column or model.columns), *(arguments.label or ())]
    with open_table(arguments.file, Hints(*layout, named)) as table:
        texts = tuple(arguments.column or remembered(table.columns, model.columns))
        dataset = DatasetSettings(text=texts, label=tuple(arguments.label or ()))
        reading = read_table(table, "test", dataset, ("--column=", "--label="))
        require(reading.rows, "No row has both a text and a label.")
    reading.log(arguments.file.name)
    rows = split_labels(reading.rows, arguments.label_separator, classes) if model.multilabel else reading.rows
    rows = unify_labels(rows, classes)
    require(model.multilabel or not is_multilabel(rows), "The file has several labels a row, but the model gives one.")

    places, texts, labels, *_ = zip(*rows, strict=True)
    if unknown := sorted(set(list_classes(labels)) - set(classes)):
        require(
            len(unknown) < len(list_classes(labels)),
            f"The file's labels ({listing(unknown)}) are not the model's ({listing(classes)}). "
            "Is --label the right column?",
        )
        log.warning("The model has no class %s: those rows count as mistakes.", listing(map(repr, unknown)))
    predictions = predict_rows(model, np.arange(len(rows)), places, texts, labels)
    metrics = summarise([predictions]) | {"rows": {"test": len(rows)}, "cut_share": model.texts_cut / len(rows)}
    metrics["baselines"] = {"majority": summarise([predictions.by(majority(labels, len(rows)))])}
    report = Report(arguments.file.name, metrics, predictions, explain_examples(model, predictions))
    report.log()
    if arguments.output:
        with work_folder(str(arguments.output), "evaluate") as work:
            (work / "results").mkdir(exist_ok=True)
            report.write(work / "results")
            publish(work / "results", str(arguments.output), files=EVALUATION_FILES)
    print(json.dumps(metrics, indent=2))
