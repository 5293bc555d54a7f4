"""A new model against an old one."""

import json
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from textcnn.cli import main
from textcnn.evaluation.gate import compare_models
from textcnn.evaluation.predictions import Predictions
from textcnn.runtime.folder import read_model, write_model

from helpers import metrics, read_table, write_table


def names(targets):
    rows = [np.flatnonzero(row) for row in targets] if targets.ndim == 2 else targets[:, None]
    return np.fromiter((tuple(sorted(map(str, row))) for row in rows), object)


def compare(truth, old, new, old_classes=None, new_classes=None):
    rows, classes = np.arange(len(truth)), {label for row in names(truth) for label in row}
    answers = Predictions(truth.ndim == 2, rows, rows, rows.astype(str), names(truth), names(truth), None)
    old, new = (answers.by(names(each)) for each in (old, new))
    return compare_models(old, new, old_classes or classes, new_classes or classes)


def two_seeds(rng, classes, rows_a_class):
    """They share most of their mistakes, and each has its own leaning towards each class."""
    truth = np.repeat(np.arange(classes), rows_a_class)
    shared = rng.normal(size=(len(truth), classes)) + 3.5 * np.eye(classes)[truth]
    logits = [shared + 0.3 * rng.normal(size=shared.shape) + 0.2 * rng.normal(size=classes) for _ in range(2)]
    return truth, *logits


@pytest.mark.parametrize(("classes", "rows", "multilabel"), [(20, 40, False), (50, 20, False), (10, 50, True)])
def test_two_seeds_pass_and_a_lost_class_fails(classes, rows, multilabel):
    rng, passed = np.random.default_rng(0), []
    decide = (lambda logits: logits > 2) if multilabel else (lambda logits: logits.argmax(1))
    for trial in range(20):
        truth, old, new = two_seeds(rng, classes, rows)
        truth = np.eye(classes, dtype=bool)[truth] if multilabel else truth
        passed.append(not compare(truth, decide(old), decide(new)).losses)
        if trial < 3:
            new[:, trial] = -np.inf
            assert f"the class '{trial}'" in compare(truth, decide(old), decide(new)).losses
    assert np.mean(passed) >= 0.9


def test_a_loss_that_is_spread_over_the_classes_fails():
    truth = np.repeat(np.arange(20), 10)
    gate = compare(truth, truth, np.where(np.arange(200) % 20, truth, truth + 1))
    assert (gate.losses, gate.p_value) == (["accuracy"], pytest.approx(0.5**10))
    margin = 1.96 * np.sqrt(10 + 1 - 10**2 / 200) / 200  # Wald's for paired shares, with one more changed row
    assert gate.scores["accuracy"] == pytest.approx((1, 0.95, -0.05, -0.05 - margin, -0.05 + margin), abs=1e-5)
    few = compare(truth, truth, np.where(np.arange(200) % 50, truth, truth + 1))
    assert (few.losses, few.scores["accuracy"].high > 0) == ([], True)


def test_p_values_against_every_swap():
    truth, old, new = np.random.default_rng(3).random((3, 9, 3)) < 0.5
    gate = compare(truth, old, new)

    def f1(given):
        hits, sizes = (truth & given).sum(0), truth.sum(0) + given.sum(0)
        return 2 * np.append(hits / sizes, hits.sum() / sizes.sum())

    swaps = np.array(list(product((False, True), repeat=9)))[..., None]
    differences = np.array([f1(np.where(swap, old, new)) - f1(np.where(swap, new, old)) for swap in swaps])
    is_as_bad = differences <= differences[0] + 1e-9
    # In a class's test, a disputed row goes the new model's way two times in five.
    chances = np.where(old == new, 0.5, np.where(np.where(swaps, old, new) == truth, 0.4, 0.6)).prod(1)
    by_class, micro = (chances * is_as_bad[:, :3]).sum(0), is_as_bad[:, 3].mean()
    assert [gate.classes[label].p_value for label in "012"] == pytest.approx(by_class)
    assert gate.p_value == pytest.approx(micro, abs=0.01)
    assert [gate.classes[label].new_f1 for label in "012"] == pytest.approx(f1_score(truth, new, average=None))


def test_a_new_class_passes_unless_it_takes_anothers_rows():
    truth = np.repeat([0, 1, 2], 40)
    old = np.minimum(truth, 1)
    gate = compare(truth, old, truth, old_classes={"0", "1"})
    assert (gate.losses, gate.classes["2"].status) == ([], "new")
    # The class's F1 stays the same, and accuracy rises.
    assert compare(truth, old, np.repeat([0, 1, 2], [40, 20, 60]), {"0", "1"}).losses == ["the class '1'"]


def test_a_dropped_class_fails_however_few_its_rows():
    truth = np.repeat([0, 1, 2], [40, 40, 1])
    assert compare(truth, truth, truth % 2, new_classes={"0", "1"}).losses == ["the class '2'"]
    assert not compare(truth[:80], truth[:80], truth[:80], {"0", "1", "2"}).losses


def test_the_command(cli, sample_run, monkeypatch, capsys):
    rows = read_table(sample_run / "predictions.csv")
    labels, before = ([row[key] for row in rows] for key in ("label", "predicted"))
    write_table("test.csv", [(f"={row['text']}", row["label"]) for row in rows])
    scores = metrics(sample_run)["per_class"]
    expected = np.transpose(precision_recall_fscore_support(labels, before))
    assert np.array([list(scores[label].values()) for label in sorted(scores)]) == pytest.approx(expected)

    model = read_model(sample_run)
    write_model(replace(model, classes=[label.upper() for label in model.classes]), Path("respelled"))
    same = json.loads(cli("evaluate", sample_run, "test.csv", "--against=respelled", "--fail-if-worse").out)["against"]
    assert (same["worse"], same["accuracy"]["difference"], sum(same["changed_rows"].values())) == (False, 0, 0)

    write_model(replace(model, output=model.output.shifted(np.float32([-99, 0, 0, 0, 0]))), Path("new"))
    arguments = ["evaluate", "new", "test.csv", "--against", str(sample_run)]
    assert "the class 'account'" in cli(*arguments, "-o", "gate").err
    changed = [int(row["row"]) for row in read_table("gate/changes.csv")]
    answers = zip(*(read_table(f"{run}/predictions.csv") for run in ("gate", sample_run)), strict=True)
    assert sorted(changed) == [n for n, (new, old) in enumerate(answers) if new["predicted"] != old["predicted"]]
    assert all(row["text"].startswith("'=") for row in read_table("gate/changes.csv"))
    assert "Worse beyond noise" in Path("gate/report.html").read_text("utf-8")

    assert "needs --against" in cli("evaluate", "new", "test.csv", "--fail-if-worse", ok=False).err
    monkeypatch.setattr(sys, "argv", ["textcnn", *arguments, "--fail-if-worse"])
    with pytest.raises(SystemExit, match="3"):
        main()
    assert json.loads(capsys.readouterr().out)["against"]["worse"]


def test_each_model_reads_its_own_columns(cli, sample_run):
    rows = [("hello", row["text"], row["label"]) for row in read_table(sample_run / "predictions.csv")]
    write_table("test.csv", rows, ("subject", "text", "label"))
    write_model(replace(read_model(sample_run), columns=["subject"]), Path("new"))
    accuracy = json.loads(cli("evaluate", "new", "test.csv", "--against", sample_run).out)["against"]["accuracy"]
    assert (accuracy["old"], accuracy["new"]) == (metrics(sample_run)["accuracy"], 0.2)
