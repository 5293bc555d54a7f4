"""The contract of every family of networks, and of a user's own."""

import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

import textcnn
from textcnn.export.mlflow_model import save_pyfunc
from textcnn.models.dpcnn import DPCNN
from textcnn.runtime.registry import FAMILIES

from helpers import ROOT

KEYWORDS = {"apple": 24, "tiger": 12, "ocean": 12}
TEXTS = [f"{'so ' * (n % 5)}{word} is {n % 7} here" for word, count in KEYWORDS.items() for n in range(count)]
LABELS = [text.replace("so ", "").split()[0] for text in TEXTS]
ODD_TEXTS = ["", "tiger", "ξξ ξ", "so apple " * 700, "so so ocean is here", "很好, ocean!"]
SMALL = {"features": 32, "dense": "[64]", "maps": 16, "blocks": 3, "length": 150}


class FirstDraft(torch.nn.Module):
    """It fails on a short text, masks by the ids, initialises all that it holds, and is careless of padding."""

    def __init__(self, embedding, classes):
        super().__init__()
        self.words, self.convolution = embedding, torch.nn.Conv1d(embedding.weight.shape[1], 16, 3)
        self.norm, self.head = torch.nn.BatchNorm1d(32), torch.nn.Linear(32, classes)
        torch.nn.init.ones_(embedding.weight)

    def forward(self, ids, lengths):
        x = self.words(ids)
        mean = x.sum(1) / (ids != 0).sum(1, keepdim=True)
        return self.head(self.norm(torch.cat((mean, self.convolution(x.transpose(1, 2)).amax(2)), 1)))


@pytest.fixture(scope="module", params=[*FAMILIES, "own"])
def folder(request, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp(request.param), request.param
    if name == "own":
        (folder / "model").mkdir()
        (folder / "model/own.yaml").write_text(f"_target_: {__name__}.FirstDraft", "utf-8")
    keys = "".join(path.read_text("utf-8") for path in ROOT.glob(f"conf/model/{name.split('_')[0]}*.yaml"))
    small = [f"model.{key}={value}" for key, value in SMALL.items() if f"\n{key}:" in keys]
    overrides = [*small, "embedding.dim=16", "embedding.quantised=true", "protocol.validation=0"]
    overrides += ["trainer.word_dropout=0.4"] * (name == "own")  # Some texts lose every word.
    settings = {"experiment": "none", "max_epochs": 5, "batch_size": 8, "lr": 0.005, "config_dir": folder}
    classifier = textcnn.TextClassifier(model=name, overrides=overrides, **settings).fit(TEXTS, LABELS)
    classifier.save(folder / "saved")
    (folder / "fitted.pickle").write_bytes(pickle.dumps(classifier))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return textcnn.load(folder / "saved", trust_code=folder.name.startswith("own"))


def test_it_learns_and_loads_as_it_was_saved(folder, model):
    assert (model.predict(TEXTS) == LABELS).mean() > 0.9
    fitted = pickle.loads((folder / "fitted.pickle").read_bytes())
    np.testing.assert_allclose(model.predict_proba(ODD_TEXTS), fitted.predict_proba(ODD_TEXTS), atol=1e-6)


def test_an_answer_does_not_depend_on_the_batch(model):
    alone = np.concatenate([model.predict_proba([text]) for text in ODD_TEXTS])
    np.testing.assert_allclose(model.predict_proba(ODD_TEXTS * 30), np.tile(alone, (30, 1)), atol=1e-5)


def test_a_text_with_no_known_token_gets_the_training_shares(model):
    counted = model.texts_unknown
    np.testing.assert_allclose(model.predict_proba(["", " \n", "ξξ ξ"]), [[0.5, 0.25, 0.25]] * 3)
    assert model.explain("ξξ ξ").phrases == []
    assert model.texts_unknown == counted + 3


def test_it_explains_itself(model):
    explanation = model.explain("so so Tiger is 3 here")
    assert explanation.label == "tiger"
    assert "Tiger" in explanation.phrases[0].text


def test_it_exports_to_onnx_or_says_that_it_cannot(cli, monkeypatch, folder, model):
    family = FAMILIES.get(folder.name.rstrip("0123456789"))
    can_export = bool(family and family.onnx)
    result = cli("export", folder / "saved", "out.onnx", "--trust-code", ok=can_export)
    if not can_export:
        assert "cannot be exported" in result.err
        assert not list(Path().iterdir())
        return
    monkeypatch.setattr(sys, "path", list(sys.path))
    exported = runpy.run_path("out_example.py")["predict_proba"](ODD_TEXTS)
    np.testing.assert_allclose(exported, model.predict_proba(ODD_TEXTS), atol=1e-4)


def test_its_mlflow_model_runs_on_the_code_that_it_carries(monkeypatch, tmp_path, folder, model):
    import mlflow.pyfunc

    monkeypatch.setattr(sys, "path", list(sys.path))
    save_pyfunc(folder / "saved", tmp_path / "logged")
    served = mlflow.pyfunc.load_model(tmp_path / "logged")
    np.testing.assert_allclose(served.predict(ODD_TEXTS).probability, model.predict_proba(ODD_TEXTS).max(1), atol=1e-5)
    assert type(served._model_impl.predictor).__module__.startswith("textcnn_")


def test_dpcnn_equals_the_papers_description_text_by_text():
    torch.manual_seed(0)
    network = DPCNN(torch.nn.Embedding(9, 4, padding_idx=0), 3, maps=5, blocks=4).eval()
    for weights in network.blocks.parameters():
        torch.nn.init.normal_(weights, std=0.4)
    ids, lengths = torch.randint(1, 9, (5, 21)), torch.tensor([21, 1, 2, 7, 12])
    ids[torch.arange(21) >= lengths[:, None]] = 0
    expected = []
    for text, length in zip(ids, lengths, strict=True):
        x = network.region_embedding(network.embedding(text[:length]).T)
        for depth, block in enumerate(network.blocks):
            x = functional.max_pool1d(x, 3, 2, 1) if depth else x
            x = x + block.second(block.first(x.relu()).relu())
        expected.append(network.output(x.amax(1)))
    torch.testing.assert_close(network(ids, lengths), torch.stack(expected))
