import gc
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import textcnn

from helpers import keyword_rows

FRAME = pd.DataFrame(keyword_rows({10: 45, 2: 45}), columns=["text", "label"], index=range(500, 590))
SMALL = textcnn.TextClassifier(
    maps=16, lr=0.02, max_epochs=4, batch_size=8, embedding="rand", overrides=["embedding.dim=16"]
)


def test_fits_silently_and_keeps_the_labels_type(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotFittedError):
        SMALL.predict(["text"])
    fitted = clone(SMALL).fit(FRAME.text, FRAME.label.astype("Int64"))
    assert is_classifier(fitted)
    assert fitted.classes_.dtype == np.int64
    assert fitted.classes_.tolist() == [2, 10]
    assert pickle.loads(pickle.dumps(fitted)).predict(["keya", "keyb"]).tolist() == [10, 2]
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    fitted.save("~/model")
    assert textcnn.load("model").predict(["keya", "keyb"]).tolist() == [10, 2]
    assert textcnn.load("model").explain("keya", 2).label == 2
    np.testing.assert_allclose(
        textcnn.load("model").predict_proba(FRAME.text), fitted.predict_proba(FRAME[["text"]]), atol=1e-6
    )
    fitted.save("model")  # A notebook's cell may run twice.


def test_a_fit_leaves_no_network_or_optimizer_in_memory():
    import torch

    from textcnn.models.network import Network

    def in_memory():
        return {thing for thing in gc.get_objects() if issubclass(type(thing), Network | torch.optim.Optimizer)}

    texts, labels = zip(*keyword_rows({"a": 10, "b": 10}), strict=True)
    of_other_tests = in_memory()
    for kernels in ("trainer.kernels=true", "trainer.kernels=false"):
        textcnn.TextClassifier(max_epochs=1, overrides=["embedding=rand", kernels]).fit(texts, labels)
        assert in_memory() == of_other_tests


def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame.text.str.upper()), SMALL)
    assert cross_val_score(pipeline, FRAME, FRAME.label, cv=2, scoring="roc_auc").min() > 0.95
    search = GridSearchCV(SMALL, {"lr": np.array([1e-9, 0.02]), "widths": [(1, 2)], "experiment": ["none"]}, cv=2).fit(
        list(FRAME.text), list(FRAME.label)
    )
    assert search.best_params_["lr"] == 0.02


def test_multi_label_as_lists_or_a_matrix():
    matrix = np.random.default_rng(0).integers(0, 2, (300, 2))
    texts = [f"{'red ' * red}{'big ' * big}w{n}" for n, (red, big) in enumerate(matrix)]
    assert clone(SMALL).fit(texts, matrix).predict(["red big w", "w", "big w"]).tolist() == [[1, 1], [0, 0], [0, 1]]
    lists = [text.split()[:-1] for text in texts]
    assert clone(SMALL).fit(texts, lists).score(texts, lists) > 0.98


def test_class_weights_find_a_rare_class():
    # After "maybe", fraud is three times in ten: less likely than ok, but far likelier than usual.
    texts = [f"{'maybe' if n < 100 else 'fine'} w{n}" for n in range(600)]
    labels = ["fraud" if n < 30 else "ok" for n in range(600)]
    settings = {"overrides": ["embedding.dim=16", "embedding.min_count=2"], "batch_size": 32}
    answers = [
        clone(SMALL).set_params(class_weight=w, **settings).fit(texts, labels).predict(["maybe w"])[0]
        for w in (None, "balanced")
    ]
    assert answers == ["ok", "fraud"]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", None], "xy", "Text 1"),
        (["a", "b"], "xx", "classes"),
        (["a", "b"], "xyz", "3 labels"),
        (["a", "b"], ["x", None], "missing"),
    ],
)
def test_bad_input(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        clone(SMALL).fit(texts, list(labels))


def test_a_model_with_integer_labels_works_on_the_command_line(cli):
    clone(SMALL).fit(FRAME.text, FRAME.label).save("model")
    FRAME.to_csv("rows.csv", index=False)
    assert cli("predict", "model", "--text=keya", "--explain").records[0]["label"] == 10
    assert json.loads(cli("evaluate", "model", "rows.csv").out)["accuracy"] == 1


def test_japanese_words_that_differ_by_a_kanji_are_told_apart(tmp_path):
    texts = [f"これは{kanji}です {n}" for n in range(20) for kanji in "機机"]
    clone(SMALL).fit(texts, ["machine", "desk"] * 20).save(tmp_path / "model")
    assert textcnn.load(tmp_path / "model").predict(["機です", "机です"]).tolist() == ["machine", "desk"]


@pytest.mark.parametrize(
    ("override", "rows"),
    [("seed=0", 75), ("protocol.group_copies=false", 90), ("protocol.train_rows=20", 20)],
)
def test_the_protocol_takes_effect(monkeypatch, override, rows):
    def spy(corpus, split, *_):
        seen.append(split)
        raise InterruptedError

    seen = []
    monkeypatch.setattr("textcnn.fitting.learn", spy)
    with pytest.raises(InterruptedError):
        textcnn.TextClassifier(embedding="rand", overrides=[override]).fit(["a", "b", "c", "d"] * 25, [0, 1] * 50)
    [split] = seen
    are_apart = set(split.train % 4).isdisjoint(split.validation % 4)
    assert are_apart == ("group_copies" not in override)
    assert len(split.train) == rows


@pytest.mark.parametrize("override", ["protocol=cv", "protocol.test=0.5", "dataset.group=user", "output=out"])
def test_a_setting_that_would_have_no_effect_is_refused(override):
    with pytest.raises(textcnn.UserError, match="no effect"):
        textcnn.TextClassifier(overrides=[override]).fit(FRAME.text, FRAME.label)


def test_lists_of_flags_are_a_matrix_and_a_lone_label_is_a_list_of_one():
    flags = [[1, 0, 1] if label == 10 else [0, 1, 0] for label in FRAME.label]
    model = clone(SMALL).fit(FRAME.text, flags)
    assert model.predict(["keya", "keyb"]).tolist() == [[1, 0, 1], [0, 1, 0]]
    assert model.score(["keya", "keyb"], [[1, 0, 1], [0, 1, 0]]) == 1
    mixed = ["billing" if label == 10 else ["bug", "login"] for label in FRAME.label]
    assert clone(SMALL).fit(FRAME.text, mixed).classes_.tolist() == ["billing", "bug", "login"]
    with pytest.raises(textcnn.UserError, match="labels are missing"):
        clone(SMALL).fit(FRAME.text, [*mixed[1:], np.nan])


def test_derived_labels_are_not_taken_for_the_column_whose_name_they_bear(cli):
    frame = FRAME.assign(stars=FRAME.label, label=(FRAME.label > 4).astype(int))
    frame.to_csv("rows.csv", index=False)
    for labels in (frame.stars > 4, frame.text.str.contains("keya")):
        clone(SMALL).fit(frame.text, labels.astype(int)).save("model")
        assert json.loads(cli("evaluate", "model", "rows.csv").out)["accuracy"] == 1
