"""The results of an evaluation, and `report.html`: one page that needs no other file."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation import plots
from textcnn.evaluation.pages import render
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import Tally
from textcnn.files import write_json
from textcnn.runtime.predictor import Predictor
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

MAX_MATRIX_CLASSES = 25  # With more, a list of the commonest confusions reads better.
MISTAKES, SUCCESSES = 20, 8
CONTEXT = 150  # characters shown on each side of a phrase
NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}
BASELINES = {"tfidf": "TF-IDF + linear SVM", "majority": "Majority class"}

Pieces = list[tuple[str, bool]]  # of a text, each with whether to highlight it


@dataclass(frozen=True)
class Report:
    name: str
    metrics: dict[str, Any]
    predictions: Predictions
    examples: dict[int, Pieces]  # by the index of the row
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # of each fit
    histories: dict[str, list[Epoch]] = field(default_factory=dict)
    config: str = ""
    best_epochs: list[int] = field(default_factory=list)

    @property
    def contenders(self) -> dict[str, dict[str, Any]]:
        baselines = self.metrics["baselines"]
        return {"This model": self.metrics} | {
            name: baselines[key] for key, name in BASELINES.items() if key in baselines
        }

    def log(self) -> None:
        keys = [key for key in NAMES if key in self.metrics]
        log.info(
            "%-24s%s", "On the test rows", "".join(f"{NAMES[key] + ' (95% interval)':27}" for key in keys).rstrip()
        )
        for name, scores in self.contenders.items():
            cells = ("{:.3f} ({low:.3f} to {high:.3f})".format(scores[key], **scores["intervals"][key]) for key in keys)
            log.info("  %-22s%s", name, "".join(f"{cell:27}" for cell in cells).rstrip())
        if "replications" in self.metrics:
            log.info(
                "%(count)d replications: mean %(mean).4f, standard deviation %(std).4f, from %(min).4f to %(max).4f.",
                self.metrics["replications"],
            )
        # Accuracy alone would not do: with 99% of the rows in one class, a fine model barely beats the majority.
        majority = self.metrics["baselines"]["majority"]
        guessing = 0 if self.predictions.multilabel else 1 / len(set(self.predictions.labels))
        if (
            self.metrics["accuracy"] <= majority["accuracy"] + 0.02
            and self.metrics["macro_f1"] <= max(majority["macro_f1"], guessing) + 0.05
        ):
            log.warning(
                "That is no better than chance. Try more rows or epochs, another optimizer.lr, "
                "or trainer.class_weights=balanced for a rare class."
            )

    def write(self, folder: Path) -> None:
        write_json(folder / "metrics.json", self.metrics)
        write_csv(folder / "predictions.csv", self.predictions.table())
        (folder / "report.html").write_bytes(self.html().encode())

    def html(self, with_texts: bool = True) -> str:
        predictions, tally = self.predictions, Tally(self.predictions)
        confidence, is_right = predictions.confidence, predictions.is_right
        pairs = Counter(zip(predictions.labels, predictions.predicted, strict=True))
        answered = {threshold: confidence >= threshold for threshold in (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)}
        mistakes, successes = _choose_examples(predictions)
        return render(
            "report.html",
            **vars(self),
            contenders=self.contenders,
            score_names={key: name for key, name in NAMES.items() if key in self.metrics},
            curves=plots.learning_curves(list(self.histories.values()), self.best_epochs) if self.histories else None,
            confidence_plots=plots.confidence(confidence, is_right),
            coverage=[
                (threshold, rows.mean(), is_right[rows].mean()) for threshold, rows in answered.items() if rows.any()
            ],
            classes=tally.classes,
            per_class=tally.per_class(),
            pairs=pairs if len(tally.classes) <= MAX_MATRIX_CLASSES and not predictions.multilabel else None,
            confusions=[(*pair, n) for pair, n in pairs.most_common() if pair[0] != pair[1]][:MISTAKES],
            mistakes=mistakes,
            successes=successes,
            with_texts=with_texts,
        )


def explain_examples(model: Predictor, predictions: Predictions, among: Predictions | None = None) -> dict[int, Pieces]:
    """Of the rows that a report on `among` shows, those that this model predicted."""
    among = among or predictions
    shown = among.indices[np.concatenate(_choose_examples(among))]
    return {
        int(predictions.indices[n]): _shorten(list(model.explain(predictions.texts[n]).pieces()))
        for n in np.flatnonzero(np.isin(predictions.indices, shown))
    }


def _choose_examples(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The most confident mistakes, and each answer's most confident success."""
    order = np.argsort(-predictions.confidence, kind="stable")
    is_right = predictions.is_right[order]
    surest = {predictions.predicted[n]: n for n in order[is_right][::-1]}
    successes = sorted(surest.values(), key=lambda n: -predictions.confidence[n])
    return order[~is_right][:MISTAKES], np.array(successes[:SUCCESSES], int)


def _shorten(pieces: Pieces) -> Pieces:
    return [
        (text if len(text) <= 2 * CONTEXT else f"{text[:CONTEXT]} … {text[-CONTEXT:]}", mark) for text, mark in pieces
    ]
