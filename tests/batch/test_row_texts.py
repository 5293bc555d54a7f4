"""A row is the same text to the model, whichever way it comes."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from starlette.testclient import TestClient

import textcnn
from textcnn.runtime.folder import read_model, write_model
from textcnn.serving.app import create_app

from helpers import ROOT

ROWS = {"subject": ["  I forgot ", "", "where\t"], "body": [" my password\n", "  refund please", " is my parcel "]}
READING_SPACES = {
    "v1-char-cnn": {"name": "alphabet"},
    "v4-compressed": {"plugin": {"_target_": "builtins.str.split", "sep": " "}},
}
TEXTS = {
    ("body",): ["my password", "refund please", "is my parcel"],
    ("subject", "body"): ["I forgot my password", "refund please", "where is my parcel"],
}


@pytest.mark.parametrize("columns", TEXTS)
@pytest.mark.parametrize(("name", "tokenizer"), READING_SPACES.items())
def test_every_way_in_gives_the_model_the_text_of_training(cli, name, tokenizer, columns):
    saved = replace(read_model(ROOT / "tests/inference/stored" / name), columns=columns)
    saved = replace(saved, tokenizer=replace(saved.tokenizer, **tokenizer))
    write_model(saved, Path("model"))
    model, table = textcnn.Predictor(saved), pd.DataFrame(ROWS)
    expected = model.classify(TEXTS[columns]).confidence
    assert model.classify([f"  {text}" for text in TEXTS[columns]]).confidence != pytest.approx(expected, abs=2e-6)
    assert model.classify(table).confidence == pytest.approx(expected)

    table.to_csv("in.csv", index=False)
    table.to_parquet("in.parquet")
    command = "predict", "model", "--trust-code", "--explain"
    cli(*command, "in.parquet", "-o", "out.parquet")
    client = TestClient(create_app(saved, 10_000), "http://localhost")
    for answers in (
        cli(*command, "in.csv").records,
        json.loads(pd.read_parquet("out.parquet").to_json(orient="records")),
        client.post("/predict", json={"texts": table.to_dict("records"), "explain": True}).json()["predictions"],
    ):
        assert [answer["probability"] for answer in answers] == pytest.approx(expected, abs=2e-6)
        assert [answer["text"] for answer in answers] == (ROWS["body"] if len(columns) == 1 else TEXTS[columns])
        phrases = [(answer["text"], phrase) for answer in answers for phrase in answer["explanation"]]
        assert phrases
        assert all(text[phrase["start"] : phrase["end"]] == phrase["text"] for text, phrase in phrases)
