"""A new model against an old one."""

import json
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from markupsafe import escape
from sklearn.metrics import f1_score, precision_recall_fscore_support

import textcnn
from textcnn.cli import main
from textcnn.data.copies import number_copies
from textcnn.evaluation.gate import Candidate, Gate
from textcnn.evaluation.predictions import Predictions
from textcnn.runtime.folder import read_model, write_model
from textcnn.runtime.model import Policy
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.task import MultiLabel, SingleLabel

from helpers import metrics, read_table, write_table


def names(targets):
    rows = [np.flatnonzero(row) for row in targets] if targets.ndim == 2 else targets[:, None]
    return np.fromiter((tuple(sorted(map(str, row))) for row in rows), object)


def compare(truth, old, new, old_classes=None, new_classes=None):
    rows, classes = np.arange(len(truth)), {label for row in names(truth) for label in row}
    task = (MultiLabel if truth.ndim == 2 else SingleLabel)(classes)
    answers = Predictions(task, rows, rows, rows, np.char.add("w", rows.astype(str)), names(truth), names(truth), None)
    old = Candidate("old", old_classes or classes, answers.by(names(old)), rows >= 0)
    new = Candidate("new", new_classes or classes, answers.by(names(new)), rows >= 0)
    return Gate.of(old, new)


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
    assert gate.losses == ["accuracy", "macro-F1"]
    lost, gained = 11 / 202, 1 / 202  # Bonett and Price's interval for paired proportions
    margin = 1.96 * np.sqrt((lost + gained - (lost - gained) ** 2) / 202)
    expected = 1, 0.95, -0.05, gained - lost - margin, gained - lost + margin
    assert gate.scores["accuracy"][:5] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "lost", "gained", "verdict"),
    [
        (400, 0, 0, "same"),
        (400, 5, 1, "same"),
        (400, 6, 0, "worse"),
        (400, 0, 6, "better"),
        (12, 0, 0, "too_few_rows"),
        (12, 3, 0, "too_few_rows"),
        (12, 8, 0, "worse"),
        (2, 0, 2, "too_few_rows"),
        (100, 4, 3, "too_few_rows"),
    ],
)
def test_verdicts(rows, lost, gained, verdict):
    place, truth = np.arange(rows), np.arange(rows) % 2
    old, new = np.where(place >= rows - gained, 1 - truth, truth), np.where(place < lost, 1 - truth, truth)
    assert compare(truth, old, new).verdict == verdict


def test_the_verdict_agrees_with_the_intervals_and_the_p_value():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(150):
        truth = rng.integers(3, size=rng.choice([8, 40, 300]))
        old, new = (np.where(rng.random(len(truth)) < rng.choice([0, 0.02, 0.2]), 0, truth) for _ in range(2))
        summary = compare(truth, old, new, set("012"), set("012")).summary()
        verdict, scores = summary["verdict"], [summary["accuracy"], summary["macro_f1"]]
        assert all(score["low"] <= score["difference"] <= score["high"] for score in scores)
        assert (summary["p_value"] < 0.025) == (summary["accuracy"]["high"] < 0)
        assert verdict == "worse" or all(score["high"] >= 0 for score in scores)
        if verdict in ("same", "too_few_rows"):
            assert all(score["low"] <= 0 for score in scores)
            assert (verdict == "same") == (summary["accuracy"]["low"] > -0.05)
        verdicts.add(verdict)
    assert len(verdicts) == 4


def test_a_gain_in_one_class_is_better():
    truth = np.repeat(np.arange(40), 25)
    old = np.where(np.arange(1000) < 15, np.arange(1000) + 1, truth)
    new = np.where(np.arange(1000) % 70 == 69, truth - 1, truth)
    assert compare(truth, old, new).gains == ["the class '0'"]


def test_p_values_against_every_swap():
    truth, old, new = np.random.default_rng(3).random((3, 9, 3)) < 0.5
    gate = compare(truth, old, new)

    def f1(given):
        hits, sizes = (truth & given).sum(0), truth.sum(0) + given.sum(0)
        return 2 * hits / sizes

    swaps = np.array(list(product((False, True), repeat=9)))[..., None]
    differences = np.array([f1(np.where(swap, old, new)) - f1(np.where(swap, new, old)) for swap in swaps])
    is_as_bad = differences <= differences[0] + 1e-9
    # In a class's test, a disputed row goes the new model's way two times in five.
    chances = np.where(old == new, 0.5, np.where(np.where(swaps, old, new) == truth, 0.4, 0.6)).prod(1)
    by_class = (chances * is_as_bad).sum(0)
    assert [gate.classes[label].p_value for label in "012"] == pytest.approx(by_class)
    assert [gate.classes[label].new_f1 for label in "012"] == pytest.approx(f1_score(truth, new, average=None))


def test_a_new_class_passes_unless_it_takes_anothers_rows():
    truth = np.repeat([0, 1, 2], 40)
    old = np.minimum(truth, 1)
    gate = compare(truth, old, truth, old_classes={"0", "1"})
    assert (gate.losses, gate.classes["2"].status) == ([], "new")
    # The class's F1 stays the same, and accuracy rises.
    assert compare(truth, old, np.repeat([0, 1, 2], [40, 20, 60]), {"0", "1"}).losses[-1] == "the class '1'"


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_new_class_does_not_hide_a_loss_that_is_spread_over_the_old_ones(multilabel):
    truth = np.append(np.repeat(np.arange(20), 10), [20] * 60)
    old, new = np.where(truth == 20, np.arange(260) % 20, truth), truth.copy()
    new[:200:10] = (truth[:200:10] + 1) % 20
    if multilabel:
        truth, old, new = np.eye(21, dtype=bool)[[truth, old, new]]
        old[200:] = False
    gate = compare(truth, old, new, set(map(str, range(20))))
    assert gate.scores["accuracy"].low > 0
    assert gate.losses[-1] == f"{'micro-F1' if multilabel else 'accuracy'} on the old classes"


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
    page = Path("gate/report.html").read_text("utf-8")
    broken = read_table("gate/changes.csv")[0]
    assert int(broken["sheet_row"]) == int(broken["row"]) + 2
    in_order = "Worse than the old", "<b>new</b>", f"<b>{sample_run}</b>", "<table", "Broken", "The new model alone"
    assert [page.index(part) for part in in_order] == sorted(page.index(part) for part in in_order)
    assert f'<td>{broken["sheet_row"]}<td class="text" dir="auto">{escape(broken["text"][1:])}' in page

    assert "needs --against" in cli("evaluate", "new", "test.csv", "--fail-if-worse", ok=False).err
    monkeypatch.setattr(sys, "argv", ["textcnn", *arguments, "--fail-if-worse"])
    with pytest.raises(SystemExit, match="3"):
        main()
    assert json.loads(capsys.readouterr().out)["against"]["worse"]

    write_table("test.csv", [(row["text"], row["label"]) for row in rows[:12]] * 50)
    monkeypatch.setattr(sys, "argv", ["textcnn", "evaluate", "respelled", *arguments[2:], "--fail-if-worse"])
    with pytest.raises(SystemExit, match="4"):
        main()
    assert json.loads(capsys.readouterr().out)["against"]["verdict"] == "too_few_rows"


@pytest.fixture
def held_out(sample_run):
    rows = read_table(sample_run / "predictions.csv")
    return [row["text"] for row in rows], [row["label"] for row in rows]


def test_copies_change_no_interval_of_the_gate_and_narrow_none_of_a_score(sample_run, held_out):
    model = read_model(sample_run)
    new = Predictor(replace(model, output=model.output.shifted(np.float32([-1, 0, 0, 0, 0]))))
    texts, labels = held_out
    once = textcnn.compare(new, sample_run, texts, labels).metrics
    thrice = textcnn.compare(new, sample_run, texts + [text.upper() for text in texts] + texts, labels * 3)
    for key in ("verdict", "accuracy", "macro_f1", "per_class"):
        assert thrice.metrics["against"][key] == once["against"][key]
    assert thrice.metrics["intervals"]["accuracy"] == pytest.approx(once["intervals"]["accuracy"])
    assert "240 of the 360 rows are copies" in repr(thrice)


@pytest.mark.parametrize("name_in_file", ["account", "a=b"])
def test_a_renamed_class_must_be_stated(cli, sample_run, held_out, name_in_file):
    model = read_model(sample_run)
    renamed = replace(model, classes=["a=b", *model.classes[1:]])
    write_model(renamed, Path("renamed"))
    write_model(replace(renamed, output=model.output.shifted(np.float32([0, -99, 0, 0, 0]))), Path("broken"))
    texts, labels = held_out[0], [name_in_file if label == "account" else label for label in held_out[1]]
    write_table("test.csv", zip(texts, labels, strict=True))

    def against(new, *options, ok=True):
        return cli("evaluate", new, "test.csv", "--against", sample_run, *options, ok=ok)

    for new, verdict in (("renamed", "same"), ("broken", "worse")):
        assert "Add --rename account=a=b," in against(new, ok=False).err
        assert json.loads(against(new, "--rename", "account=a=b").out)["against"]["verdict"] == verdict
        assert textcnn.compare(new, sample_run, texts, labels, rename={"account": "a=b"}).verdict == verdict
    classes = json.loads(against("renamed", "--rename=account=account").out)["against"]["per_class"]
    assert (classes["account"]["status"], classes["a=b"]["status"]) == ("dropped", "new")
    assert "has no class 'acount' to rename" in against("renamed", "--rename=acount=a=b", ok=False).err
    assert "new model has no class 'x'" in against("renamed", "--rename=account=x", ok=False).err


def test_a_class_that_was_merged_into_another_must_be_stated(sample_run, held_out):
    model = read_model(sample_run)
    gone, kept = model.classes[:2]
    output = replace(model.output, weight=model.output.weight[1:], bias=model.output.bias[1:])
    merged = Predictor(replace(model, classes=model.classes[1:], output=output, priors=model.priors[1:], scope=None))
    texts, labels = held_out[0], [kept if label == gone else label for label in held_out[1]]
    with pytest.raises(textcnn.UserError, match=f"{gone!r} to {kept!r}"):
        textcnn.compare(merged, sample_run, texts, labels)
    old = textcnn.compare(merged, sample_run, texts, labels, rename={gone: kept}).metrics["against"]["accuracy"]["old"]
    answers = textcnn.load(sample_run).predict(texts)
    assert old == np.mean(np.where(answers == gone, kept, answers) == labels)


def test_a_lost_policy_or_most_of_the_coverage_is_worse(sample_run, held_out):
    def losses(new, old):
        models = (Predictor(replace(read_model(sample_run), policy=policy)) for policy in (new, old))
        result = textcnn.compare(*models, *held_out)
        assert result.verdict == ("worse" if result.metrics["against"]["losses"] else "same")
        return [loss.partition(" (")[0] for loss in result.metrics["against"]["losses"]]

    confidence = textcnn.load(sample_run).classify(held_out[0]).confidence
    wide, narrow = (Policy(0.95, float(np.quantile(confidence, part)), -999) for part in (0.1, 0.7))
    assert losses(wide, wide) == losses(wide, None) == losses(wide, narrow) == []
    assert losses(None, wide) == losses(replace(wide, precision=0.8), wide) == ["the policy"]
    assert losses(narrow, wide) == losses(narrow, None) == ["coverage"]


def test_each_model_reads_its_own_columns(cli, sample_run):
    rows = [("hello", row["text"], row["label"]) for row in read_table(sample_run / "predictions.csv")]
    write_table("test.csv", rows, ("subject", "text", "label"))
    write_model(replace(read_model(sample_run), columns=["subject"]), Path("new"))
    accuracy = json.loads(cli("evaluate", "new", "test.csv", "--against", sample_run).out)["against"]["accuracy"]
    assert (accuracy["old"], accuracy["new"]) == (metrics(sample_run)["accuracy"], 0.2)


def test_names_that_moved_to_other_classes_must_all_be_stated(sample_run):
    model, rows = read_model(sample_run), read_table(sample_run / "predictions.csv")
    old, new = (Predictor(replace(model, classes=list(range(first, first + 5)))) for first in (1, 0))
    texts, labels = [row["text"] for row in rows], [model.classes.index(row["label"]) for row in rows]
    for stated in ({}, {5: 4}):
        with pytest.raises(textcnn.UserError, match=r"(?=.*1=0)(?=.*2=1)(?=.*3=2)(?=.*4=3)(?=.*5=4)"):
            textcnn.compare(new, old, texts, labels, rename=stated)
    comparison = textcnn.compare(new, old, texts, labels, rename={n + 1: n for n in range(5)})
    assert comparison.metrics["against"]["accuracy"]["difference"] == 0
    assert comparison.predictions.label.tolist() == labels
    assert sorted(comparison.per_class.index) == list(range(5))


def test_one_text_column_cannot_stand_for_two_models_that_read_other_columns(cli, sample_run):
    write_model(replace(read_model(sample_run), columns=["title", "body"]), Path("two"))
    arguments = "evaluate", "two", sample_run / "predictions.csv", "--against", sample_run
    assert "Use rows that have those columns" in cli(*arguments, ok=False).err
    cli(*arguments, "--column=text")


@pytest.mark.parametrize(
    "form", ["Order {:03} is late", "At 10:{:02} it broke", "Mail a{}@b.com", "See http://b.com/x{}", "Job 3fa9c1d{}"]
)
def test_a_form_letter_counts_once(form):
    assert len(set(number_copies(map(form.format, range(30)), [["a"]] * 30))) == 1
    assert len(set(number_copies(["Rated 1", "Rated 5", "iPhone 12", "iPhone 13"], [["a"]] * 4))) == 4
    assert len(set(number_copies(["很好@bob", "很差@bob", "http://b.com很好", "http://b.com不行"], [["a"]] * 4))) == 4
