"""A model with far more words than are kept whole, and a linear path that fills its room."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

import textcnn
from textcnn.runtime.folder import read_model, write_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.settings import TextCNNSettings, TokenizerSettings
from textcnn.runtime.weights import LAST_KEY, PAIR_SHIFT, NGramWeights, OutputLayer, WordTable
from textcnn.training.compression import compress, room_for_ngrams

RNG = np.random.default_rng(0)


def normal(*shape, std=1.0):
    return std * RNG.standard_normal(shape, np.float32)


def spell(number):
    return "".join(chr(ord("k") + int(digit)) for digit in f"{number:07}")


def random_model(words, dim, maps, classes):
    """As in real vectors, a few directions hold most of the variance."""
    vectors = normal(1 + words, dim) / np.arange(1, dim + 1, dtype=np.float32) @ normal(dim, dim, std=dim**-0.5)
    vectors[0] = 0
    return SavedModel(
        classes=list(map(str, range(classes))),
        tokenizer=TokenizerSettings(),
        words=["<number>", *map(spell, range(1, words))],
        network=TextCNNSettings(widths=(1, 2, 3), maps=maps, activation="tanh"),
        priors=[1 / classes] * classes,
        table=WordTable(vectors),
        layers={"filters": normal(6 * maps, dim, std=0.2), "bias": normal(3 * maps, std=0.1)},
        output=OutputLayer(normal(classes, 3 * maps, std=0.3), normal(classes)),
    )


def with_ngrams(model, count):
    words = np.arange(count) % 10_000 + 1
    keys = np.append(np.sort(((np.arange(count) // 10_000) << PAIR_SHIFT) + words), LAST_KEY)
    is_known = keys != LAST_KEY
    weights = NGramWeights(
        keys, is_known * RNG.uniform(1, 9, count + 1), is_known * normal(len(model.classes), count + 1)
    )
    return replace(model, ngrams=weights.quantised())


@pytest.fixture(scope="module")
def models():
    exact = with_ngrams(random_model(6000, 70, 20, 3), 30_000)
    return exact, compress(exact)


TEXTS = [" ".join(map(spell, RNG.integers(0, 6100, length))) for length in RNG.integers(0, 15, 200)]
TEXTS += ["123 456 kkkkkkl", "123 kkkkkkl 456", "kkkkkkl\nkkkkkkm", "?"]


def test_the_logits_barely_change(models):
    exact, compressed = (textcnn.Predictor(model).decision_function(TEXTS) for model in models)
    assert models[1].table.codes.shape == (6001 - 4096, 32)
    assert 0 < np.std(exact - compressed) < 0.1 * exact.std(0).min()


def test_it_is_deterministic(models):
    np.testing.assert_equal(compress(models[0]).to_tensors(), models[1].to_tensors())


def test_every_way_to_predict_agrees(models, cli, tmp_path, monkeypatch):
    expected = textcnn.Predictor(models[1]).predict_proba(TEXTS)
    write_model(models[1], tmp_path / "model")
    warm, cold = textcnn.load("model"), textcnn.Predictor(read_model(tmp_path / "model"))
    for model in (warm, warm, cold):  # The second time, all is cached.
        np.testing.assert_allclose([model.predict_proba([text])[0] for text in TEXTS], expected, atol=1e-5)
    np.testing.assert_allclose(warm.predict_proba(TEXTS), expected, atol=1e-5)
    assert warm.texts_unknown == 3 * cold.texts_unknown > 0
    for texts in ([TEXTS[1], None], [TEXTS[1] + " " * 2_000_000]):
        with pytest.raises(textcnn.UserError, match="Text"):
            warm.predict(texts)
    explanation = cold.explain(max(TEXTS, key=len))
    assert explanation.bias + sum(phrase.weight for phrase in explanation.phrases) == pytest.approx(explanation.logit)

    cli("export", "model", "m.onnx")
    monkeypatch.setattr(sys, "path", list(sys.path))
    np.testing.assert_allclose(runpy.run_path("m_example.py")["predict_proba"](TEXTS), expected, atol=1e-5)
    assert (tmp_path / "m.onnx").stat().st_size < 1.05 * (tmp_path / "model/weights.safetensors").stat().st_size


def test_the_folder_fits_its_size_with_the_largest_linear_path(tmp_path):
    model = compress(random_model(75_000, 256, 200, 10))
    write_model(with_ngrams(model, room_for_ngrams(model.words, 10, "en")), tmp_path)
    assert 5.5e6 < sum(file.stat().st_size for file in tmp_path.iterdir()) < 6e6
