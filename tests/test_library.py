"""Each job as a function, on lists, Series and frames, against its command."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import textcnn
from textcnn.data.sources import SAMPLE

from helpers import SMALL, keyword_rows, metrics, write_table

ROWS = pd.read_csv(SAMPLE)


@pytest.fixture(scope="module")
def held_out(sample_run):
    """Shuffled, so that a position is not an index."""
    return pd.read_csv(sample_run / "predictions.csv")[["text", "label"]].sample(frac=1, random_state=0)


def test_evaluate_gives_the_commands_scores_and_files(cli, sample_run, held_out):
    held_out.to_csv("rows.csv", index=False)
    cli("evaluate", sample_run, "rows.csv", "-o", "command")
    model = textcnn.load(sample_run)
    for given in (sample_run, str(sample_run), model):
        assert textcnn.evaluate(given, held_out.text.tolist(), held_out.label.tolist()).metrics == metrics("command")
    result = textcnn.evaluate(model, held_out, held_out.label)
    assert result.accuracy == model.score(held_out.text, held_out.label) == metrics(sample_run)["accuracy"]
    assert result.predictions.index.tolist() == list(range(120))
    assert result.predictions.predicted.tolist() == model.predict(held_out).tolist()
    assert result.per_class.f1.mean() == pytest.approx(result.macro_f1)

    for _ in range(2):
        result.save("python")
    assert {path.name for path in Path("python").iterdir()} == {path.name for path in Path("command").iterdir()}
    Path("python/predictions.csv").write_text("my corrections", "utf-8")
    with pytest.raises(textcnn.UserError, match="holds edits"):
        result.save("python")


def test_results_show_in_a_notebook_and_restyle_nothing_else(sample_run, held_out):
    texts = "<script>" + held_out.text
    results = [
        textcnn.evaluate(sample_run, texts, held_out.label),
        textcnn.compare(sample_run, sample_run, texts, held_out.label),
        textcnn.inspect([*texts, "<script>", "<script>"], [*held_out.label, "<script>", "a"]),
    ]
    for result in results:
        page = result._repr_html_()
        assert "<table" in page and "&lt;script&gt;" in page
        assert not re.search("<script|<html|<title>[^<]*textcnn", page)
        assert page.startswith("<style>\n.textcnn {")
    assert "<svg" in results[0]._repr_html_()
    assert repr(results[1]).startswith("The same as the old model")
    assert results[1].changes.empty


@pytest.mark.parametrize("form", ["integers", "floats", "lists", "matrix", "frame"])
def test_labels_come_in_any_form_that_fit_takes(form):
    def labelled(seed):
        texts, numbers = zip(*keyword_rows({0: 60, 1: 60, 2: 60}, seed), strict=True)
        matrix = np.eye(3, dtype=int)[list(numbers)]
        matrix[:60, 1] = 1
        forms = {
            "integers": np.array(numbers) * 5,
            "floats": pd.Series(numbers, dtype=float),
            "lists": [np.flatnonzero(row).tolist() for row in matrix],
            "matrix": matrix,
            "frame": pd.DataFrame(matrix, columns=["x", "y", "z"]),
        }
        return list(texts), forms[form]

    model = textcnn.TextClassifier(overrides=SMALL[:-2], max_epochs=15).fit(*labelled(0))
    assert textcnn.evaluate(model, *labelled(1)).accuracy == model.score(*labelled(1)) > 0.95
    assert textcnn.compare(model, model, *labelled(1)).verdict == "same"
    assert textcnn.calibrate(model, *labelled(1), precision=0.9).policy.precision == 0.9
    assert not model.predictor_.policy
    assert sum(textcnn.inspect(*labelled(1)).facts["classes"].values()) in (180, 240)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["bug"], "2 texts but 1 labels"),
        (["a"], [None], "labels are missing"),
        (["a"], "label", "not the name of a column"),
        ([], [], "no texts"),
        ([3], ["bug"], "not a string"),
        (["a"], ["nothing"], "not the model's"),
        (["a"], [["bug", "billing"]], "has 2 labels"),
    ],
)
def test_bad_rows_are_refused(sample_run, texts, labels, message):
    for job in (textcnn.evaluate, textcnn.calibrate):
        with pytest.raises(textcnn.UserError, match=message):
            job(sample_run, texts, labels)


def test_what_is_no_model_is_refused():
    for model in (textcnn.TextClassifier(), None, "nowhere"):
        with pytest.raises(textcnn.UserError, match="folder"):
            textcnn.suggest(model, ["a"])


def test_audit_is_indexed_by_position_and_keeps_the_labels_type():
    rows = pd.DataFrame(keyword_rows({10: 50, 20: 50, 30: 50}), columns=["text", "label"]).sample(
        frac=1, random_state=0
    )
    true = rows.label.iloc[[3, 70]].tolist()
    rows.iloc[[3, 70], 1] = [label % 30 + 10 for label in true]
    found = textcnn.audit(rows.text, rows.label, [*SMALL, "protocol.folds=3", "trainer.max_epochs=8"])
    assert found[:2].sort_index().likelier_label.to_dict() == dict(zip([3, 70], true, strict=True))
    assert found.sort_index()[["text", "label"]].values.tolist() == rows.values.tolist()
    assert found.suspicion.is_monotonic_decreasing


def test_suggest_picks_what_the_command_does(cli, sample_run):
    pool = ROWS.sample(300, random_state=0)[["text"]]
    pool.to_csv("pool.csv", index=False)
    pool[:100].to_csv("done.csv", index=False)
    cli("suggest", sample_run, "pool.csv", "-n=20", "--exclude=done.csv", "-o", "next.csv")
    picks = textcnn.suggest(sample_run, pool, n=20, exclude=pool.text[:100])
    assert picks.text.tolist() == pool.text.iloc[picks.index].tolist() == pd.read_csv("next.csv").text.tolist()
    assert picks.predicted.tolist() == textcnn.load(sample_run).predict(picks.text).tolist()
    assert textcnn.suggest(sample_run, ["", " "]).empty


def test_inspect_gives_the_commands_facts_and_counts_what_is_missing(cli):
    facts = textcnn.inspect(ROWS.text, ROWS.label).facts
    assert facts.items() <= json.loads(cli("inspect", SAMPLE, "--json").out).items()
    result = textcnn.inspect(pd.Series(["a", None, "b", "A!"]), [1, 2, np.nan, 2])
    assert result.facts["skipped"] == {"without a text": [1], "without a label": [2]}
    assert (result.facts["classes"], result.facts["conflicts"]) == ({"1": 1, "2": 1}, 1)
    assert "positions 2" in repr(result)


def test_exporting_twice_keeps_only_an_example_that_was_edited(sample_run, tmp_path):
    for model in (sample_run, Path(__file__).with_name("inference") / "stored/v1-multilabel-pinyin"):
        files = textcnn.export_onnx(model, tmp_path / "m.onnx")
    assert tmp_path / "m.onnx" in files
    assert not list(tmp_path.glob("m_example.*.py"))
    (tmp_path / "m_example.py").write_text("mine", "utf-8")
    textcnn.export_onnx(sample_run, tmp_path / "m.onnx")
    assert (tmp_path / "m_example.1.py").read_text("utf-8") == "mine"


def test_evaluate_takes_the_label_column_that_the_model_was_trained_on(cli):
    rows = [(text, label, "ba"[label == "b"]) for text, label in keyword_rows({"a": 40, "b": 40})]
    write_table("train.csv", rows, ("text", "queue", "label"))
    cli("train", "train.csv", "dataset.label=queue", *SMALL, "tracking=none", "trainer.max_epochs=10", "output=out")
    assert json.loads(cli("evaluate", "out", "train.csv").out)["accuracy"] > 0.9
    assert json.loads(cli("evaluate", "out", "train.csv", "--label=label").out)["accuracy"] < 0.1
