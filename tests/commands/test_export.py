import os
import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import textcnn
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.runtime.kernels.activations import ACTIVATIONS

from helpers import shell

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
        ("embedding=one_hot", False),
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


@pytest.mark.skipif("TEXTCNN_TEST_INSTALL" not in os.environ, reason="installs packages: set TEXTCNN_TEST_INSTALL")
def test_the_mlflow_model_predicts_with_only_its_requirements(sample_run, tmp_path):
    save_pyfunc(sample_run / "model", tmp_path / "model")
    shell("-m", "venv", tmp_path / "env", program=[sys.executable])
    python = [tmp_path / "env" / Path(sys.executable).parent.name / "python", "-I"]
    shell("-m", "pip", "install", "-r", "model/requirements.txt", program=python, cwd=tmp_path)
    code = (
        "import importlib.util, mlflow; assert not any(map(importlib.util.find_spec, ['torch', 'textcnn']))\n"
        "print(mlflow.pyfunc.load_model('model').predict(['where is my parcel? 你好']).label[0])"
    )
    assert shell("-c", code, program=python, cwd=tmp_path).out.strip() == "delivery"
