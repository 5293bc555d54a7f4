"""Runs docs/tutorial.ipynb in a Jupyter kernel."""

import json

import nbformat
import onnxruntime
import pytest
from nbclient import NotebookClient

import textcnn

from encoders import mirror_encoders
from helpers import ROOT

NOTEBOOK = ROOT / "docs/tutorial.ipynb"
FINDINGS = """
import json
print(json.dumps([suspects.index[:30].tolist(), len(more), evaluation.accuracy, comparison.metrics["against"]]))
"""


def test_it_is_committed_without_outputs():
    assert not [cell for cell in nbformat.read(NOTEBOOK, 4).cells if cell.get("outputs") or cell.get("execution_count")]


@pytest.mark.slow
def test_the_notebook(tmp_path, monkeypatch):
    mirror_encoders("english", 200, tmp_path, monkeypatch)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.chdir(tmp_path)
    # The stand-ins for the encoders know no English, so the model can promise less.
    notebook = nbformat.reads(NOTEBOOK.read_text("utf-8").replace("precision=0.9", "precision=0.7"), 4)
    notebook.cells.append(nbformat.v4.new_code_cell(FINDINGS))
    NotebookClient(notebook).execute()

    def shown(name):
        [cell] = [cell for cell in notebook.cells if cell.source.endswith(name)]
        return cell.outputs[-1].data["text/html"]

    suspects, rows, accuracy, against = json.loads(notebook.cells[-1].outputs[0].text)
    assert {0, 1, 2} <= set(suspects)
    assert (rows, against["accuracy"]["old"]) == (250, accuracy)
    assert "billing" in shown("inspect(train.text, train.label)")
    assert "<svg" in shown("\nevaluation")
    assert "<svg" in shown("\ncomparison")
    assert textcnn.load("support").policy.precision == 0.7  # The second save replaced the first.
    assert "answered" in [output.name for output in onnxruntime.InferenceSession("support.onnx").get_outputs()]
