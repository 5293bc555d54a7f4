"""`python pipelines/abstaining/trials.py TRIAL OVERRIDE...`: how well `in_scope` and `calibrate` do their jobs.

`intents` trains on 20 of a dataset's classes, and `whole` on all of them. `summary` writes the table.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from textcnn import Predictor, TextClassifier, UserError, console
from textcnn.config.compose import compose_settings
from textcnn.config.schema import Settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.sources import read_dataset
from textcnn.runtime.files import read_json, whole_folder, write_json

CLASSES, DRAWS = 20, 3
KEPT_SHARE = 0.95  # of the in-scope texts
FAR_SETS, FAR_TEXTS = ("banking77", "trec", "mr"), 1000
HELD_OUT_ROWS, CALIBRATION_ROWS, SPLITS = 5000, 3000, 20
OFF_TOPIC_ROWS = 100  # beside 400 labelled ones

Figures = Iterator[tuple[str, float]]


def read(settings: Settings) -> np.ndarray:
    """[rows, 3]: texts, labels and parts, shuffled."""
    rows = [(row.text, *row.labels, row.part) for row in read_dataset(settings.dataset).rows]
    return np.random.default_rng(settings.seed).permutation(np.array(rows, object))


def far_texts(settings: Settings) -> dict[str, np.ndarray]:
    same_topic = {settings.dataset.name, "mr" if settings.dataset.name == "subj" else ""}  # Both are about films.
    return {
        name: read(compose_settings([f"dataset={name}"]))[:FAR_TEXTS, 0] for name in FAR_SETS if name not in same_topic
    }


def let_through(model: Predictor, in_scope: np.ndarray, off_topic: dict[str, np.ndarray]) -> Figures:
    scores = {
        "probability": lambda texts: model.predict_proba(texts).max(1),
        "logit": lambda texts: model.decision_function(texts).max(1),
        "in_scope": model.in_scope,
    }
    for name, texts in off_topic.items():
        for kind, score in scores.items():
            yield f"{name}_let_through_by_{kind}", np.mean(score(texts) >= np.quantile(score(in_scope), 1 - KEPT_SHARE))


def answers(
    classifier: TextClassifier, rows: np.ndarray, precision: float, off_topic: np.ndarray, texts: np.ndarray
) -> np.ndarray:
    """For the texts, after calibration on the rows. A model that cannot keep the promise answers nothing."""
    try:
        return classifier.calibrate(rows[:, 0], rows[:, 1], precision=precision, off_topic=off_topic).predict(texts)
    except UserError:
        return np.full(len(texts), None)


def intents(settings: Settings) -> Figures:
    """The test rows of the other classes are off topic."""
    rows, far = read(settings), far_texts(settings)
    for seed in range(settings.seed, settings.seed + DRAWS):
        rng = np.random.default_rng(seed)
        is_drawn = np.isin(rows[:, 1], rng.choice(np.unique(rows[:, 1]), CLASSES, replace=False))
        is_test = rows[:, 2] == "test"
        train, test, others = rows[is_drawn & ~is_test], rows[is_drawn & is_test], rows[~is_drawn & is_test, 0]
        classifier = TextClassifier().fit(train[:, 0], train[:, 1])
        yield "accuracy", classifier.score(test[:, 0], test[:, 1])
        yield from let_through(classifier.predictor_, test[:, 0], {"other_intents": others} | far)

        for _ in range(SPLITS):
            known, new = np.array_split(rng.permutation(test), 2)
            examples, unseen, _ = np.split(rng.permutation(others), [OFF_TOPIC_ROWS, 2 * OFF_TOPIC_ROWS])
            for name, given in (("without", examples[:0]), ("with", examples)):
                labels = answers(classifier, known, 0.95, given, np.r_[new[:, 0], unseen])
                answered, is_right = np.not_equal(labels, None), labels[: len(new)] == new[:, 1]
                yield f"coverage_{name}_off_topic", answered[: len(new)].mean()
                yield f"other_intents_answered_{name}_off_topic", answered[len(new) :].mean()
                if answered.any():
                    yield f"precision_{name}_off_topic", is_right.sum() / answered.sum()


def whole(settings: Settings) -> Figures:
    """A large set's held-out rows are split again and again, into rows to calibrate on and new ones."""
    rows, rng = read(settings), np.random.default_rng(settings.seed)
    is_large = len(rows) >= 2 * HELD_OUT_ROWS
    held_out, train = np.split(rows, [HELD_OUT_ROWS if is_large else len(rows) // 5])
    classifier = TextClassifier().fit(train[:, 0], train[:, 1])
    yield "accuracy", classifier.score(held_out[:, 0], held_out[:, 1])
    yield from let_through(classifier.predictor_, held_out[:, 0], far_texts(settings))
    for _ in range(SPLITS if is_large else 0):
        known, new = np.split(rng.permutation(held_out), [CALIBRATION_ROWS])
        labels = answers(classifier, known, 0.99, known[:0, 0], new[:, 0])
        answered = np.not_equal(labels, None)
        yield "coverage", answered.mean()
        if answered.any():
            yield "precision", np.mean(labels[answered] == new[answered, 1])


def run_trial(name: str, *overrides: str) -> None:
    settings, figures = compose_settings(list(overrides)), defaultdict(list)
    for figure, value in {"intents": intents, "whole": whole}[name](settings):
        figures[figure].append(float(value))
    with whole_folder(Path(settings.output)) as output:
        write_json(output / "figures.json", figures)


def summarise() -> None:
    lines: list[tuple[object, ...]] = [("trial", "figure", "count", "mean", "min", "max")]
    for path in sorted(Path("outputs/abstaining").glob("*/figures.json")):
        for figure, values in read_json(path).items():
            statistics = (round(statistic(values), 4) for statistic in (fmean, min, max))
            lines.append((path.parent.name, figure, len(values), *statistics))
    write_csv(Path("pipelines/abstaining/results.csv"), lines, "utf-8", "\n")


if __name__ == "__main__":
    with console.command():
        summarise() if sys.argv[1] == "summary" else run_trial(*sys.argv[1:])
