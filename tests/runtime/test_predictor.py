import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import textcnn
from textcnn.models.embedding import Embedding
from textcnn.models.textcnn import ACTIVATIONS, TextCNN
from textcnn.runtime import projections
from textcnn.runtime.folder import read_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.settings import TextCNNSettings, TokenizerSettings
from textcnn.runtime.textcnn import TextCNNScorer
from textcnn.training.compression import compress

from helpers import ROOT, pack, read_table, shell, write_table

TEXTS = ["meh", "好", "", "where is my parcel?", "I was charged twice " * 1250]


def test_an_abstention_has_the_reason_that_says_the_most():
    saved = read_model(ROOT / "tests/inference/stored/v4-policy")
    texts = ["keya w1 w2 w3 w4 w5", "keyb visa for japan and tokyo w3", "zzzq"]
    careful, plain = textcnn.Predictor(saved), textcnn.Predictor(replace(saved, policy=None))
    assert careful.classify(texts).reasons.tolist() == [None, "out_of_scope", "no_known_word"]
    assert careful.classify(texts, 0.999).reasons.tolist() == ["unsure", "out_of_scope", "no_known_word"]
    assert plain.classify(texts, 0.99).reasons.tolist() == ["unsure", None, "no_known_word"]
    assert plain.classify(texts).reasons.tolist() == [None] * 3
    assert careful.classify([]).reasons.tolist() == []


@given(
    st.lists(st.tuples(st.integers(1, 6), st.integers(1, 70)), min_size=1, max_size=3),
    st.sampled_from(list(ACTIVATIONS)),
    st.lists(st.lists(st.lists(st.integers(0, 29), max_size=12), min_size=1, max_size=4), min_size=1, max_size=4),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["wide", "valid"]),
)
def test_equals_the_torch_network(regions, activation, batches, compiled, table_overflows, padding):
    torch.manual_seed(0)
    settings = TextCNNSettings("textcnn", *zip(*regions, strict=True), activation, padding=padding)
    network = TextCNN(
        Embedding(torch.randn(30, 5) * torch.arange(30).sign()[:, None], "multichannel"), 3, settings
    ).eval()
    for parameter in (network.filters, network.bias):
        torch.nn.init.normal_(parameter, std=0.1)
    model = SavedModel("abc", TokenizerSettings(), [], settings, network.embedding.table(), *network.saved_weights())
    compressed = compress(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(projections, "TABLE_BYTES", 20 * len(network.filters) if table_overflows else 10**9)
        exact, rounded = TextCNNScorer(model), TextCNNScorer(compressed)
    if compiled:
        exact.warm_up()
        rounded.warm_up()
    for texts in map(pack, batches):
        expected = network(torch.from_numpy(texts.ids), torch.from_numpy(texts.lengths)).detach().numpy()
        np.testing.assert_allclose(exact.logits(texts), expected, rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(rounded.logits(texts), expected, atol=0.05 * (1 + np.abs(expected).max()))
        np.testing.assert_allclose(rounded.logits(texts), TextCNNScorer(compressed).logits(texts), atol=1e-5, rtol=1e-5)
    _, _, terms = exact.windows(pack(batches[-1][:1]), 0)
    assert terms.sum() + model.output.bias[0] == pytest.approx(expected[0, 0], rel=1e-4, abs=1e-4)


def test_any_text_alone_or_in_a_batch(sample_run):
    model = textcnn.load(sample_run / "model")
    alone = np.concatenate([model.predict_proba([text]) for text in TEXTS])
    np.testing.assert_allclose(alone.sum(1), 1)
    np.testing.assert_allclose(model.predict_proba(TEXTS * 410), np.tile(alone, (410, 1)), atol=1e-5)
    assert model.predict(iter(TEXTS[3:])).tolist() == ["delivery", "billing"]
    assert model.predict_proba([]).shape == (0, 5)


def test_new_texts_one_at_a_time_get_what_numpy_gives(sample_run):
    saved = read_model(sample_run)
    # NFKC spells ¨ with a space, which is no reason to answer.
    saved = replace(saved, words=[*saved.words[:-1], " "], tokenizer=replace(saved.tokenizer, subwords=True))
    texts = ["¨", "Parcel, PARCEL parcel!", "card 4111 1111 1111 1111 charged", "12 34\n56 late", "a@b.co\tlate  很好"]
    model = textcnn.Predictor(saved).warm_up()
    alone = np.concatenate([model.decision_function([text]) for text in texts])
    np.testing.assert_allclose(alone, textcnn.Predictor(saved).decision_function(texts), atol=1e-5)


def test_threads_and_pickling(sample_run, monkeypatch):
    monkeypatch.setattr(projections, "TABLE_BYTES", 20_000)
    texts = [row["text"] for row in read_table(sample_run / "predictions.csv")]
    model = pickle.loads(pickle.dumps(textcnn.load(sample_run)))
    with ThreadPoolExecutor(4) as pool:
        results = np.concatenate(list(pool.map(lambda text: model.predict_proba([text]), texts * 5)))
    np.testing.assert_allclose(results, model.predict_proba(texts * 5), atol=1e-5)


@pytest.mark.parametrize("texts", ["one string", ["fine", None], [float("nan")], np.array([["a", "b"]])])
def test_what_is_not_a_list_of_texts_is_refused(sample_run, texts):
    with pytest.raises(textcnn.UserError):
        textcnn.load(sample_run).predict(texts)


@pytest.mark.parametrize("name", ["model.json", "vocabulary.json", "weights.safetensors"])
@pytest.mark.parametrize("damage", [None, lambda data: data[:-9], lambda data: data.replace(b"i", b"o", 9)])
def test_a_damaged_folder_is_refused_by_name(sample_run, tmp_path, name, damage):
    path = shutil.copytree(sample_run / "model", tmp_path / "copy") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(textcnn.UserError, match=f"copy.*{name}"):
        textcnn.load(path.parent)


def test_a_newer_folder_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}), "utf-8")
    with pytest.raises(textcnn.UserError, match=r"version 99.*Upgrade"):
        textcnn.load(tmp_path)


def test_the_folder_alone_predicts_without_torch_where_nothing_can_be_written(sample_run, tmp_path):
    rows = read_table(sample_run / "predictions.csv") * 20
    shutil.copytree(sample_run / "model", tmp_path / "model")
    # A file where each cache folder should be stops root too, whom permissions do not.
    package = shutil.copytree(textcnn.__path__[0], tmp_path / "textcnn", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (package / "runtime/kernels/__pycache__", tmp_path / "home"):
        blocked.touch()
    env = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    code = """
import sys, textcnn.cli, textcnn.batch.sources as sources, textcnn.batch.workers as workers
sources.BATCH_CHARACTERS, workers.ALONE_SECONDS = 5000, 0
textcnn.cli.main()
assert {"numba", "multiprocessing"} <= set(sys.modules) and "torch" not in sys.modules
"""
    result = shell(
        *("-c", code, "predict", "model", "-", "--jobs=2"),
        program=[sys.executable],
        cwd=tmp_path,
        env=env | {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
        stdin="".join(row["text"] + "\r\n" for row in rows).encode() + "\n好\u2028\n".encode(),
    )
    assert [(r["text"], r["label"]) for r in result.records[:-2]] == [(row["text"], row["predicted"]) for row in rows]
    assert [record["text"] for record in result.records[-2:]] == ["", "好\u2028"]
    assert "model knows: 2." in result.err


def test_loading_cached_kernels_imports_no_linear_algebra(sample_run):
    """That would be a quarter of the time."""
    textcnn.load(sample_run)
    code = "import sys, textcnn; textcnn.load(sys.argv[1]); assert 'scipy.linalg' not in sys.modules"
    shell("-c", code, sample_run, program=[sys.executable])


def test_the_command_reads_texts_as_typed(cli, sample_run):
    texts = ["好看, 真的!", "${x}", "=1+1"]
    records = cli("predict", sample_run / "model", *(f"--text={text}" for text in texts)).records
    assert [list(record) for record in records] == [["text", "label", "probability"]] * 3
    assert [record["text"] for record in records] == texts

    write_table("in.csv", enumerate(texts), ("id %s", "Text"), "gb18030")
    assert cli("predict", sample_run, "in.csv").records == [r | {"id %s": str(n)} for n, r in enumerate(records)]
    cli("predict", sample_run, "in.csv", "-o", "out.csv")
    assert [row["text"] for row in read_table("out.csv")] == ["好看, 真的!", "${x}", "'=1+1"]
    assert "overwrite" in cli("predict", sample_run, "in.csv", "-o", "in.csv", ok=False).err
