"""Stage 5: score the saved models from raw text, as users will run them, and write the run's folder."""

import hashlib
import logging
import shutil
from dataclasses import astuple, fields
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from textcnn.config.convert import to_yaml
from textcnn.config.schema import Settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.splits import Split
from textcnn.data.targets import encode_labels, list_classes
from textcnn.evaluation import baselines
from textcnn.evaluation.predictions import Predictions, predict_rows
from textcnn.evaluation.report import Pieces, Report, explain_examples
from textcnn.evaluation.scores import score, summarise
from textcnn.files import read_json, whole_folder, write_json
from textcnn.runs.store import read_columns, read_labels, read_splits, stream
from textcnn.runs.tracking import Run
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path, name: str, with_timings: bool = True) -> Report:
    """Without timings, as under DVC, an identical rerun writes identical bytes."""
    rows = read_columns(work / "preprocess/rows")
    splits = [split for split in read_splits(work / "preprocess/splits") if len(split.test)]
    fits = {split.name: read_json(work / "train" / split.name / "fit.json") for split in splits}

    def model(fit: str) -> Predictor:
        return Predictor(read_model(work / "train" / fit))

    predictions = {
        split.name: predict_rows(
            model(split.name),
            split.test,
            *(rows[key].take(split.test).to_pylist() for key in ("row", "text", "labels")),
        )
        for split in splits
    }
    repeats, distinct = settings.protocol.repeats, [split for split in splits if not split.repeat]
    first = {split.name: predictions[split.name] for split in distinct}
    merged = Predictions.merge(list(first.values()))
    examples: dict[int, Pieces] = {}
    for fit, own in first.items():
        examples |= explain_examples(model(fit), own, merged)
    metrics = summarise(list(predictions.values()), repeats) | _effort(list(fits.values()))
    metrics |= read_json(work / "preprocess/summary.json") | {"baselines": _baselines(settings, rows, distinct, first)}
    if with_timings:
        timings = read_json(work / "timings.json")
        metrics["train_seconds"] = fmean(timings[fit] for fit in fits)
    histories = {fit: [Epoch(**epoch) for epoch in summary["history"]] for fit, summary in fits.items()}
    scores = {fit: score(own) for fit, own in predictions.items()}
    report = Report(
        name,
        metrics,
        merged,
        examples,
        scores,
        histories,
        to_yaml(settings),
        [fit["best_epoch"] for fit in fits.values()],
    )

    with whole_folder(work / "evaluate") as folder:
        if (final := work / "train/final/model").exists():
            shutil.copytree(final, folder / "model")
        report.write(folder)
        is_right = [fit.is_right for fit in predictions.values()]
        write_json(folder / "fits.json", for_pairing(rows, distinct, is_right), indent=None)
        curves = [(fit, *astuple(epoch)) for fit, history in histories.items() for epoch in history]
        write_csv(folder / "curves.csv", [("fit", *(field.name for field in fields(Epoch))), *curves], "ascii")
        (folder / "config.yaml").write_bytes(report.config.encode())
        if not with_timings:  # Few enough for the columns of `dvc exp show`.
            write_json(folder / "scores.json", {key: round(metrics[key], 4) for key in report.score_names})
    report.log()
    return report


def track(report: Report, folder: Path, tracked: Run) -> None:
    """Apart from `run`, so that the folder is safe before a server is asked for anything."""
    for fit, scores in report.scores.items():
        with tracked.of_fit(fit) as fit_run:
            if fit_run is not tracked:
                fit_run.log_metrics(scores)
    tracked.log_params(yaml.safe_load(report.config))
    tracked.log_metrics(report.metrics)
    tracked.log_results(folder, lambda: report.html(with_texts=False))


def for_pairing(rows: pa.Table, splits: list[Split], is_right: list[np.ndarray]) -> dict[str, Any]:
    """What it takes to compare this run with another on the same splits. It holds no text."""
    digest = hashlib.sha256()
    for text, labels in zip(stream(rows["text"]), stream(rows["labels"]), strict=True):
        digest.update(repr((text, labels)).encode())
    digest.update(
        repr([[part.tolist() for part in (split.train, split.validation, split.test)] for split in splits]).encode()
    )
    return {
        "splits": digest.hexdigest(),
        "accuracy": np.reshape([fit.mean() for fit in is_right], (-1, len(splits))).tolist(),
        "test_to_train": fmean(len(split.test) / len(split.train) for split in splits),
        "is_right": np.mean(is_right, 0).round(6).tolist() if len(splits) == 1 else None,
    }


def _baselines(
    settings: Settings, rows: pa.Table, splits: list[Split], predictions: dict[str, Predictions]
) -> dict[str, Any]:
    labels, multilabel = read_labels(rows)
    answers = {"majority": [baselines.majority([labels[n] for n in split.train], len(split.test)) for split in splits]}
    if settings.tfidf_baseline:
        classes = np.array(list_classes(labels), object)
        counts, targets = (
            baselines.count_ngrams(stream(rows["text"])),
            encode_labels(labels, classes.tolist(), multilabel),
        )
        linear = [baselines.tfidf(counts, targets, split, settings.trainer) for split in splits]
        if len(fitted := [fit for fit in linear if fit is not None]) == len(splits):
            answers["tfidf"] = [[classes[row if multilabel else [row]].tolist() for row in fit] for fit in fitted]
        else:
            log.warning("The TF-IDF baseline is left out: it does not suit this many classes and rows.")
    return {
        name: summarise([own.by(answer) for own, answer in zip(predictions.values(), fits, strict=True)])
        for name, fits in answers.items()
    }


def _effort(fits: list[dict[str, Any]]) -> dict[str, Any]:
    def mean(values: list[int]) -> float:
        return values[0] if len(values) == 1 else fmean(values)

    return {
        "rows": {part: mean([fit["rows"][part] for fit in fits]) for part in ("train", "validation", "test")},
        "augmented_rows": mean([fit["augmented_rows"] for fit in fits]),
        "fits": len(fits),
        "epochs": mean([len(fit["history"]) for fit in fits]),
        "best_epoch": mean([fit["best_epoch"] for fit in fits]),
        "refit": fits[0]["refit"],
        "world_size": fits[0]["world_size"],
        "precision": fits[0]["precision"],
    }
