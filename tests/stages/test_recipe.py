"""`experiment=recommended`, from the command line."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.config.overrides import to_overrides
from textcnn.runtime.folder import read_model

from encoders import mirror_encoders
from helpers import free_port, keyword_rows, metrics, shell, write_table

TINY = ("embedding.dim=3", "model.maps=8", "trainer.max_epochs=3", "trainer.accelerator=cpu", "tracking=none")


@pytest.mark.parametrize(
    ("script", "words", "extra"),
    [
        ("english", ("spare", "other"), "tepid"),
        ("chinese", ("很好", "很差"), "鸭"),
        ("any_language", ("keya", "keyb"), "spare"),
    ],
)
def test_a_file_gets_the_vectors_of_its_script(cli, tmp_path, monkeypatch, script, words, extra):
    mirror_encoders(script, 6, tmp_path, monkeypatch)
    rows = [(f"{word} {'! ' * n}{'?' * m}", word) for word in words for n in range(6) for m in range(6)]
    write_table("rows.csv", [(f"{text} {'1 ' * (n % 36)}", label) for n, (text, label) in enumerate(rows)])

    assert f"Using vectors={script}." in cli("train", "rows.csv", "output=out", *TINY).err
    model = read_model(tmp_path / "out")
    assert (model.table.vectors.shape[1], model.table.vectors.dtype) == (6, np.int8)
    assert extra in model.words
    assert ("tepid" in model.words, "鸭" in model.words) == (script == "english", script == "chinese")
    assert textcnn.load("out").predict(words).tolist() == list(words)
    assert "Running the encoder" not in cli("train", "rows.csv", "output=again", *TINY).err
    assert Path("again/model/weights.safetensors").read_bytes() == Path("out/model/weights.safetensors").read_bytes()


def test_another_language_is_read_as_subwords_that_explain_and_export(cli, tmp_path, monkeypatch):
    mirror_encoders("any_language", 6, tmp_path, monkeypatch)
    write_table("rows.csv", [(f"{key}spare {n}", key) for key in ("keya", "keyb") for n in range(40)])
    cli("train", "rows.csv", "output=out", "optimizer.lr=0.05", *TINY)
    assert "keyaspare" not in read_model(tmp_path / "out").words

    model, unseen = textcnn.load("out"), ["otherkeya", "Sparekeybother"]
    assert model.predict(unseen).tolist() == ["keya", "keyb"]
    explanation = model.explain(unseen[1])
    assert "keyb" in [phrase.text for phrase in explanation.phrases]
    assert explanation.bias + sum(phrase.weight for phrase in explanation.phrases) == pytest.approx(explanation.logit)
    cli("export", "out", "m.onnx")
    monkeypatch.setattr(sys, "path", list(sys.path))
    exported = runpy.run_path("m_example.py")["predict_proba"](unseen)
    np.testing.assert_allclose(exported, model.predict_proba(unseen), atol=1e-4)


def test_a_typo_changes_no_answer():
    texts = [f"{word} number {n}" for word in ("refund", "delivery") for n in range(20)]
    classifier = textcnn.TextClassifier(embedding="rand", maps=4, max_epochs=1, overrides=["embedding.dim=4"])
    clean, typo = classifier.fit(texts, [text[0] for text in texts]).predict_proba(["delivery 1", "delivrey 1"])
    assert clean.tolist() == typo.tolist()


@pytest.mark.slow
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


@pytest.mark.parametrize(("dataset", "share"), [("sst2", 0), ("mr", 0.2)])
def test_phrases_of_a_treebank_get_no_filler(dataset, share):
    assert compose_settings(["experiment=recommended", f"dataset={dataset}"]).trainer.filler == share


@pytest.mark.parametrize("override", ["vectors.path=own.vec", "vectors=glove"])
def test_a_users_vectors_replace_the_recipes(override):
    vectors = compose_settings(["experiment=recommended", override]).vectors
    assert (vectors.second, vectors.for_chinese, vectors.language, vectors.run) == (None, None, None, False)


@pytest.mark.parametrize("is_given", [False, True])
def test_only_held_out_validation_rows_are_trained_on_in_the_end(cli, is_given):
    rows = [
        (f"{text} only{chr(97 + n // 26)}{chr(97 + n % 26)}", label)
        for n, (text, label) in enumerate(keyword_rows({"a": 60, "b": 60}))
    ]
    write_table("train.csv", rows[::3]), write_table("validation.csv", rows[1::3]), write_table("test.csv", rows[2::3])
    given = ["dataset.validation_path=validation.csv"] * is_given
    cli(
        "train",
        "train.csv",
        "dataset.test_path=test.csv",
        *given,
        "embedding=rand",
        "embedding.min_texts=1",
        "output=out",
        *TINY,
    )
    assert metrics("out")["rows"]["validation"] == (40 if is_given else 4)
    known = {word for word in read_model(Path("out")).words if word.startswith("only")}
    assert known == {text.split()[-1] for text, _ in rows[::3]}


def test_test_texts_have_no_say_in_the_script(cli, tmp_path, monkeypatch):
    mirror_encoders("english", 6, tmp_path, monkeypatch)
    write_table("rows.csv", [(f"{word} {n}", word[0]) for word in ("apple", "berry") for n in range(10)])
    write_table("test.csv", [("很好 " * 99, "a"), ("很差 " * 99, "b")])
    assert "vectors=english" in cli("train", "rows.csv", "dataset.test_path=test.csv", *TINY).err


def test_eight_bit_vectors_give_nearly_the_same_probabilities():
    texts, labels = zip(*keyword_rows({"a": 40, "b": 40, "c": 40}), strict=True)
    exact, rounded = (
        textcnn.TextClassifier(experiment="none", max_epochs=2, overrides=[key, "protocol.validation=0"])
        .fit(texts, labels)
        .predict_proba(texts)
        for key in ("embedding.quantised=false", "embedding.quantised=true")
    )
    assert 0 < np.abs(exact - rounded).max() < np.ptp(exact) / 30


def test_it_beats_tfidf_on_real_data(cli, mirror):
    quicker = "vectors.extra_words=10000", "trainer.refit=false", "tracking=none"
    cli("train", "experiment=recommended", "dataset=cr", *quicker, "output=out")
    assert metrics("out")["accuracy"] > metrics("out")["baselines"]["tfidf"]["accuracy"] + 0.02
