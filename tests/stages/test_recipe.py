"""`experiment=recommended`, from the command line."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tokenizers

import textcnn
from textcnn.inference.folder import read_model
from textcnn.stages.config import compose_settings
from textcnn.stages.overrides import to_overrides

from helpers import free_port, keyword_rows, metrics, shell, write_table

TINY = ("embedding.dim=3", "model.maps=8", "trainer.max_epochs=3", "trainer.accelerator=cpu", "tracking=none")
PIECES = ["[UNK]", "[CLS]", "[SEP]", "keya", "keyb", "spare", "other", "很", "好", "差", "烤", "鸭"]


def write_bert(folder, seed):
    """One with no layers."""
    folder.mkdir(parents=True)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({piece: n for n, piece in enumerate(PIECES)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(path := folder / "tokenizer.json"))
    framing = {"post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 1]}}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | framing), "utf-8")
    rng = np.random.default_rng(seed)
    weights = {f"{name}_embeddings.weight": rng.normal(size=(12, 6)) for name in ("word", "position", "token_type")}
    weights |= {"LayerNorm.weight": np.ones(6), "LayerNorm.bias": np.zeros(6)}
    safetensors.numpy.save_file(
        {f"embeddings.{name}": np.float32(value) for name, value in weights.items()}, folder / "model.safetensors"
    )
    sizes = {"vocab_size": 12, "hidden_size": 6, "num_hidden_layers": 0, "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_act": "gelu", **sizes}), "utf-8")


@pytest.mark.parametrize(
    ("script", "words", "extra"), [("english", ("keya", "keyb"), "spare"), ("chinese", ("很好", "很差"), "鸭")]
)
def test_a_file_gets_the_vectors_of_its_script(cli, tmp_path, monkeypatch, script, words, extra):
    for seed, table in enumerate(compose_settings([f"vectors={script}"]).vectors.tables):
        write_bert(tmp_path / "mirror" / f"{table.repo.replace('/', '--')}--{table.revision[:12]}", seed)
    monkeypatch.setenv("TEXTCNN_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("TEXTCNN_CACHE", str(tmp_path / "cache"))
    rows = [(f"{word} {'! ' * n}{'?' * m}", word) for word in words for n in range(6) for m in range(6)]
    write_table("rows.csv", [(f"{text} {'1 ' * (n % 36)}", label) for n, (text, label) in enumerate(rows)])

    assert "Running the encoder" in cli("train", "rows.csv", "output=out", *TINY).err
    model = read_model(tmp_path / "out")
    assert (model.weights["embedding"].shape[1], model.weights["embedding"].dtype) == (6, np.float16)
    assert extra in model.words
    assert ("spare" in model.words) == (script == "english")
    assert textcnn.load("out").predict(words).tolist() == list(words)
    assert "Running the encoder" not in cli("train", "rows.csv", "output=again", *TINY).err
    assert Path("again/model/weights.safetensors").read_bytes() == Path("out/model/weights.safetensors").read_bytes()


def test_a_failed_download_names_the_override_that_needs_none(tmp_path):
    write_table(tmp_path / "rows.csv", keyword_rows({"a": 20, "b": 20}))
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "TEXTCNN_MIRROR": "", "no_proxy": "127.0.0.1"}
    nowhere |= dict.fromkeys(("TEXTCNN_CACHE", "HF_HOME", "HF_HUB_CACHE"), os.fspath(tmp_path / "cache"))
    job = "train", "rows.csv", *TINY
    assert "embedding=rand needs no download" in shell(*job, cwd=tmp_path, env=nowhere, ok=False).err
    shell(*job, "embedding=rand", cwd=tmp_path, env=nowhere)


@pytest.mark.parametrize(
    ("arguments", "is_recommended"),
    [
        (["rows.csv"], True),
        (["rows.csv", "tokenizer=char"], True),
        (["rows.csv", "experiment=kim2014"], False),
        (["rows.csv", "model=char_cnn_small"], False),
        ([], False),
    ],
)
def test_the_recipe_is_the_default_for_a_file(arguments, is_recommended):
    settings = compose_settings(to_overrides(arguments, multirun=False))
    assert (settings.trainer.refit, settings.vectors is not None) == (is_recommended, is_recommended)


@pytest.mark.parametrize("override", ["vectors.path=own.vec", "vectors=glove"])
def test_a_users_vectors_replace_the_recipes(override):
    vectors = compose_settings(["experiment=recommended", override]).vectors
    assert (vectors.second, vectors.for_chinese, vectors.run) == (None, None, False)


@pytest.mark.parametrize("is_given", [False, True])
def test_only_held_out_validation_rows_are_trained_on_in_the_end(cli, is_given):
    rows = [
        (f"{text} only{chr(97 + n // 26)}{chr(97 + n % 26)}", label)
        for n, (text, label) in enumerate(keyword_rows({"a": 60, "b": 60}))
    ]
    write_table("train.csv", rows[::3]), write_table("validation.csv", rows[1::3]), write_table("test.csv", rows[2::3])
    given = ["dataset.validation_path=validation.csv"] * is_given
    cli("train", "train.csv", "dataset.test_path=test.csv", *given, "embedding=rand", "output=out", *TINY)
    assert metrics("out")["rows"]["validation"] == (40 if is_given else 4)
    known = {word for word in read_model(Path("out")).words if word.startswith("only")}
    assert known == {text.split()[-1] for text, _ in rows[::3]}


@pytest.mark.slow
def test_it_beats_tfidf_on_real_data(cli, mirror):
    cli("train", "experiment=recommended", "dataset=cr", "trainer.refit=false", "tracking=none", "output=out")
    assert metrics("out")["accuracy"] > metrics("out")["baselines"]["tfidf"]["accuracy"] + 0.02
