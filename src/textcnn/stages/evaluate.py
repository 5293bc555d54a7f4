"""Stage 6: score the saved models from raw text, as users will run them, and write the run's folder."""

import logging
import shutil
from dataclasses import astuple, fields, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa
import yaml

from textcnn.config.convert import to_yaml
from textcnn.config.schema import Settings
from textcnn.console import recorded_warnings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.rows import Row
from textcnn.data.splits import Split
from textcnn.evaluation import baselines
from textcnn.evaluation.predictions import Predictions, majority, predict_rows
from textcnn.evaluation.report import Pieces, Report, explain_examples
from textcnn.evaluation.scores import ClassScores, per_class_scores, score, summarise
from textcnn.runtime.files import read_json, whole_folder, write_json
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import Task
from textcnn.stages.store import read_columns, read_labels, read_profile, read_splits, stream
from textcnn.studies.fits import describe_fits
from textcnn.tracking.metadata import group_metrics
from textcnn.tracking.run import Run
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path, name: str, with_timings: bool = True) -> Report:
    """Without timings, as under DVC, an identical rerun writes identical bytes."""
    rows = read_columns(work / "preprocess/rows")
    splits = [split for split in read_splits(work / "preprocess/splits") if len(split.test)]
    fits = {split.name: read_json(work / "train" / split.name / "fit.json") for split in splits}
    predictions = {split.name: _predict(_load_model(work, split), rows, split) for split in splits}

    # Examples and baselines are of the first replication.
    folds = [split for split in splits if not split.repeat]
    merged = Predictions.merge([predictions[split.name] for split in folds])
    examples: dict[int, Pieces] = {}
    for split in folds:
        examples |= explain_examples(_load_model(work, split), predictions[split.name], merged)

    validation = {fit: _validation_scores(summary) for fit, summary in fits.items()}
    scores = {fit: score(predictions[fit]) | validation[fit] for fit in fits}
    metrics = summarise(list(predictions.values()), settings.protocol.repeats)
    metrics |= _mean_scores(list(validation.values()))
    metrics |= _training_summary(list(fits.values()))
    metrics["cut_share"] = read_profile(work).cut_share
    with recorded_warnings() as warnings:
        metrics["baselines"] = _score_baselines(settings, work, rows, folds, predictions)
    metrics["per_class"] = per_class_scores(merged)
    if with_timings:
        timings = read_json(work / "timings.json")
        metrics["train_seconds"] = fmean(timings[fit] for fit in fits)

    histories = {fit: [Epoch(**epoch) for epoch in summary["history"]] for fit, summary in fits.items()}
    best_epochs = [summary["best_epoch"] for summary in fits.values()]
    report = Report(name, metrics, merged, examples, scores, histories, to_yaml(settings), best_epochs)
    report = replace(report, data_warnings=read_json(work / "preprocess/warnings.json") + warnings)
    with whole_folder(work / "evaluate") as folder:
        if (final := work / "train/final/model").exists():
            shutil.copytree(final, folder / "model")
        report.write(folder)
        for_comparisons = describe_fits(rows, folds, list(predictions.values()), list(scores.values()))
        write_json(folder / "fits.json", for_comparisons, indent=None)
        curves = [(fit, *astuple(epoch)) for fit, history in histories.items() for epoch in history]
        write_csv(folder / "curves.csv", [("fit", *(field.name for field in fields(Epoch))), *curves], "ascii")
        (folder / "config.yaml").write_bytes(report.config.encode())
        if not with_timings:  # Few enough for the columns of `dvc exp show`.
            write_json(folder / "scores.json", {key: round(metrics[key], 4) for key in report.score_names})
    report.log()
    return report


def track(report: Report, folder: Path, tracked: Run) -> None:
    """Separate from `run`, so that the folder is safe before a server is asked for anything."""
    if not tracked.id:
        return
    tracked.log_params(yaml.safe_load(report.config))
    for fit, scores in report.scores.items():
        with tracked.of_fit(fit) as fit_run:
            if fit_run is not tracked:
                fit_run.log_metrics(scores)
    if not (folder / "model").exists():  # With no final fit, only the child runs have curves so far.
        for epoch in report.mean_history:
            tracked.log_epoch(epoch)
    per_class = report.per_class
    tracked.log_metrics(group_metrics(report.metrics, {scores.label: scores.f1 for scores in per_class}))
    tracked.log_table("per_class.csv", [ClassScores._fields, *per_class])
    tracked.log_results(folder, lambda: report.html(with_texts=False))


def _load_model(work: Path, split: Split) -> Predictor:
    return Predictor(read_model(work / "train" / split.name, trust_code=True))


def _predict(model: Predictor, rows: pa.Table, split: Split) -> Predictions:
    columns = (rows[name].take(split.test).to_pylist() for name in ("row", "text", "labels", "number"))
    test = [Row(place, text, labels, number=number) for place, text, labels, number in zip(*columns, strict=True)]
    return predict_rows(model, test, split.test)


def _validation_scores(fit: dict[str, Any]) -> dict[str, float]:
    """A student's would show how far it agrees with the teacher."""
    return {} if fit["rows"].get("unlabelled_validation") else fit["scores"]


def _mean_scores(fits: list[dict[str, float]]) -> dict[str, float]:
    return {key: fmean(fit[key] for fit in fits) for key in fits[0] if all(key in fit for fit in fits)}


def _score_baselines(
    settings: Settings, work: Path, rows: pa.Table, splits: list[Split], predictions: dict[str, Predictions]
) -> dict[str, Any]:
    labels = read_labels(rows)
    answers = {"majority": [majority([labels[n] for n in split.train], len(split.test)) for split in splits]}
    if settings.teacher:
        by_split = [read_json(work / "train" / split.name / "answers.json") for split in splits]
        answers |= {name: [fit[name] for fit in by_split] for name in by_split[0]}
    if settings.tfidf_baseline:
        task = Task.of(labels)
        counts = baselines.count_ngrams(stream(rows["text"]))
        targets, weights = task.encode(labels), rows["weight"].to_numpy()
        linear = [baselines.tfidf(counts, task, targets, split, settings.trainer, weights) for split in splits]
        if len(fitted := [fit for fit in linear if fit is not None]) == len(splits):
            answers["tfidf"] = list(map(task.decode, fitted))
        else:
            log.warning("The TF-IDF baseline is left out: it does not suit this many classes and rows.")
    return {
        name: summarise([predictions[split.name].by(answer) for split, answer in zip(splits, fits, strict=True)])
        for name, fits in answers.items()
    }


def _training_summary(fits: list[dict[str, Any]]) -> dict[str, Any]:
    def mean(values: list[int]) -> float:
        return values[0] if len(values) == 1 else fmean(values)

    return {
        "rows": {part: mean([fit["rows"][part] for fit in fits]) for part in fits[0]["rows"]},
        "augmented_rows": mean([fit["augmented_rows"] for fit in fits]),
        "fits": len(fits),
        "epochs": mean([len(fit["history"]) for fit in fits]),
        "best_epoch": mean([fit["best_epoch"] for fit in fits]),
        "refit": fits[0]["refit"],
        "world_size": fits[0]["world_size"],
        "precision": fits[0]["precision"],
    }
