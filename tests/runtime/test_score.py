"""`Predictor.score`, and the forms that labels come in."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import textcnn
from textcnn.runtime.folder import read_model
from textcnn.runtime.inputs import as_labels

from helpers import ROOT

STORED = ROOT / "tests/inference/stored"
TEXTS = ["I forgot my password", "where is my parcel?"]


@pytest.fixture(scope="module")
def model():
    return textcnn.Predictor(read_model(STORED / "v4-compressed"))


def test_it_is_the_weighted_accuracy(model):
    assert model.score(TEXTS, ["account", "delivery"]) == 1
    assert model.score(pd.DataFrame({"text": TEXTS}), pd.Series(["account", "no such class"], [9, 3])) == 0.5
    assert model.score(iter(TEXTS), ["account", "billing"], sample_weight=[3, 1]) == 0.75


def test_an_abstention_is_not_right():
    careful, texts = textcnn.Predictor(read_model(STORED / "v4-policy")), ["keya w1 w2 w3 w4 w5", "zzzq"]
    assert careful.score(texts, careful.classify(texts).best) == 0.5


def test_all_of_a_texts_labels_must_be_right(model):
    several = textcnn.Predictor(replace(model.saved, thresholds=[0, 0, 2, 2, 2]))
    first, second = several.classes_[:2]
    assert several.score(TEXTS, [[second, first], [first]]) == 0.5
    assert several.score(TEXTS, np.array([[1, 1, 0, 0, 0], [1, 1, 1, 0, 0]])) == 0.5


@pytest.mark.parametrize(
    ("texts", "labels", "weights", "cause"),
    [
        ([], [], None, "no texts"),
        (TEXTS, ["account"], None, "2 texts but 1 labels"),
        (TEXTS, "label", None, "name of a column"),
        (TEXTS, ["account", None], None, "missing"),
        (TEXTS, pd.Series([1, None], dtype="Int64"), None, "missing"),
        (TEXTS, np.eye(2), None, "5 columns"),
        (TEXTS, np.full((2, 5), 0.3), None, "only 0 and 1"),
        *((TEXTS, ["a", "b"], weights, "sample_weight") for weights in ([1], [0, 0], [2, -1], [1, np.nan])),
    ],
)
def test_a_mistake_is_named(model, texts, labels, weights, cause):
    with pytest.raises(textcnn.UserError, match=cause):
        model.score(texts, labels, weights)


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (np.array([1.0, 3.0]), [1, 2], [("1",), ("3",)]),
        (pd.Series([1.0, 2.0]), ["1", "2"], [("1",), ("2",)]),
        ([1.0, 2.5], ["1.0", "2.5"], [("1.0",), ("2.5",)]),
        (pd.Series([True, False]), ["FALSE", "TRUE"], [("TRUE",), ("FALSE",)]),
        ([1, 0], [False, True], [("True",), ("False",)]),
        (["None", "nan"], ["a", "b"], [("None",), ("nan",)]),
        (pd.DataFrame({"label": ["a", "b"]}), ["a", "b"], [("a",), ("b",)]),
        (pa.array([["a", "b", "a"], []]), ["a", "b"], [("a", "b"), ()]),
        ([frozenset("a"), ("b",)], ["a", "b"], [("a",), ("b",)]),
        (pd.DataFrame({"b": [1, 0], "a": [0, 1]}), ["a", "b"], [("b",), ("a",)]),
        (pd.DataFrame(np.eye(2)), [1, 2], [("1",), ("2",)]),
        (sparse.csr_matrix([[1, 1], [0, 0]]), ["a", "b"], [("a", "b"), ()]),
    ],
)
def test_labels_find_their_classes(labels, classes, expected):
    assert as_labels(labels, classes) == expected
