import hashlib
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from sklearn.metrics import accuracy_score, f1_score

import textcnn
from textcnn.training.batches import TrainingBatches

from helpers import QUICK, keyword_rows, metrics, read_table, shell, weights, write_table


def test_what_a_run_leaves(sample_run):
    scores, rows = metrics(sample_run), read_table(sample_run / "predictions.csv")
    assert scores["rows"] == {"train": 432, "validation": 48, "test": 120}
    assert (scores["world_size"], scores["precision"]) == (1, "32-true")
    assert scores["accuracy"] > 0.6
    source = read_table(Path(textcnn.__file__).with_name("data") / "sample.csv")
    assert all(source[int(row["row"])] == {"text": row["text"], "label": row["label"]} for row in rows)
    assert textcnn.load(sample_run).predict(row["text"] for row in rows).tolist() == [row["predicted"] for row in rows]
    assert yaml.safe_load((sample_run / "config.yaml").read_bytes())["embedding"]["name"] == "rand"
    assert [path.name for path in sample_run.parent.iterdir()] == ["run"]


@pytest.mark.parametrize("labels", [("1", "2", "10"), ("-1", "1"), ("Q&A (misc)", "体育")])
def test_labels_come_back_as_written(cli, labels):
    path = write_table("数据/训练 (1) [2].csv", keyword_rows(dict.fromkeys(labels, 60)))
    cli("train", path, "output=结果 [1]/out", *QUICK, "trainer.max_epochs=8")
    assert {row["predicted"] for row in read_table("结果 [1]/out/predictions.csv")} == set(labels)
    assert cli("predict", "结果 [1]/out/model", "--text", "keya w1").records[0]["label"] == labels[0]


def test_scores_equal_scikit_learns_when_a_class_is_absent(cli):
    write_table("rows.csv", keyword_rows({"a": 30, "b": 30, "c": 30, "d": 30}))
    write_table("test.csv", [("keya", "a"), ("keyb", "b"), ("keyc", "b")])
    cli("train", "rows.csv", "dataset.test_path=test.csv", "output=out", "trainer.batch_size=8", *QUICK)
    truth, predicted = zip(
        *((row["label"], row["predicted"]) for row in read_table("out/predictions.csv")), strict=True
    )
    assert predicted == ("a", "b", "c")
    assert metrics("out")["accuracy"] == accuracy_score(truth, predicted)
    assert metrics("out")["macro_f1"] == f1_score(truth, predicted, average="macro")


def test_imbalance_is_in_plain_sight_and_texts_stay_text(cli):
    write_table("rows.csv", [(f"=cmd|<script>{n}</script>", "ok" if n % 20 else "<b>fraud") for n in range(100)])
    log = cli("train", "rows.csv", "output=out", *QUICK).err
    page = Path("out/report.html").read_text("utf-8")
    assert metrics("out")["baselines"]["majority"]["accuracy"] == 0.95
    assert "no better than chance" in log
    assert re.search(r"&lt;b&gt;fraud<td><b>0.0%", page)
    assert "&lt;script&gt;" in re.sub("</?mark>", "", page)
    assert "<script>" not in page
    assert all(row["text"].startswith("'=") for row in read_table("out/predictions.csv"))


@pytest.mark.parametrize("counts", [{"a": 10, "b": 10, "rare": 1}, {"a": 2, "b": 1}])
def test_tiny_files_train(cli, counts):
    write_table("rows.csv", keyword_rows(counts))
    assert f"{list(counts)[-1]!r} (1)" in cli("train", "rows.csv", "output=out", *QUICK).err
    assert sum(metrics("out")["rows"].values()) == sum(counts.values())


def test_cross_validation_predicts_each_row_once_in_order(cli):
    write_table("rows.csv", rows := keyword_rows({"a": 20, "b": 11}))
    cli("train", "rows.csv", "protocol=cv", "protocol.folds=3", "output=out", *QUICK)
    assert [(row["text"], row["label"]) for row in read_table("out/predictions.csv")] == rows
    assert metrics("out")["rows"]["test"] == pytest.approx(31 / 3)
    assert textcnn.load("out/model").classes_.tolist() == ["a", "b"]
    cli("train", "rows.csv", "protocol=cv", "protocol.folds=3", "protocol.final_fit=false", "output=out", *QUICK)
    assert not Path("out/model").exists()


def test_nothing_stale_between_runs(cli):
    write_table("rows.csv", keyword_rows({"a": 20, "b": 20}))
    cli("train", "rows.csv", "output=out", *QUICK)
    write_table("rows.csv", keyword_rows({"x": 20, "y": 20}))
    cli("train", "rows.csv", "output=out", "tokenizer=kim", *QUICK)
    assert textcnn.load("out").classes_.tolist() == ["x", "y"]


@pytest.fixture
def thesaurus(tmp_path, monkeypatch):
    content = b"UTF-8\ngreat|1\n(adj)|fine|grand|swell\norder|1\n(noun)|purchase|booking\n"
    (tmp_path / "th.dat").write_bytes(content)
    monkeypatch.setenv("TEXTCNN_MIRROR", str(tmp_path))
    checksum = hashlib.sha256(content).hexdigest()
    return "augment=thesaurus", f"augment.thesauri=[{{path:th.dat,url:none,checksum:'sha256:{checksum}'}}]"


@pytest.mark.parametrize("protocol", [["protocol=holdout"], ["protocol=cv", "protocol.folds=3"]])
def test_neither_copies_nor_augmented_rows_leak(cli, thesaurus, monkeypatch, protocol):
    from textcnn.training import learn

    def spy(module, train, validation, *rest, fit=learn.fit):
        words = module.spec.words
        markers = [word for word in words if word.startswith("marker")]
        # A held-out text's marker is known only if the text, or a copy of it, is among the training rows.
        known = {words[i - 1] for i in validation.texts.ids if i}
        fits.append((markers, "fine" in words, known))
        return fit(module, train, validation, *rest)

    fits = []
    monkeypatch.setattr(learn, "fit", spy)
    write_table("rows.csv", [(f"{great} marker{n}", "ab"[n % 2]) for n in range(40) for great in ("great", "GREAT")])
    cli("train", "rows.csv", *thesaurus, *protocol, "output=out", *QUICK)
    assert all(has_synonym and known == {"great"} for _, has_synonym, known in fits)
    tested = [row["text"].split()[1] for row in read_table("out/predictions.csv")]
    # Each test row was unknown to one fit at least: the one that it tested.
    assert all(any(marker not in markers for markers, *_ in fits[:3]) for marker in tested)


def test_new_synonyms_in_every_epoch(cli, thesaurus, monkeypatch):
    from textcnn.training import learn

    def spy(module, train, *rest, fit=learn.fit):
        words = ["", *module.spec.words]
        for epoch in (0, 1, 1):
            batches = TrainingBatches(train, module.spec.task, module.spec.settings, epoch=epoch)
            batches.augmenter = module.spec.augmenter()
            pairs = [pair for [batch] in batches for pair in batch.ids.reshape(-1, 2)]
            drawn.append({words[marker]: words[word] for word, marker in pairs})
        return fit(module, train, *rest)

    drawn = []
    firsts = ["great"] * 570 + ["fine", "grand", "swell"] * 10
    write_table("rows.csv", [(f"{word} marker{n}", "ab"[n % 2]) for n, word in enumerate(firsts)])
    cli("train", "rows.csv", "output=plain", *QUICK)
    monkeypatch.setattr(learn, "fit", spy)
    cli("train", "rows.csv", *thesaurus, "augment.every_epoch=true", "output=out", *QUICK)
    assert weights("out") != weights("plain")

    first, second, again = drawn
    assert len(first) == metrics("out")["rows"]["train"]
    assert second == again
    # Half stay, and the rest go 4 to 2 to 1. Two epochs then agree on a row with the sum of the squared shares.
    shares = {"great": 7 / 14, "fine": 4 / 14, "grand": 2 / 14, "swell": 1 / 14}
    markers = [marker for marker in first if int(marker.removeprefix("marker")) < 570]
    counts = Counter(epoch[marker] for epoch in (first, second) for marker in markers)
    assert {word: count / counts.total() for word, count in counts.items()} == pytest.approx(shares, abs=0.05)
    agreement = fmean(first[marker] == second[marker] for marker in markers)
    assert agreement == pytest.approx(sum(share**2 for share in shares.values()), abs=0.07)


@pytest.mark.slow
def test_the_hash_seed_changes_nothing(tmp_path, thesaurus):
    for seed in "12":
        shell("train", *thesaurus, f"output={seed}", *QUICK, cwd=tmp_path, env={"PYTHONHASHSEED": seed})
    assert metrics(tmp_path / "1")["augmented_rows"] > 0
    assert weights(tmp_path / "1") == weights(tmp_path / "2")


def test_kims_recipe_on_trec(cli, mirror):
    cli(
        "train",
        "experiment=kim2014",
        "dataset=trec",
        "embedding=rand",
        "trainer.max_epochs=8",
        "tracking=none",
        "output=out",
    )
    assert metrics("out")["accuracy"] >= 0.85
