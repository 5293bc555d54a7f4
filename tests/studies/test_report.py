"""Replications, sweeps and the report."""

import json
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import textcnn
from textcnn.runtime.folder import read_model

from helpers import QUICK, ROOT, SMALL, keyword_rows, metrics, read_table, runs, shell, write_table


@pytest.mark.parametrize(("protocol", "folds"), [("protocol=holdout", 1), ("protocol=cv protocol.folds=2", 2)])
def test_replications_keep_the_folds_and_change_the_seed(cli, protocol, folds):
    cli("train", *protocol.split(), "output=once", *QUICK)
    cli("train", *protocol.split(), "protocol.repeats=3", "output=out", *QUICK)
    once, thrice = (json.loads(Path(run, "fits.json").read_bytes()) for run in ("once", "out"))
    assert (thrice["splits"], thrice["accuracy"][:1]) == (once["splits"], once["accuracy"])
    means = np.mean(thrice["accuracy"], 1)
    assert means.std() > 0
    expected = {"count": 3, "mean": means.mean(), "std": means.std(ddof=1), "min": means.min(), "max": means.max()}
    assert metrics("out")["replications"] == pytest.approx(expected)
    assert (metrics("out")["fits"], len(read_table("out/predictions.csv"))) == (
        3 * folds,
        len(read_table("once/predictions.csv")),
    )


@pytest.mark.parametrize("factor", ["pooling=k_max", "pooling=local_max", "pooling=average", "input_dropout=0.2"])
def test_each_factor_trains_and_predicts_whatever_the_batch(cli, factor):
    cli(
        "train",
        write_table("rows.csv", keyword_rows({"a": 60, "b": 60})),
        f"model.{factor}",
        "output=out",
        *QUICK,
        "trainer.batch_size=4",
    )
    model, texts = textcnn.load("out"), ["", "keya w1", "w2 keyb " * 200]
    assert metrics("out")["accuracy"] > 0.9
    np.testing.assert_allclose(
        model.predict_proba(texts), [model.predict_proba([text])[0] for text in texts], atol=1e-5
    )


def test_two_tables_concatenated_on_fewer_rows(cli):
    Path("a.txt").write_text("keya 1 -1\nkeyb -1 1\n", "utf-8")
    Path("b.txt").write_text("keya 9\nkeyb -9\n", "utf-8")
    second = "vectors@vectors.second=file", "vectors.second.path=b.txt", "protocol.train_rows=20"
    cli(
        "train",
        write_table("rows.csv", keyword_rows({"a": 30, "b": 30})),
        "embedding=static",
        "vectors.path=a.txt",
        *second,
        "output=out",
        *QUICK,
    )
    model = read_model(Path("out"))
    assert model.table.vectors[1 + model.words.index("keya")].tolist() == pytest.approx([0.144, -0.144, 0.144])
    assert metrics("out")["rows"]["train"] == 20


def test_a_sweep_redoes_only_what_failed_or_changed(cli):
    write_table("a.csv", keyword_rows({"a": 20, "b": 20}))
    write_table("b.csv", keyword_rows({"a": 20, "b": 20}))
    write_table("c.csv", keyword_rows({"a": 20}))
    sweep = "train", "-m", "dataset=file", "dataset.path=c.csv,a.csv,b.csv", *SMALL
    cli(*sweep, ok=False)
    for name in "bc":
        write_table(f"{name}.csv", keyword_rows({"a": 30, "b": 20}))
    assert len(cli(*sweep).out.splitlines()) == 3
    assert [run.info.run_name[0] for run in runs()[1]] == list("cabcb")
    assert not list(Path("outputs").glob(".*"))


@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
@pytest.mark.slow
def test_launchers(tmp_path, launcher):
    shell("train", "-m", *f"hydra/launcher={launcher}".split(), "seed=1,2", "output=out", *QUICK, cwd=tmp_path)
    assert [metrics(run)["epochs"] for run in (tmp_path / "out").iterdir()] == [3, 3]


def test_the_report_reads_a_store_of_the_first_release_in_a_moved_folder(cli):
    """Two rates under seeds 1 and 2, and then on two folds. results.csv is that release's own report."""
    shutil.unpack_archive(ROOT / "tests/studies/stored/v0.1-mlflow.zip")
    cli("report", "textcnn", "-o", "report")
    then, now = read_table("results.csv"), read_table("report/results.csv")
    pooled = [np.mean([float(row["mean"]) for row in then[first:4:2]]) for first in (0, 1)]
    assert [float(row["mean"]) for row in now[:2]] == pytest.approx(pooled, abs=1e-5)
    assert float(now[1]["low"]) < float(now[1]["difference"]) == pytest.approx(pooled[1] - pooled[0], abs=1e-4)
    for old, new in zip(then[4:], now[2:], strict=True):
        assert {key: new[key] for key in old} == old | {"splits": f"{old['splits'][:8]} protocol=cv"}

    cli("report", "textcnn", "--metric", "macro_f1", "-o", "report")
    _, slower, *_ = read_table("report/results.csv")
    assert (slower["metric"], float(slower["difference"]) < 0, slower["verdict"]) == ("macro_f1", True, "")
    assert "macro_f1" in cli("report", "textcnn", "--metric", "f1", ok=False).err
    assert "textcnn" in cli("report", "typo", ok=False).err


FAKE_FASTTEXT = """#!/bin/sh
if [ "$1" = predict ]; then
  sed -e 's/.*keya.*/__label__0/' -e 's/.*keyb.*/__label__1/'
else
  grep -q '__label__1 keyb' train
fi
"""


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_study_with_its_peers(cli, tmp_path, monkeypatch):
    (program := tmp_path / "fasttext").write_text(FAKE_FASTTEXT, "ascii")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    shell("init", "-q", program=["git"])
    shell("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m.", program=["git"])
    Path("pipelines/study").mkdir(parents=True)
    write_table("rows.csv", keyword_rows({"a": 100, "b": 100}))
    data = "dataset=file", "dataset.path=rows.csv", "protocol.repeats=2"

    for peer in ("tfidf", "fasttext"):
        runpy.run_path(ROOT / "pipelines/baselines/peers.py")["main"](peer, *data, f"output=outputs/study/rows/{peer}")
    cli("train", *data, *QUICK, "tfidf_baseline=false", "output=outputs/study/rows/ours")
    summarise = runpy.run_path(ROOT / "pipelines/summarise.py")["main"]
    summarise("study", "tfidf", "/", "ours", "fasttext")
    _, second_baseline, compared = read_table("pipelines/study/results.csv")
    assert second_baseline["difference"] == ""
    assert Path("pipelines/study/accuracy.svg").read_text("utf-8").count("Difference") == 1, "tfidf stands alone"
    assert float(compared["difference"]) == pytest.approx(1 - float(second_baseline["mean"]), abs=1e-5)
    summarise("study", "tfidf", "fasttext", "ours")

    rows = read_table("pipelines/study/results.csv")
    assert list(rows[0]) == list(read_table(ROOT / "pipelines/baselines/results.csv")[0])
    assert [(row["variant"], row["fits"]) for row in rows] == [("tfidf", "1"), ("fasttext", "2"), ("ours", "2")]
    ours = metrics("outputs/study/rows/ours")["accuracy"]
    assert [float(row["mean"]) for row in rows] == pytest.approx([1, 1, ours], abs=1e-5)
    assert float(rows[2]["difference"]) == pytest.approx(ours - 1, abs=1e-5)
    assert "fasttext" in Path("pipelines/study/accuracy.svg").read_text("utf-8")
