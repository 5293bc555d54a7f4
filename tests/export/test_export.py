import json
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

import textcnn
from textcnn.export import bundle
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.runtime.folder import read_model, write_model
from textcnn.runtime.kernels.activations import ACTIVATIONS

from helpers import ROOT, shell

TEXTS = ["", "keya", "很好 keyb, 銀行", "w1 keya w2 " * 70, "unknown words only", "好看 7"]
TRAINING = [f"{key} w{n % 7} 很好 好 {n}" for n in range(20) for key in ("keya", "keyb")]
LAYERS = "model.layers=[{features:4,kernel:4,stride:2,padding:same},{features:3,kernel:2,pool:3}]"


@pytest.mark.parametrize(
    ("overrides", "multilabel"),
    [
        *(
            (f"model.activation={name} model.widths=[1,2,5] model.maps=[3,4,5] embedding.dim=8", False)
            for name in ACTIVATIONS
        ),
        ("tokenizer=pinyin embedding.dim=8", True),
        ("embedding=one_hot model.padding=valid", False),
        ("model.padding=valid embedding.dim=8 embedding.quantised=true", False),
        ("experiment=recommended embedding=rand embedding.dim=8 embedding.quantised=true", False),
        ("experiment=recommended embedding=rand embedding.dim=8", True),
        ("model=char_cnn_small tokenizer=pinyin model.features=8 model.dense=[8,8] tokenizer.length=200", False),
        (f"model=char_cnn_chinese tokenizer.length=41 {LAYERS}", True),
    ],
)
def test_onnxruntime_matches_from_raw_text(cli, monkeypatch, overrides, multilabel):
    labels = [["a"], ["a", "b"]] if multilabel else ["a", "b"]
    classifier = textcnn.TextClassifier(experiment="none", max_epochs=2, lr=0.01, overrides=overrides.split())
    classifier.fit(TRAINING, labels * 20).save("model")
    cli("export", "model", "out/my model.onnx")
    onnx.checker.check_model("out/my model.onnx", full_check=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    example, model = runpy.run_path("out/my model_example.py"), textcnn.load("model")
    for texts in (TEXTS, *([text] for text in TEXTS)):
        np.testing.assert_allclose(example["predict_proba"](texts), model.predict_proba(texts), atol=1e-4)
    assert example["predict"](TEXTS) == model.predict(TEXTS).tolist()


def test_the_example_needs_only_the_exported_files(cli, sample_run):
    cli("export", sample_run, "m.onnx")
    code = "import runpy, sys; runpy.run_path('m_example.py', run_name='__main__'); print('textcnn' in sys.modules)"
    label, is_imported = shell("-c", code, "where is my parcel? 你好", program=[sys.executable]).out.splitlines()
    assert label == "delivery"
    assert is_imported == "False"


def test_an_edited_example_outlasts_the_next_export(cli, sample_run):
    Path("m_example.py").write_text("mine", "utf-8")
    Path("m_example.1.py").write_text("older", "utf-8")
    for _ in range(2):
        cli("export", sample_run, "m.onnx")
    assert [path.read_text("utf-8") for path in sorted(Path().glob("m_example.*.py"))] == ["older", "mine"]


def test_mlflow_models_of_two_versions_load_in_one_process(sample_run, tmp_path, monkeypatch):
    import mlflow.pyfunc

    monkeypatch.setattr(sys, "path", list(sys.path))
    save_pyfunc(sample_run / "model", tmp_path / "now")
    later = shutil.copytree(bundle.PACKAGE, tmp_path / "source", ignore=shutil.ignore_patterns("__pycache__"))
    source = later / "runtime/pyfunc.py"
    source.write_text(source.read_text("utf-8").replace('"probability"', '"confidence"'), "utf-8")
    monkeypatch.setattr(bundle, "PACKAGE", later)
    save_pyfunc(sample_run / "model", tmp_path / "later")
    models = [mlflow.pyfunc.load_model(tmp_path / name) for name in ("now", "later")]
    assert [model.predict(["hi"]).columns[1] for model in models] == ["probability", "confidence"]


def test_an_mlflow_model_that_was_logged_on_windows_has_a_portable_path(sample_run, tmp_path, monkeypatch):
    from mlflow.pyfunc import add_to_model

    def as_on_windows(model, data, **others):
        return add_to_model(model, data=data.replace("/", "\\"), **others)

    monkeypatch.setattr("mlflow.pyfunc.add_to_model", as_on_windows)
    save_pyfunc(sample_run / "model", tmp_path / "logged")
    assert "data: data/model" in (tmp_path / "logged/MLmodel").read_text("utf-8")


def test_an_mlflow_model_takes_a_threshold_and_top_k(cli, sample_run, monkeypatch):
    import mlflow.pyfunc
    from mlflow.exceptions import MlflowException
    from mlflow.pyfunc.scoring_server import invocations

    monkeypatch.setattr(sys, "path", list(sys.path))
    save_pyfunc(sample_run / "model", Path("logged"))
    model, texts = mlflow.pyfunc.load_model("logged"), ["I forgot my password", ""]
    body = json.dumps({"inputs": texts, "params": {"threshold": 0.6, "top_k": 2}})
    served = json.loads(invocations(body, "application/json", model, None).response)["predictions"]
    written = cli("predict", sample_run, *(f"--text={text}" for text in texts), "--threshold=0.6", "--top-k=2").records
    assert [row["label"] for row in served] == [row["label"] for row in written] == ["account", None]
    for ours, theirs in zip(served, written, strict=True):
        assert ours["top"] == [pytest.approx(entry, abs=2e-6) for entry in theirs["top"]]
    assert list(model.predict(texts)) == ["label", "probability"]
    for name, value in {"threshold": 80, "top_k": -1}.items():
        with pytest.raises(MlflowException, match=name):
            model.predict(texts, params={name: value})


@pytest.fixture
def numbered_mlflow_model(tmp_path, monkeypatch):
    """With a policy, and with the classes 0, 1 and 2."""
    import mlflow.pyfunc

    monkeypatch.setattr(sys, "path", list(sys.path))
    write_model(replace(read_model(ROOT / "tests/inference/stored/v4-policy"), classes=[0, 1, 2]), tmp_path / "model")
    save_pyfunc(tmp_path / "model", tmp_path / "logged")
    return mlflow.pyfunc.load_model(tmp_path / "logged")


def test_an_mlflow_model_keeps_the_index_and_integer_labels_and_gives_reasons(numbered_mlflow_model):
    from mlflow.pyfunc.scoring_server import invocations

    model, texts = numbered_mlflow_model, ["keya w1 w2 w3 w4 w5", "keyb visa for japan and tokyo w3", "zzzq"]
    expected = [(0, None), (None, "out_of_scope"), (None, "no_known_word")]
    for index in ([2, 0, 1], ["x", "x", "y"]):
        frame = pd.DataFrame({"text": texts}, index)
        for given in (frame, frame.text):
            answers = model.predict(given)
            assert answers.index.tolist() == index
            assert list(zip(answers.label, answers.reason, strict=True)) == expected
    served = json.loads(invocations(json.dumps({"inputs": texts}), "application/json", model, None).response)
    assert repr([(row["label"], row["reason"]) for row in served["predictions"]]) == repr(expected)
    outputs = [(column.name, column.type.name) for column in model.metadata.signature.outputs]
    assert outputs == [("label", "long"), ("probability", "double"), ("reason", "string")]
