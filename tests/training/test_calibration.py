from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, log_loss

import textcnn
from textcnn import Predictor
from textcnn.data.sources import SAMPLE
from textcnn.runtime.folder import read_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.settings import TextCNNSettings, TokenizerSettings
from textcnn.runtime.task import MultiLabel
from textcnn.runtime.weights import OutputLayer, WordTable
from textcnn.training.calibration import HeldOut
from textcnn.training.corpus import Examples

from helpers import QUICK, metrics, pack, read_table, write_table


@pytest.mark.parametrize("multilabel", [False, True])
def test_an_overconfident_model_comes_to_state_the_true_rates(multilabel):
    eye, zeros = np.eye(2, dtype=np.float32), np.zeros(2, np.float32)
    model = SavedModel(
        classes=["a", "b"],
        tokenizer=TokenizerSettings(),
        words=["x", "y"],
        network=TextCNNSettings(widths=(1,), maps=2),
        table=WordTable(np.vstack((zeros, eye))),
        layers={"filters": eye, "bias": zeros},
        output=OutputLayer(9 * eye, zeros),
        thresholds=[0.5] * 2 if multilabel else None,
    )
    labels = np.repeat([0, 1, 1, 0], [800, 200, 800, 200])  # Each word is right four times in five.
    validation = Examples(pack([[1]] * 1000 + [[2]] * 1000), np.eye(2, dtype=bool)[labels] if multilabel else labels)
    calibrated = Predictor(HeldOut.of(model, None, validation).calibrate(model.task).apply(model, None))
    np.testing.assert_allclose(calibrated.predict_proba(["x", "y"]), [[0.8, 0.2], [0.2, 0.8]], atol=0.005)
    assert calibrated.predict(["x"])[0] == (["a"] if multilabel else "a")


def test_thresholds_give_the_best_f1():
    rng = np.random.default_rng(0)
    scores = rng.random((400, 2)).round(2)
    truth = rng.random((400, 2)) < scores ** [1, 4]
    for column, threshold in enumerate(MultiLabel(()).with_thresholds(scores, truth).thresholds):
        best = max(f1_score(truth[:, column], scores[:, column] >= t) for t in np.unique(scores))
        assert f1_score(truth[:, column], scores[:, column] >= threshold) == pytest.approx(best)


@pytest.mark.parametrize("class_weights", ["none", "balanced"])
def test_validation_scores_are_those_of_the_whole_model(cli, class_weights):
    rows = [(row["text"], row["label"]) for row in read_table(SAMPLE)]
    validation = [*rows[1::4], ("qqq zzz", "billing")]
    write_table("train.csv", rows[::2])
    write_table("validation.csv", validation)
    # So short a fit learns little, and the linear path does the work.
    options = "model.ngrams=true", "trainer.max_epochs=1", "optimizer.lr=1e-4", f"trainer.class_weights={class_weights}"
    cli("train", "train.csv", "dataset.validation_path=validation.csv", *QUICK, *options, "output=out")

    model, (texts, labels) = textcnn.load("out"), zip(*validation, strict=True)
    priors = np.array(read_model(Path("out")).priors)
    weights = (1 / priors / len(priors) if class_weights == "balanced" else priors**0)[
        model.classes_.searchsorted(labels)
    ]
    loss = log_loss(labels, model.predict_proba(texts), sample_weight=weights, normalize=False) / len(labels)
    accuracy = accuracy_score(labels, model.predict(texts), sample_weight=weights)
    assert (metrics("out")["validation_accuracy"], metrics("out")["validation_loss"]) == pytest.approx(
        (accuracy, loss), 1e-4
    )
    assert accuracy > float(read_table("out/curves.csv")[-1]["validation_accuracy"]) + 0.2
