"""Weights of rows and of classes, and class probabilities as labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import textcnn

from helpers import QUICK, keyword_rows, metrics, weights, write_table

TEXTS, LABELS = map(list, zip(*keyword_rows({"a": 30, "b": 30}), strict=True))
UNEVEN = np.random.default_rng(0).uniform(0.2, 5, len(TEXTS))
ONE_FIT = ["embedding.dim=16", "trainer.refit=false"]
SMALL = textcnn.TextClassifier(maps=8, lr=0.02, max_epochs=3, batch_size=16, embedding="rand", overrides=ONE_FIT)

# After "maybe", three rows in ten are fraud. Those weigh ten times as much.
DOUBTFUL = [f"{'maybe' if n < 200 else 'fine'} w{n}" for n in range(400)]
VERDICTS = ["fraud" if n < 60 else "ok" for n in range(400)]
HEAVY = np.where(np.array(VERDICTS) == "fraud", 10, 1)


def small(*overrides, **parameters):
    return clone(SMALL).set_params(overrides=[*ONE_FIT, *overrides], **parameters)


def files(model, folder):
    model.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_the_ratios_of_weights_matter_and_a_row_of_none_is_absent(tmp_path):
    def fitted(sample_weight, texts=TEXTS, labels=LABELS):
        return files(small().fit(texts, labels, sample_weight=sample_weight), tmp_path / "model")

    assert fitted(None) == fitted([1] * 60) == fitted([0.3] * 60) != (uneven := fitted(UNEVEN))
    assert fitted(UNEVEN * 1e-9) == uneven
    assert fitted([0, 0, *UNEVEN], ["secret one", "secret two", *TEXTS], ["c", "a", *LABELS]) == uneven


@pytest.mark.parametrize("path", ["model.ngrams=true", "model.ngrams=false", "trainer.kernels=false"])
def test_heavy_rows_win(path):
    model = small(path)
    assert model.fit(DOUBTFUL, VERDICTS).predict(["maybe", "fine"]).tolist() == ["ok", "ok"]
    model.fit(DOUBTFUL, VERDICTS, sample_weight=HEAVY)
    assert model.predict_proba(["maybe", "fine"])[:, 0] == pytest.approx([600 / 740, 0], abs=0.15)
    assert model.predictor_.saved.priors[0] == pytest.approx(600 / 940, abs=0.01)


def test_heavy_rows_win_under_multi_label():
    labels = [[verdict] if verdict == "fraud" else ["ok", "paid"] for verdict in VERDICTS]
    assert small().fit(DOUBTFUL, labels, sample_weight=HEAVY).predict(["maybe"]).tolist() == [["fraud"]]


@pytest.mark.parametrize(
    ("sample_weight", "message"),
    [
        ([1, 1], "shape"),
        ([1, -1, 1], "-1.0 for text 1"),
        ([1, 1, None], "nan for text 2"),
        ([np.inf, 1, 1], "finite"),
        ([0, 0, 0], "zero"),
        (["heavy", 1, 1], "numbers"),
        ([1, 0, 1], "classes"),
    ],
)
def test_bad_weights(sample_weight, message):
    with pytest.raises(textcnn.UserError, match=message):
        small().fit(["a", "b", "c"], ["x", "y", "x"], sample_weight=sample_weight)


def test_a_dict_of_class_weights():
    numbers = [int(verdict == "ok") for verdict in VERDICTS]
    assert small(class_weight={0: 10}).fit(DOUBTFUL, numbers).predict(["maybe", "fine"]).tolist() == [0, 1]
    flags = np.array(numbers, bool)
    assert small(class_weight={0: 10}).fit(DOUBTFUL, flags).predict(["maybe", "fine"]).tolist() == [False, True]
    with pytest.raises(textcnn.UserError, match="name 'spam'"):
        small(class_weight={"spam": 3}).fit(TEXTS, LABELS)


def test_a_column_of_weights(cli):
    rows, header = list(zip(DOUBTFUL, VERDICTS, HEAVY, strict=True)), ("text", "verdict", "cost")
    write_table("test.csv", [("maybe", "fraud"), ("fine", "ok")], header[:2])
    job = "dataset.label=verdict", "dataset.weight=cost", "dataset.test_path=test.csv", *QUICK
    cli("train", write_table("rows.csv", rows, header), *job, "output=out")
    assert metrics("out")["accuracy"] == metrics("out")["baselines"]["tfidf"]["accuracy"] == 1
    assert list(textcnn.load("out").saved.label_columns) == ["verdict"]

    result = cli("train", write_table("more.csv", [("secret", "other", 0), *rows], header), *job, "output=more")
    assert "neither trained on nor scored: 1" in result.err
    assert weights("more") == weights("out")
    assert b"secret" not in Path("more/model/vocabulary.json").read_bytes()


def test_class_probabilities_are_soft_targets():
    truth = pd.DataFrame([(0.7, 0.2, 0.1)] * 200 + [(0.1, 0.3, 0.6)] * 200, columns=["z", "m", "a"])
    model = small().fit(DOUBTFUL, truth)
    assert model.predict(["maybe", "fine"]).tolist() == ["z", "a"]
    np.testing.assert_allclose(model.predict_proba(["maybe", "fine"]), truth.iloc[[0, -1]], atol=0.12)
    assert model.score(DOUBTFUL, truth[["a", "z", "m"]]) == model.score(DOUBTFUL, truth.idxmax(axis=1)) == 1
    assert textcnn.evaluate(model, DOUBTFUL, truth).accuracy == 1


@pytest.mark.parametrize(
    "labels", [np.array([[0.5, 0.5], row]) for row in ([0.9, 0.9], [1.5, -0.5], [np.nan, 1])] + [[[0.3, 0.7], [1, 0]]]
)
def test_what_is_neither_labels_nor_a_matrix_of_probabilities_is_refused(labels):
    with pytest.raises(textcnn.UserError, match="probabilities"):
        small().fit(["a", "b"], labels)


def test_scikit_learn_passes_the_weights_on():
    texts, labels, fraud = np.array(DOUBTFUL), np.array(VERDICTS), ["fraud"]
    folds = [(rows := np.arange(400), rows[:60])]
    assert cross_val_score(SMALL, texts, labels, cv=folds, params={"sample_weight": HEAVY}) == 1
    pipeline = make_pipeline(SMALL)
    search = GridSearchCV(pipeline, {"textclassifier__class_weight": [{"ok": 10}, None]}, cv=folds)
    assert search.fit(texts, labels, textclassifier__sample_weight=HEAVY).predict(["maybe"]).tolist() == fraud
    calibrated = CalibratedClassifierCV(SMALL, cv=2).fit(texts, labels, sample_weight=HEAVY)
    assert calibrated.predict(["maybe"]).tolist() == fraud


def test_a_fitted_estimator_offers_what_a_loaded_model_does():
    model, texts = small().fit(TEXTS, pd.Series(LABELS, name="topic")), ["keya", "keyb"]
    assert model.predictor_.saved.label_columns == ["topic"]
    assert model.classify(texts).labels.tolist() == [model.explain(text).label for text in texts] == ["a", "b"]
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(model.decision_function(texts), np.log(probabilities[:, 1] / probabilities[:, 0]))
    assert model.predictor_.decision_function(texts).shape == (2, 2)
