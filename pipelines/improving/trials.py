"""`python pipelines/improving/trials.py TRIAL OVERRIDE...`: how well audit, suggest or the gate does its job.

A draw is 20 of the dataset's classes. The commands run on files, as a user runs them. `summary` writes the table.
"""

import csv
import io
import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from textcnn import TextClassifier, cli, console
from textcnn.config.compose import compose_settings
from textcnn.data.files.spreadsheet import write_csv
from textcnn.data.rows import Row
from textcnn.data.sources import read_dataset
from textcnn.runtime.files import read_json, whole_folder, write_json

log = logging.getLogger("textcnn.improving")

CLASSES, DRAWS = 20, 3
WRONG_SHARE = 0.05
FIRST_ROWS_A_CLASS, PICKS, RANDOM_PICKS = 5, 100, 2
SEEDS, ROWS_LEFT = 5, 2

Figures = Iterator[tuple[str, float]]


class Draw(NamedTuple):
    train: np.ndarray  # [rows, 2]: texts and labels, shuffled
    test: np.ndarray
    rng: np.random.Generator


def draw_classes(rows: list[Row], seed: int) -> Draw:
    rng = np.random.default_rng(seed)
    classes = rng.choice(sorted({row.labels[0] for row in rows}), CLASSES, replace=False).tolist()
    train, test = (
        np.array([(row.text, *row.labels) for row in rows if row.part == part and row.labels[0] in classes], object)
        for part in ("train", "test")
    )
    return Draw(rng.permutation(train), test, rng)


def command(line: str) -> str:
    """What `textcnn LINE` prints. It runs in this process, which has imported torch already."""
    sys.argv = ["textcnn", *line.split()]
    with redirect_stdout(io.StringIO()) as printed:
        cli.main()
    return printed.getvalue()


def write_rows(name: str, rows: np.ndarray) -> None:
    write_csv(Path(name), [("id", "text", "label")[: 1 + rows.shape[1]], *((n, *row) for n, row in enumerate(rows))])


def read_ids(name: str) -> list[int]:
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return [int(row["id"]) for row in csv.DictReader(file)]


def audit(draw: Draw) -> Figures:
    """Each of k rows gets another class at random."""
    rows = draw.train.copy()
    classes, planted = np.unique(rows[:, 1]), round(WRONG_SHARE * len(rows))
    wrong = draw.rng.choice(len(rows), planted, replace=False)
    for n in wrong:
        rows[n, 1] = draw.rng.choice(classes[classes != rows[n, 1]])
    write_rows("rows.csv", rows)
    command("audit rows.csv -o suspects.csv")
    yield "planted_in_top_k", np.isin(read_ids("suspects.csv")[:planted], wrong).mean()


def suggest(draw: Draw) -> Figures:
    """Test accuracy, before and after more rows are labelled."""
    labels = draw.train[:, 1]
    chosen = np.concatenate([np.flatnonzero(labels == label)[:FIRST_ROWS_A_CLASS] for label in np.unique(labels)])
    first, pool = draw.train[chosen], np.delete(draw.train, chosen, 0)

    def accuracy_with(picks: np.ndarray) -> float:
        return TextClassifier().fit(*np.concatenate((first, picks)).T).score(*draw.test.T)

    model = TextClassifier().fit(*first.T)
    model.save("model")
    write_rows("pool.csv", pool[:, :1])
    command(f"suggest model pool.csv -n {PICKS} -o next.csv")
    suggested = accuracy_with(pool[read_ids("next.csv")])
    random = fmean(accuracy_with(draw.rng.choice(pool, PICKS, replace=False)) for _ in range(RANDOM_PICKS))
    yield from {"before": model.score(*draw.test.T), "random": random, "suggested": suggested}.items()
    yield "gain", suggested - random


def gate(draw: Draw) -> Figures:
    """Every seed against every other, and against each a model that had few rows of one class."""

    def passes(new: object, old: object) -> bool:
        return not json.loads(command(f"evaluate model-{new} test.csv --against model-{old}"))["against"]["worse"]

    def train(rows: np.ndarray, seed: int, name: object) -> None:
        write_rows("rows.csv", rows)
        command(f"train rows.csv seed={seed} output=model-{name} tracking=none tfidf_baseline=false")

    write_rows("test.csv", draw.test)
    for seed in range(SEEDS):  # A seed also decides which fifth of the rows is held out.
        train(draw.train, seed, seed)
    removed = np.flatnonzero(draw.train[:, 1] == draw.train[0, 1])[ROWS_LEFT:]
    train(np.delete(draw.train, removed, 0), 0, "starved")
    yield "seeds_pass", fmean(passes(*pair) for pair in permutations(range(SEEDS), 2))
    yield "starved_class_fails", fmean(not passes("starved", seed) for seed in range(SEEDS))


TRIALS = {"audit": (audit, DRAWS), "suggest": (suggest, DRAWS), "gate": (gate, 1)}


def run_trial(name: str, *overrides: str) -> None:
    trial, draws = TRIALS[name]
    settings = compose_settings(list(overrides))
    rows = read_dataset(settings.dataset).rows
    figures: dict[str, list[float]] = {}
    for seed in range(settings.seed, settings.seed + draws):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for figure, value in trial(draw_classes(rows, seed)):
                log.info("%s, draw %d, %s: %.4f", name, seed, figure, value)
                figures.setdefault(figure, []).append(float(value))
    with whole_folder(Path(settings.output)) as output:
        write_json(output / "figures.json", figures)


def summarise() -> None:
    lines: list[tuple[object, ...]] = [("trial", "figure", "draws", "mean", "min", "max")]
    for name in TRIALS:
        for figure, values in read_json(Path("outputs/improving", name, "figures.json")).items():
            lines.append((name, figure, len(values), *(round(each(values), 4) for each in (fmean, min, max))))
    write_csv(Path("pipelines/improving/results.csv"), lines, "utf-8", "\n")


if __name__ == "__main__":
    with console.command():
        summarise() if sys.argv[1] == "summary" else run_trial(*sys.argv[1:])
