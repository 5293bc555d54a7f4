"""The char-CNNs and Chinese, through the same stages as TextCNN."""

from pathlib import Path
from random import Random

import numpy as np
import pytest

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.config.schema import OptimizerSettings
from textcnn.runtime.folder import read_model
from textcnn.stages.store import read_columns

from helpers import metrics, read_table, write_table

CPU = ("tracking=none", "trainer.accelerator=cpu", "output=out")
TINY = ("model.features=8", "model.dense=[16]", "trainer.max_epochs=1", *CPU)


def keyword_file(keywords, filler, rows, seed=0):
    rng = Random(seed)
    texts = [([*rng.choices(filler, k=3), keyword], keyword) for keyword in keywords * (rows // len(keywords))]
    return write_table("rows.csv", [(" ".join(rng.sample(words, 4)), label) for words, label in texts])


def chinese_file():
    return keyword_file(["足球", "股票"], ["今天", "喜欢", "报道", "消息", "iPhone", "最新", "😀"], 200)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_the_defaults_learn_a_keyword_a_class_from_64_rows(cli, seed):
    keyword_file(["apple", "tiger", "music", "ocean"], ["the", "of", "some", "very", "new", "day", "with"], 64, seed)
    smaller = "tokenizer.length=150", "trainer.max_epochs=8"
    log = cli("train", "rows.csv", "model=char_cnn_small", *smaller, f"seed={seed}", *CPU).err
    assert "receptive field" in log
    assert metrics("out")["accuracy"] > 0.9


@pytest.mark.parametrize(
    "overrides",
    [
        "experiment=char_cnn2015 tokenizer=pinyin trainer.epoch_steps=2",
        "experiment=huang2016",
        "model=char_cnn_chinese tokenizer=pinyin tokenizer.tones=marks",
        "model=char_cnn_small tokenizer=alphabet tokenizer.alphabet=data",
    ],
)
def test_cuts_are_counted_and_predictions_ignore_the_batch(cli, overrides):
    write_table("rows.csv", [("足球" * (n + 1) if n % 2 else "股票" * (n + 1), "体财"[n % 2]) for n in range(40)])
    cli(
        "train",
        "rows.csv",
        "experiment=none",
        *overrides.split(),
        "tokenizer.max_characters=60",
        "tokenizer.length=400",
        *TINY,
    )
    assert metrics("out")["cut_share"] == 0.25
    model, texts = textcnn.load("out/model"), ["", "好", "meh", "足球" * 2500]
    alone = np.concatenate([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts * 40), np.tile(alone, (40, 1)), atol=1e-5)
    assert "1 texts" in cli("predict", "out/model", "--text", texts[-1]).err


@pytest.mark.parametrize(
    "overrides", ["tokenizer=char", "tokenizer=word", "tokenizer=pinyin", "embedding=one_hot", "model=char_cnn_chinese"]
)
def test_chinese_trains_and_traditional_text_predicts(cli, overrides):
    cli(
        "train",
        chinese_file(),
        "experiment=none",
        overrides,
        "optimizer.lr=0.005",
        "trainer.max_epochs=8",
        "trainer.batch_size=8",
        *CPU,
    )
    assert textcnn.load("out").predict(["最新 足球 報道 今天", "喜歡 股票 消息 今天"]).tolist() == ["足球", "股票"]
    assert "足球" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize("tokenizer", ["kim", "alphabet"])
def test_chinese_under_an_english_tokenizer_is_refused(cli, tokenizer):
    assert (
        "tokenizer=char"
        in cli("train", chinese_file(), "experiment=none", f"tokenizer={tokenizer}", *CPU, ok=False).err
    )


def test_a_chinese_vector_file(cli):
    Path("v.txt").write_text("3 2\n足球 1 0\n\u3000 1 1\n股票 0 1\n", "utf-8")
    cli(
        "train",
        chinese_file(),
        "experiment=none",
        "embedding=static",
        "vectors.path=v.txt",
        "trainer.max_epochs=1",
        *CPU,
    )
    model = read_model(Path("out"))
    assert model.table.vectors[1 + model.words.index("股票")].tolist() == pytest.approx([0, 0.288])


@pytest.mark.parametrize(
    ("text", "tokenizer", "synonym"), [("很好吃", "pinyin", "ke3ko3u"), ("a movie", "alphabet", "film")]
)
def test_synonyms_come_before_pinyin_and_quantisation(cli, mirror, text, tokenizer, synonym):
    from textcnn.stages import augment, preprocess

    write_table("rows.csv", [(f"{text} {n}", "ab"[n % 2]) for n in range(30)])
    settings = compose_settings(
        ["dataset=file", "dataset.path=rows.csv", "augment=thesaurus", f"tokenizer={tokenizer}"]
    )
    augment.run(preprocess.run(settings, Path("work")), Path("work"))
    assert any(synonym in "".join(tokens) for tokens in read_columns(Path("work/augment/rows"))["tokens"].to_pylist())


def test_the_papers_recipe():
    settings = compose_settings(["experiment=char_cnn2015", "model=char_cnn_large"])
    assert settings.optimizer == OptimizerSettings("sgd", 0.01, momentum=0.9, halve_every=3)
    assert (settings.trainer.init, settings.model.gaussian_std, settings.trainer.batch_size) == ("gaussian", 0.02, 128)
    assert (settings.tokenizer.name, settings.tokenizer.length, settings.embedding.name) == (
        "alphabet",
        1014,
        "one_hot",
    )


def test_a_chinese_dataset_gets_chinese_vectors():
    assert compose_settings(["dataset=waimai", "embedding=static"]).vectors.name == "bert_chinese"


@pytest.mark.slow
def test_two_processes_in_mixed_precision(cli):
    cli(
        "train",
        chinese_file(),
        "model=char_cnn_chinese",
        "tokenizer.length=30",
        "trainer=ddp",
        "trainer.precision=bf16-mixed",
        *TINY,
    )
    assert (metrics("out")["world_size"], metrics("out")["precision"]) == (2, "bf16-mixed")
    assert len(read_table("out/predictions.csv")) == metrics("out")["rows"]["test"]
