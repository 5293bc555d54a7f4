"""The MLflow model behind MLflow's own request handler."""

import json

import mlflow.pyfunc
import pytest
from mlflow.pyfunc import scoring_server

import textcnn
from textcnn.export.mlflow_model import save_pyfunc


def test_a_csv_body_keeps_every_row_as_text(stored_model, tmp_path, monkeypatch):
    """The model replaces the server's CSV reader, so this must pass before MLflow's pin is raised."""
    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)  # to restore it
    monkeypatch.syspath_prepend(tmp_path)  # and the path, which MLflow adds to
    words = textcnn.load(stored_model()).saved.words
    folder = stored_model(words=["null", "007", *words[2:]])
    save_pyfunc(folder, tmp_path / "model")
    model = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    for texts in (["N/A", "my password", "", "null"], ["007"]):
        body = "".join(f"{line}\n" for line in ["text", *texts])
        answers = json.loads(scoring_server.invocations(body, "text/csv", model, None).response)["predictions"]
        expected = textcnn.load(folder).classify(texts).confidence
        assert [answer["probability"] for answer in answers] == pytest.approx(expected, abs=1e-5)
