"""Stage 5: score the saved models from raw text, as users will run them, and write the run's folder."""

import logging
import shutil
from collections import Counter
from dataclasses import astuple, fields
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from textcnn.data.splits import Split
from textcnn.data.spreadsheet import write_csv
from textcnn.evaluation.report import Report
from textcnn.evaluation.scores import Predictions, summarise
from textcnn.files import read_json, whole_folder, write_json
from textcnn.inference.folder import read_model
from textcnn.inference.predictor import Predictor
from textcnn.settings import Settings
from textcnn.stages.config import to_yaml
from textcnn.stages.store import read_columns, read_splits
from textcnn.stages.tracking import Run
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path, name: str) -> Report:
    rows = read_columns(work / "preprocess/rows")
    splits = [split for split in read_splits(work / "preprocess/splits") if len(split.test)]
    fits = {split.name: read_json(work / "train" / split.name / "fit.json") for split in splits}
    predictions = {split.name: _predict(work / "train" / split.name / "model", rows, split) for split in splits}
    scores = {split.name: _score(predictions[split.name], rows, split) for split in splits}
    metrics = (
        summarise(list(scores.values())) | _effort(list(fits.values())) | read_json(work / "preprocess/summary.json")
    )
    histories = {fit: [Epoch(**epoch) for epoch in summary["history"]] for fit, summary in fits.items()}
    report = Report(name, metrics, scores, Predictions.merge(list(predictions.values())), histories, to_yaml(settings))

    with whole_folder(work / "evaluate") as folder:
        if (model := work / "train/final/model").exists():
            shutil.copytree(model, folder / "model")
        write_json(folder / "metrics.json", metrics)
        write_csv(folder / "predictions.csv", report.predictions.table())
        curves = [(fit, *astuple(epoch)) for fit, history in histories.items() for epoch in history]
        write_csv(folder / "curves.csv", [("fit", *(field.name for field in fields(Epoch))), *curves], "ascii")
        (folder / "config.yaml").write_bytes(report.config.encode())
        (folder / "report.html").write_bytes(report.html().encode())
    log.info(
        "Test accuracy %(accuracy).4f, macro-F1 %(macro_f1).4f; the majority class scores %(majority_accuracy).4f.",
        metrics,
    )
    if metrics["accuracy"] <= metrics["majority_accuracy"] + 0.01:
        log.warning("That is no better than chance. Try more rows or epochs, or another optimizer.lr.")
    return report


def track(report: Report, folder: Path, tracked: Run) -> None:
    """Apart from `run`, so that the folder is safe before a server is asked for anything."""
    for fit, scores in report.scores.items():
        with tracked.of_fit(fit) as fit_run:
            if fit_run is not tracked:
                fit_run.log_metrics(scores)
    tracked.log_metrics(report.metrics)
    tracked.log_results(folder, lambda: report.html(with_texts=False))


def _predict(model: Path, rows: pa.Table, split: Split) -> Predictions:
    test, predictor = rows.select(["row", "text", "label"]).take(split.test), Predictor(read_model(model))
    texts = test["text"].to_numpy()
    probabilities = predictor.predict_proba(texts)
    predicted = predictor.classes_[probabilities.argmax(1)]
    return Predictions(
        split.test, test["row"].to_numpy(), texts, test["label"].to_numpy(), predicted, probabilities.max(1)
    )


def _score(predictions: Predictions, rows: pa.Table, split: Split) -> dict[str, float]:
    [(majority, _)] = Counter(rows["label"].take(split.train).to_pylist()).most_common(1)
    return predictions.scores() | {"majority_accuracy": float((predictions.labels == majority).mean())}


def _effort(fits: list[dict[str, Any]]) -> dict[str, Any]:
    def mean(values: list[int]) -> float:
        return values[0] if len(values) == 1 else fmean(values)

    return {
        "rows": {part: mean([fit["rows"][part] for fit in fits]) for part in ("train", "validation", "test")},
        "augmented_rows": mean([fit["augmented_rows"] for fit in fits]),
        "fits": len(fits),
        "epochs": mean([len(fit["history"]) for fit in fits]),
        "best_epoch": mean([fit["best_epoch"] for fit in fits]),
        "train_seconds": fmean(fit["train_seconds"] for fit in fits),
        "world_size": fits[0]["world_size"],
        "precision": fits[0]["precision"],
    }
