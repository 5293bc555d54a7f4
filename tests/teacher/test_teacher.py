"""Learning from unlabelled texts, with a stand-in encoder that knows `spare` for `keya` and `other` for `keyb`."""

import gzip
import json
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.config.overrides import to_overrides
from textcnn.config.schema import TeacherSettings
from textcnn.data.sources import read_dataset
from textcnn.lightning import TextDataModule
from textcnn.runtime.errors import UserError
from textcnn.runtime.folder import read_model
from textcnn.runtime.task import SingleLabel
from textcnn.teacher import encoding, finetuned
from textcnn.teacher.encoding import SentenceEncoder
from textcnn.training.prepare import LabelledTexts, prepare

from encoders import PIECES, write_bert
from helpers import QUICK, SMALL, metrics, write_table

LABELLED, SYNONYMS = {"keya": "a", "keyb": "b"}, {"spare": "a", "other": "b"}


def write_teacher(folder):
    write_bert(folder, 0, 16)
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    table = weights["embeddings.word_embeddings.weight"]
    table[[PIECES.index(word) for word in SYNONYMS]] = table[[PIECES.index(word) for word in LABELLED]]
    safetensors.numpy.save_file(weights, folder / "model.safetensors")


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    write_teacher(folder := tmp_path_factory.mktemp("teacher") / "bert")
    return f"teacher.path={folder}"


def rows(keywords, count, seed):
    rng = Random(seed)
    chosen = list(keywords.items()) * (count // len(keywords))
    return [(" ".join([word, *(f"w{rng.randrange(40)}" for _ in range(4))]), label) for word, label in chosen]


def texts(keywords, count, seed):
    return [text for text, _ in rows(keywords, count, seed)]


def write_files():
    write_table("few.csv", rows(LABELLED, 16, 0))
    write_table("test.csv", rows(SYNONYMS, 200, 1))
    Path("pool.txt").write_text("\n".join(texts(SYNONYMS, 600, 2)), "utf-8")
    return "train", "few.csv", "dataset.test_path=test.csv", "dataset.unlabelled=pool.txt", *QUICK


def prepared(*arguments):
    settings = compose_settings(to_overrides([*arguments, "experiment=none"], multirun=False))
    data = LabelledTexts.from_dataset(read_dataset(settings.dataset))
    return data, prepare(data, settings)


def pool_texts(result):
    return result.corpus.raw_texts[-len(result.corpus.pool) :]


def test_the_student_learns_what_only_the_default_teacher_knows(cli, tmp_path, monkeypatch):
    default = TeacherSettings().for_language("other")
    write_teacher(tmp_path / "mirror" / f"{default.repo.replace('/', '--')}--{default.revision[:12]}")
    monkeypatch.setenv("TEXTCNN_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("TEXTCNN_CACHE", str(tmp_path / "cache"))
    job = write_files()
    with Path("pool.txt").open("a", encoding="utf-8") as pool:
        pool.write("\nspare hunter2x\nSpare, hunter2x!\nspare sharedx w1\nother sharedx w2\nother sharedx w3")
    recipe = "trainer.refit=true", "model.ngrams=true", "embedding.min_texts=2"
    log = cli(*job, *recipe, "tokenizer.language=other", "output=out").err

    scores = metrics("out")
    assert scores["baselines"]["labels_alone"]["accuracy"] < 0.65
    assert min(scores["accuracy"], scores["baselines"]["teacher"]["accuracy"]) > 0.95
    assert "validation_accuracy" not in scores, "agreement with the teacher is no accuracy"
    for shown in (log, Path("out/report.html").read_text("utf-8")):
        assert all(name in shown for name in ("(student)", "Teacher", "Labels alone"))
    words = read_model(Path("out")).words
    assert "sharedx" in words
    assert "hunter2x" not in words, "two copies of a text are one text"
    assert not list(tmp_path.glob("cache/**/*.np*"))

    cli("train", "--from", "out", "output=again")
    assert Path("again/model/weights.safetensors").read_bytes() == Path("out/model/weights.safetensors").read_bytes()


def test_random_labels_score_chance_in_every_fold(cli, teacher):
    """The teacher can tell all these texts apart, and the pool has a near copy of each."""
    rng = Random(0)
    noise = [" ".join(rng.choices(PIECES[3:], k=4)) + f" id{n} id{n}" for n in range(60)]
    write_table("noise.csv", [(text, rng.choice("ab")) for text in noise])
    Path("pool.txt").write_text("\n".join(f"{text} v{n}" for text in noise for n in range(8)), "utf-8")
    write_bert(Path("wide"), 0, 64)
    folds = "protocol=cv", "protocol.folds=2", "protocol.final_fit=false"
    cli("train", "noise.csv", "dataset.unlabelled=pool.txt", "teacher.path=wide", *folds, *QUICK, "output=out")
    assert metrics("out")["baselines"]["teacher"]["accuracy"] < 0.65
    assert metrics("out")["accuracy"] < 0.65


def test_a_fold_learns_from_no_copy_and_no_group_of_its_held_out_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled = [(text, label, f"user{n}") for n, (text, label) in enumerate(rows(LABELLED, 40, 0))]
    write_table("rows.csv", labelled, ("text", "label", "user"))
    copies = [(f"{text.upper()}!", "") for text, _, _ in labelled]
    write_table("pool.csv", [*copies, *((f"by {user}", user) for *_, user in labelled), ("new", "")], ("text", "user"))
    data, result = prepared("rows.csv", "dataset.unlabelled=pool.csv", "dataset.group=user", "protocol=cv")
    assert len(result.splits) == 11
    for split in result.splits:
        expected = {"new", *(f"by {data.groups[row]}" for row in split.train)}
        assert {pool_texts(result)[row] for row in split.pool} == expected


def test_under_a_split_by_time_the_pool_is_from_before_the_test_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = "text", "label", "day"
    labelled = [(*row, f"2024-03-{n // 2 + 1:02}") for n, row in enumerate(rows(LABELLED, 40, 0))]
    days = {"Old!": "2025-01-01", "old": "2023-12-31", "eve": "2024-03-16", "first": "2024-03-17", "undated": ""}
    unlabelled = [(text, "", day) for text, day in days.items()]
    write_table("rows.csv", labelled + unlabelled, header)
    write_table("test.csv", rows(SYNONYMS, 4, 1))

    def used(pool, *overrides):
        return set(pool_texts(prepared("rows.csv", "dataset.time=day", f"dataset.unlabelled={pool}", *overrides)[1]))

    assert used("rows.csv") == used(write_table("pool.csv", unlabelled, header)) == {"old", "eve"}
    assert used("pool.csv", "dataset.test_path=test.csv") == {"old", "eve", "first"}
    with pytest.raises(UserError, match="needs the column 'day'"):
        used("test.csv")
    with pytest.raises(UserError, match="No unlabelled text has a time before"):
        used(write_table("late.csv", unlabelled[3:], header))


def test_the_training_files_rows_without_a_label_are_offered_and_used(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    unlabelled = texts(SYNONYMS, 30, 1)
    write_table("rows.csv", [*((text, "") for text in unlabelled), *rows(LABELLED, 40, 0)])
    prepared("rows.csv")
    assert "add dataset.unlabelled=rows.csv" in caplog.text
    caplog.clear()
    _, result = prepared("rows.csv", "dataset.unlabelled=./rows.csv", "protocol.train_rows=10")
    assert sorted(pool_texts(result)) == sorted(unlabelled)
    assert "without a label" not in caplog.text


def test_a_pool_is_read_as_predict_reads_it_and_sampled_whatever_its_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("rows.csv", [("re", *row) for row in rows(LABELLED, 40, 0)], ("subject", "body", "label"))
    bodies = [f"w{n}, please" for n in range(50)]
    pd.DataFrame({"note": "a longer text than the others", "body": bodies, "subject": "re"}).to_parquet("pool.parquet")
    Path("pool.txt.gz").write_bytes(gzip.compress("\n\n".join(f"re {body}" for body in bodies[::-1] * 2).encode()))
    job = "rows.csv", "dataset.text=[subject,body]", "dataset.max_unlabelled=20"
    first, second = (pool_texts(prepared(*job, f"dataset.unlabelled=pool.{kind}")[1]) for kind in ("parquet", "txt.gz"))
    assert first == second
    assert len(set(first) & {f"re {body}" for body in bodies}) == 20


def test_half_an_emoji_in_a_labelled_text_is_replaced_as_in_a_file(teacher, tmp_path):
    cut, labels = zip(*((f"{text} \ud83d", label) for text, label in rows(LABELLED, 16, 0)), strict=True)
    model = textcnn.TextClassifier(overrides=[teacher, *SMALL, "trainer.kernels=false"])
    model.fit(cut, labels, unlabelled=["spare", "other"]).save(tmp_path / "model")
    assert "\ufffd" in read_model(tmp_path / "model").words


def test_encoding_goes_on_where_it_stopped_and_a_cache_outlasts_the_run(cli, teacher, monkeypatch):
    encoded, encode = [], SentenceEncoder.encode

    def stop_once(self, shard):
        encoded.append(len(shard))
        if len(encoded) == 2:
            raise KeyboardInterrupt
        return encode(self, shard)

    monkeypatch.setattr(SentenceEncoder, "encode", stop_once)
    job = *write_files(), teacher, "trainer.max_epochs=1", "tfidf_baseline=false"
    with pytest.raises(KeyboardInterrupt):
        cli(*job)
    cli(*job)
    assert encoded == [encoding.SHARD_TEXTS, *[816 - encoding.SHARD_TEXTS] * 2]
    assert not list(Path().rglob("*.npz"))

    def count_encoded(pool, *overrides):
        encoded[:] = [0, 0]
        _, (settings, _, splits) = prepared("few.csv", "dataset.unlabelled=pool.txt", teacher, *overrides)
        encoding.encode_rows(texts(LABELLED, 16, 0) + pool, len(pool), splits, settings)
        return sum(encoded)

    assert count_encoded(["x"], "teacher.cache=kept") == 17
    assert count_encoded(["x", "y"], "teacher.cache=kept", "seed=1") == 1
    assert count_encoded(["x"], "teacher.cache=kept", "teacher.prefix=query: ") == 17


def test_a_texts_vector_is_the_mean_of_its_own_states_whatever_comes_with_it(teacher):
    folder = Path(teacher.partition("=")[2])
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    word, position, kind = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    states = word[[1, PIECES.index("keya"), 2]] + position[:3] + kind[0]
    states = (states - states.mean(1, keepdims=True)) / states.std(1, keepdims=True)
    encoder = SentenceEncoder(TeacherSettings(path=str(folder)), torch.device("cpu"))
    vectors = encoder.encode(["keyb " * 99, "keya", ""])
    np.testing.assert_allclose(vectors[1, -1], states.mean(0), atol=1e-5)


@pytest.mark.parametrize("form", ["frozen", "fine_tuned"])
def test_the_estimator_takes_a_pool_for_several_labels_a_text(teacher, form, monkeypatch):
    monkeypatch.setattr(finetuned, "MIN_STEPS", 20)
    X, y = zip(*rows({"keya": [1], "keyb": [2], "keya keyb": [1, 2], "w1": []}, 80, 0), strict=True)
    synonyms = {"spare": [1], "other": [2], "spare other": [1, 2], "w1": []}
    model = textcnn.TextClassifier(teacher=form, overrides=[*SMALL, teacher, "trainer.max_epochs=6"])
    model.fit(X, y, unlabelled=pd.Series(texts(synonyms, 600, 2)))
    assert model.score(*zip(*rows(synonyms, 100, 1), strict=True)) > 0.9


def test_fine_tuning_trains_the_encoder_too(teacher):
    settings = TeacherSettings(path=teacher.partition("=")[2], lr=0.05, epochs=150)
    model = finetuned.FineTunedClassifier(settings, SingleLabel("ab"), torch.device("cpu"))
    inputs = ["keya keyb", "keyb keya"]
    before = model.encoder.encode(inputs)
    model.fit(inputs, np.arange(2), seed=0)
    assert model.logits(inputs).argmax(1).tolist() == [0, 1]
    assert np.abs(model.encoder.encode(inputs) - before).max() > 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dataset.unlabelled=missing.txt"], "dataset.unlabelled: there is no file"),
        (["dataset.unlabelled=few.csv"], "few.csv: There are no unlabelled texts"),
        (["dataset.unlabelled=test.csv"], "Every unlabelled text copies a labelled row"),
        (["dataset.unlabelled=two.json"], "Name the right one 'text'"),
        (["teacher.path=."], "Check teacher.path"),
        (["teacher.revision=v2"], "teacher.revision needs teacher.repo"),
    ],
)
def test_a_faulty_pool_or_teacher_is_named(cli, arguments, message):
    job = write_files()
    Path("two.json").write_text(
        json.dumps([{"x": f"some words {n}", "y": f"more words {n}"} for n in range(9)]), "utf-8"
    )
    assert message in cli(*job, *arguments, ok=False).err


def test_what_cannot_use_a_pool_says_so(cli):
    _, *job = write_files()
    assert "dataset.unlabelled" in cli("tune", *job, ok=False).err
    with pytest.raises(UserError, match="TextClassifier"):
        TextDataModule("few.csv", ["dataset.unlabelled=pool.txt"])
    with pytest.raises(UserError, match="list of texts"):
        textcnn.TextClassifier(experiment="none").fit(["x", "y"], [0, 1], unlabelled="pool.txt")


def test_the_teacher_follows_the_weights_of_rows(teacher):
    """A third of the rows have the other label, and weigh ten times as much."""
    labelled = rows(LABELLED, 40, 0) + rows({"keya": "b", "keyb": "a"}, 20, 1)
    model = textcnn.TextClassifier(overrides=[*SMALL, teacher])
    model.fit(*zip(*labelled, strict=True), texts(SYNONYMS, 400, 2), sample_weight=[1e-4] * 40 + [1e-3] * 20)
    assert model.score(*zip(*rows(SYNONYMS, 40, 3), strict=True)) < 0.2


def test_fine_tuning_follows_the_weights_of_rows(teacher):
    settings = TeacherSettings(path=teacher.partition("=")[2])
    model = finetuned.FineTunedClassifier(settings, SingleLabel("ab"), torch.device("cpu"))
    model.fit(["keya"] * 3, np.array([0, 0, 1]), seed=0, row_weights=np.array([1, 1, 10]))
    assert model.logits(["keya"]).argmax() == 1


def test_a_student_is_scored_on_its_pool_with_a_warning(cli):
    cli(*write_files(), "output=out")
    assert "trained on" not in cli("evaluate", "out", "test.csv").err
    write_table("pool.csv", rows(SYNONYMS, 600, 2))
    assert "about 100% of these texts, as its teacher labelled them" in cli("evaluate", "out", "pool.csv").err
