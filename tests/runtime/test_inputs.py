"""Tables as input, and texts that say nothing."""

import runpy
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import textcnn

from helpers import QUICK, keyword_rows, read_table, write_table

SMALL = {"experiment": "none", "maps": 8, "lr": 0.02, "max_epochs": 5, "batch_size": 8}


@pytest.fixture(scope="module")
def two_columns():
    texts, labels = zip(*keyword_rows({"a": 20, "b": 20}), strict=True)
    table = pd.DataFrame([text.split(" ", 1) for text in texts], columns=["Subject", "Body"]).assign(label=labels)
    overrides = ["embedding.dim=8", "dataset.text=[Subject,Body]"]
    return textcnn.TextClassifier(overrides=overrides, **SMALL).fit(table, labels).predictor_


COLUMNS = {"id": [1, 2, 3], "body": ["w1 w2", "w3", None], "Subject": ["keya", None, "keyb"]}


@pytest.mark.parametrize(
    "table", [COLUMNS, pd.DataFrame(COLUMNS, [7, 7, 2]), pa.table(COLUMNS), pa.table(COLUMNS).to_pylist()], ids=type
)
def test_a_table_gives_the_columns_of_training(two_columns, table):
    expected = two_columns.predict_proba(["keya w1 w2", "w3", "keyb"])
    np.testing.assert_allclose(two_columns.predict_proba(table), expected)


@pytest.mark.parametrize("columns", [["Subject"], ["Subject", "id"], ["Subject", "text"], ["a", "b"]])
def test_a_table_that_lacks_one_is_refused(two_columns, columns):
    with pytest.raises(textcnn.UserError, match="'Subject', 'Body'"):
        two_columns.predict({name: ["keya"] for name in columns})


def test_a_lone_column_or_text_stands_for_all(two_columns):
    expected = two_columns.predict_proba(["keya 好"])
    for table in ({"message": ["keya 好"]}, {"id": [1], "text": ["keya 好"]}, pa.table({"text": ["keya 好".encode()]})):
        np.testing.assert_allclose(two_columns.predict_proba(table), expected)


def test_a_file_that_lacks_one_is_refused(cli):
    rows = [(*text.split(" ", 1), label) for text, label in keyword_rows({"a": 20, "b": 20})]
    write_table("rows.csv", rows, ("subject", "body", "label"))
    cli("train", "rows.csv", "dataset.text=[subject,body]", "output=out", *QUICK)
    commands = ["predict"], ["evaluate"], ["suggest", "-o=next.csv"], ["calibrate", "--precision=0.5", "-o=new"]
    for header in (("title", "body", "label"), ("text", "body", "label"), ("title", "content", "label")):
        write_table("new.csv", rows, header)
        for command, *options in commands:
            assert "lacks the column 'subject'" in cli(command, "out", "new.csv", *options, ok=False).err
    joined = [f"{subject} {body}" for subject, body, _ in rows]
    named = cli("predict", "out", "new.csv", "--column=title", "--column=content").records
    assert [record["text"] for record in named] == joined
    for header in (("message", "label"), None):
        write_table("new.csv", [(text, row[2]) for text, row in zip(joined, rows, strict=True)], header)
        assert [record["text"] for record in cli("predict", "out", "new.csv").records] == joined


def test_a_model_remembers_a_guessed_column(cli):
    write_table("rows.csv", keyword_rows({"a": 20, "b": 20}), ("Review", "label"))
    cli("train", "rows.csv", "output=out", *QUICK)
    model = textcnn.load("out")
    table = pd.DataFrame({"text": ["keya"], "Review": ["keyb"]})
    np.testing.assert_allclose(model.predict_proba(table), model.predict_proba(["keyb"]))


def test_a_text_with_no_known_token_passes_no_threshold(cli):
    write_table("rows.csv", keyword_rows({"a": 95, "b": 5}))
    cli("train", "rows.csv", "output=out", "protocol.validation=0", *QUICK)
    result = cli("predict", "out", "--text=", "--text=zzz qqq", "--text=keya", "--threshold=0.5")
    assert [(record["label"], record["probability"]) for record in result.records[:2]] == [(None, 0.95)] * 2
    assert result.records[2]["label"] == "a"
    assert "no token that the model knows: 2." in result.err
    assert {row["label"] for row in read_table("out/predictions.csv")} == {"a", "b"}


def test_nor_does_it_get_one_of_several_labels(cli, monkeypatch):
    texts, labels = ["red", "red big"] * 10, [["red"], ["red", "big"]] * 10
    textcnn.TextClassifier(overrides=["protocol.validation=0"], **SMALL).fit(texts, labels).save("model")
    model = textcnn.load("model")
    np.testing.assert_allclose(model.predict_proba(["zzz"]), [[0.5, 1]])
    cli("export", "model", "out.onnx")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for predict in (runpy.run_path("out_example.py")["predict"], model.predict):
        assert list(predict(["", "zzz", "red"])) == [[], [], ["red"]]
