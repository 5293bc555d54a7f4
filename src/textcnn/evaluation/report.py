"""The results of an evaluation, and `report.html`: one page that needs no other file."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from textcnn.data.files.spreadsheet import write_csv
from textcnn.evaluation.gate import Gate
from textcnn.evaluation.overlap import Overlap
from textcnn.evaluation.pages import render
from textcnn.evaluation.predictions import Predictions
from textcnn.evaluation.scores import SCORE_NAMES, ClassScores, Confusion
from textcnn.runs.output import EVALUATION_FILES, new_output
from textcnn.runtime.files import write_json
from textcnn.runtime.predictor import Predictor
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

MAX_MATRIX_CLASSES = 100
MISTAKES_SHOWN, SUCCESSES_SHOWN = 20, 8
CONTEXT_CHARACTERS = 150  # On each side of a highlighted phrase.
MANY_COPIES = 0.05  # of the rows
THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
BASELINES = {
    "teacher": "Teacher",
    "labels_alone": "Labels alone",
    "tfidf": "TF-IDF + linear SVM",
    "majority": "Majority class",
}

Pieces = list[tuple[str, bool]]  # A text in pieces, each with whether to highlight it.


@dataclass(frozen=True)
class Report:
    name: str
    metrics: dict[str, Any]
    predictions: Predictions
    examples: dict[int, Pieces]  # By row index.
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # By fit.
    histories: dict[str, list[Epoch]] = field(default_factory=dict)  # By fit.
    config: str = ""
    best_epochs: list[int] = field(default_factory=list)
    gate: Gate | None = None  # Against an older model.
    model_warnings: Sequence[str] = ()  # Of what the models may have seen.
    data_warnings: Sequence[str] = ()  # What reading and splitting the rows has logged.

    @property
    def score_names(self) -> dict[str, str]:
        return {key: name for key, name in SCORE_NAMES.items() if key in self.metrics}

    @property
    def methods(self) -> dict[str, dict[str, Any]]:
        """The scores of the model and of its baselines."""
        scored = self.metrics["baselines"]
        ours = "This model (student)" if "teacher" in scored else "This model"
        return {ours: self.metrics} | {name: scored[key] for key, name in BASELINES.items() if key in scored}

    @property
    def per_class(self) -> list[ClassScores]:
        """The lowest F1 first, and of equals the largest class."""
        return sorted(Confusion(self.predictions).per_class(), key=lambda scores: (scores.f1, -scores.support))

    @property
    def mean_history(self) -> list[Epoch]:
        """Each epoch's mean over the fits, as far as all of them ran."""
        means = []
        for epochs in zip(*self.histories.values(), strict=False):
            numbers, train_losses, *validation = zip(*map(astuple, epochs), strict=True)
            validation_means = [None if None in scores else fmean(scores) for scores in validation]
            means.append(Epoch(numbers[0], fmean(train_losses), *validation_means))
        return means

    @property
    def overlap(self) -> Overlap | None:
        """If the model was trained on the rows."""
        overlap = self.metrics.get("overlap")
        return Overlap(**overlap) if overlap and overlap["trained_on"] else None

    @property
    def warnings(self) -> list[str]:
        return [*self._score_warnings(), *self.data_warnings]

    def score_lines(self) -> Iterator[str]:
        rows = "On rows it has learnt" if self.overlap else "On the test rows"
        header = "".join(f"{name + ' (95% interval)':27}" for name in self.score_names.values())
        yield f"{rows:24}{header}".rstrip()
        for method, scores in self.methods.items():
            cells = [
                "{:.3f} ({low:.3f} to {high:.3f})".format(scores[key], **scores["intervals"][key])
                for key in self.score_names
            ]
            yield f"  {method:22}{''.join(f'{cell:27}' for cell in cells)}".rstrip()

    def log(self) -> None:
        log.info("%s", "\n".join(self.score_lines()))
        if (policy := self.metrics.get("policy")) and policy["answered"]:
            log.info(
                "Those scores are of every row. Under the model's policy: coverage %(coverage).3f, "
                "precision %(precision).3f (%(low).3f to %(high).3f), for a target of %(target)g.",
                policy | policy["precision_interval"],
            )
        if "replications" in self.metrics:
            log.info(
                "%(count)d replications: mean %(mean).4f, standard deviation %(std).4f, from %(min).4f to %(max).4f.",
                self.metrics["replications"],
            )
        for warning in self._score_warnings():
            log.warning("%s", warning)
        if self.gate:
            self.gate.log()

    def _score_warnings(self) -> Iterator[str]:
        metrics, rows = self.metrics, len(self.predictions.labels)
        if self.overlap:
            yield f"{self.overlap.describe()}, so these scores are higher than it will get on new ones."
        yield from self.model_warnings
        if (copies := rows - metrics.get("distinct_rows", rows)) > MANY_COPIES * rows:
            yield f"{copies:,} of the {rows:,} rows are copies of others. They do not narrow the intervals."
        if unknown := metrics.get("unknown_rows"):
            yield f"Texts with no token that the model knows: {unknown}. They get the commonest training class."
        if metrics["cut_share"] and not self.histories:  # Training has said so already.
            yield f"{metrics['cut_share']:.1%} of the texts are longer than the model reads, and are cut."
        if policy := metrics.get("policy"):
            if not policy["answered"]:
                yield "Under its policy the model answers none of these rows: coverage 0, and no precision."
            elif policy["precision_interval"]["high"] < policy["target"]:
                yield "The precision is below its target beyond noise. Calibrate again, on rows like these."
        alone = metrics["baselines"].get("labels_alone")
        if alone and all(metrics[key] < alone[key] for key in self.score_names):
            yield "The labels alone scored higher. Are the unlabelled texts of the same kind as the labelled ones?"
        if self._is_at_chance():
            yield (
                "The scores are no better than chance. Try more rows or epochs, another optimizer.lr, "
                "or trainer.class_weights=balanced for a rare class."
            )

    def write(self, folder: Path) -> None:
        write_json(folder / "metrics.json", self.metrics)
        write_csv(folder / "predictions.csv", self.predictions.table())
        if self.gate:
            write_csv(folder / "changes.csv", self.gate.table())
        (folder / "report.html").write_bytes(self.html().encode())

    def save(self, output: Path) -> None:
        with new_output(output, EVALUATION_FILES) as folder:
            self.write(folder)

    def html(self, with_texts: bool = True, in_notebook: bool = False) -> str:
        from textcnn.evaluation import plots  # A second to import, and `textcnn evaluate` often writes no page.

        predictions, per_class = self.predictions, self.per_class
        confidence, is_right = predictions.confidence, predictions.is_right
        pairs = Counter(zip(predictions.labels, predictions.predicted, strict=True)).most_common()
        has_matrix = predictions.task.exclusive and len(per_class) <= MAX_MATRIX_CLASSES
        answered = {threshold: confidence >= threshold for threshold in THRESHOLDS}
        coverage = [(limit, rows.mean(), is_right[rows].mean()) for limit, rows in answered.items() if rows.any()]
        mistakes, successes = _choose_examples(predictions)
        return render(
            "report.html",
            in_notebook,
            **vars(self),
            warnings=self.warnings if with_texts else list(self._score_warnings()),  # The others may quote a cell.
            overlap=self.overlap,
            methods=self.methods,
            score_names=self.score_names,
            per_class=per_class,
            confusions=[(label, predicted, rows) for (label, predicted), rows in pairs if label != predicted],
            matrix=pairs if has_matrix else None,
            confidence_plots=plots.confidence(confidence, is_right),
            coverage=coverage,
            mistakes=mistakes,
            successes=successes,
            with_texts=with_texts,
            curves=plots.learning_curves(list(self.histories.values()), self.best_epochs) if self.histories else None,
        )

    def _is_at_chance(self) -> bool:
        classes = len(set(self.predictions.labels))
        if classes == 1:  # The majority baseline is then perfect, and no model can beat it.
            return False
        majority = self.metrics["baselines"]["majority"]
        guessing = 1 / classes if self.predictions.task.exclusive else 0
        # Accuracy alone would not do: with 99% of the rows in one class, a fine model barely beats the majority.
        return (
            self.metrics["accuracy"] <= majority["accuracy"] + 0.02
            and self.metrics["macro_f1"] <= max(majority["macro_f1"], guessing) + 0.05
            and not self.predictions.is_right.all()
        )


def explain_examples(model: Predictor, predictions: Predictions, among: Predictions | None = None) -> dict[int, Pieces]:
    """Explanations for the rows of `predictions` that a report on `among` (all the folds) shows."""
    among = among or predictions
    shown = among.indices[np.concatenate(_choose_examples(among))]
    return {
        int(predictions.indices[n]): _shorten(list(model.explain(predictions.texts[n]).pieces()))
        for n in np.flatnonzero(np.isin(predictions.indices, shown))
    }


def _choose_examples(predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The most confident mistakes, and each class's most confident right answer."""
    order = np.argsort(-predictions.confidence, kind="stable")
    is_right = predictions.is_right[order]
    best_of_class = {predictions.predicted[n]: n for n in order[is_right][::-1]}
    successes = sorted(best_of_class.values(), key=lambda n: -predictions.confidence[n])
    return order[~is_right][:MISTAKES_SHOWN], np.array(successes[:SUCCESSES_SHOWN], int)


def _shorten(pieces: Pieces) -> Pieces:
    def shorten(text: str) -> str:
        if len(text) <= 2 * CONTEXT_CHARACTERS:
            return text
        return f"{text[:CONTEXT_CHARACTERS]} … {text[-CONTEXT_CHARACTERS:]}"

    return [(shorten(text), is_marked) for text, is_marked in pieces]
